"""What the selected requests would have cost on another model. The log is not changed.

Each row's input is converted by its components, and priced at that model's tariff of the row's own date. That is done
four times: at the likely size, at both ends of its range, and at the logged size, which shows the price's effect alone.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from promptgauge.catalog import Model
from promptgauge.catalog.logged_names import known_model
from promptgauge.catalog.price_lists import price_list
from promptgauge.catalog.tariffs import Tariff, Terms, tariff
from promptgauge.catalog.units import Unit, units
from promptgauge.core.errors import InputError
from promptgauge.core.schema import Row
from promptgauge.reports.conversions import conversion
from promptgauge.reports.cost import SPENT, requests_where
from promptgauge.reports.grouping import By, Groups
from promptgauge.reports.other_model_sql import priced_rows
from promptgauge.reports.selection import Selection, inline_table
from promptgauge.store.filters import midnight
from promptgauge.store.pricing import bucketed
from promptgauge.vocab.conversion import is_measured

_CONTENT = {name: f"coalesce({name}, '')" for name in ("model", "language", "content_type")}
_TERMS = {"batch": "coalesce(batch, false)", "tier": "coalesce(service_tier, '')", "region": "coalesce(region, '')"}
_USED = """(
    SELECT *, coalesce(time, stored_at) AS moment FROM selected WHERE coalesce(input_tokens, output_tokens) IS NOT NULL
)"""
_ALWAYS = ("input_tokens", "output_tokens", "requests")
_PLAIN = ("input_tokens", "cache_write_tokens")  # rates that are needed even where no row has the unit
_MEASURES = f"""
    sum(all_input * if(stays, 1, scale_likely)) AS as_input_tokens,
    sum(output_tokens * if(stays, 1, answer_likely)) AS as_output_tokens,
    sum(usd_likely) AS as_cost_usd,
    sum(if(usd_low < usd_likely, usd_low, usd_likely)) AS as_low_usd,
    sum(if(usd_high > usd_likely, usd_high, usd_likely)) AS as_high_usd,
    sum(usd_logged - cost_usd) AS as_price_effect_usd,
    sum(if(cost_usd IS NULL, NULL, usd_likely - usd_logged)) AS as_tokenizer_effect_usd,
    sum(if(cost_usd IS NULL, usd_likely, NULL)) AS as_unpriced_before_usd,
    {requests_where("requests = 1 AND NOT stays AND all_input * scale_likely > room")} AS as_over_limit,
    {requests_where("requests = 1 AND NOT stays AND all_input * scale_high > room")} AS as_maybe_over_limit,
    {requests_where("NOT stays AND counted IS NULL")} AS as_usage_only,
    {requests_where("stays")} AS as_unchanged,
    {requests_where("is_noted AND NOT stays")} AS as_with_cost_note"""
_AMOUNTS = ("cost", "low", "high", "price_effect", "tokenizer_effect", "unpriced_before")
_COUNTS = ("over_limit", "maybe_over_limit", "usage_only", "unchanged", "with_cost_note")
_NOTHING = {
    **dict.fromkeys(["as_input_tokens", "as_output_tokens", *(f"as_{name}_usd" for name in _AMOUNTS)]),
    **{f"as_{name}": 0 for name in _COUNTS},
}


class OtherModel(NamedTuple):
    groups: Groups  # it has an entry for any group, even one with no usage
    notes: list[str]  # about its prices and its vocabulary


def on_other_model(selection: Selection, model: Model) -> OtherModel:
    """Give each group's tokens and cost on `model`, with a range, and the requests that would no longer fit."""
    prices = price_list(model.name, model)
    if prices is None:
        raise InputError(f"No price is known for {model.name}. Give it one in models.toml, or choose another model.")
    when = "half_hour_of(moment)" if prices.varies_by_hour else "day_of(moment)"
    groups: Groups = defaultdict(lambda: {"as_model": model.name, **_NOTHING})
    kinds = _kinds(selection, when)
    if not kinds:
        return OtherModel(groups, [])
    used = [unit for name, unit in units().items() if name in _ALWAYS or any(kind[f"most_{name}"] for kind in kinds)]
    offers: dict[tuple[object, ...], Tariff] = {}
    for kind in kinds:
        moment = kind["on_when"] if isinstance(kind["on_when"], datetime) else midnight(kind["on_when"])
        offer = tariff(prices, moment, Terms(*(kind[f"on_{name}"] or None for name in _TERMS)))
        if offer is None:
            raise InputError(f"{model.name} is not priced by the token, so the log cannot be priced on it.")
        offers[tuple(kind[f"on_{name}"] for name in ("when", *_TERMS))] = offer
    sizes = max(len(offer.sizes) for offer in offers.values())
    converted, conversions = inline_table("conversions", _conversions(kinds, model))
    rated, rates = inline_table("rates", [_rates(key, offer, used, sizes) for key, offer in offers.items()])
    joined = f"""
        SELECT * FROM ({bucketed(f"SELECT * FROM {_USED}", used)}) AS bucketed
        JOIN {converted} ON {" AND ".join(f"{value} = on_{name}" for name, value in _CONTENT.items())}
        JOIN {rated} ON {" AND ".join(f"{value} = on_{name}" for name, value in {"when": when, **_TERMS}.items())}"""
    found = selection.groups(_MEASURES, source=priced_rows(joined, used, sizes, model), **conversions, **rates)
    for key, figures in found.items():
        groups[key] |= _finished(figures, model)
    return OtherModel(groups, _notes(model, kinds, list(offers.values()), used))


