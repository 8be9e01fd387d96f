"""Fitting a request to a model: plan from the parts, edit the body, and verify by recounting."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from inspect import signature
from typing import Any, get_args

from promptgauge.apis.editing.edits import Edits
from promptgauge.catalog import Model
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError, ProviderError
from promptgauge.core.notices import Notice, show_path
from promptgauge.core.parts import Component
from promptgauge.core.ranges import Range
from promptgauge.core.request import Json, Request
from promptgauge.counting import Breakdown, ProviderCounter, model_for
from promptgauge.counting.provider import ReportedCount
from promptgauge.counting.rejected import fit_limits_from, is_named, rejection_of
from promptgauge.fitting.calibrated import CalibrationChoice, counting_with
from promptgauge.fitting.confirmed import KnownCount, with_surplus
from promptgauge.fitting.inventory import Inventory, Shed
from promptgauge.fitting.notices import cache_notes, guess_notices
from promptgauge.fitting.planning import Order, Planner
from promptgauge.fitting.ranking import located_passages, missing_passages, ranking
from promptgauge.fitting.room import available_in, ceiling, check_share, fixed_cost_error, margin_after
from promptgauge.fitting.search import Search, tokens_per_ceiling
from promptgauge.fitting.shedding import sheds
from promptgauge.fitting.trimming import Dropped, Trim
from promptgauge.inputs import read_request
from promptgauge.inputs.passages import Given
from promptgauge.vocab import load_vocabulary

MARGIN = 0.02
HISTORY_SHARE = 0.5
_MAX_FIXED_SHARE = 0.97


@dataclass(frozen=True, kw_only=True)
class Fit:
    """A request that fits, in the wire format that it came in."""

    request: Json = field(repr=False)
    breakdown: Breakdown
    original: Breakdown = field(repr=False)
    dropped: list[Dropped] = field(repr=False)
    available: int  # the room less the margin
    ready: bool = True  # to send as it is; the warnings say what stands in the way

    @property
    def dropped_passages(self) -> int:
        """How many passages went whole. One that was cut is still there."""
        return sum(each.component == "passages" and each.action == "dropped" for each in self.dropped)

    @property
    def coverage(self) -> float | None:
        """The share of the original's passage tokens that is sent, from 0 to 1. None if it had no passages."""
        passages = [part for part in self.original.basis.local_parts if part.component == "passages"]
        if not (total := sum([part.tokens for part in passages])):
            return None
        lost: float = sum(each.tokens for each in self.dropped if each.component == "passages")
        # A JSON result may be shortened as a whole, and its passages with it.
        shortened = {each.path: each for each in self.dropped if each.action == "cut" and not each.is_stub}
        for part in passages if shortened else ():
            if part.span and (whole := shortened.get(show_path(part.node.path))):
                lost += part.tokens * whole.tokens / (whole.tokens + whole.kept_tokens)
        return max(1 - lost / total, 0.0)

    @property
    def guaranteed(self) -> bool:
        return _why_no_guarantee(self.breakdown) is None

    @property
    def warnings(self) -> list[str]:
        return self.breakdown.warnings

    @property
    def summary(self) -> str:
        before, after = self.original.total, self.breakdown.total
        if not self.dropped:
            return f"Nothing had to go: {after:,} tokens, with {self.available:,} available."
        changes = Counter(map(_change, self.dropped))
        listed = ", ".join(f"{plural(times, what)} {action}" for (what, action), times in sorted(changes.items()))
        return f"From {before:,} to {after:,} tokens, with {self.available:,} available: {listed}."


def _change(dropped: Dropped) -> tuple[str, str]:
    if dropped.is_stub:
        return "tool result", "replaced by a stub"
    return "passage" if dropped.component == "passages" else "history part", dropped.action


def fit(
    request: Any,
    model: str | Model | None = None,
    *,
    limit: int | None = None,
    input_limit: int | None = None,
    max_output: int | None = None,
    passages: Given | None = None,
    moves: Mapping[str, Component] | None = None,
    calibration: CalibrationChoice = None,
    counter: ProviderCounter | None = None,
    output_limit: int | None = None,
    margin: float = MARGIN,
    history_share: float = HISTORY_SHARE,
    order: Order = "first",
    strict: bool = False,
    step: float | None = None,
    keep_results: int | None = None,
) -> Fit:
    """Trim history and passages until the request's `high` is within the room less the margin.

    Takes `count`'s keywords, and these.

    Args:
        calibration: Defaults to the saved one, wherever it raises the count. False applies none.
        output_limit: Overrides the model's output cap.
        margin: The share of the room to leave free.
        history_share: History's share of what the fixed parts leave. Room that one side doesn't use goes to the other.
        order: Keep the "first" or the "last" passages, or shorten the longest until all are "even".
        strict: Refuse, where the result would have no guarantee.
        step: Cut history in steps of this share of the room, so that a cached prefix survives most turns.
        keep_results: Before any turn is dropped, replace the tool results before the last so many with a stub.

    Raises:
        FixedCostError: The system prompt, the tools and the last question alone don't fit.
    """
    _check_options(history_share, order, step, keep_results, output_limit)
    request = read_request(request)
    given = {"limit": limit, "input_limit": input_limit, "max_output": max_output, "output_limit": output_limit}
    model, limits = with_limits(request, model_for(request, model), counter, **given)
    located = located_passages(request, passages)
    counted = counting_with(calibration, model=model, **limits)
    original = counted(request, passages=located, moves=moves)
    margin = margin_after(rejection_of(request, model), original, margin)
    available, notes = available_in(original, margin), missing_passages(passages, located)
    known = original
    is_known = isinstance(counter, KnownCount)
    if counter and (is_known or original.total <= available):
        known = counted(request, passages=located, moves=moves, counter=counter)
    if ceiling(known) <= available:
        unchanged = Fit(request=Edits(request).body(), breakdown=known, original=known, dropped=[], available=available)
        return ready_to_send(unchanged, notes, strict)

    def recount(trim: Trim, counter: ProviderCounter | None = None) -> Breakdown:
        after = counted(trim.request, passages=trim.passages(located), moves=trim.moves(moves or {}), counter=counter)
        surplus = max(known.total - original.total, ceiling(known) - ceiling(original))
        return with_surplus(after, surplus) if is_known else after

    @cache
    def planner_after(shed: Shed) -> Planner:
        sort = partial(Inventory, request, original.basis.local_parts, located, load_vocabulary(model.vocabulary), shed)
        room = available * tokens_per_ceiling(original)
        if (inventory := sort(room)).fixed.tokens > room * _MAX_FIXED_SHARE:
            inventory = sort(0)  # a weak sign of the user's words is no reason to refuse
        rank = ranking(inventory, passages, last_is_best=order == "last")
        return Planner(inventory, history_share, rank, order == "even")

    choices = sheds(planner_after(Shed()).inventory, available, step, keep_results)
    search = Search(original, choices, planner_after, recount)
    if counter and not is_known:
        trim, after, _ = search.confirmed_within(available, counter, known)
    else:
        trim, after, _ = search.fullest_within(available)
    if ceiling(after) > available:
        raise fixed_cost_error(after, available)
    after = replace(after, notices=[*guess_notices(trim), *after.notices])
    after = after.noting(*cache_notes(original, after, trim, in_steps=bool(step)))
    fitted = Fit(
        request=trim.request.body, breakdown=after, original=known, dropped=trim.dropped(), available=available
    )
    return ready_to_send(fitted, notes, strict)


