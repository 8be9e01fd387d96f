"""A run in sentences, for the page and the command alike."""

from collections import defaultdict
from collections.abc import Iterator

from promptgauge.caching import Cause
from promptgauge.core.display import UNKNOWN, percent, plural, signed_usd, usd_total
from promptgauge.runs import costs
from promptgauge.runs.calls import Call, Miss, total_usd
from promptgauge.runs.costs import CarriedPart
from promptgauge.runs.replays import Replay

UNSEEN = "Not in the log"
CAUSE_TITLES: dict[Cause, str] = {
    "model": "Model changed",
    "tools": "Tools changed",
    "system": "System prompt changed",
    "settings": "Settings changed",
    "messages": "Messages changed",
    "marks": "Marks removed",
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


def summary(calls: list[Call], parts: list[CarriedPart]) -> str:
    """Say what the run cost, how close it came to the limit, and what cost most."""
    billed, usd = [call for call in calls if not call.failure], total_usd(call.cost_usd for call in calls)
    if usd is None:
        cost = "with no known price" if billed else "failed and"
    elif any(call.cost_usd is None for call in billed):
        cost = f"cost at least {usd_total(usd)} and"
    else:
        cost = f"cost {'' if all(call.is_reported for call in billed) else 'about '}{usd_total(usd)} and"
    peak = _fullest(calls)
    share = ""
    if peak.limit:
        filled = peak.tokens / peak.limit
        share = f", {'under 1%' if filled < 0.01 else f'{filled:.0%}'} of the limit"
    return f"{plural(len(calls), 'call')} {cost} reached {peak.tokens:,} tokens{share}.{_dearest(calls, parts)}"


def findings(
    calls: list[Call], parts: list[CarriedPart], unused: list[CarriedPart], marked: Replay | None
) -> list[str]:
    """List what is worth changing, with the most money at stake first. `marked` is for a user who can place marks."""
    found = [*_limit(calls), *_caching(calls, marked), *_misses(calls), *_oversized(calls, parts)]
    found += _tools(parts, unused)
    return [sentence for _, sentence in sorted(found, key=lambda finding: -finding[0])]


def change(replay: Replay) -> str:
    """Write what a replay changes in the cost of the run replayed unchanged: -$0.12 (-13%)."""
    if replay.saving_usd is None or replay.cost_usd is None:
        return UNKNOWN
    before = replay.cost_usd + replay.saving_usd
    if not (before and round(replay.saving_usd, 6)):
        return "no change"
    return f"{signed_usd(-replay.saving_usd)} ({-replay.saving_usd / before:+z.0%})"


def explain(miss: Miss) -> str:
    """Give a miss's cause, with the provider's own beside it."""
    return miss.explanation + (f" The provider's reason: {miss.provider_reason}." if miss.provider_reason else "")


def notes(all_calls: list[Call], *, is_last_request: bool) -> list[str]:
    """Say what the figures rest on, and what they leave out."""
    calls = [call for call in all_calls if not call.failure]
    sentences = []
    if is_last_request and len(calls) > 1:
        sentences.append(
            "The earlier calls are read from the last request's history, with its tools, system prompt and marks."
        )
    sentences += _prediction_notes([call for call in calls if call.prompt and not call.is_reported])
    if len(calls) > 1 and not all(call.time for call in calls):
        sentences.append("Without the times of the calls, the cache is taken never to expire.")
    partial = [call for call in calls if call.exchange.is_partial]
    if any(call.unseen_tokens for call in partial):
        sentences.append(
            "The log leaves out part of each prompt, such as the system prompt and the tools. "
            f"Totals are from the reported usage, and the difference is shown as “{UNSEEN}”."
        )
    if not all(call.is_reported for call in partial):
        sentences.append(
            "This kind of log may leave out part of each prompt, so calls without usage may have cost more."
        )
    if any(call.prompt and call.prompt.method == "estimated" for call in calls):
        sentences.append("The counted tokens are estimates, made without the model's own tokenizer.")
    if unpriced := [call for call in calls if call.cost_usd is None]:
        sentences.append(f"The cost leaves out {plural(len(unpriced), 'call')} with no known price.")
    if len(calls) < len(all_calls):
        sentences.append(
            f"The cost leaves out {plural(len(all_calls) - len(calls), 'call')} that failed with no usage."
        )
    return sentences + sorted({note for call in calls if call.cost for note in call.cost.notes})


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


def _fullest(calls: list[Call]) -> Call:
    return max(calls, key=lambda call: (call.tokens / call.limit if call.limit else 0, call.tokens))


def _dearest(calls: list[Call], parts: list[CarriedPart]) -> str:
    candidates = [
        (sum(float(call.cost.output_usd) for call in calls if call.cost), "The model's output"),
        (costs.unseen_usd(calls, parts), "Input that the log does not show"),
        *((part.cost_usd, _subject(part)) for part in parts[:1]),
    ]
    usd, subject = max(candidates)
    return f" {subject} cost most: {usd_total(usd)}." if usd else ""


def _subject(part: CarriedPart) -> str:
    if part.kind in ("tool_result", "tool_call", "instructions", "framing"):
        return f"The {part.label[0].lower()}{part.label[1:]}"
    if part.kind == "tool":
        return f"The definition of {part.label.removeprefix('Tool: ')}"
    return f"“{part.label}”"


def _limit(calls: list[Call]) -> Iterator[_Finding]:
    peak = _fullest(calls)
    if peak.limit and peak.tokens > _NEAR_THE_LIMIT * peak.limit:
        share = f"{percent(peak.tokens / peak.limit)} of the limit of {peak.limit:,}"
        yield float("inf"), f"Call {peak.call} has {peak.tokens:,} tokens, {share}."


def _caching(calls: list[Call], marked: Replay | None) -> Iterator[_Finding]:
    usd = total_usd(call.cost_usd for call in calls)
    if marked and marked.saving_usd and marked.cost_usd and usd:
        # No more than the actual cost allows, where other traffic kept the cache warmer than the replay's.
        saving = min(marked.saving_usd, usd - marked.cost_usd)
        if saving > _WORTH_SAYING * usd:
            change = f"would cut {usd_total(usd)} to {usd_total(usd - saving)}"
            opening = "" if any(any(call.cache_use) for call in calls) else "Nothing was cached. "
            yield saving, f"{opening}{marked.title} {change}. {marked.note}"


def _misses(calls: list[Call]) -> Iterator[_Finding]:
    by_cause: defaultdict[Cause, list[tuple[int, Miss]]] = defaultdict(list)
    for call in calls:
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


def _oversized(calls: list[Call], parts: list[CarriedPart]) -> Iterator[_Finding]:
    least = max(_OVERSIZED_TOKENS, _OVERSIZED_SHARE * max(call.tokens for call in calls))
    for part in [part for part in parts if part.kind == "tool_result" and part.tokens >= least][:_LISTED]:
        carried = f"was sent in {plural(part.calls, 'call')} from call {part.first_call} on"
        yield part.cost_usd, f"{_subject(part)} has {part.tokens:,} tokens and {carried}{_costing(part.cost_usd)}."


def _tools(parts: list[CarriedPart], unused: list[CarriedPart]) -> Iterator[_Finding]:
    if unused:
        names = list(dict.fromkeys(part.label.removeprefix("Tool: ") for part in unused))
        usd, tokens = sum(part.cost_usd for part in unused), sum(part.tokens for part in unused)
        size = f"{tokens:,} tokens a call{_costing(usd)}"
        yield (
            usd,
            f"No request shows a call to {listed(names, 'or')}. Defining {'them' if names[1:] else 'it'} takes {size}.",
        )
    if reads := costs.repeated_reads(parts):
        usd, tokens = sum(read.cost_usd for read in reads), sum(read.tokens for read in reads)
        others = f", and {plural(len(reads) - 1, 'other read')} more than once" if reads[1:] else ""
        added = f"The repeats added {tokens:,} tokens{_costing(usd)}."
        yield usd, f"{reads[0].label} was called {reads[0].results} times{others}. {added}"


def _costing(usd: float, suffix: str = "") -> str:
    return f", which cost {usd_total(usd)}{suffix}" if usd > 0 else ""


def listed(names: list[str], conjunction: str) -> str:
    """Join a few names into a phrase, and count the rest."""
    shown = names if len(names) <= _LISTED else [*names[: _LISTED - 1], f"{len(names) - _LISTED + 1} others"]
    return f"{', '.join(shown[:-1])} {conjunction} {shown[-1]}" if shown[1:] else shown[0]
