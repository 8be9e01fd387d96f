"""Finding the calls that read less from the cache than they could have, and why."""

from functools import cache

from promptgauge.caching import Break, CacheablePrompt, CacheRules, CacheUse, Cause, first_break, unmarked_tokens
from promptgauge.core.display import duration
from promptgauge.core.request import Thinking
from promptgauge.runs.calls import Call, Miss
from promptgauge.runs.grouping import digest, opening_message

_MIN_TOKENS, _MIN_SHARE = 16, 0.01  # a smaller shortfall is within the error of our counts
_MIN_BEST_EFFORT = 256  # such a cache often reads a step or two less than it could
_SHORTEST_BEST_EFFORT = 1024
_SURPRISE_BEST_EFFORT = 2048  # and Gemini's reads whole blocks of about 1,000 tokens


def find_misses(calls: list[Call]) -> None:
    """Give each call its miss, against the latest call of the same conversation."""
    digest_of = cache(digest)
    latest: dict[int, Call] = {}
    previous = None
    for call in calls:
        request = call.exchange.request
        if call.is_transcribed and not call.failure:
            call.miss = _miss(previous, call) if previous else None
            previous = call
            continue
        if request is None or call.prompt is None or call.failure:
            continue
        message = opening_message(request)
        opening = digest_of(message) if message else 0
        earlier = latest.get(opening) or (None if previous is None or _is_aside(previous, call) else previous)
        if earlier:
            call.miss = _miss(earlier, call)
        latest[opening] = previous = call


def _is_aside(previous: Call, call: Call) -> bool:
    """Whether a call with a new opening is another conversation within the run, such as one that writes a title."""
    if call.follows_compaction or previous.prompt is None or call.counted.head.key == previous.prompt.head.key:
        return False
    is_fresh = "assistant" not in call.history and "tool_call" not in call.history
    was_under_way = "assistant" in previous.history or "tool_call" in previous.history
    return is_fresh and (was_under_way or call.model != previous.model)


def _miss(earlier: Call, call: Call) -> Miss | None:
    rules, read = call.rules, call.cache_use.read
    if rules is None or (call.is_reported and call.cache_read_tokens is None and call.cache_write_tokens is None):
        return None
    has_marks = earlier.prompt and call.prompt and not call.exchange.is_partial
    unmarked = unmarked_tokens(earlier.counted, call.counted) if has_marks else 0
    possible = min(_cacheable(earlier), unmarked or _cacheable(call))
    least = _MIN_BEST_EFFORT if rules.best_effort else max(_MIN_TOKENS, _MIN_SHARE * possible)
    if possible - read < least:
        return None
    if call.is_transcribed and rules.best_effort and possible - read <= min(possible / 2, _SURPRISE_BEST_EFFORT):
        return None

    idle = call.seconds - earlier.seconds if call.seconds and earlier.seconds else None
    why = _why(earlier, call, rules, possible, least, idle) if earlier.prompt and call.prompt else None
    if unmarked:
        why = "marks", "It has no cache mark as far in as the call before had."
    if why is None and not call.is_transcribed:
        return None
    cause, explanation = why or _surprise(rules, idle)
    use, response = call.cache_use, call.exchange.response
    written = max(use.read + use.written - possible, 0)
    hit = CacheUse(possible, written, min(use.written_long, written))
    with_hit = call.price(use=hit)
    usd = float(call.cost.usd - with_hit.usd) if call.cost and with_hit else None
    reason = response.cache_miss_reason if response else None
    return Miss(cause, explanation, possible - read, usd, earlier.call, hit, reason)


def _why(
    earlier: Call, call: Call, rules: CacheRules, possible: int, least: float, idle: float | None
) -> tuple[Cause, str] | None:
    """Explain a shortfall by the prompts. None where they show that it is no miss."""
    read, predicted = call.cache_use.read, min(call.predicted.read, possible)
    foreseen, surprise = possible - predicted, predicted - read
    tolerated = min(predicted / 2, _SURPRISE_BEST_EFFORT) if rules.best_effort else 2 * least
    if surprise > max(foreseen, tolerated):
        cause, explanation = _surprise(rules, idle)
        if call.counted.is_open and call.unseen_tokens:
            explanation += " The provider adds content of its own to these requests, which may be the cause."
        return cause, explanation
    if foreseen < least:
        return None
    found = first_break(earlier.counted, call.counted)
    if found and not call.is_transcribed and _only_asks_anew(found, earlier.counted, call.counted, read + least):
        return None
    return _reason(earlier.counted, call, found, idle)


