"""Calibrating on sample documents, by asking the provider's count endpoint about excerpts of them."""

import random
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from promptgauge.apis import write_request
from promptgauge.calibration.fit import MIN_REQUESTS, CorrectionFit, Pair, fit_model
from promptgauge.catalog import Model
from promptgauge.core.errors import InputError, ProviderError
from promptgauge.core.request import Json, Request
from promptgauge.counting import ProviderCounter, count
from promptgauge.counting.calibrated import shape_of
from promptgauge.counting.provider import expected_total, range_of
from promptgauge.documents import File, read_document
from promptgauge.inputs import read_request

REQUESTS = 120
PER_MINUTE = 100
_MIN_EXCERPT, _MAX_EXCERPT = 100, 40_000  # characters
_MIN_TEXT, _KEPT = 2_000, 1_000_000  # in all, and of each file
_TURNS = (1, 1, 3, 5)  # varied, or the overhead per message could not be told from that per request


class Sampled(NamedTuple):
    fit: CorrectionFit
    notices: list[str]  # about files that could not be read, and a provider that stopped answering


def fit_samples(
    files: Sequence[File],
    model: Model,
    counter: ProviderCounter,
    *,
    per_minute: int = PER_MINUTE,
    progress: Callable[[float], object] = lambda share: None,
) -> Sampled:
    """Sends excerpts of `files` to the provider, evenly spaced to stay within `per_minute`."""
    if per_minute < 1:
        raise InputError(f"The rate should be 1 request a minute or more, not {per_minute}.")
    chance = random.Random(0)
    texts, notices = _read(chance.sample(files, min(len(files), REQUESTS)))
    if sum(map(len, texts)) < _MIN_TEXT:
        too_little = f"Calibrating needs at least {_MIN_TEXT:,} characters of text. Add more documents."
        raise InputError(" ".join([too_little, *notices[:3]]))
    pairs: list[Pair] = []
    paced = _Paced(counter, per_minute)
    for done in range(REQUESTS):
        basis = count(_excerpt(texts[done % len(texts)], model, chance), model).basis
        try:
            actual = expected_total(range_of(paced(basis.request, model)))
        except ProviderError as error:
            if len(pairs) < MIN_REQUESTS:
                raise
            notices.append(f"{error} The fit uses the {done} answers before that.")
            break
        pairs.append(Pair(shape_of(basis.request, basis.local_parts), actual))
        progress((done + 1) / REQUESTS)
    return Sampled(fit_model(model.id, basis.tokenizer_version, pairs), notices)


class _Paced:
    """Spaces requests evenly. Told that it is still too quick, it waits a minute and tries once more, half as fast."""

    def __init__(self, counter: ProviderCounter, per_minute: int) -> None:
        self._counter = counter
        self._gap = 60 / per_minute
        self._next_turn = time.monotonic()

    def __call__(self, request: Request, model: Model) -> int:
        try:
            return self._ask(request, model)
        except ProviderError as error:
            if "(429)" not in str(error):
                raise
        self._gap, self._next_turn = self._gap * 2, time.monotonic() + 60
        return self._ask(request, model)

    def _ask(self, request: Request, model: Model) -> int:
        time.sleep(max(self._next_turn - time.monotonic(), 0))
        self._next_turn = time.monotonic() + self._gap
        return self._counter(request, model)


def _read(files: list[File]) -> tuple[list[str], list[str]]:
    texts, notices = [], []
    for file in files:
        try:
            texts.append(read_document(file.name, file.read()).text[:_KEPT])
        except InputError as error:
            notices.append(f"{file.name} is left out. {error}")
    return texts, notices


def _excerpt(text: str, model: Model, chance: random.Random) -> Json:
    """A stretch of the text as a conversation, with short and long ones equally likely."""
    longest = min(len(text), _MAX_EXCERPT)
    length = min(round(_MIN_EXCERPT * (longest / _MIN_EXCERPT) ** chance.random()), longest)
    start = chance.randint(0, len(text) - length)
    turns = chance.choice(_TURNS)
    stretches = [text[start + length * turn // turns : start + length * (turn + 1) // turns] for turn in range(turns)]
    messages = [
        {"role": ("user", "assistant")[turn % 2], "content": stretch.strip() or "…"}  # providers refuse an empty turn
        for turn, stretch in enumerate(stretches)
    ]
    return write_request(read_request(messages), model.wire_format, model.name)
