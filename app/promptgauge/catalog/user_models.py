"""The user's own models, prices and tokenizers: models.toml in the state folder."""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from promptgauge.core import paths
from promptgauge.core.errors import InputError
from promptgauge.core.text import decode

VERSION = 1
LIMITS = ("window", "input_cap", "output_cap")
PRICES = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
LOADABLE = ("hf:", "tiktoken:")


class UserModels(NamedTuple):
    models: dict[str, dict[str, Any]]  # by lower-case name
    tokenizers: dict[str, str]  # an estimated vocabulary's name → the real tokenizer


_NONE = UserModels({}, {})
_reader: ContextVar[Callable[[], UserModels]] = ContextVar("reader")


def path() -> Path:
    """Say where the file is, whether or not it exists."""
    return paths.home() / "models.toml"


def load() -> UserModels:
    """Give the file's models as they are now, or as they were first read inside `read_once`."""
    return _reader.get(_read)()


@contextmanager
def read_once() -> Iterator[None]:
    """Read the file once for a batch of records, of whose time opening it for each would take a third."""
    token = _reader.set(cache(_read))
    try:
        yield
    finally:
        _reader.reset(token)


def _read() -> UserModels:
    try:
        content = path().read_bytes()
    except FileNotFoundError:
        return _NONE
    except OSError as error:
        raise InputError(f"{path()} cannot be read: {error.strerror}.") from None
    return _parse(content)


def attach(vocabulary: str, tokenizer: str) -> None:
    """Use `tokenizer` for every model whose vocabulary is estimated under this name."""
    import tomlkit  # keeps the user's comments

    load()  # a file with a fault is reported, not rewritten
    document = tomlkit.parse(decode(path().read_bytes()) if path().exists() else f"version = {VERSION}\n")
    document.setdefault("tokenizers", {})[vocabulary] = tokenizer
    paths.make_home(paths.home())
    paths.write_file(path(), tomlkit.dumps(document).encode())


@lru_cache(maxsize=4)
def _parse(content: bytes) -> UserModels:
    try:
        file = tomllib.loads(decode(content), parse_float=Decimal)
    except ValueError as error:
        raise InputError(f"{path()} is not valid TOML: {error}") from None
    _require(file.get("version", VERSION) == VERSION, f"its version is not {VERSION}. Upgrade promptgauge")
    _require_table(file, "the file", ("version", "models", "tokenizers"))
    models, tokenizers = file.get("models", {}), file.get("tokenizers", {})
    _require(isinstance(models, dict) and isinstance(tokenizers, dict), "models and tokenizers should be tables")
    for name, tokenizer in tokenizers.items():
        _require_tokenizer(tokenizer, f"tokenizers.{name}")
    for name, entry in models.items():
        _check_model(entry, f'models."{name}"')
    return UserModels({name.lower(): entry for name, entry in models.items()}, tokenizers)


def _check_model(entry: Any, where: str) -> None:
    _require_table(entry, where, ("like", "tokenizer", "price", *LIMITS))
    _require(isinstance(entry.get("like", ""), str), f"{where}.like should be a model's name")
    if "tokenizer" in entry:
        _require_tokenizer(entry["tokenizer"], f"{where}.tokenizer")
    for key in entry.keys() & LIMITS:
        _require(type(entry[key]) is int and entry[key] > 0, f"{where}.{key} should be a whole number above 0")
    if "price" in entry:
        _require_table(entry["price"], f"{where}.price", PRICES)
        _require({"input", "output"} <= entry["price"].keys(), f"{where}.price needs both input and output")
        for key, price in entry["price"].items():
            valid = type(price) in (int, Decimal) and Decimal(price).is_finite() and price >= 0
            _require(valid, f"{where}.price.{key} should be dollars per million tokens, such as 2.5")


def _require_tokenizer(value: Any, where: str) -> None:
    _require(isinstance(value, str) and value.startswith(LOADABLE), f"{where} should start with hf: or tiktoken:")


def _require_table(value: Any, where: str, allowed: tuple[str, ...]) -> None:
    _require(isinstance(value, dict), f"{where} should be a table")
    for key in value:
        advice = f'Its keys are {", ".join(allowed)}; a name with a dot needs quotes, as in [models."gpt-4.1"]'
        _require(key in allowed, f"{where} has the unknown key {key!r}. {advice}")


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise InputError(f"{path()}: {fault}.")