def comparison(selection: Selection, model: Model, by: By = None) -> tuple[list[Row], list[str]]:
    """Give each group's cost as logged and on `model`, and the notes, without the slower figures of `cost`."""
    selection = selection.by(by)
    moved = on_other_model(selection, model)
    logged = selection.groups(f"{SPENT}, sum(input_tokens) AS input_tokens", order="sum(cost_usd)")
    return selection.grouping.named({key: row | moved.groups[key] for key, row in logged.items()}), moved.notes


def overall(rows: Sequence[Row]) -> Row:
    """Add up groups' figures, which saves a second pass over the log."""
    total = {"as_model": rows[0]["as_model"]}
    for name in (*_NOTHING, "requests", "cost_usd", "input_tokens", "unpriced", "with_cost_note"):
        known = [row[name] for row in rows if row[name] is not None]
        total[name] = sum(known) if known else None
    return total


def _kinds(selection: Selection, when: str) -> list[Row]:
    """List the kinds of row that are converted or priced differently, with the units that they use."""
    keys = {**_CONTENT, "when": when, **_TERMS}
    return selection.rows(
        f"""SELECT {", ".join(f"{value} AS on_{name}" for name, value in keys.items())},
                   count(system_tokens) AS framed, {", ".join(f"max({name}) AS most_{name}" for name in units())}
            FROM {_USED} GROUP BY {", ".join(f"on_{name}" for name in keys)}"""
    )


def _conversions(kinds: Sequence[Row], target: Model) -> list[Row]:
    contents = {(kind["on_model"], kind["on_language"], kind["on_content_type"]) for kind in kinds}
    framed = {kind["on_model"] for kind in kinds if kind["framed"]}
    sources = {name: known_model(name) for name, _, _ in contents}
    return [
        {"on_model": name, "on_language": language, "on_content_type": kind}
        | conversion(sources[name], target, language or None, kind or None, framed=name in framed)
        for name, language, kind in contents
    ]


def _rates(key: tuple[object, ...], offer: Tariff, used: Sequence[Unit], sizes: int) -> Row:
    """Every row has as many sizes as the tariff with the most, and repeats its last."""
    row: Row = {f"on_{name}": value for name, value in zip(("when", *_TERMS), key, strict=True)}
    row |= {
        "has_note": offer.note is not None,
        **{f"{unit.name}_noted": unit.name in offer.unit_notes for unit in used},
    }
    names = dict.fromkeys([*_PLAIN, *(name for unit in used for name in (unit.name, unit.uncached))])
    for size in range(sizes):
        rates = offer.sizes[min(size, len(offer.sizes) - 1)]
        row |= {f"above_{size}": float(rates.above), **{f"{name}_usd_{size}": float(rates.usd[name]) for name in names}}
    return row


def _finished(figures: Row, model: Model) -> Row:
    for name in ("as_input_tokens", "as_output_tokens"):
        figures[name] = None if figures[name] is None else round(figures[name])
    for name in ("as_price_effect_usd", "as_tokenizer_effect_usd"):  # no effect must not read as $0.0000000001
        figures[name] = None if figures[name] is None else round(figures[name], 9) + 0.0
    if model.window is None and model.input_cap is None:
        figures["as_over_limit"] = figures["as_maybe_over_limit"] = None
    return figures


def _notes(model: Model, kinds: Sequence[Row], offers: Sequence[Tariff], used: Sequence[Unit]) -> list[str]:
    notes = {offer.note for offer in offers} | {offer.unit_notes.get(unit.name) for offer in offers for unit in used}
    models = {name: known_model(name) for name in {kind["on_model"] for kind in kinds}} | {model.name: model}
    vocabularies = {name: known.vocabulary if known else "" for name, known in models.items()}
    unmeasured = sorted(name[:60] or "no model" for name, own in vocabularies.items() if not is_measured(own))
    if unmeasured and len(set(vocabularies.values())) > 1:
        notes.add(f"No vocabulary was measured for {', '.join(unmeasured[:5])}, so the range is wider.")
    return sorted(filter(None, notes))
