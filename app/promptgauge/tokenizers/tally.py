"""A text's tokens on each tokenizer, and its cost on each model."""

from collections.abc import Sequence
from math import ceil
from pathlib import PurePath
from typing import NamedTuple

from promptgauge.catalog import Model, prices
from promptgauge.catalog.names import from_hub_address
from promptgauge.catalog.user_models import LOADABLE
from promptgauge.core.errors import InputError
from promptgauge.core.response import Usage
from promptgauge.tokenizers.unknown import unknown_characters
from promptgauge.vocab import Vocabulary, load_vocabulary
from promptgauge.vocab.bundled import ENCODINGS

RULE_OF_THUMB = 4  # characters a token
MAX_CHARACTERS = 5_000_000

_RANK_FILES = (".tiktoken", ".model", ".txt")


class Tokenizer(NamedTuple):
    """A vocabulary, and the chosen models that share it."""

    vocabulary: Vocabulary
    models: list[Model]
    name: str  # no other tokenizer in the comparison has it

    @property
    def known_as(self) -> str:
        """People know a tokenizer by its model."""
        first = self.models[0].name
        return self.name if first.startswith(LOADABLE) else first

    @property
    def has_boundaries(self) -> bool:
        return self.vocabulary.method != "estimated"

    @property
    def is_reconstruction(self) -> bool:
        """Its tokens have no ids, because the maker has published none."""
        return not all(token.ids for token in self.vocabulary.split("a") or [] if token.size)


class Charge(NamedTuple):
    """The text as input to one model, without the few tokens that frame a message."""

    model: str
    usd: float
    per_million: float  # dollars a million tokens, at this length


class TextCount(NamedTuple):
    tokenizer: Tokenizer
    characters: int
    tokens: int
    low: int
    high: int
    unknown: int = 0  # characters that it has no token for, which make its count too low to compare

    @property
    def characters_per_token(self) -> float | None:
        return self.characters / self.tokens if self.tokens else None

    def ratio_to(self, baseline: "TextCount") -> float | None:
        return self.tokens / baseline.tokens if baseline.tokens and not (self.unknown or baseline.unknown) else None

    def charges(self) -> list[Charge]:
        """Price the text on each model whose price is known."""
        costs = [(model, prices.cost(model, Usage(input_tokens=self.tokens))) for model in self.tokenizer.models]
        return [
            Charge(model.name, float(cost.usd), float(cost.usd * 10**6 / self.tokens))
            for model, cost in costs
            if cost and self.tokens
        ]


def tokenizers_of(models: Sequence[Model]) -> tuple[list[Tokenizer], list[str]]:
    """Load the models' tokenizers, estimates last, and say what to do about each that cannot be loaded."""
    found: dict[Vocabulary, Tokenizer] = {}
    errors = []
    for model in {model.name: model for model in models}.values():
        try:
            vocabulary = load_vocabulary(model.vocabulary)
        except InputError as error:
            errors.append(str(error))
            continue
        short = "/".join(PurePath(vocabulary.name).parts[-2:])  # of a path, as much as a Hub id has
        taken = any(tokenizer.name == short for tokenizer in found.values())
        found.setdefault(vocabulary, Tokenizer(vocabulary, [], model.vocabulary if taken else short)).models.append(
            model
        )
    return sorted(found.values(), key=lambda tokenizer: not tokenizer.has_boundaries), list(dict.fromkeys(errors))


def tally(text: str, tokenizer: Tokenizer) -> TextCount:
    """Count a text on one tokenizer."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The text is longer than {MAX_CHARACTERS:,} characters. Compare a part of it.")
    tokens = tokenizer.vocabulary.count(text)
    margin = ceil(tokenizer.vocabulary.uncertainty([text]))
    unknown = unknown_characters(text, tokenizer.vocabulary)
    return TextCount(tokenizer, len(text), tokens, max(tokens - margin, 0), tokens + margin, unknown)


def ranked(tallies: Sequence[TextCount]) -> list[TextCount]:
    """List the counts that stand for the whole text, the fewest tokens first."""
    return sorted((each for each in tallies if not each.unknown), key=lambda each: each.tokens)


def records(tallies: Sequence[TextCount], baseline: TextCount | None = None) -> list[dict[str, object]]:
    """Give a row for each model. What is not known is None."""
    costs = {charge.model: charge.usd for each in tallies for charge in each.charges()}
    return [
        {
            "model": model.name,
            "tokenizer": each.tokenizer.name,
            "method": each.tokenizer.vocabulary.method,
            "characters": each.characters,
            "tokens": each.tokens,
            "low": each.low,
            "high": each.high,
            "unknown_characters": each.unknown,
            "characters_per_token": each.characters_per_token,
            **({"ratio_to_baseline": each.ratio_to(baseline)} if baseline else {}),
            "cost_usd": costs.get(model.name),
        }
        for each in tallies
        for model in each.tokenizer.models
    ]


def tokenizer_name(typed: str) -> str:
    """Give the model name for a Hub id or address, an encoding or a path, typed without `hf:` or `tiktoken:`."""
    import tiktoken

    typed = from_hub_address(typed)
    if typed.startswith(LOADABLE):
        return typed
    is_encoding = typed in ENCODINGS or typed in tiktoken.list_encoding_names()
    return f"{'tiktoken' if is_encoding or typed.endswith(_RANK_FILES) else 'hf'}:{typed}"
