"""From a name to a model: the user's file first, then the shipped catalog."""

from dataclasses import replace
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from promptgauge.catalog import names, shipped, user_models
from promptgauge.catalog.model import Model
from promptgauge.core.errors import InputError

_MAX_NAME = 2048  # Bedrock's limit on an ARN
_find_shipped = lru_cache(maxsize=1024)(shipped.find)


def resolve(name: str, *, chosen: bool = True) -> Model:
    """Find the model that a name stands for.

    `chosen` is False for a name from a request or a log, which may not download or read anything.
    """
    if not isinstance(name, str) or len(name) > _MAX_NAME:
        raise InputError('A model is named by a short text, such as "gpt-4o".')
    name = names.from_hub_address(name) if chosen else name
    if name.startswith(user_models.LOADABLE):
        if not chosen:
            raise InputError(f"{name} would download or read a tokenizer. To allow that, choose it as the model.")
        return _of_tokenizer(name, name)
    own = user_models.load()
    model = _find_shipped(name)
    if (entry := own.models.get(name.strip().lower())) is not None:
        model = _customised(name, model, entry)
    elif model and model.id in own.models:
        model = _customised(name, model, own.models[model.id])
    if model is None:
        raise InputError(_unknown(name, list(own.models)))
    backend, _, vocabulary = model.vocabulary.partition(":")
    if backend == "estimate" and vocabulary in own.tokenizers:
        return replace(model, vocabulary=own.tokenizers[vocabulary])
    return model


def resolve_or_estimate(name: str) -> Model:
    """Find the model that a response names. One that the catalog lacks is estimated, and has no `id`."""
    try:
        return resolve(name, chosen=False)
    except InputError:
        name = name[:100]
        spelling = names.split(name)
        prices = ((spelling.host, spelling.hosted), ("", spelling.bare)) if name else ()
        return Model(name=name, id="", vocabulary="estimate:unknown", framing="generic", price_names=prices)


def known_models(*, only_chat: bool = True) -> list[Model]:
    """List the user's models, then the shipped ones."""
    offered = [model.id for model in shipped.models() if model.purpose == "chat" or not only_chat]
    return [resolve(name) for name in dict.fromkeys([*user_models.load().models, *offered])]


def _of_tokenizer(name: str, tokenizer: str) -> Model:
    framing = "template" if tokenizer.startswith("hf:") else "generic"
    return Model(name=name, id=name, vocabulary=tokenizer, framing=framing)


def _customised(name: str, model: Model | None, entry: dict[str, Any]) -> Model:
    if "like" in entry:
        if not (like := _find_shipped(entry["like"])):
            raise InputError(f"{user_models.path()}: {_unknown(entry['like'], [])}")
        model = replace(like, name=name)
    if "tokenizer" in entry:
        own = _of_tokenizer(name, entry["tokenizer"])
        if model is None:
            model = own
        elif model.framing == "generic" and "like" not in entry:  # its own chat template is better than a typical one
            model = replace(model, vocabulary=own.vocabulary, framing=own.framing)
        else:
            model = replace(model, vocabulary=own.vocabulary)
    if model is None:
        if "price" not in entry:
            raise InputError(f"{user_models.path()}: {name} needs `like` or `tokenizer`, to say how it is counted.")
        model = Model(name=name, id=name, vocabulary="estimate:unknown", framing="generic")
    if "price" in entry:
        model = replace(model, own_prices={kind: Decimal(price) for kind, price in entry["price"].items()})
    limits = {key: entry[key] for key in user_models.LIMITS if key in entry}
    return replace(model, limits_from="", disputed=False, **limits) if limits else model


def _unknown(name: str, own: list[str]) -> str:
    close = get_close_matches(names.split(name).bare, [*own, *(model.id for model in shipped.models())], n=3)
    suggestion = f" Did you mean {' or '.join(close)}?" if close else ""
    return (
        f"Unknown model {name[:100]!r}.{suggestion} `promptgauge models` lists the known ones; "
        "use hf:ID for a Hugging Face model, or add your own to models.toml in the state folder."
    )
