"""A run in sentences, for the page and the command alike."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from promptgauge.caching import Cause
from promptgauge.core.display import percent, plural, usd_total
from promptgauge.runs.calls import Call, Miss
from promptgauge.runs.costs import CarriedPart

if TYPE_CHECKING:
    from promptgauge.runs.run import Run

UNSEEN = "Not in the log"
CAUSE_TITLES: dict[Cause, str] = {
    "model": "Model changed",
    "tools": "Tools changed",
    "system": "System prompt changed",
    "settings": "Settings changed",
    "messages": "Messages changed",
    "expired": "Expired",
    "lookback": "Beyond the lookback",
    "too_short": "Too short to cache",
    "unexplained": "Unexplained",
}

_WORTH_SAYING = 0.05  # of the run's cost
_OVERSIZED_TOKENS, _OVERSIZED_SHARE = 2000, 0.1  # of the largest context
_NEAR_THE_LIMIT = 0.8
_LISTED = 5

_Finding = tuple[float, str]  # the dollars at stake, and the sentence


def summary(run: "Run") -> str:
    """Say what the run cost, how close it came to the limit, and what cost most."""
    calls = plural(len(run.calls), "call")
    billed = [call for call in run.calls if not call.failure]
    if run.cost_usd is None:
        cost = f"{calls} with no known price"
    elif any(call.cost_usd is None for call in billed):
        cost = f"{calls} cost at least {usd_total(run.cost_usd)}"
    else:
        cost = f"{calls} cost {'' if all(call.is_reported for call in billed) else 'about '}{usd_total(run.cost_usd)}"
    peak = _fullest(run)
    share = ""
    if peak.limit:
        filled = peak.tokens / peak.limit
        share = f", {'under 1%' if filled < 0.01 else f'{filled:.0%}'} of the limit"
    return f"{cost}{' and' if run.cost_usd is not None else ''} reached {peak.tokens:,} tokens{share}.{_dearest(run)}"


def unseen_usd(run: "Run") -> float:
    """Price the input that the log does not show, as what is left of the input's cost."""
    if not any(call.unseen_tokens for call in run.calls):
        return 0.0
    costs = [call.cost for call in run.calls if call.cost]
    total = sum(float(cost.input_usd + cost.cache_read_usd + cost.cache_write_usd) for cost in costs)
    return max(total - sum(part.cost_usd for part in run.parts), 0.0)


def findings(run: "Run") -> list[str]:
    """List what is worth changing, with the most money at stake first."""
    found = [*_limit(run), *_caching(run), *_misses(run), *_oversized(run), *_tools(run)]
    return [sentence for _, sentence in sorted(found, key=lambda finding: -finding[0])]


def explain(miss: Miss) -> str:
    """Give a miss's cause, with the provider's own beside it."""
    return miss.explanation + (f" The provider's reason: {miss.provider_reason}." if miss.provider_reason else "")


def notes(run: "Run") -> list[str]:
    """Say what the figures rest on, and what they leave out."""
    calls = [call for call in run.calls if not call.failure]
    said = []
    if run.last_request and len(calls) > 1:
        said.append(
            "The earlier calls are read from the last request's history, with its tools, system prompt and marks."
        )
    said += _prediction_notes([call for call in calls if call.prompt and not call.is_reported])
    if len(calls) > 1 and not all(call.time for call in calls):
        said.append("Without the times of the calls, the cache is taken never to expire.")
    partial = [call for call in calls if call.exchange.is_partial]
    if any(call.unseen_tokens for call in partial):
        said.append(
            "The log leaves out part of each prompt, such as the system prompt and the tools. "
            f"Totals are from the reported usage, and the difference is shown as “{UNSEEN}”."
        )
    if not all(call.is_reported for call in partial):
        said.append("This kind of log may leave out part of each prompt, so calls without usage may have cost more.")
    if any(call.prompt and call.prompt.method == "estimated" for call in calls):
        said.append("The counted tokens are estimates, made without the model's own tokenizer.")
    if unpriced := [call for call in calls if call.cost_usd is None]:
        said.append(f"The cost leaves out {plural(len(unpriced), 'call')} with no known price.")
    if len(calls) < len(run.calls):
        said.append(f"The cost leaves out {plural(len(run.calls) - len(calls), 'call')} that failed with no usage.")
    return said + sorted({note for call in calls if call.cost for note in call.cost.notes})


def _prediction_notes(calls: list[Call]) -> Iterator[str]:
    prompts = [call.prompt for call in calls if call.prompt]
    if calls:
        yield (
            f"No usage is reported for {plural(len(calls), 'call')}, so the tokens are counted and the cache is "
            "predicted. Answers are measured in the next request, so the last one and hidden reasoning are left out."
        )
    if any(prompt.is_open for prompt in prompts):
        yield "The provider adds content that these requests do not show, so the real cost is higher."
    if any(prompt.rules and prompt.rules.best_effort for prompt in prompts):
        yield "This provider does not promise to cache. Every possible hit is assumed, so the real cost may be higher."
    if any(prompt.rules is None for prompt in prompts):
        yield "No cache is known for this model, so none is predicted."


