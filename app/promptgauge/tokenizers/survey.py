"""Every sample on every tokenizer: the figures of the heat map."""

from collections.abc import Sequence
from typing import NamedTuple

from promptgauge.tokenizers.samples import Sample, samples
from promptgauge.tokenizers.tally import TextCount, Tokenizer, tally


class SampleCounts(NamedTuple):
    sample: Sample
    tallies: list[TextCount]


def survey(tokenizers: Sequence[Tokenizer]) -> list[SampleCounts]:
    """Count every sample on each tokenizer."""
    return [SampleCounts(sample, [tally(sample.text, tokenizer) for tokenizer in tokenizers]) for sample in samples()]
