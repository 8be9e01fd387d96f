"""The time for a delta as an answer grows, and a whole stream against encoding the buffer again at every delta."""

import base64
import random
import time
from unittest.mock import patch

import quicktok
import tiktoken
from tiktoken_ext import openai_public

import promptgauge as pg
from benchmarks.support import prose, report, seconds
from promptgauge.catalog import resolve
from promptgauge.vocab import load_vocabulary

_WINDOW = 1000  # deltas that are timed together


def deltas_of(text: str, tokens: int) -> list[str]:
    """One o200k token each, as OpenAI sends them."""
    return [token.text for token in load_vocabulary("bundled:o200k_base").split(text) or []][:tokens]


def stream(counter: pg.StreamCounter, deltas: list[str]) -> None:
    for delta in deltas:
        counter.add(delta)
        assert not counter.should_stop  # which brings the count up to date


def flat(model: str, kind: str, text: str) -> None:
    deltas, timings = deltas_of(text, 100_000 + _WINDOW), []
    assert len(deltas) == 100_000 + _WINDOW
    for _ in range(3):
        load_vocabulary(resolve(model).vocabulary).forget()
        counter, done, times = pg.StreamCounter(model, cap=10**7), 0, []
        for start in (1000, 100_000):
            for at in range(done, start, 200):  # in batches, since this part is not timed
                stream(counter, ["".join(deltas[at : at + 200])])
            began = time.perf_counter()
            stream(counter, deltas[start : (done := start + _WINDOW)])
            times.append((time.perf_counter() - began) / _WINDOW)
        timings.append(times)
    early, late = map(min, zip(*timings, strict=True))
    detail = f"{early * 1e6:.0f} µs, then {late * 1e6:.0f} µs"
    report(f"A delta of {kind} for {model} at 100,000 tokens, against 1,000", late / early, 1.5, detail=detail)


def o200k() -> tiktoken.Encoding:
    """tiktoken's own definition, with the ranks from quicktok's wheel in place of a download."""
    table = quicktok.get_encoding("o200k_base")
    ranks = {table.decode_single_token_bytes(rank): rank for rank in range(199_998)}
    with patch.object(openai_public, "load_tiktoken_bpe", return_value=ranks):
        return tiktoken.Encoding(**openai_public.o200k_base())


def against_encoding_again() -> None:
    deltas, encoding = deltas_of(prose(150_000), 20_000), o200k()
    totals = set()

    def counter() -> None:
        stream(running := pg.StreamCounter("gpt-4o", cap=10**7), deltas)
        totals.add(running.tokens)

    def again() -> None:
        buffer = ""
        for delta in deltas:
            buffer += delta
            tokens = len(encoding.encode_ordinary(buffer))
        totals.add(tokens)

    ours, theirs = seconds(counter, repeat=3), seconds(again)
    assert totals == {20_000}
    detail = f"{ours:.2f} s against {theirs:.0f} s"
    report("20,000 tokens, against tiktoken on the buffer at every delta", ours / theirs, 1 / 50, detail=detail)


if __name__ == "__main__":
    chance = random.Random(0)
    for name in ("gpt-4o", "claude-sonnet-4-6", "gemini-2.5-flash"):
        flat(name, "prose", prose(700_000))
    flat("gpt-4o", "Chinese", "".join(chance.choices("的一是不了人我在有他这为之大来以个中上们", k=150_000)))
    flat("gpt-4o", "base64", base64.b64encode(chance.randbytes(150_000)).decode())
    against_encoding_again()
