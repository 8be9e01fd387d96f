"""One model's facts."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, TypeVar

Traits = TypeVar("Traits")
Purpose = Literal["chat", "embedding", "completion", "media"]  # the last takes or makes sound or images


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Model:
    name: str  # as it was asked for
    id: str  # the catalog's spelling
    row: str = ""  # the shipped model whose framing it has: itself, or the one it is like
    maker: str = ""
    purpose: Purpose = "chat"
    open_weights: bool = False  # so that hosts serve builds of it, with limits of their own
    provider: str = "vllm"  # whose count endpoint knows it; for most, only the server that runs them
    vocabulary: str  # "BACKEND:ARGUMENT", the back end being a module of `vocab`
    framing: str  # a module of `framing`
    traits: object = None  # its framing's row in `traits`; None where nothing about its template is known
    images: str = ""  # the names of its rules in data/media.toml
    pdfs: str = ""
    audio: str = ""
    cache: str = ""  # the name of its rules in data/caching.toml
    notation: str = ""  # the name of what it writes around its output, in `streaming.notation`
    wire_format: str = "openai-chat"  # of its maker's API
    window: int | None = None  # input plus output
    input_cap: int | None = None
    output_cap: int | None = None
    batch_cap: int | None = None  # on all the inputs of an embeddings request together
    limits_from: str = ""  # the model whose limits it is assumed to have, where its own are not listed
    disputed: bool = False  # sources differ on a limit, and it has the lower
    cuts_answer: bool = False  # input plus reserve beyond the window is accepted, and the answer ends early
    newer: bool = False  # than any model of its family that was measured
    host: str = ""  # where the name shows one, such as "aws" for a Bedrock id
    price_names: tuple[tuple[str, str], ...] = ()  # (provider, model) pairs to try in genai-prices
    own_prices: Mapping[str, Decimal] | None = None  # the user's, in dollars per million tokens

    def traits_as(self, row: type[Traits]) -> Traits:
        """Give the traits to the framing that they were written for."""
        if not isinstance(self.traits, row):
            raise TypeError(f"{self.id} is framed by {self.framing}, and has no {row.__name__}.")
        return self.traits
