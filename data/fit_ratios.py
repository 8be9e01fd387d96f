"""Fit ratios.json, which estimates use, to documents with known token counts.

    python data/fit_ratios.py DOCUMENTS.jsonl.xz [--tokenizer deepseek=hf:deepseek-ai/DeepSeek-V3]

Each line has `text`, `kind` ("prose" or "code"), `speakers` (of its language), `gemma3_text_tokens`, and
`input_tokens`: Anthropic's count of the text as one user message, by model.
"""

import argparse
import json
import lzma
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from promptgauge.vocab import load_vocabulary
from promptgauge.vocab.content import stretches
from promptgauge.vocab.estimate import RATIOS, RatioFit, as_read, group_of
from promptgauge.vocab.shapes import token_shape, tokens_in

SOURCE = (
    "Fitted on the Universal Declaration of Human Rights, MultiPL-E and Rosetta Code, "
    "as collected with their Claude counts by Sander Land for ctok (MIT)."
)
# A vocabulary's model, and the tokens that frame one user message on it.
CLAUDE = {"claude-3": ("claude-opus-4-5", 7), "claude-4.7": ("claude-opus-4-7", 11)}
# For what the documents nearly lack. Gemma splits off carriage returns and apostrophes; ctok gives Claude's.
KNOWN_WEIGHTS = {
    "gemma": {"carriage return": 1.0, "apostrophe inside": 2.0},
    "claude-3": {"emoji": 1.3, "apostrophe inside": 1.0},
    "claude-4.7": {"emoji": 1.3, "apostrophe inside": 1.0},
}

TOKEN = "token"  # the feature that every token has, whose weight stays 1
ROUNDS = 15
WEIGHT_PULL, RATIO_PULL = 0.008, 0.005  # towards "the same as the stand-in", where there is little evidence
MIN_EVIDENCE = 0.2  # documents' worth of text, for a group to get a ratio

Array = NDArray[np.float64]
Features = dict[tuple[str, str], float]  # by group and feature


class Document(NamedTuple):
    text: str
    kind: str
    speakers: int
    counts: dict[str, int]  # by vocabulary

    @property
    def importance(self) -> float:
        """Where several languages are detected as one, the ratio should serve the most people."""
        return min(len(self.text) / 800, 3) if self.kind == "code" else min(max(self.speakers / 1e7, 0.02), 10)


def read_documents(path: Path) -> list[Document]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return [
        Document(
            row["text"],
            row["kind"],
            int(row["speakers"] or 0),
            {
                "gemma": row["gemma3_text_tokens"],
                **{name: row["input_tokens"][model] - frame for name, (model, frame) in CLAUDE.items()},
            },
        )
        for row in rows
    ]


def fit(documents: Sequence[Document], vocabulary: str) -> RatioFit:
    """Least squares on relative error, for the weights and the ratios in turn."""
    cells = [
        (row, group, feature, amount / document.counts[vocabulary])
        for row, document in enumerate(documents)
        for (group, feature), amount in features_of(as_read(document.text, vocabulary)).items()
    ]
    cell_rows, cell_groups, cell_features, cell_amounts = zip(*cells, strict=True)
    rows, amounts = np.array(cell_rows), np.array(cell_amounts)
    (groups, group_at), (features, feature_at) = numbered(cell_groups), numbered(cell_features)
    importance = np.array([document.importance for document in documents])

    def table(columns: NDArray[np.intp], values: Array) -> Array:
        sums = np.zeros((len(documents), columns.max() + 1))
        np.add.at(sums, (rows, columns), values)
        return sums

    def solve(shares: Array, prior: Array, free: NDArray[np.bool_], pull: Array) -> Array:
        weighted = shares[:, free].T * importance
        normal = weighted @ shares[:, free] + np.diag(pull[free])
        solved = prior.copy()
        solved[free] += np.linalg.solve(normal, weighted @ (1 - shares @ prior))
        return solved

    weights, ratios = np.ones(len(features)), np.ones(len(groups))
    for _ in range(ROUNDS):
        by_feature = table(feature_at, amounts * ratios[group_at])
        # Small weights are pulled hardest, as in a lasso, so a shape that both vocabularies share counts exactly 1.
        pull = WEIGHT_PULL / (np.abs(weights) + 0.001)
        weights = solve(by_feature, (features == TOKEN) * 1.0, features != TOKEN, pull)
        by_group = table(group_at, amounts * weights[feature_at])
        # English prose is the unit that the other ratios are relative to.
        has_ratio = (by_group.sum(axis=0) >= MIN_EVIDENCE) & (groups != "prose")
        ratios = solve(by_group, np.ones(len(groups)), has_ratio, np.full(len(groups), RATIO_PULL))
    say = by_group[:, has_ratio].clip(0).T * importance
    spreads = np.sqrt(say @ (by_group @ ratios - 1) ** 2 / say.sum(axis=1))
    fitted = {str(name): round(float(weight), 3) for name, weight in zip(features, weights, strict=True)}
    return RatioFit(
        weights={name: weight for name, weight in fitted.items() if name != TOKEN} | KNOWN_WEIGHTS.get(vocabulary, {}),
        ratios={
            str(group): (round(float(ratio), 3), round(float(spread), 3))
            for group, ratio, spread in zip(groups[has_ratio], ratios[has_ratio], spreads, strict=True)
        },
    )


def numbered(names: Sequence[str]) -> tuple[NDArray[np.str_], NDArray[np.intp]]:
    """The distinct names in order, and the place of each given name among them."""
    places = {name: place for place, name in enumerate(sorted(set(names)))}
    return np.array(list(places)), np.array([places[name] for name in names])


_token_shape = cache(token_shape)


@cache
def features_of(text: str) -> Features:
    found: Features = defaultdict(float)
    for stretch, content in stretches(text):
        for token, times in tokens_in(stretch).items():
            script, features, _ = _token_shape(*token, content.is_foreign)
            group = group_of(content, script)
            found[group, TOKEN] += times
            for name, amount in features.items():
                found[group, name] += amount * times
    return {key: amount for key, amount in found.items() if amount}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("documents", type=Path)
    parser.add_argument("--tokenizer", action="append", default=[], metavar="NAME=hf:ID", help="also fit this one")
    parser.add_argument("--output", type=Path, default=RATIOS)
    arguments = parser.parse_args()
    documents = read_documents(arguments.documents)
    for name, _, tokenizer in (given.partition("=") for given in arguments.tokenizer):
        for document in documents:
            document.counts[name] = load_vocabulary(tokenizer).count(document.text)
    fits = {name: fit(documents, name) for name in documents[0].counts}
    written = json.dumps({"version": 1, "source": SOURCE, "vocabularies": fits}, indent=1)
    arguments.output.write_text(re.sub(r"\[\s+(\S+)\s+(\S+)\s+\]", r"[\1 \2]", written) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
