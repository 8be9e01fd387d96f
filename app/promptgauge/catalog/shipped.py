"""The models in data/models/, one file a maker. docs/models.md describes the files."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from promptgauge.catalog import names, prices
from promptgauge.catalog.model import Model
from promptgauge.paths import DATA


class _Row(NamedTuple):
    model: Model
    match: str | None  # other spellings, as a pattern over keys
    priced_by: str
    price_name: str


class _Family(NamedTuple):
    match: str
    after: list[int]
    like: str


def models() -> list[Model]:
    return [row.model for row in _catalog()[0].values()]


def find(name: str) -> Model | None:
    rows, families = _catalog()
    spelling = names.split(name)
    keys = names.keys(spelling.bare)
    for key in keys:
        if row := rows.get(key) or next((r for r in rows.values() if r.match and re.fullmatch(r.match, key)), None):
            price_names = _price_names(spelling, row.priced_by, spelling.bare, row.price_name)
            return replace(row.model, name=name, host=spelling.host, price_names=price_names)
    for family, key in product(families, reversed(keys)):
        found = re.fullmatch(family.match, key)
        if found and [int(number) for number in found["version"].split("-")] > family.after:
            row = rows[names.key(family.like)]
            price_names = _price_names(spelling, row.priced_by, spelling.bare, key)
            # Its framing may be guessed from its family's, but its limits and price may not.
            limits: dict[str, Any] = {
                "window": prices.listed_window(price_names),
                "input_cap": None,
                "output_cap": None,
            }
            return replace(
                row.model,
                name=name,
                id=spelling.bare,
                newer=True,
                host=spelling.host,
                price_names=price_names,
                **limits,
            )
    return None


def _price_names(spelling: names.Spelling, provider: str, *spellings: str) -> tuple[tuple[str, str], ...]:
    hosted = [(spelling.host, spelling.hosted)] if spelling.host else []
    fine_tuned = spelling.hosted.startswith("ft:")  # dearer than its base model
    return (*hosted, *((provider, name) for name in ([spelling.hosted] if fine_tuned else spellings) if provider))


@cache
def _catalog() -> tuple[dict[str, _Row], list[_Family]]:
    files = [tomllib.loads(path.read_text(encoding="utf-8")) for path in sorted((DATA / "models").glob("*.toml"))]
    rows = {names.key(row.model.id): row for file in files for row in _rows(file)}
    return rows, [_Family(**family) for file in files for family in file.get("newer", [])]


def _rows(file: dict[str, Any]) -> Iterator[_Row]:
    written: dict[str, dict[str, Any]] = {}
    for model_id, own in file["models"].items():
        base = written[own.pop("like")] if "like" in own else file["defaults"]
        facts = {**base, **own, "traits": {**base.get("traits", {}), **own.get("traits", {})}}
        match, price_name = facts.pop("match", None), facts.pop("price_name", model_id)
        written[model_id] = dict(facts)
        priced_by = facts.pop("priced_by", "")
        model = Model(name=model_id, id=model_id, row=model_id, price_names=((priced_by, price_name),), **facts)
        yield _Row(model, match, priced_by, price_name)
