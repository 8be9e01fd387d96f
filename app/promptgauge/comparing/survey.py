"""Every sample on every tokenizer: the figures of the heat map."""

from collections.abc import Sequence
from typing import NamedTuple

from promptgauge.comparing.samples import Sample, samples
from promptgauge.comparing.tally import Tally, Tokenizer, tally


class Row(NamedTuple):
    sample: Sample
    tallies: list[Tally]


def survey(tokenizers: Sequence[Tokenizer]) -> list[Row]:
    return [Row(sample, [tally(sample.text, tokenizer) for tokenizer in tokenizers]) for sample in samples()]
