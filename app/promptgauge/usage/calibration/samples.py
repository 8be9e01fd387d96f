"""Calibrating on sample documents, by asking the provider's count endpoint about excerpts of them."""

import random
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from promptgauge.catalog import Model
from promptgauge.counting import Counter, count
from promptgauge.counting.calibrated import shape_of
from promptgauge.errors import InputError, ProviderError
from promptgauge.formats import read_request, write_request
from promptgauge.request import Json
from promptgauge.usage.calibration.fit import FEWEST, Fit, Pair, fit_model

REQUESTS = 120
PER_MINUTE = 100
_SHORTEST, _LONGEST = 100, 40_000  # characters
_LEAST_TEXT = 2_000
_TURNS = (1, 1, 3, 5)  # varied, or the overhead per message could not be told from that per request


class Sampled(NamedTuple):
    fit: Fit
    interruption: str = ""  # why the provider was not asked about every excerpt


def fit_samples(
    texts: Sequence[str],
    model: Model,
    counter: Counter,
    *,
    per_minute: int = PER_MINUTE,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Sampled:
    """Sends excerpts of `texts` to the provider, evenly spaced to stay within `per_minute`."""
    if per_minute < 1:
        raise InputError(f"The rate should be 1 request a minute or more, not {per_minute}.")
    texts = [text for text in texts if text.strip()]
    if sum(map(len, texts)) < _LEAST_TEXT:
        raise InputError(f"Calibrating needs at least {_LEAST_TEXT:,} characters of text. Add more documents.")
    chance = random.Random(0)
    texts = chance.sample(texts, len(texts))
    pairs: list[Pair] = []
    interruption = ""
    next_turn = time.monotonic()
    for done in range(REQUESTS):
        basis = count(_excerpt(texts[done % len(texts)], model, chance), model).basis
        time.sleep(max(next_turn - time.monotonic(), 0))
        next_turn = time.monotonic() + 60 / per_minute
        try:
            actual = counter(basis.request, model)
        except ProviderError as error:
            if len(pairs) < FEWEST:
                raise
            interruption = f"{error} The fit uses the {done} answers before that."
            break
        if actual > 0:
            pairs.append(Pair(shape_of(basis.request, basis.local_parts), actual))
        progress(done + 1, REQUESTS)
    return Sampled(fit_model(model.id, basis.tokenizer_version, pairs), interruption)


def _excerpt(text: str, model: Model, chance: random.Random) -> Json:
    """A stretch of the text as a conversation, with short and long ones equally likely."""
    longest = min(len(text), _LONGEST)
    length = min(round(_SHORTEST * (longest / _SHORTEST) ** chance.random()), longest)
    start = chance.randint(0, len(text) - length)
    turns = chance.choice(_TURNS)
    stretches = [text[start + length * turn // turns : start + length * (turn + 1) // turns] for turn in range(turns)]
    messages = [
        {"role": ("user", "assistant")[turn % 2], "content": stretch.strip() or "…"}  # providers refuse an empty turn
        for turn, stretch in enumerate(stretches)
    ]
    return write_request(read_request(messages), model.wire_format, model.name)
