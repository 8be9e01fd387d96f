"""What the selected requests would have cost on another model. The log is not changed.

Each row is converted by its components, and then priced by the store's own query, at that model's tariff of the row's
date. That is done four times: at the likely size, at both ends of its range, and at the logged size, which shows the
price's effect alone.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import product

from promptgauge.catalog import Model
from promptgauge.catalog.logged_names import known_model
from promptgauge.catalog.price_lists import price_list
from promptgauge.catalog.prices import NO_PRICE_CURE
from promptgauge.catalog.tariffs import Tariff, Terms, tariff
from promptgauge.catalog.units import Unit, units
from promptgauge.core.display import (
    number,
    percent,
    plural,
    signed_usd,
    usd_total,
    usd_with_range,
)
from promptgauge.core.errors import InputError
from promptgauge.core.ranges import Range
from promptgauge.core.report import Chart, Column, Report, Series, Table, notices
from promptgauge.core.schema import Row
from promptgauge.reports.conversions import ENDS, conversion
from promptgauge.reports.cost import SPENT, cautions, requests_where, steps_chart
from promptgauge.reports.grouping import By, Groups, group_columns, table_name
from promptgauge.reports.selection import REQUESTS, Selection, inline_table
from promptgauge.store import pricing
from promptgauge.store.dialect import LOCAL_TOTAL
from promptgauge.store.filters import midnight
from promptgauge.vocab.conversion import is_measured

_ASSUMPTION = (
    "Answers are assumed to be alike: the same text and reasoning, in the other model's tokens. Each request keeps its "
    "cache hits where they reach that model's minimum."
)
_CONTENT = {name: f"coalesce({name}, '')" for name in ("model", "language", "content_type")}
_TERMS = {"batch": "coalesce(batch, false)", "tier": "coalesce(service_tier, '')", "region": "coalesce(region, '')"}
_USED = """(
    SELECT *, coalesce(time, stored_at) AS moment FROM selected WHERE coalesce(input_tokens, output_tokens) IS NOT NULL
)"""
_ALWAYS = ("input_tokens", "cache_write_tokens", "output_tokens", "requests")
_SIZES = (*ENDS, "logged")
_MEASURES = """
    sum(if(size_name = 'likely', total, NULL)) AS as_input_tokens,
    sum(if(size_name = 'likely', output_tokens, NULL)) AS as_output_tokens,
    sum(if(size_name = 'likely', usd, NULL)) AS as_cost_usd,
    least(as_cost_usd, sum(if(size_name = 'low', usd, NULL))) AS as_low_usd,
    greatest(as_cost_usd, sum(if(size_name = 'high', usd, NULL))) AS as_high_usd,
    sum(if(size_name = 'logged', usd - logged_usd, NULL)) AS as_price_effect_usd,
    sum(if(size_name = 'likely', usd - logged_usd, NULL)) - as_price_effect_usd AS as_tokenizer_effect_usd,
    sum(if(size_name = 'likely' AND logged_usd IS NULL, usd, NULL)) AS as_unpriced_before_usd,
    sum(if(size_name = 'likely' AND NOT stays, over_likely, 0)) AS as_over_limit,
    sum(if(size_name = 'likely' AND NOT stays, over_high, 0)) AS as_maybe_over_limit,
    sum(if(size_name = 'likely' AND NOT stays, usage_only, 0)) AS as_usage_only,
    sum(if(size_name = 'likely' AND stays, calls, 0)) AS as_unchanged,
    sum(if(size_name = 'likely' AND NOT stays AND is_noted, calls, 0)) AS as_with_cost_note"""
_AMOUNTS = ("cost", "low", "high", "price_effect", "tokenizer_effect", "unpriced_before")
_COUNTS = ("over_limit", "maybe_over_limit", "usage_only", "unchanged", "with_cost_note")
_NOTHING = {
    **dict.fromkeys(["as_input_tokens", "as_output_tokens", *(f"as_{name}_usd" for name in _AMOUNTS)]),
    **{f"as_{name}": 0 for name in _COUNTS},
}
_COLUMNS = [
    Column("cost_usd", "As logged", "total"),
    Column("as_cost_usd", "On the other model", "total"),
    Column("as_low_usd", "Low", "total"),
    Column("as_high_usd", "High", "total"),
    Column("as_price_effect_usd", "From prices", "total"),
    Column("as_tokenizer_effect_usd", "From tokens", "total"),
    Column("as_input_tokens", "Its input tokens"),
    Column("as_over_limit", "Would not fit"),
]


def on_other_model(selection: Selection, model: Model) -> tuple[Groups, list[str]]:
    """Give any group's tokens and cost on `model`, with a range, and notes about its prices and its vocabulary."""
    prices = price_list(model.name, model)
    if prices is None:
        raise InputError(f"No price is known for {model.name}. {NO_PRICE_CURE}")
    when = "half_hour_of(moment)" if prices.varies_by_hour else "day_of(moment)"
    groups: Groups = defaultdict(lambda: {"as_model": model.name, **_NOTHING})
    kinds = _kinds(selection, when)
    if not kinds:
        return groups, []
    used = [unit for name, unit in units().items() if name in _ALWAYS or any(kind[f"most_{name}"] for kind in kinds)]
    offers: dict[tuple[object, ...], Tariff] = {}
    for kind in kinds:
        moment = kind["on_when"] if isinstance(kind["on_when"], datetime) else midnight(kind["on_when"])
        offer = tariff(prices, moment, Terms(*(kind[f"on_{name}"] or None for name in _TERMS)))
        if offer is None:
            raise InputError(f"{model.name} is not priced by the token, so the log cannot be priced on it.")
        offers[tuple(kind[f"on_{name}"] for name in ("when", *_TERMS))] = offer
    rates = [
        dict(zip(("on_when", *(f"on_{name}" for name in _TERMS)), key, strict=True))
        | {name: "" if value is None else value for name, value in rate.items()}
        for key, offer in offers.items()
        for rate in pricing.rate_rows(offer, used)
    ]
    converting, conversion_values = inline_table("conversions", _conversions(kinds, model))
    rating, rate_values = inline_table("p", rates)
    converted = _summed(_scaled(converting), selection.grouping.keys, when, used, model, list(offers.values()))
    same_terms = " AND ".join(f"r.{name} = p.on_{name}" for name in _TERMS) + " AND r.tariff_start = p.on_when"
    noted = " OR ".join(f"coalesce({note}, '') <> ''" for note in pricing.notes(used))
    # Below the model's minimum, nothing is cached.
    source = f"""(
        SELECT *, if(stays, logged_usd, if(is_cached, input_usd, plain_usd) + other_usd) AS usd
        FROM ({pricing.costed(converted, rating, same_terms, used, f"({noted}) AS is_noted")})
    )"""
    for key, figures in selection.groups(
        _MEASURES, source=source, sizes=list(_SIZES), **conversion_values, **rate_values
    ).items():
        groups[key] |= _finished(figures, model)
    return groups, _notes(model, kinds, list(offers.values()))


