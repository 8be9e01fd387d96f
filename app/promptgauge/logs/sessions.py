"""An agent reports a session's calls up to three times: in its transcript, in its events, and as a headless total."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from promptgauge.catalog.logged_names import known_model
from promptgauge.core.exchange import Exchange
from promptgauge.core.identity import digest, id_kind, is_unique
from promptgauge.core.response import Response, Usage, total_usage
from promptgauge.logs.base import Found, LeftOut
from promptgauge.logs.checks import usage_of

SESSION_TOTAL = "thread-"  # begins the id of a total that stands for calls which the log does not have
SESSION_REST = "rest-"  # begins the id of what is left of a total beside the calls that were read with it

_IN_TRANSCRIPT = LeftOut("summing the calls in the session's transcript")


class _Call(NamedTuple):
    model: str | None
    usage: Usage
    session: str | None
    run: str | None
    is_traced: bool  # it is from a span or an event
    is_finished: bool  # or else its output may be a placeholder


class Sessions:
    """The calls of all the files that are read together. They are only looked for once something may repeat them.

    `all_calls` gives each with whether it is from a span or an event.
    """

    def __init__(self, all_calls: Callable[[], Iterable[tuple[Exchange, bool]]], *, has_both: bool) -> None:
        self._all_calls = all_calls
        self._has_both = has_both  # there are both transcripts and events

    def of_events(self, found: Iterable[Found]) -> Iterator[Found]:
        """Pass on what an export of spans or events holds, without the calls that a transcript has."""
        for one in found:
            is_repeat = self._has_both and type(one) is Exchange and _name(one) in self._twins
            yield LeftOut("repeating a call in the session's transcript") if is_repeat else one

    def of_transcript(self, found: Iterable[Found]) -> Iterator[Found]:
        """Pass on what an agent's own file holds, without what its totals repeat of the other files."""
        shown: defaultdict[str | None, set[str]] = defaultdict(set)  # the calls that are here, by session
        shares = defaultdict(list)
        for one in found:
            if type(one) is not Exchange:
                yield one
            elif one.is_share and one.conversation:
                shares[one.conversation].append(one)
            elif not is_total(one):
                shown[one.conversation].add(_name(one))
                yield self._completed(one) if self._has_both else one
            elif one.run and one.run not in shown:
                yield self._without(one, self._by_session.get(one.run, {}).values())
            else:
                yield one
        for session, parts in shares.items():
            yield from self._rest_of(session, parts, shown[session])

    def _rest_of(self, session: str, shares: list[Exchange], shown: set[str]) -> Iterator[Found]:
        """Put a total's shares together again if other files have its calls, whose own figures are the better."""
        names = {_name(share) for share in shares if not is_total(share)}
        calls = {name: self._calls[name] for name in names & self._calls.keys()}
        # A transcript with none of these calls is of the session's other turns.
        kinds = set() if calls else set(map(id_kind, names))
        for name, call in self._by_session.get(session, {}).items():
            if name not in shown and not (call.run == session and id_kind(name) in kinds):
                calls[name] = call
        if not calls:
            yield from (shares if names or shown else (self._without(total, ()) for total in shares))
            return
        by_model = defaultdict(list)
        for share in shares:
            by_model[_model(share)].append(share)
        for parts in by_model.values():
            last = parts[-1]
            response = replace(last.response or Response(), id=None, usage=total_usage(map(usage_of, parts)))
            total = replace(last, body=None, history=None, response=response, id=last.id or _name(last), run=session)
            total.stated = {"requests": None}
            yield from [_IN_TRANSCRIPT] * (len(parts) - 1)
            yield self._without(total, calls.values())

    @staticmethod
    def _without(total: Exchange, calls: Iterable[_Call]) -> Exchange | LeftOut:
        """Keep of a session's total what its calls do not hold, such as the work of a helper model."""
        response, calls = total.response or Response(), list(calls)
        name = f"{total.run}-{digest(repr((total.id, total.digest, response.model))).hex()}"
        total.digest = None
        if not calls:
            total.id = total.id if str(total.id).startswith(SESSION_TOTAL) else SESSION_TOTAL + name
            return total
        own = [call for call in calls if not response.model or call.model == _model(total)]
        rest = response.usage.without(total_usage(call.usage for call in own))
        if not (rest.input_tokens or rest.output_tokens):
            return _IN_TRANSCRIPT
        total.id, total.response = SESSION_REST + name, replace(response, usage=rest, stated_cost_usd=None)
        total.stated = {"requests": None} if own else total.stated
        return total

    def _completed(self, call: Exchange) -> Exchange:
        """Give a transcript's call the output of its event, where its own is only a placeholder."""
        output = self._outputs.get(_name(call))
        if call.response and output is not None:
            unread = () if "counted_output_tokens" in call.stated else call.response.unread
            usage = replace(call.response.usage, output_tokens=output)
            call.response, call.stated = replace(call.response, usage=usage, unread=unread), {}
        return call

    @cached_property
    def _calls(self) -> dict[str, _Call]:
        calls: dict[str, _Call] = {}
        for call, is_traced in self._all_calls():
            if call.response and not (is_total(call) or call.is_share):
                session, is_finished = call.conversation or call.run, bool(call.response.stop_reason)
                this = _Call(_model(call), usage_of(call), session, call.run, is_traced, is_finished)
                known = calls.get(_name(call), this)  # which has this id, and so is merged with it anyway
                calls[_name(call)] = max(this, known, key=_output)._replace(is_traced=is_traced and known.is_traced)
        return calls

    @cached_property
    def _twins(self) -> dict[str, str]:
        """Pair events with the transcript's calls that have their session and their usage, one for one."""
        waiting = defaultdict(list)
        for name, call in self._calls.items():
            if call.session and call.usage.input_tokens and not call.is_traced:
                waiting[call.session, call.usage.input_tokens].append(name)
        twins: dict[str, str] = {}
        for is_exact in (True, False):
            for name, event in self._calls.items():
                others = waiting.get((event.session or "", event.usage.input_tokens or 0), [])
                for other in others if event.is_traced and name not in twins else ():
                    call = self._calls[other]
                    if _output(call) == _output(event) if is_exact else not call.is_finished:
                        twins[name] = other
                        others.remove(other)
                        break
        return twins

    @cached_property
    def _outputs(self) -> dict[str, int]:
        """The output of the transcripts' calls whose events have more."""
        outputs = ((name, _output(self._calls[event])) for event, name in self._twins.items())
        return {name: output for name, output in outputs if output > _output(self._calls[name])}

    @cached_property
    def _by_session(self) -> dict[str | None, dict[str, _Call]]:
        sessions: defaultdict[str | None, dict[str, _Call]] = defaultdict(dict)
        for name, call in self._calls.items():
            if name in self._outputs:
                call = call._replace(usage=replace(call.usage, output_tokens=self._outputs[name]))
            for session in () if name in self._twins else {call.run, call.session}:
                sessions[session][name] = call
        return sessions


def is_total(call: Exchange) -> bool:
    """Say whether an agent gave this as a sum, be it of one call."""
    return "requests" in call.stated


def _name(call: Exchange) -> str:
    """Name a call among those that are read together. Only a provider's id is the same in every session."""
    name = call.digest.hex() if call.digest else str(call.id or (call.response and call.response.id))
    return name if id_kind(name) != "other" or is_unique(name) else f"{name} {call.run} {call.time}"


def _model(call: Exchange) -> str | None:
    name = (call.response and call.response.model) or call.model
    return model.id if (model := known_model(name)) else name


def _output(call: _Call) -> int:
    return call.usage.output_tokens or 0
