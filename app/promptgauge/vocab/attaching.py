"""Putting a real tokenizer in the place of an estimated vocabulary."""

from pathlib import Path

from promptgauge.catalog import shipped, user_models
from promptgauge.core.errors import InputError
from promptgauge.vocab import load_vocabulary


def attach_tokenizer(vocabulary: str, tokenizer: str) -> list[str]:
    """Check that the tokenizer loads, save the choice, and return the models that it now serves."""
    served: dict[str, list[str]] = {}
    for model in shipped.models():
        if model.vocabulary.startswith("estimate:") and model.vocabulary != "estimate:unknown":
            served.setdefault(model.vocabulary.removeprefix("estimate:"), []).append(model.id)
    if vocabulary not in served:
        raise InputError(f"{vocabulary!r} is not an estimated vocabulary. Those are: {', '.join(sorted(served))}.")
    if not tokenizer.startswith(user_models.LOADABLE):
        tokenizer = f"hf:{tokenizer}"
    backend, _, location = tokenizer.partition(":")
    local = Path(location).expanduser()
    spec = f"{backend}:{local.absolute() if location and local.exists() else location}"
    load_vocabulary(spec)
    user_models.attach(vocabulary, spec)
    return served[vocabulary]
