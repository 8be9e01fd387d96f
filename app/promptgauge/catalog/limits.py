"""The room that a model leaves for input, and whether a count fits in it."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from promptgauge.catalog.model import Model
from promptgauge.core.errors import InputError
from promptgauge.core.ranges import Range

Verdict = Literal["fits", "tight", "over", "unknown"]


class BindingLimit(NamedTuple):
    """The limit that leaves the least room for input."""

    name: Literal["window", "input cap"]
    tokens: int
    reserved: int  # of it for the answer, which is nothing of an input cap

    @property
    def room(self) -> int:
        return self.tokens - self.reserved


@dataclass(frozen=True, slots=True)
class Limits:
    window: int | None
    input_cap: int | None
    output_cap: int | None
    reserve: int
    cuts_answer: bool

    @property
    def binding(self) -> BindingLimit | None:
        """The limit that a growing input meets first. None where neither is known."""
        known = []
        if self.input_cap is not None:
            known.append(BindingLimit("input cap", self.input_cap, 0))
        if self.window is not None:
            known.append(BindingLimit("window", self.window, self.reserve))
        return min(known, key=lambda limit: limit.room, default=None)

    @property
    def room(self) -> int | None:
        """Tokens available for input. Negative where the reserve alone is beyond the window."""
        binding = self.binding
        return binding.room if binding else None

    @property
    def may_crowd_answer(self) -> bool:
        """Whether an input that is accepted can leave the window too little room for the longest answer."""
        if self.window and self.input_cap and self.output_cap:
            return self.input_cap + self.output_cap > self.window
        return self.window is not None

    def judge(self, tokens: Range[int]) -> tuple[Verdict, str]:
        """Say whether a count fits, and why."""
        total, low, high = tokens.likely, tokens.low, tokens.high
        if self.output_cap is not None and self.reserve > self.output_cap:
            return "over", f"The output reserve of {self.reserve:,} is above the output cap of {self.output_cap:,}."
        binding = self.binding
        if binding is None:
            return "unknown", "No limit is known for this model. Give one to get a verdict."
        room = binding.room
        if high is not None and high <= room:
            return "fits", f"Fits, with {room - total:,} tokens to spare."
        if low <= room:
            if high is None:
                return "unknown", f"What is visible fits in {room:,} tokens, but the provider adds more."
            return "tight", f"Too close to call: the count is {low:,} to {high:,} and there is room for {room:,}."
        if self.cuts_answer and self.window and low < min(self.window, self.input_cap or self.window):
            left = max(self.window - total, 0)
            return "tight", f"Accepted, but the answer has room for {left:,} of the {self.reserve:,} tokens reserved."
        reserved = f", with {binding.reserved:,} reserved for the answer" if binding.reserved else ""
        return "over", f"Over by {total - room:,} tokens: the {binding.name} is {binding.tokens:,}{reserved}."

    def judge_each(self, inputs: list[Range[int]], total: Range[int], batch_cap: int | None) -> tuple[Verdict, str]:
        """Judge an embeddings request, in which each input has the limit to itself and `batch_cap` is for all."""
        number, longest = max(enumerate(inputs, 1), key=lambda item: item[1].likely)
        verdict, reason = self.judge(replace(longest, high=None) if total.high is None else longest)
        if batch_cap is not None and verdict != "over":
            together, why = Limits(None, batch_cap, None, 0, False).judge(total)
            if together in ("over", "tight"):
                return together, f"The inputs together have a limit too. {why}"
        if len(inputs) == 1:
            return verdict, reason
        return verdict, f"Input {number:,} of {len(inputs):,} is the longest, at {longest.likely:,} tokens. {reason}"


def limits_of(
    model: Model, *, limit: int | None = None, input_limit: int | None = None, max_output: int | None = None
) -> Limits:
    """Give a model's limits, with any that the caller overrides."""
    for name, value, least in (("limit", limit, 1), ("input_limit", input_limit, 1), ("max_output", max_output, 0)):
        if value is not None and (isinstance(value, bool) or not isinstance(value, int) or value < least):
            raise InputError(f"{name} should be a whole number of tokens, {least} or more, not {value!r}.")
    window, input_cap = limit or model.window, input_limit or model.input_cap
    return Limits(window, input_cap, model.output_cap, max_output or 0, model.cuts_answer)