def comparison(selection: Selection, model: Model, by: By = None) -> tuple[list[Row], Row, list[str]]:
    """Give each group's cost as logged and on `model`, their total, and the notes."""
    selection = selection.by(by)
    moved, notes = on_other_model(selection, model)
    logged = selection.groups(f"{SPENT}, sum(input_tokens) AS input_tokens", order="sum(cost_usd)")
    rows = selection.grouping.named({key: row | moved[key] for key, row in logged.items()})
    total: Row = {"as_model": model.name}
    for name in (*_NOTHING, "requests", "cost_usd", "input_tokens", "unpriced", "with_cost_note"):
        known = [row[name] for row in rows if row[name] is not None]
        total[name] = sum(known) if known else None
    return rows, total, notes


def move_report(rows: Sequence[Row], total: Row, notes: Sequence[str], by: Sequence[str]) -> Report:
    """Put a `comparison` into words, with a table of its groups."""
    if total["as_cost_usd"] is None:
        return Report(f"These requests have no usage to price on {total['as_model']}.")
    money = usd_with_range(Range(total["as_cost_usd"], total["as_low_usd"], total["as_high_usd"]), usd_total)
    against = "" if total["cost_usd"] is None else f", against {usd_total(total['cost_usd'])} as logged"
    doubts = {
        "as_usage_only": "Logged with usage alone, and so given a wider range: {}.",
        "as_unchanged": "Left as they are, because their model does another job, such as embedding: {}.",
        "as_with_cost_note": "With a note that the cost on the other model may be incomplete or assumed: {}.",
    }
    own = [note.format(plural(total[name], "request")) for name, note in doubts.items() if total[name]]
    table = Table(table_name("on-another-model", by), [*group_columns(*by), *_COLUMNS], rows, total)
    return Report(
        f"On {total['as_model']}, these requests would have cost {'about ' * ('(' in money)}{money}{against}.",
        [*_describe_effects(total), _describe_fit(total)],
        notices(cost=[*cautions(total), *own, *notes], note=[_ASSUMPTION]),
        chart=_steps(total),
        table=table if by else None,
    )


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


