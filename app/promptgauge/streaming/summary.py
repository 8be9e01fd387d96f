"""A counter's state in words and as data, for the page and the command."""

from typing import Any

from promptgauge.core.display import plural, usd
from promptgauge.streaming.counter import Stage, StreamCounter
from promptgauge.streaming.trace import Trace

STAGE_MEANINGS: dict[Stage, str] = {
    "heuristic": "Characters over a ratio that suits the content.",
    "counted": "The local count of all the output so far.",
    "reported": "The provider's own figure.",
}


def stage_name(counter: StreamCounter) -> str:
    """Name the counter's stage, saying so if its count is an estimate."""
    is_estimate = counter.stage == "counted" and counter.method == "estimated"
    return "counted (estimate)" if is_estimate else counter.stage


def status(counter: StreamCounter) -> str:
    """Write one short line, for while the stream runs."""
    share = "" if counter.progress is None else f" · {counter.progress:.0%}"
    return f"{plural(counter.tokens, 'token')} · {stage_name(counter)} · cost {usd(counter.cost_usd)}{share}"


def outcome(counter: StreamCounter) -> str:
    """Write one sentence, for when it is over."""
    if counter.error and not counter.tokens:
        return "The stream failed before any output."
    size = f"{'about ' if counter.method == 'estimated' else ''}{plural(counter.tokens, 'output token')}"
    if counter.stopped:
        sentence = f"Stopped {'at the cap ' if counter.within_cap else ''}after {size}"
    elif counter.error:
        sentence = f"The stream broke off after {size}"
    else:
        sentence = f"The provider reported {size}" if counter.stage == "reported" else f"Counted {size}"
    if counter.cost_usd is None:
        return f"{sentence}; no price is known."
    return f"{sentence}, costing {usd(counter.cost_usd)} {'with' if counter.input_tokens else 'without'} the input."


def at_the_cap(trace: Trace) -> str:
    """Say what the cap would have done to a stream that is over, unless it is what closed the stream."""
    counter, stop = trace.counter, trace.stop
    if counter.stopped or counter.limit is None:
        return ""
    if counter.limit == 0:
        return "The prompt alone costs more than the cap."
    if stop:
        return f"The cap would have closed it after {plural(stop.tokens, 'token')}."
    if counter.within_cap is False:
        return "It passed the cap unseen, at its end."
    if counter.error or not counter.transcript.has_ended:
        return "The answer is incomplete, so nothing shows whether it would have stayed within the cap."
    if counter.within_cap is None:
        return "The call's whole cost is not known, so nothing shows whether it stayed within the cap."
    return "It stayed within the cap."


def to_dict(counter: StreamCounter) -> dict[str, Any]:
    """Give the counter as `promptgauge stream --json` prints it."""
    names = ("tokens", "stage", "method", "counted", "difference", "explanation", "input_tokens", "cost_usd")
    endings = ("stopped", "within_cap", "error", "warnings", "text")
    return {"model": counter.model.name or None, **{name: getattr(counter, name) for name in (*names, *endings)}}
