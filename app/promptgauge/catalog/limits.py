"""The room that a model leaves for input, and whether a count fits in it."""

from dataclasses import dataclass
from typing import Literal

from promptgauge.catalog.model import Model
from promptgauge.errors import InputError

Verdict = Literal["fits", "tight", "over", "unknown"]


@dataclass(frozen=True, slots=True)
class Limits:
    window: int | None
    input_cap: int | None
    output_cap: int | None
    reserve: int
    cuts_answer: bool

    @property
    def room(self) -> int | None:
        """Tokens available for input. Negative where the reserve alone is beyond the window."""
        beside_reserve = None if self.window is None else self.window - self.reserve
        return min((bound for bound in (self.input_cap, beside_reserve) if bound is not None), default=None)

    def judge(self, low: int, total: int, high: int | None) -> tuple[Verdict, str]:
        if self.output_cap is not None and self.reserve > self.output_cap:
            return "over", f"The output reserve of {self.reserve:,} is above the output cap of {self.output_cap:,}."
        if (room := self.room) is None:
            return "unknown", "No limit is known for this model. Give one to get a verdict."
        if high is not None and high <= room:
            return "fits", f"Fits, with {room - total:,} tokens to spare."
        if low <= room:
            if high is None:
                return "unknown", f"What is visible fits in {room:,} tokens, but the provider adds more."
            return "tight", f"Too close to call: the count is {low:,} to {high:,} and there is room for {room:,}."
        if self.cuts_answer and self.window and low < min(self.window, self.input_cap or self.window):
            left = max(self.window - total, 0)
            return "tight", f"Accepted, but the answer has room for {left:,} of the {self.reserve:,} tokens reserved."
        return "over", f"Over by {total - room:,} tokens: {self._binding()}."

    def _binding(self) -> str:
        if self.room == self.input_cap:
            return f"the input cap is {self.input_cap:,}"
        reserved = f", with {self.reserve:,} reserved for the answer" if self.reserve else ""
        return f"the window is {self.window:,}{reserved}"


def limits_of(
    model: Model, *, limit: int | None = None, input_limit: int | None = None, max_output: int | None = None
) -> Limits:
    for name, value, least in (("limit", limit, 1), ("input_limit", input_limit, 1), ("max_output", max_output, 0)):
        if value is not None and (isinstance(value, bool) or not isinstance(value, int) or value < least):
            raise InputError(f"{name} should be a whole number of tokens, {least} or more, not {value!r}.")
    window, input_cap = limit or model.window, input_limit or model.input_cap
    return Limits(window, input_cap, model.output_cap, max_output or 0, model.cuts_answer)