def _scaled(conversions: str) -> str:
    """Give the SQL that adds to each row the factor by which its input grows, for each of `_SIZES`."""

    def markers(side: str) -> str:
        each = f"if(tool_result_tokens > 0, {side}_per_tool_message, {side}_per_message)"
        return f"greatest({side}_per_request + {each} * coalesce(message_count, 1), 1)"

    def definitions(side: str) -> str:
        return f"if(tool_count > 0, {side}_tool_preamble + {side}_per_tool * tool_count, 0)"

    # Where tool results are most of the text, the row's content already describes them.
    results = "if(2 * tool_result_tokens < history_tokens + passages_tokens, tool_result_tokens, 0)"
    shared = f"""nullif({LOCAL_TOTAL}, 0) AS counted, history_tokens + passages_tokens - {results} AS of_text,
        {results} + tools_tokens - {definitions("old")} AS of_json,
        overhead_tokens * {markers("new")} / {markers("old")} + {definitions("new")} AS of_framing"""
    # Our count on the other model over our count on this one scales the provider's, which is the surer. Definitions
    # shorter than the samples' make `of_json` negative, and take that much off the framing.
    scales = [
        f"""if(stays, 1, coalesce((system_tokens * system_{end} + of_text * text_{end}
            + greatest(of_framing * framing_{end} + of_json * json_{end}, 0)) / counted, blind_{end})) AS scale_{end}"""
        for end in ENDS
    ]
    same_content = " AND ".join(f"{value} = on_{name}" for name, value in _CONTENT.items())
    # Without the offsets, DuckDB copies each step's expressions into the next, and takes four times as long.
    joined = f"SELECT *, {shared} FROM {_USED} AS used JOIN {conversions} ON {same_content} OFFSET 0"
    return f"SELECT *, 1 AS scale_logged, 1 AS answer_logged, {', '.join(scales)} FROM ({joined}) OFFSET 0"


def _summed(
    rows: str, keys: Sequence[str], when: str, used: Sequence[Unit], model: Model, offers: Sequence[Tariff]
) -> str:
    """Give the SQL for the usage on the other model, as rows of totals for each of `_SIZES`.

    Rows that are priced alike are summed first, so that pricing them four times costs little.
    """
    cached = "(coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0))"
    mean = "coalesce(input_tokens / nullif(requests, 0), 0)"
    prefix = f"if(requests = 1, {cached}, coalesce(input_tokens, 0) / greatest({REQUESTS}, 1))"
    thresholds = sorted({rates.above for offer in offers for rates in offer.sizes[1:]})
    noted = [unit.name for unit in used if any(unit.name in offer.unit_notes for offer in offers)]
    traits = ["cost_usd IS NULL", "coalesce(requests, 0) = 0", *(f"coalesce({name}, 0) > 0" for name in noted)]
    traits += [f"{mean} * scale_{size} > {above:d}" for size in _SIZES for above in thresholds]
    alike = {
        "tariff_start": when,
        **_TERMS,
        "traits": " + ".join(f"if({trait}, {2**place}, 0)" for place, trait in enumerate(traits)),
        **{f"cached_{size}": f"{prefix} * scale_{size} >= cache_minimum" for size in _SIZES},
    }
    sums = {"logged_usd": "sum(cost_usd)", "calls": f"sum({REQUESTS})", "usage_only": requests_where("counted IS NULL")}
    for size, unit in product(_SIZES, used):
        amount = f"greatest(coalesce(input_tokens, 0), {cached})" if unit.name == "input_tokens" else unit.name
        if (size, unit.name) == ("high", "cache_write_tokens"):
            # A cache that charges for writes must have been written, which a log from one that doesn't cannot show.
            amount = "if(adds_writes, input_tokens - coalesce(cache_read_tokens, 0), cache_write_tokens)"
        ratio = f"scale_{size}" if unit.is_input else f"if(stays, 1, answer_{size})" if unit.share == "output" else "1"
        sums[f"{unit.name}_{size}"] = f"CAST(sum({amount} * {ratio}) AS DOUBLE)"
    # The reserve counts only as far as the model can write, and not at all where it would cut the answer short.
    reserve = "0" if model.cuts_answer else f"least(coalesce(max_output, 0), {model.output_cap or 2**40:d})"
    room = f"least({model.input_cap or 2**60:d}, {model.window or 2**60:d} - {reserve})"
    for end in ("likely", "high"):
        sums[f"over_{end}"] = requests_where(f"requests = 1 AND input_tokens * scale_{end} > {room}")
    columns = ", ".join([*keys, "stays", *(f"{value} AS {name}" for name, value in (alike | sums).items())])
    places = ", ".join(str(place + 1) for place in range(len(keys) + 1 + len(alike)))
    chosen = [
        f"CASE size_name {' '.join(f'WHEN {size!r} THEN {source}_{size}' for size in _SIZES)} END AS {name}"
        for name, source in {"is_cached": "cached", **{unit.name: unit.name for unit in used}}.items()
    ]
    totals = f"SELECT *, each_item($sizes) AS size_name FROM (SELECT {columns} FROM ({rows}) GROUP BY {places})"
    return f"SELECT *, {', '.join(chosen)} FROM ({totals})"


