"""From what a naive counter says to the figure that the provider judged, step by step."""

from dataclasses import dataclass
from typing import NamedTuple

from promptgauge.core.display import COMPONENT_TITLES
from promptgauge.core.errors import InputError
from promptgauge.core.parts import Added, Component, Part
from promptgauge.core.request import Text
from promptgauge.counting import Breakdown, provider
from promptgauge.inputs.rejections import Rejection
from promptgauge.vocab import load_vocabulary

BY_CHARACTERS = "4 characters a token"
BASELINES = {
    "cl100k": "bundled:cl100k_base",
    "o200k": "bundled:o200k_base",
    "Llama 3": "bundled:llama3",
    "Qwen 3": "bundled:qwen3",
    BY_CHARACTERS: None,
}

_TOKENIZER, _UNEXPLAINED, _RESERVE = "Different tokenizer", "Unexplained", "Output reserve"
_FILES, _PREAMBLE = "Images and files", "Hidden tool preamble"
# Each step in order, with its component and how a sentence names it.
_STEPS: dict[str, tuple[Component | None, str]] = {
    _TOKENIZER: (None, "the model's different tokenizer"),
    _FILES: ("passages", "the images and files"),
    "System": ("system", "the system prompt"),
    "Tools": ("tools", "the tool definitions"),
    _PREAMBLE: ("tools", "the provider's hidden tool preamble"),
    "History": ("history", "the conversation"),
    "Formatting": ("overhead", "role markers and other formatting"),
    _UNEXPLAINED: (None, "something that this request doesn't show"),
    _RESERVE: (None, "the room reserved for the answer"),
}


class GapStep(NamedTuple):
    label: str
    tokens: int
    component: Component | None


@dataclass(frozen=True, slots=True)
class Gap:
    """`naive` and the steps sum to `total`, which includes the output reserve where `limit` has to hold it."""

    baseline: str  # such as "cl100k on the document"
    naive: int
    steps: list[GapStep]
    total: int
    limit: int | None
    sentence: str


def explain_gap(breakdown: Breakdown, rejection: Rejection | None = None, baseline: str = "cl100k") -> Gap:
    """Lead from a naive count of the passages' text to the real figure. For a request that `has_document`."""
    if baseline not in BASELINES:
        raise InputError(f"{baseline!r} is not a baseline. Use one of {', '.join(BASELINES)}.")
    seen = _documents(breakdown)
    subject = "the document" if len(seen) == 1 else "the retrieved text"
    text, spec = "\n\n".join(part.text for part in seen), BASELINES[baseline]
    naive = load_vocabulary(spec).count(text) if spec else round(len(text) / 4)

    sums = dict.fromkeys(_STEPS, 0)
    seen_ids = set(map(id, seen))
    for part in breakdown.parts:
        sums[_TOKENIZER if id(part) in seen_ids else _step_of(part)] += part.tokens
    sums[_TOKENIZER] -= naive
    input_tokens = (rejection and rejection.counted) or breakdown.total
    sums[_UNEXPLAINED] += input_tokens - breakdown.total

    binding = breakdown.basis.limits.binding
    limit = binding.tokens if binding else None
    sums[_RESERVE] = binding.reserved if binding else 0
    # The reserve is to blame only where it is what tips the request over.
    tips = limit is not None and input_tokens <= limit < input_tokens + sums[_RESERVE]
    blamed = {label: tokens for label, tokens in sums.items() if label != _RESERVE or tips}
    real = sum(blamed.values()) + naive
    cause = (max if real >= naive else min)(blamed, key=blamed.__getitem__)
    opening = f"If you counted only {subject}, {'at' if spec is None else 'with'} {baseline}, you got {naive:,} tokens"
    if real == naive:
        sentence = f"{opening}, which is right for the whole request."
    else:
        sentence = (
            f"{opening}. The request needs {real:,}, "
            f"and the largest part of the difference is {_STEPS[cause][1]} ({sums[cause]:+,})."
        )
    if limit is not None and limit < min(naive, real):
        sentence += f" Even that count is over the limit of {limit:,}."
    steps = [GapStep(label, tokens, _STEPS[label][0]) for label, tokens in sums.items() if tokens]
    return Gap(f"{baseline} on {subject}", naive, steps, naive + sum(sums.values()), limit, sentence)


def may_explain(breakdown: Breakdown, rejection: Rejection) -> bool:
    """Whether a count of the document alone would have passed the limit, and so may be why the request was sent."""
    if rejection.kind in ("output_cap", "rate") or not has_document(breakdown):
        return False
    gap = explain_gap(breakdown, rejection)
    # Far below the limit, nobody had tuned the document to it.
    return gap.limit is not None and gap.limit / 2 < gap.naive <= gap.limit < gap.total


def has_document(breakdown: Breakdown) -> bool:
    """Whether the request holds a document or retrieved text, which is what people count by themselves."""
    return bool(_documents(breakdown))


def _documents(breakdown: Breakdown) -> list[Part]:
    return [part for part in breakdown.parts if part.component == "passages" and isinstance(part.node, Text)]


def _step_of(part: Part) -> str:
    if part.component == "passages":
        return _FILES
    if isinstance(part.node, Added):
        if part.node is provider.UNEXPLAINED:
            return _UNEXPLAINED
        if part.component == "tools":
            return _PREAMBLE
    return COMPONENT_TITLES[part.component]