def _cacheable(call: Call) -> int:
    """Count the tokens of a call that were cached, or were meant to be."""
    rules, use = call.rules, call.cache_use
    if rules and rules.best_effort:
        return call.tokens - call.tokens % rules.step if call.tokens >= _SHORTEST_BEST_EFFORT else 0
    if call.is_transcribed or call.prompt is None:
        meant = [call.tokens] if rules and rules.marks_the_end and call.tokens >= rules.minimum else []
    else:
        meant = [each.tokens for each in call.prompt.checkpoints if each.path or not each.is_too_short]
    return use.read + use.written or max(meant, default=0)


def _only_asks_anew(found: Break, earlier: CacheablePrompt, prompt: CacheablePrompt, read: float) -> bool:
    """Whether only the last block was replaced, and everything before it was read."""
    shared = found.shared
    if shared is None or found.cause != "messages" or shared.length != earlier.end.length - 1:
        return False
    return prompt.end.length == earlier.end.length and read + prompt.after_head >= prompt.tokens_to(shared)


def _surprise(rules: CacheRules, idle: float | None) -> tuple[Cause, str]:
    if rules.best_effort and idle is not None and idle > rules.lifetime:
        return "expired", f"It came {duration(idle)} after the call before, and the cache has probably expired."
    if rules.best_effort:
        return "unexplained", "The prompt opens as before, but this provider does not promise to cache it."
    untimed = " The log has no times, so the cache may have expired." if idle is None else ""
    return "unexplained", f"The provider reported a miss that nothing in the log explains.{untimed}"


def _reason(earlier: CacheablePrompt, call: Call, found: Break | None, idle: float | None) -> tuple[Cause, str]:
    prompt = call.prompt
    assert prompt
    assert prompt.rules
    rules = prompt.rules
    if found and found.cause == "model":
        return "model", f"The model changed from {earlier.model.id} to {prompt.model.id}, and each has its own cache."
    for marked in (prompt, earlier):
        if marked.checkpoints and marked.checkpoints[-1].is_too_short:
            size = f"{marked.checkpoints[-1].tokens:,} tokens, below this model's minimum of {rules.minimum:,}"
            return "too_short", f"{'The' if marked is prompt else 'The earlier'} marked prefix has {size}."

    last = earlier.checkpoints[-1] if earlier.checkpoints else None
    if found and found.shared and last and found.shared.length >= last.prefix.length:
        found = None  # it lies beyond what was cached
    lifetime = last.lifetime if last else rules.long_lifetime or rules.lifetime
    if idle is not None and idle > lifetime and (found is None or found.cause == "messages"):
        return "expired", f"It came {duration(idle)} after the call before, and the cache lasts {duration(lifetime)}."
    if found:
        return found.cause, _describe(found, call)
    if rules.best_effort:
        return _surprise(rules, idle)
    if not prompt.checkpoints or call.is_transcribed:  # the marks are not in the log
        return _surprise(rules, idle)
    if last and rules.lookback and prompt.checkpoints[-1].prefix.position - last.prefix.position >= rules.lookback:
        return (
            "lookback",
            f"The cached prefix ends {rules.lookback} or more blocks before the next mark, too far to be found.",
        )
    return "messages", "No earlier call had a mark within the part of the prompt that this one marks."


def _describe(found: Break, call: Call) -> str:
    if call.follows_compaction and found.cause == "messages":
        return "The history was compacted, so what is left of it was cached anew."
    if found.cause == "settings":
        return f"The setting {found.path} changed."
    if type(found.before.node) is Thinking and type(found.after.node) is not Thinking:
        return "Earlier thinking was left out of the prompt, as it is on this model once the user speaks again."
    what = {"tools": "The tools", "system": "The system prompt", "messages": "An earlier message"}[found.cause]
    return f"{what} changed at {found.path}: “{' '.join(found.excerpt.split())}”"
