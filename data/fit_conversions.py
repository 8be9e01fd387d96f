"""Fit conversions.json, which says how a count on one vocabulary becomes a count on another without the text.

    python -m data.fit_conversions DOCUMENTS.jsonl.xz REQUESTS.jsonl.xz

The documents are those of fit_ratios.py. They hold little English and no JSON, so the texts of real requests, each
under `request` on a line, are added and counted locally. It needs Python 3.12, for Claude's vocabularies.
"""

import argparse
import json
import lzma
import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from data import fit_ratios
from promptgauge.core.request import Text, walk
from promptgauge.inputs import read_request
from promptgauge.vocab import load_vocabulary
from promptgauge.vocab.content import describe
from promptgauge.vocab.conversion import ANY, CONVERSIONS, FOREIGN, UNIT, group_of

SOURCE = f"{fit_ratios.SOURCE} English and JSON are also fitted on the prompts in recorded requests."
GIVEN = {"claude:3": "claude-3", "claude:4.7": "claude-4.7", "estimate:gemma": "gemma"}  # the documents have counts
COUNTED = [UNIT, "bundled:cl100k_base", "bundled:llama3", "bundled:qwen3", "qwen:3.5", "mistral:tekken", "mistral:v3"]
SHORTEST, LONGEST = 200, 6000  # characters of a prompt
PROMPT_TOKENS = 100  # what each prompt weighs, whatever its length
ENGLISH_SPEAKERS = 1e9
COVERED = 0.9  # the share of single texts that a margin covers. A total of many texts errs less.


class Sample(NamedTuple):
    group: str
    counts: dict[str, int]  # by vocabulary
    weight: float  # of each of its tokens
    is_prompt: bool = False


def document_samples(documents: Sequence[fit_ratios.Document]) -> list[Sample]:
    """Where several languages are detected as one, the widely spoken one weighs the most."""
    samples = []
    for document in documents:
        group = group_of(*describe(document.text))
        if group == "en" and document.kind == "prose" and document.speakers < ENGLISH_SPEAKERS:
            group = FOREIGN  # a script that the detector doesn't know must not bend the commonest ratio
        counts = _counts(document.text, COUNTED) | {spec: document.counts[name] for spec, name in GIVEN.items()}
        weight = 1 if document.kind == "code" else min(max(document.speakers / 1e7, 0.1), 10)
        samples.append(Sample(group, counts, weight))
    return samples


def prompt_samples(path: Path) -> list[Sample]:
    """Each distinct opening counts once, so that a prompt which was sent often does not decide a ratio."""
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        messages = [message for line in lines for message in read_request(json.loads(line)["request"]).messages]
    blocks = [block for message in messages for block in walk(message.blocks)]
    texts = {block.text[:SHORTEST]: block.text[:LONGEST] for block in blocks if isinstance(block, Text)}
    counted = [(text, _counts(text, [*COUNTED, *GIVEN])) for text in texts.values() if is_natural(text)]
    return [Sample(group_of(*describe(text)), counts, PROMPT_TOKENS / counts[UNIT], True) for text, counts in counted]


def is_natural(text: str) -> bool:
    """Tests of caching fill their prompts with one sentence over and over, which compresses to almost nothing."""
    return len(text) >= SHORTEST and len(zlib.compress(text.encode(errors="replace"))) > len(text) / 5


def fit(samples: Sequence[Sample]) -> dict[str, Any]:
    """Each group's tokens for one of the unit's, and how far single texts lie from that between two vocabularies."""
    vocabularies = [*COUNTED, *GIVEN]
    groups: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        groups[sample.group].append(sample)
    languages = [name for name in groups if name not in ("en", "code", "json", "numbers")]
    groups[FOREIGN] = [sample for name in languages for sample in groups[name]]
    groups[ANY] = [sample for sample in samples if sample.is_prompt]
    ratios = {name: _ratios(members, vocabularies) for name, members in sorted(groups.items())}

    def margin(members: Sequence[Sample], group: str | None, first: int, second: int) -> float:
        errors = []
        for sample in members:
            fitted = ratios[group or sample.group]
            real = sample.counts[vocabularies[second]] / sample.counts[vocabularies[first]]
            errors.append(abs(np.log(real * fitted[first] / fitted[second])))
        return round(float(np.expm1(np.quantile(errors, COVERED))), 3)

    judged = {name: (groups[name], name) for name in ("en", "code", "json", "numbers", FOREIGN)}
    judged |= {"language": (groups[FOREIGN], None), ANY: (list(samples), ANY)}
    pairs = list(combinations(range(len(vocabularies)), 2))
    margins = {name: [margin(members, group, *pair) for pair in pairs] for name, (members, group) in judged.items()}
    return {"version": 1, "source": SOURCE, "vocabularies": vocabularies, "ratios": ratios, "margins": margins}


def _counts(text: str, vocabularies: Sequence[str]) -> dict[str, int]:
    return {spec: load_vocabulary(spec).count(text) for spec in vocabularies}


def _ratios(samples: Sequence[Sample], vocabularies: Sequence[str]) -> list[float]:
    sums = {spec: sum(sample.weight * sample.counts[spec] for sample in samples) for spec in vocabularies}
    return [round(sums[spec] / sums[UNIT], 3) for spec in vocabularies]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("documents", type=Path)
    parser.add_argument("requests", type=Path)
    arguments = parser.parse_args()
    samples = document_samples(fit_ratios.read_documents(arguments.documents)) + prompt_samples(arguments.requests)
    written = json.dumps(fit(samples), indent=1)
    CONVERSIONS.write_text(re.sub(r"\n {3}|\n {2}(?=\])", "", written) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
