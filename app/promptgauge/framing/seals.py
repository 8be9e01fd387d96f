"""Replayed reasoning that only the provider can read. It is encrypted text, so its tokens follow from its length."""

from typing import NamedTuple

from promptgauge.core.request import Thinking
from promptgauge.framing.prompt import Prompt

# Shares of the estimate. Recorded seals of 100 tokens or more are billed at 0.78 to 1.27 of it, and the bounds are
# wider because all of them hold English: figures and other scripts take more tokens for the same length.
_LEAST, _MOST = 0.65, 1.5
_MARGIN = 12  # tokens; the envelope varies, which matters on a short seal


class SealRate(NamedTuple):
    """The tokens in a maker's seal, as a straight line through its length."""

    per_character: float
    envelope: int  # what the line gives for the part of a seal that holds no reasoning

    def tokens(self, seal: str) -> int:
        return max(round(len(seal) * self.per_character) - self.envelope, 0)


# .ci/checks/test_seals.py fits both again with each project's recordings left out.
GEMINI_RATE = SealRate(0.2, 23)
OPENAI_RATE = SealRate(0.17, 160)

# Claude's signature is base64 of an envelope and the whole thinking, of which the visible text may be a summary.
# On recordings the envelope is about 170 to 280 bytes. Three, all on Sonnet 5, were billed for more than they show.
_CLAUDE_ENVELOPE_BYTES = (170, 280)
_CLAUDE_MARGIN = 4
_USUAL_BYTES_A_TOKEN = 3
_MIN_BYTES_A_TOKEN = 1.7  # arithmetic, in the vocabulary of Claude 4.7


def add_seal(prompt: Prompt, thinking: Thinking, rate: SealRate, *, may_be_dropped: bool) -> None:
    """Add the reasoning in a seal that the provider bills."""
    tokens = rate.tokens(thinking.sealed)
    least = 0 if may_be_dropped else max(tokens * _LEAST - _MARGIN, 0)
    prompt.widen(tokens - least, tokens * (_MOST - 1) + _MARGIN)
    _add_estimate(prompt, thinking, tokens)


def allow_for_seal(prompt: Prompt, thinking: Thinking, rate: SealRate) -> None:
    """Raise only the top of the range, for a seal that the provider seldom bills."""
    prompt.widen(0, rate.tokens(thinking.sealed) * _MOST + _MARGIN)


def add_claudes_seal(prompt: Prompt, thinking: Thinking, *, always_summarises: bool) -> None:
    """Add what Claude's signature holds beyond the visible thinking.

    Earlier models show short thinking as it is, so a signature with no room for more holds nothing more.
    """
    sealed = len(thinking.sealed) * 3 / 4
    visible = len(thinking.text.encode(errors="replace"))
    smallest, largest = _CLAUDE_ENVELOPE_BYTES
    tokens = max(round((sealed - largest - visible) / _USUAL_BYTES_A_TOKEN), 0)
    most = (sealed - smallest) / _MIN_BYTES_A_TOKEN - visible / 4
    if not always_summarises:
        most = min(most, max(sealed - largest - visible, 0) + _CLAUDE_MARGIN)
    prompt.widen(tokens, max(most - tokens, 0))
    if tokens:
        _add_estimate(prompt, thinking, tokens)


def _add_estimate(prompt: Prompt, thinking: Thinking, tokens: int) -> None:
    prompt.fixed("[sealed reasoning]", tokens, thinking)
    prompt.sealed += tokens
