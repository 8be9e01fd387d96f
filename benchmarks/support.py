"""What the benchmarks share: timing, reporting and generated text."""

import compileall
import random
import time
from collections.abc import Callable
from typing import Any

from promptgauge.catalog import resolve
from promptgauge.core.paths import ROOT
from promptgauge.inputs import passages
from promptgauge.vocab import load_vocabulary

_WORDS = """the a of to and in that is for on with as by at from this which be are was not or shall may must will
supplier customer agreement service order invoice delivery notice period payment report system record account request
change review team month year price cost limit quality schedule warehouse shipment contract renewal liability data
process provide receive confirm approve return update describe require remain include exceed within before after each
written monthly reasonable current previous available additional standard technical late open final other such any"""


def prose(characters: int, seed: int = 0) -> str:
    """English-like paragraphs, different for each seed so that no cache has seen them."""
    chance, words = random.Random(seed), _WORDS.split()
    sentences, size = [], 0
    while size < characters:
        picked = chance.choices(words, k=chance.randint(8, 24))
        picked[chance.randrange(len(picked))] = str(chance.randint(2, 9999)) if chance.random() < 0.3 else "it"
        sentences.append(" ".join(picked).capitalize() + (".\n\n" if chance.random() < 0.2 else ". "))
        size += len(sentences[-1])
    return "".join(sentences).strip()


def conversation(messages: int = 1700, characters: int = 1455, seed: int = 0) -> dict[str, Any]:
    """By default about 450,000 tokens for gpt-4o."""
    turns = [
        {
            "role": "assistant" if (messages - index) % 2 == 0 else "user",
            "content": prose(characters, seed * 10**6 + index),
        }
        for index in range(1, messages)
    ]
    return {"model": "gpt-4o", "messages": [{"role": "system", "content": prose(400, -seed - 1)}, *turns]}


def forget(model: str) -> None:
    """Empty the caches that a count for `model` uses."""
    load_vocabulary(resolve(model).vocabulary).forget()
    passages.forget()


def compile_package() -> None:
    """Installing compiles the libraries that start-up is compared with, and a checkout may never be compiled."""
    compileall.compile_dir(ROOT / "app", quiet=1)


def seconds(work: Callable[[], object], *, repeat: int = 1, before: Callable[[], object] = lambda: None) -> float:
    """The best of `repeat` runs, with `before` run ahead of each and not timed."""
    times = []
    for _ in range(repeat):
        before()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def report(claim: str, value: float, at_most: float, unit: str = "×", detail: str = "") -> None:
    verdict = "met" if value <= at_most else "MISSED"
    print(
        f"{claim}: {value:.3g}{unit} (target {at_most:g}{unit}, {verdict}){f'; {detail}' if detail else ''}", flush=True
    )