def _finished(figures: Row, model: Model) -> Row:
    for name in ("as_input_tokens", "as_output_tokens"):
        figures[name] = None if figures[name] is None else round(figures[name])
    for name in ("as_price_effect_usd", "as_tokenizer_effect_usd"):  # no effect must not read as $0.0000000001
        figures[name] = None if figures[name] is None else round(figures[name], 9) + 0.0
    if model.window is None and model.input_cap is None:
        figures["as_over_limit"] = figures["as_maybe_over_limit"] = None
    return figures


def _notes(model: Model, kinds: Sequence[Row], offers: Sequence[Tariff]) -> list[str]:
    logged = [name for name in units() if any(kind[f"most_{name}"] for kind in kinds)]
    notes = {offer.note for offer in offers} | {offer.unit_notes.get(name) for offer in offers for name in logged}
    models = {name: known_model(name) for name in {kind["on_model"] for kind in kinds}} | {model.name: model}
    vocabularies = {name: known.vocabulary if known else "" for name, known in models.items()}
    unmeasured = sorted(name[:60] or "no model" for name, own in vocabularies.items() if not is_measured(own))
    if unmeasured and len(set(vocabularies.values())) > 1:
        notes.add(f"No vocabulary was measured for {', '.join(unmeasured[:5])}, so the range is wider.")
    return sorted(filter(None, notes))


def _describe_effects(row: Row) -> list[str]:
    """Say what the difference is made of."""
    sentences = []
    if row["as_price_effect_usd"] is not None:
        price, tokenizer = (signed_usd(round(row[f"as_{name}_effect_usd"], 9)) for name in ("price", "tokenizer"))
        sentences.append(f"Its prices make {price} of the difference, and its tokenizer and framing {tokenizer}.")
        if row["as_unpriced_before_usd"]:
            sentences.append(f"Requests that had no price add {usd_total(row['as_unpriced_before_usd'])}.")
    if row["input_tokens"] and row["as_input_tokens"] is not None:
        growth = percent(row["as_input_tokens"] / row["input_tokens"] - 1, signed=True)
        sentences.append(f"The input would be {number(row['as_input_tokens'])} tokens ({growth}).")
    return sentences


def _describe_fit(row: Row) -> str:
    if row["as_over_limit"] is None:
        return "Its limit is not known, so nor is whether the requests would fit."
    if not row["as_maybe_over_limit"]:
        return "No request is known to be too long for it."
    more = row["as_maybe_over_limit"] - row["as_over_limit"]
    maybe = f", and {more:,} more might not" if more else ""
    return f"{plural(row['as_over_limit'], 'request')} would no longer fit{maybe}. They are priced as if they did."


def _steps(total: Row) -> Chart:
    """Step from the logged cost to the other model's, by way of its prices and its tokens."""
    steps = {
        "As logged": total["cost_usd"] or 0,
        "Its prices": total["as_price_effect_usd"] or 0,
        "Its tokenizer and framing": total["as_tokenizer_effect_usd"] or 0,
        **({"Unpriced before": total["as_unpriced_before_usd"]} if total["as_unpriced_before_usd"] else {}),
        f"On {total['as_model']}": total["as_cost_usd"],
    }
    chart = steps_chart(steps)
    ends = [Series("Its range", {len(steps) - 1: total[f"as_{end}_usd"]}, style="marks") for end in ("low", "high")]
    return chart._replace(series=[*chart.series, *ends])
