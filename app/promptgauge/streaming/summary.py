"""A counter's state in words and as data, for the page and the command."""

from typing import Any

from promptgauge.display import plural, usd
from promptgauge.streaming.counter import Stage, StreamCounter

STAGE_MEANINGS: dict[Stage, str] = {
    "heuristic": "Characters over a ratio that suits the content.",
    "counted": "The local count of all the output so far.",
    "reported": "The provider's own figure.",
}


def stage_name(counter: StreamCounter) -> str:
    is_estimate = counter.stage == "counted" and counter.method == "estimated"
    return "counted (estimate)" if is_estimate else counter.stage


def status(counter: StreamCounter) -> str:
    """One short line, for while the stream runs."""
    share = "" if counter.progress is None else f" · {counter.progress:.0%}"
    return f"{plural(counter.tokens, 'token')} · {stage_name(counter)} · cost {usd(counter.cost_usd)}{share}"


def outcome(counter: StreamCounter) -> str:
    """One sentence, for when it is over."""
    if counter.error and not counter.tokens:
        return "The stream failed before any output."
    size = f"{'about ' if counter.method == 'estimated' else ''}{plural(counter.tokens, 'output token')}"
    if counter.stopped:
        sentence = f"Stopped at the cap after {size}"
    else:
        sentence = f"The provider reported {size}" if counter.stage == "reported" else f"Counted {size}"
    if counter.cost_usd is None:
        return f"{sentence}; no price is known."
    return f"{sentence}, costing {usd(counter.cost_usd)} {'with' if counter.input_tokens else 'without'} the input."


def to_dict(counter: StreamCounter) -> dict[str, Any]:
    names = ("tokens", "stage", "method", "counted", "difference", "explanation", "input_tokens", "cost_usd")
    endings = ("stopped", "error", "warnings", "text")
    return {"model": counter.model.name or None, **{name: getattr(counter, name) for name in (*names, *endings)}}
