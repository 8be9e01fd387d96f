"""What a counter says about its figures."""

from promptgauge.apis.streams.transcript import Transcript
from promptgauge.catalog import Model
from promptgauge.catalog.prices import NO_PRICE_CURE
from promptgauge.core.display import plural
from promptgauge.streaming.tally import OutputTally
from promptgauge.vocab import Vocabulary

_SLACK = 5  # tokens that the markers around a message may differ by


def explain_difference(difference: int, transcript: Transcript, tally: OutputTally) -> str:
    """Say what the reported output, less the local count, most likely comes from."""
    if not difference:
        return "The provider's figure equals the local count."
    kinds = {block.kind for block in transcript.blocks}
    hidden = min(max((transcript.usage.reasoning_tokens or 0) - tally.thinking, 0), max(difference, 0))
    rest = difference - hidden
    if tally.vocabulary.method == "estimated":
        cause = "the error of an estimate"
    elif transcript.response.iterations:
        cause = "a compaction or an advisor, whose output is billed too"
    elif transcript.uncounted:
        cause = f"output that is not text or not known ({', '.join(transcript.uncounted)})"
    elif "call" in kinds:
        cause = "tool-call framing, which is not sent as text"
    elif abs(rest) <= _SLACK:
        cause = "the markers around the message"
    elif "thinking" in kinds:
        cause = "thinking that was sent as a summary"
    elif rest > 0:
        cause = "hidden reasoning or markup that the provider does not itemise"
    else:
        cause = "text that the host added, or a vocabulary other than this model's"
    causes = [f"{hidden:,} of hidden reasoning"] if hidden else []
    if rest:
        causes.append(f"{abs(rest):,} most likely from {cause}" if hidden else f"most likely {cause}")
    way = "more" if difference > 0 else "fewer"
    size = f"{abs(difference):,} {way} {'token' if abs(difference) == 1 else 'tokens'}"
    return f"The provider reported {size} than the local count: {', and '.join(causes)}."


def warnings_of(
    transcript: Transcript, model: Model, vocabulary: Vocabulary | None, *, is_over: bool, lacks_price: bool
) -> list[str]:
    """List a stream's warnings. `vocabulary` is given where the figure is its count."""
    warnings = [*transcript.faults]
    if transcript.error:
        warnings.append(f"The stream ended in an error: {transcript.error[:500]}")
    if unreadable := transcript.wire.unreadable:
        warnings.append(f"{plural(unreadable, 'event')} could not be read as JSON, so the count may be low.")
    if transcript.uncounted and not transcript.is_reported:
        warnings.append(f"The count may be low, as this is not text or not known: {', '.join(transcript.uncounted)}.")
    if not model.id and transcript.arrivals:
        named = f"The stream's model, {model.name}, is not known" if model.name else "The stream names no model"
        warnings.append(f"{named}, so its text is estimated. Choose a model to count it with.")
    elif transcript.arrivals and vocabulary and vocabulary.method == "estimated":
        warnings.append(vocabulary.note or f"{model.name} has no local vocabulary, so its count is an estimate.")
    if lacks_price:
        warnings.append(f"No price is known for this model, so the cap in dollars is not applied. {NO_PRICE_CURE}")
    if is_over and not transcript.is_reported:
        warnings.append("The final usage was not reported, so any hidden reasoning may be missing from the count.")
    return warnings