def check_keywords(keywords: Mapping[str, Any]) -> None:
    """Refuse keywords that `fit` would refuse whatever the request."""
    defaults = {name: each.default for name, each in signature(fit).parameters.items() if name != "request"}
    if unknown := [name for name in keywords if name not in defaults]:
        raise InputError(f"fit has no keyword {unknown[0]!r}. It takes {', '.join(defaults)}.")
    chosen = defaults | dict(keywords)
    check_share("margin", chosen["margin"])
    _check_options(*(chosen[name] for name in signature(_check_options).parameters))


def _check_options(
    history_share: float, order: Order, step: float | None, keep_results: int | None, output_limit: int | None
) -> None:
    check_share("history_share", history_share)
    if step is not None:
        check_share("step", step)
    if order not in get_args(Order):
        raise InputError(f"order should be first, last or even, not {order!r}.")
    for name, value, least in (("keep_results", keep_results, 0), ("output_limit", output_limit, 1)):
        if value is not None and (type(value) is not int or value < least):
            raise InputError(f"{name} should be a whole number, {least} or more, not {value!r}.")


def with_limits(
    request: Request, model: Model, counter: ProviderCounter | None, **given: int | None
) -> tuple[Model, dict[str, int]]:
    """Settle the limits: those given, or else those in the record's error, or the window of the user's own server."""
    limits = fit_limits_from(rejection_of(request, model), model)
    limits |= {name: value for name, value in given.items() if value is not None}
    if counter and model.provider == "vllm" and "limit" not in limits:
        with suppress(ProviderError):  # it is asked again, and that failure is reported
            if isinstance(answer := counter(request, model), ReportedCount) and answer.window:
                limits["limit"] = answer.window
    if "output_limit" in limits:
        model = replace(model, output_cap=limits.pop("output_limit"))
    return model, limits


def ready_to_send(fitted: Fit, notes: list[str], strict: bool) -> Fit:
    """Deal with what could still get the request rejected, or say what it is."""
    body, breakdown, notes = fitted.request, fitted.breakdown, [*notes]
    if reason := _why_no_guarantee(breakdown):
        if strict:
            raise InputError(
                f"There is no guarantee that the request fits, because {reason}. "
                "Pass a provider counter to confirm it, or turn strict off."
            )
        notes.insert(0, f"There is no guarantee that the request fits, because {reason}.")
    request, model, limits = breakdown.basis.request, breakdown.basis.model, breakdown.basis.limits
    as_sent, most = replace(limits, reserve=request.max_output or 0), ceiling(breakdown)
    obstacles = [breakdown.reason] if breakdown.verdict == "over" else []
    if request.unresolved:
        missing = ", ".join(request.unresolved[:10])
        obstacles.append(f"The request is not ready to send: the paste has no value for {missing}.")
    if request.max_output and as_sent.judge(Range(most, most, most))[0] != "fits":
        if limits.reserve:
            edits = Edits(request)
            edits.put_max_output(limits.reserve)
            body = edits.body()
            notes.append(f"The request's output limit was lowered from {request.max_output:,} to {limits.reserve:,}.")
        else:
            obstacles.append(
                f"No room was left for the {request.max_output:,} output tokens that the request asks for."
            )
    if not is_named(model, request.model):
        obstacles.append(f"The request was fitted to {model.name}, but still names {request.model}.")
    notices = [*map(Notice, notes), *(Notice(text, "alert") for text in obstacles), *breakdown.notices]
    return replace(fitted, request=body, breakdown=replace(breakdown, notices=notices), ready=not obstacles)


def _why_no_guarantee(breakdown: Breakdown) -> str | None:
    if breakdown.high is None:
        return "part of what the model will read cannot be counted"
    return f"the count for {breakdown.model} is an estimate" if breakdown.method == "estimated" else None
