"""Text to tokens. Each back end is a module with `load(argument)`."""

from functools import lru_cache
from importlib import import_module
from weakref import WeakValueDictionary

from promptgauge.core.install import explaining_missing_packages
from promptgauge.vocab.base import Token, Vocabulary

__all__ = ["Token", "Vocabulary", "is_loaded", "load_vocabulary"]

_loaded: WeakValueDictionary[str, Vocabulary] = WeakValueDictionary()


@lru_cache(maxsize=24)
@explaining_missing_packages()
def load_vocabulary(spec: str) -> Vocabulary:
    """Load a model's `vocabulary`, written as BACKEND:ARGUMENT. The first time takes up to a few seconds."""
    backend, _, argument = spec.partition(":")
    vocabulary: Vocabulary = import_module(f"{__name__}.{backend}").load(argument)
    _loaded[spec] = vocabulary
    return vocabulary


def is_loaded(spec: str) -> bool:
    return spec in _loaded
