"""What a model's name stands for: its vocabulary, framing, limits and price."""

from promptgauge.catalog.lookup import known_models, resolve
from promptgauge.catalog.model import Model

__all__ = ["Model", "known_models", "resolve"]
