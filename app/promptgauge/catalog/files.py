"""Reading data/models/, which has one file for each maker, and data/hosts.toml. docs/models.md describes them."""

import tomllib
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from promptgauge.catalog import names
from promptgauge.catalog.model import Model
from promptgauge.catalog.traits import read_traits
from promptgauge.core.paths import DATA


class Listing(NamedTuple):
    """A model's row, with what is needed only to find it and its price."""

    model: Model
    match: str | None  # other spellings, as a pattern over keys
    priced_by: str
    price_name: str


class Family(NamedTuple):
    """The row that stands in for versions after the last one listed."""

    match: str
    after: list[int]
    like: str


class Catalog(NamedTuple):
    listings: dict[str, Listing]  # by key
    families: list[Family]
    host_limits: dict[tuple[str, str], dict[str, Any]]  # by host and model


@cache
def catalog() -> Catalog:
    """Read the shipped files, once."""
    files = [tomllib.loads(path.read_text(encoding="utf-8")) for path in sorted((DATA / "models").glob("*.toml"))]
    listings = {names.key(listing.model.id): listing for file in files for listing in listings_in(file)}
    families = [Family(**family) for file in files for family in file.get("newer", [])]
    return Catalog(listings, families, _host_limits())


def listings_in(file: dict[str, Any]) -> Iterator[Listing]:
    """Complete each row of a maker's file from the row that it is like, or else from the defaults."""
    written: dict[str, dict[str, Any]] = {}
    for model_id, own in file["models"].items():
        base = written[own.pop("like")] if "like" in own else file["defaults"]
        facts = {**base, **own}
        if facts["framing"] == base["framing"]:
            facts["traits"] = {**base.get("traits", {}), **own.get("traits", {})}
        else:  # one framing's traits mean nothing to another
            facts["traits"] = own.get("traits", {})
        match, price_name = facts.pop("match", None), facts.pop("price_name", model_id)
        written[model_id] = dict(facts)
        priced_by = facts.pop("priced_by", "")
        try:
            facts["traits"] = read_traits(facts["framing"], facts["traits"]) if facts["traits"] else None
            model = Model(name=model_id, id=model_id, row=model_id, price_names=((priced_by, price_name),), **facts)
        except TypeError as error:
            raise ValueError(f"The row of {model_id} in data/models is wrong: {error}.") from None
        yield Listing(model, match, priced_by, price_name)


def _host_limits() -> dict[tuple[str, str], dict[str, Any]]:
    limits: dict[tuple[str, str], dict[str, Any]] = {}
    for host, entries in tomllib.loads((DATA / "hosts.toml").read_text(encoding="utf-8")).items():
        for entry in entries:
            for model_id in entry.pop("models"):
                limits.setdefault(("" if host == "maker" else host, model_id), {}).update(entry)
    return limits
