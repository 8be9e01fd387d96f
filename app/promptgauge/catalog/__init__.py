"""What a model's name stands for: its vocabulary, framing, limits and price."""

from promptgauge.catalog.lookup import known_models, resolve
from promptgauge.catalog.model import Model

__all__ = ["DEFAULT_MODELS", "Model", "known_models", "resolve"]

# Compared until the user chooses others: four makers, and three methods of counting.
DEFAULT_MODELS = ("claude-sonnet-4-5", "gpt-5.4", "gemini-2.5-flash", "llama-3.3-70b")