def _fullest(run: "Run") -> Call:
    return max(run.calls, key=lambda call: (call.tokens / call.limit if call.limit else 0, call.tokens))


def _dearest(run: "Run") -> str:
    if not run.cost_usd:
        return ""
    candidates = [
        (sum(float(call.cost.output_usd) for call in run.calls if call.cost), "The model's output"),
        (unseen_usd(run), "Input that the log does not show"),
        *((part.cost_usd, _subject(part)) for part in run.parts[:1]),
    ]
    usd, subject = max(candidates)
    return f" {subject} cost most: {usd_total(usd)}." if usd else ""


def _subject(part: CarriedPart) -> str:
    if part.kind in ("tool_result", "tool_call", "instructions", "framing"):
        return f"The {part.label[0].lower()}{part.label[1:]}"
    if part.kind == "tool":
        return f"The definition of {part.label.removeprefix('Tool: ')}"
    return f"“{part.label}”"


def _limit(run: "Run") -> Iterator[_Finding]:
    peak = _fullest(run)
    if peak.limit and peak.tokens > _NEAR_THE_LIMIT * peak.limit:
        share = f"{percent(peak.tokens / peak.limit)} of the limit of {peak.limit:,}"
        yield float("inf"), f"Call {peak.call} has {peak.tokens:,} tokens, {share}."


def _caching(run: "Run") -> Iterator[_Finding]:
    best = min(run.well_marked, key=lambda replay: replay.cost_usd or 0, default=None)
    if best and best.cost_usd and run.cost_usd and run.unchanged.cost_usd:
        # Against the lesser of the two, so that no miss that the model cannot foresee counts as a saving.
        saving = min(run.cost_usd, run.unchanged.cost_usd) - best.cost_usd
        if saving > _WORTH_SAYING * run.cost_usd:
            change = f"would cut {usd_total(run.cost_usd)} to {usd_total(best.cost_usd)}"
            opening = "" if any(any(call.cache_use) for call in run.calls) else "Nothing was cached. "
            yield saving, f"{opening}{best.title} {change}. {best.note}"


def _misses(run: "Run") -> Iterator[_Finding]:
    by_cause: defaultdict[Cause, list[tuple[int, Miss]]] = defaultdict(list)
    for call in run.calls:
        if call.miss:
            by_cause[call.miss.cause].append((call.call, call.miss))
    for misses in by_cause.values():
        usd = sum(miss.cost_usd or 0 for _, miss in misses)
        number, worst = max(misses, key=lambda each: each[1].tokens)
        lost = f"{sum(miss.tokens for _, miss in misses):,} tokens{_costing(usd, ' extra')}"
        if len(misses) == 1:
            yield usd, f"Call {number} missed the cache for {lost}. {explain(worst)}"
        else:
            yield (
                usd,
                f"{len(misses):,} calls missed the cache for {lost}. The worst is call {number}. {explain(worst)}",
            )


def _oversized(run: "Run") -> Iterator[_Finding]:
    least = max(_OVERSIZED_TOKENS, _OVERSIZED_SHARE * max(call.tokens for call in run.calls))
    for part in [part for part in run.parts if part.kind == "tool_result" and part.tokens >= least][:_LISTED]:
        carried = f"was sent in {plural(part.calls, 'call')} from call {part.first_call} on"
        yield part.cost_usd, f"{_subject(part)} has {part.tokens:,} tokens and {carried}{_costing(part.cost_usd)}."


def _tools(run: "Run") -> Iterator[_Finding]:
    if unused := run.unused_tools:
        names = list(dict.fromkeys(part.label.removeprefix("Tool: ") for part in unused))
        usd, tokens = sum(part.cost_usd for part in unused), sum(part.tokens for part in unused)
        size = f"{tokens:,} tokens a call{_costing(usd)}"
        yield (
            usd,
            f"No request shows a call to {_listed(names)}. Defining {'them' if names[1:] else 'it'} takes {size}.",
        )
    if reads := run.repeated_reads:
        usd, tokens = sum(read.cost_usd for read in reads), sum(read.tokens for read in reads)
        others = f", and {plural(len(reads) - 1, 'other read')} more than once" if reads[1:] else ""
        added = f"The repeats added {tokens:,} tokens{_costing(usd)}."
        yield usd, f"{reads[0].label} was called {reads[0].results} times{others}. {added}"


def _costing(usd: float, suffix: str = "") -> str:
    return f", which cost {usd_total(usd)}{suffix}" if usd > 0 else ""


def _listed(names: list[str]) -> str:
    shown = names if len(names) <= _LISTED else [*names[: _LISTED - 1], f"{len(names) - _LISTED + 1} other tools"]
    return f"{', '.join(shown[:-1])} or {shown[-1]}" if shown[1:] else shown[0]
