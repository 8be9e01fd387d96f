"""Text to tokens. Each back end is a module with `load(argument)`."""

from functools import lru_cache
from importlib import import_module

from promptgauge.vocab.base import Token, Vocabulary

__all__ = ["Token", "Vocabulary", "load_vocabulary"]


@lru_cache(maxsize=24)
def load_vocabulary(spec: str) -> Vocabulary:
    """Load a model's `vocabulary`, written as BACKEND:ARGUMENT."""
    backend, _, argument = spec.partition(":")
    vocabulary: Vocabulary = import_module(f"{__name__}.{backend}").load(argument)
    return vocabulary
