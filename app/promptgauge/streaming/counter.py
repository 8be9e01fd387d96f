"""A response's tokens and cost while it arrives."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

from promptgauge.apis.streams.signals import Delta
from promptgauge.apis.streams.transcript import Transcript
from promptgauge.catalog import Model, prices, resolve, resolve_or_estimate
from promptgauge.catalog.logged_names import known_model
from promptgauge.core.display import usd
from promptgauge.core.errors import InputError
from promptgauge.core.parts import Method
from promptgauge.core.response import Response, Usage
from promptgauge.core.text import decode, well_formed
from promptgauge.streaming.heuristic import Heuristic
from promptgauge.streaming.models import start_loading, wait_for
from promptgauge.streaming.notation import notation_of
from promptgauge.streaming.tally import OutputTally
from promptgauge.streaming.wording import explain_difference, warnings_of
from promptgauge.vocab import is_loaded

Stage = Literal["heuristic", "counted", "reported"]

HEURISTIC_CHARACTERS = 200


class StreamCounter:
    """Counts one response's output tokens as it arrives. Use it from one thread at a time.

    Args:
        model: Defaults to the model that the stream names.
        cap: A limit on output tokens.
        cap_usd: A limit on the call's cost, its input included as far as that is known.
        stop_at: The share of the cap at which `should_stop` turns true on a real count.
        stop_at_estimate: The same on a heuristic or an estimate.
        expected: The likely length in tokens, for `progress`.
        input_tokens: The request's size, for the cost until the provider reports it.
    """

    def __init__(
        self,
        model: str | Model | None = None,
        *,
        cap: int | None = None,
        cap_usd: float | None = None,
        stop_at: float = 0.95,
        stop_at_estimate: float = 0.9,
        expected: int | None = None,
        input_tokens: int | None = None,
    ) -> None:
        _check_above_zero(cap=cap, cap_usd=cap_usd, expected=expected, input_tokens=input_tokens or None)
        _check_above_zero(most=1, stop_at=stop_at or 0, stop_at_estimate=stop_at_estimate or 0)
        self.cap, self.cap_usd, self.expected = cap, cap_usd, expected
        self.stop_at, self.stop_at_estimate = stop_at, stop_at_estimate
        self.stopped = False  # `watch` closed the stream at the cap
        self.transcript = Transcript()
        self._input_tokens = input_tokens
        self._model = model if isinstance(model, Model | None) else resolve(model)
        self._heuristic, self._heuristic_seen = Heuristic(), 0
        self._priced: tuple[Usage, bool, tuple[float, float] | None] | None = None
        if self._model:
            start_loading(self._model.vocabulary)
            if cap_usd and not self._price_line():
                raise InputError(
                    f"No price is known for {self._model.name}, so its cap can't be in dollars. "
                    f"Cap it in tokens. {prices.NO_PRICE_CURE}"
                )

    def __repr__(self) -> str:
        return f"<StreamCounter {self.model.name}: {self.tokens:,} tokens, {self.stage}>"

    def add(self, text: str) -> None:
        """Add a piece of the answer's text."""
        if not isinstance(text, str | None):  # SDKs give None for a chunk without text
            raise InputError(f"add() takes text, not {type(text).__name__}. Give events to feed().")
        self.transcript.add(Delta("text", text or ""))

    def feed(self, event: Any) -> None:
        """Add an event, as a dict or an SDK object, or any piece of the raw stream, as text or bytes."""
        self.transcript.feed(event)

    def finish(self) -> None:
        """Say that nothing more will come. What came is then counted, however short."""
        self.transcript.close()

    @property
    def is_finished(self) -> bool:
        return self.transcript.is_closed

    @property
    def model(self) -> Model:
        if self._model:
            return self._model
        named = resolve_or_estimate(self.transcript.model)
        if self.transcript.model or self.transcript.arrivals:  # a stream names its model before it writes
            self._model, self._priced = named, None
            start_loading(named.vocabulary)
        return named

    @property
    def stage(self) -> Stage:
        if self.transcript.is_reported:
            return "reported"
        if self.is_finished or self.transcript.has_ended:
            return "counted"
        is_ready = self.transcript.characters > HEURISTIC_CHARACTERS and is_loaded(self.model.vocabulary)
        return "counted" if is_ready else "heuristic"

    @property
    def tokens(self) -> int:
        """The best figure there is for the output so far."""
        stage, said = self.stage, self.usage.output_tokens or 0
        if stage == "reported":
            return said
        # Usage sent along the way is a floor, and the only sight of hidden reasoning.
        return max(self.counted if stage == "counted" else self.heuristic, said)

    @property
    def method(self) -> Method:
        stage = self.stage
        if stage != "counted":
            return "provider" if stage == "reported" else "estimated"
        self._tally.update()
        method = self._tally.vocabulary.method
        return "modelled" if method == "exact" and (self._tally.framing or self.model.newer) else method

    @property
    def heuristic(self) -> int:
        arrivals = self.transcript.arrivals
        self._heuristic.add("".join([text for _, text in arrivals[self._heuristic_seen :]]))
        self._heuristic_seen = len(arrivals)
        return self._heuristic.tokens

    @property
    def counted(self) -> int:
        """The local count of all that came, at any stage. It waits for the vocabulary."""
        return self._tally.update() if self.transcript.arrivals or self.transcript.has_ended else 0

    @property
    def usage(self) -> Usage:
        """What the provider has reported so far."""
        return self.transcript.usage

    @property
    def response(self) -> Response:
        """What the stream has said so far, with `input_tokens` standing in until the input is reported."""
        response = self.transcript.response
        return replace(response, usage=replace(response.usage, input_tokens=self.input_tokens))

    @property
    def difference(self) -> int | None:
        """The reported figure less the local count; None until there is one."""
        return self.tokens - self.counted if self.transcript.is_reported else None

    @property
    def explanation(self) -> str:
        """What the difference comes from."""
        difference = self.difference
        return "" if difference is None else explain_difference(difference, self.transcript, self._tally)

    @property
    def cost_usd(self) -> float | None:
        """Of the output so far, and of the input where its size is known. None where no price is."""
        if self.transcript.is_reported:
            cost = self._cost(self.response)
            return float(cost.usd) if cost else None
        line = self._price_line()
        return line[0] + line[1] * self.tokens if line else None

    @property
    def input_tokens(self) -> int | None:
        return self.usage.input_tokens or self._input_tokens

    @property
    def limit(self) -> int | None:
        """The output tokens that the tighter cap allows."""
        spare = self._affordable(1)
        return min((limit for limit in (self.cap, spare) if limit is not None), default=None)

    def stop_line(self, *, on_estimate: bool) -> int | None:
        """Give the output tokens at which `should_stop` turns true."""
        share = self.stop_at_estimate if on_estimate else self.stop_at
        lines = (self.cap and _rounded_up(self.cap * share), self._affordable(share))
        return min((line for line in lines if line is not None), default=None)

    @property
    def should_stop(self) -> bool:
        if self.stopped or not (self.cap or self.cap_usd):
            return self.stopped
        line = self.stop_line(on_estimate=self.method == "estimated")
        return line is not None and self.tokens >= line

    @property
    def within_cap(self) -> bool | None:
        """Whether the call so far is within its caps. None with no cap, or one in dollars and an unknown cost."""
        cost = self.cost_usd if self.cap_usd else None
        if (self.cap and self.tokens > self.cap) or (self.cap_usd and cost and cost > self.cap_usd):
            return False
        if self.cap_usd:
            return True if cost is not None and self.input_tokens else None
        return True if self.cap else None

    @property
    def overrun(self) -> str:
        """The warning that a cap was passed, or nothing."""
        if self.within_cap is not False:
            return ""
        if self.cap and self.tokens > self.cap:
            return f"The output of {self.tokens:,} tokens is over the cap of {self.cap:,}."
        cause = " The prompt's size was not given." if self.usage.input_tokens and not self._input_tokens else ""
        return f"The call cost {usd(self.cost_usd)}, which is over the cap of {usd(self.cap_usd)}.{cause}"

    @property
    def progress(self) -> float | None:
        """From 0 to 1, against the expected length or else the cap. It is 1 once the answer has ended."""
        if (length := self.expected or self.limit) is None:
            return None
        return 1.0 if self.transcript.has_ended else min(self.tokens / max(length, 1), 1.0)

    @property
    def text(self) -> str:
        """The first choice's answer, without thinking or tool calls."""
        blocks = [block for block in self.transcript.blocks if block.kind == "text"]
        return well_formed("".join(min(blocks, key=lambda block: block.choice).deltas)) if blocks else ""

    @property
    def error(self) -> str | None:
        """What the provider sent in mid-stream in place of the rest, or what broke a watched stream."""
        return self.transcript.error

    @property
    def warnings(self) -> list[str]:
        is_counted = self.stage == "counted"
        warnings = warnings_of(
            self.transcript,
            self.model,
            self._tally.vocabulary if is_counted else None,
            is_over=self.is_finished,
            lacks_price=bool(self.cap_usd) and not self._price_line(),
        )
        if self.cap_usd and self._price_line() and not self.input_tokens:
            warnings.append("The prompt's size is not known, so the cap in dollars covers only the output.")
        if self.overrun:
            warnings.append(self.overrun)
        if (named := known_model(self.transcript.model)) and self.model.id and named.id != self.model.id:
            warnings.append(f"The stream is from {named.name}, but is counted and priced as {self.model.name}.")
        cost = self._cost(self.response) if self.transcript.is_reported else None
        return [*warnings, cost.note] if cost and cost.note else warnings

    @cached_property
    def _tally(self) -> OutputTally:
        model = self.model
        return OutputTally(self.transcript, wait_for(model.vocabulary), notation_of(model, self.transcript.api))

    def _cost(self, response: Response) -> prices.Cost | None:
        """Price the stream as the log would, unless another model was chosen for it."""
        model, named = self.model, known_model(response.model)
        is_same = not model.id or (named is not None and named.id == model.id and not model.own_prices)
        return prices.price(response, model.name if is_same else model)

    def _price_line(self) -> tuple[float, float] | None:
        """Give the cost before any output, and of each output token. Pricing is too slow to do for every delta."""
        has_begun = bool(self.transcript.api)  # its first event names the model and the tier
        if not (self._priced and self._priced[0] is self.usage and self._priced[1] == has_begun):
            so_far = replace(self.response, iterations=())
            usages = (replace(so_far.usage, output_tokens=tokens, reasoning_tokens=None) for tokens in (0, 1))
            none, one = (self._cost(replace(so_far, usage=usage)) for usage in usages)
            line = (float(none.usd), float(one.usd - none.usd)) if none and one else None
            self._priced = self.usage, has_begun, line
        return self._priced[2]

    def _affordable(self, share: float) -> int | None:
        if not (self.cap_usd and (line := self._price_line())):
            return None
        left = float(self.cap_usd) * share - line[0]
        if left <= 0:
            return 0
        return _rounded_up(left / line[1]) if line[1] else None


def replay(stream: str | bytes, model: str | Model | None = None, **options: Any) -> StreamCounter:
    """Count a whole recorded stream: server-sent events, JSON Lines or a JSON array. Takes the counter's options."""
    if not isinstance(stream, str | bytes):
        raise InputError(f"replay() takes the stream's text, not {type(stream).__name__}. Give events to watch().")
    counter = StreamCounter(model, **options)
    counter.feed(decode(stream) if isinstance(stream, bytes) else stream)
    counter.finish()
    counter.transcript.require_events()
    return counter


def _rounded_up(tokens: float) -> int:
    return math.ceil(round(min(tokens, 1e15), 6))  # 0.9 × 110 is a little over 99


def _check_above_zero(most: float = 1e15, **options: Any) -> None:
    for name, value in options.items():
        try:
            is_valid = value is None or 0 < value <= most
        except TypeError:
            is_valid = False
        if not is_valid:
            wanted = "a share above 0 and at most 1" if most == 1 else "a number above 0"
            raise InputError(f"{name} should be {wanted}, not {value!r}.")
