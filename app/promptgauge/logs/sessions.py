"""A headless agent prints its session's total, and also writes a transcript with the calls of which that is the sum."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

from promptgauge.catalog.logged_names import known_model
from promptgauge.core.exchange import Exchange
from promptgauge.core.identity import digest
from promptgauge.core.response import Response, total_usage
from promptgauge.logs.base import LeftOut
from promptgauge.logs.checks import usage_of

SESSION_TOTAL = "thread-"  # begins the id of a total that stands for calls which the log does not have


class Sessions:
    """The calls of all the files that are read together. They are only looked for once a session's total is met."""

    def __init__(self, all_calls: Callable[[], Iterable[Exchange]]) -> None:
        self._all_calls = all_calls

    def without_calls(self, total: Exchange) -> Exchange | LeftOut:
        """Keep of a session's total what its calls do not hold, such as the work of a helper model."""
        response, calls = total.response or Response(), self._by_session.get(total.run)
        name = f"{total.run}-{digest(repr((total.id, total.digest, response.model))).hex()}"
        total.digest = None
        if not calls:
            total.id = total.id if str(total.id).startswith(SESSION_TOTAL) else SESSION_TOTAL + name
            return total
        own = [call for call in calls.values() if not response.model or _model(call) == _model(response)]
        rest = response.usage.without(total_usage(call.usage for call in own))
        if not (rest.input_tokens or rest.output_tokens):
            return LeftOut("summing the calls in the session's transcript")
        total.id, total.response = f"rest-{name}", replace(response, usage=rest, stated_cost_usd=None)
        total.stated = {"requests": None} if own else total.stated
        return total

    @cached_property
    def _by_session(self) -> dict[str | None, dict[object, Response]]:
        sessions: defaultdict[str | None, dict[object, Response]] = defaultdict(dict)
        for call in self._all_calls():
            if call.response and not is_total(call):
                kept = Response(model=call.response.model or call.model, usage=usage_of(call))
                for session in {call.run, call.conversation}:
                    sessions[session][call.id or call.response.id or object()] = kept
        return sessions


def is_total(call: Exchange) -> bool:
    """Say whether an agent gave this as a sum, be it of one call."""
    return "requests" in call.stated


def _model(response: Response) -> str | None:
    return model.id if (model := known_model(response.model)) else response.model
