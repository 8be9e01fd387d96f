"""300 ten-page PDFs on four models, and a 1 MB text on the Tokenizers page. `--documents N` runs fewer."""

import argparse
import random
import textwrap
from itertools import accumulate

from benchmarks.support import report, seconds
from promptgauge.catalog import DEFAULT_MODELS, resolve
from promptgauge.documents import Corpus, File, Workload, estimate, presets
from promptgauge.tokenizers.disagreement import disagreements
from promptgauge.tokenizers.spans import spans, windows
from promptgauge.tokenizers.tally import tally, tokenizers_of
from tests.support.documents import pdf

PAGES, WORDS_A_PAGE = 10, 500

_SYLLABLES = [start + vowel + end for start in "bcdfglmnprst" for vowel in "aeiou" for end in ("", "n", "r", "s")]


class Writer:
    """Words by Zipf's law from a large stock: Claude's counter remembers words, so a small one would flatter it."""

    def __init__(self, seed: int, stock: int = 100_000) -> None:
        self._chance = chance = random.Random(seed)
        self._words = ["".join(chance.choices(_SYLLABLES, k=1 + (rank > 50) + (rank > 2000))) for rank in range(stock)]
        self._weights = list(accumulate(1 / rank for rank in range(1, stock + 1)))

    def page(self) -> str:
        words = self._chance.choices(self._words, cum_weights=self._weights, k=WORDS_A_PAGE)
        sentences = (" ".join(words[at : at + 20]).capitalize() for at in range(0, len(words), 20))
        return textwrap.fill(" ".join(f"{sentence} {self._chance.randrange(10**5):,}." for sentence in sentences), 90)


def documents(number: int) -> None:
    writer, corpus, models = Writer(1), Corpus(), [resolve(name) for name in DEFAULT_MODELS]
    files = [File(f"{index}.pdf", pdf(*(writer.page() for _ in range(PAGES)))) for index in range(number)]

    def price(plan: Workload) -> None:
        result = estimate(corpus.measure(files, models), models, presets()["summarise"], plan)
        assert len(result.quotes) == number * len(models)

    first = seconds(lambda: price(Workload()))
    report(f"{number} ten-page PDFs on four models, from cold", first, 60 * number / 300, " s")
    print(f"Another volume: {seconds(lambda: price(Workload(per_month=5))):.2f} s")
    print(f"Another answer length: {seconds(lambda: price(Workload(answer_words=600))):.2f} s")


def long_text() -> None:
    writer = Writer(2)
    text = "\n\n".join(writer.page() for _ in range(400))[: 10**6]
    tokenizers, _ = tokenizers_of([resolve(name) for name in DEFAULT_MODELS])
    print(f"Counting 1 MB on four tokenizers: {seconds(lambda: [tally(text, each) for each in tokenizers]):.2f} s")
    print(f"Finding where they disagree: {seconds(lambda: disagreements(text, tokenizers)):.2f} s")
    window = text[windows(text)[250]]
    print(f"Splitting a window: {seconds(lambda: [spans(window, each.vocabulary) for each in tokenizers]):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=300)
    documents(parser.parse_args().documents)
    long_text()
