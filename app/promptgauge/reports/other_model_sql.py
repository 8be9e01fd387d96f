"""The SQL that converts and prices each row, once it is joined to its conversion and its rates."""

from collections.abc import Sequence

from promptgauge.catalog import Model
from promptgauge.catalog.units import Unit
from promptgauge.reports.conversions import ENDS
from promptgauge.reports.selection import LOCAL_TOTAL


def priced_rows(rows: str, used: Sequence[Unit], sizes: int, model: Model) -> str:
    """Wrap the joined rows in each step's columns in turn. What the four pricings share is worked out once."""
    inputs = [unit for unit in used if unit.is_input]
    cached = " + ".join(f"own_{unit.name}" for unit in inputs if unit.share != "input") or "0"
    noted = " OR ".join(["has_note", *(f"(own_{unit.name} > 0 AND {unit.name}_noted)" for unit in used)])
    steps = [
        [
            f"CAST({' + '.join(f'own_{unit.name}' for unit in inputs)} AS DOUBLE) AS all_input",
            f"({noted}) AS is_noted",
            f"{_room(model)} AS room",
            *_COMPONENTS,
            *(column for size in range(sizes) for column in _amounts(used, size)),
        ],
        [
            # A row of totals is priced at the size of its mean request, and at the smallest size if that is unknown.
            "coalesce(all_input / nullif(requests, 0), 0) AS size_logged",
            f"if(requests = 1, CAST({cached} AS DOUBLE), all_input / greatest(coalesce(requests, 1), 1)) AS prefix",
            *(f"{_scale(end)} AS scale_{end}" for end in ENDS),
        ],
        [f"{_usd(end, sizes)} AS usd_{end}" for end in (*ENDS, "logged")],
    ]
    for columns in steps:
        # Without the offset, DuckDB copies each step's expressions into the next, and takes four times as long.
        rows = f"SELECT *, {', '.join(columns)} FROM ({rows}) OFFSET 0"
    return f"({rows})"


def _markers(side: str) -> str:
    each = f"if(tool_result_tokens > 0, {side}_per_tool_message, {side}_per_message)"
    return f"greatest({side}_per_request + {each} * coalesce(message_count, 1), 1)"


def _definitions(side: str) -> str:
    return f"if(tool_count > 0, {side}_tool_preamble + {side}_per_tool * tool_count, 0)"


# Where tool results are most of the text, the row's content already describes them.
_LESSER_RESULTS = "if(2 * tool_result_tokens < history_tokens + passages_tokens, tool_result_tokens, 0)"
_COMPONENTS = [
    f"CAST(nullif({LOCAL_TOTAL}, 0) AS DOUBLE) AS counted",
    "CAST(system_tokens AS DOUBLE) AS of_system",
    f"CAST(history_tokens + passages_tokens - {_LESSER_RESULTS} AS DOUBLE) AS of_text",
    f"{_LESSER_RESULTS} + tools_tokens - {_definitions('old')} AS of_json",
    f"overhead_tokens * {_markers('new')} / {_markers('old')} + {_definitions('new')} AS new_framing",
]


def _scale(end: str) -> str:
    """Our count on the other model over our count on this one. It scales the provider's, which is the surer."""
    # Definitions shorter than the samples' make `of_json` negative, and take that much off the framing.
    framed = f"greatest(new_framing * framing_{end} + of_json * json_{end}, 0)"
    return f"coalesce((of_system * system_{end} + of_text * text_{end} + {framed}) / counted, blind_{end})"


def _amounts(used: Sequence[Unit], size: int) -> list[str]:
    """The logged units at the other model's rates for one size of request."""

    def total(*shares: str, rate: str = "name") -> str:
        chosen = [unit for unit in used if unit.share in shares]
        return " + ".join(f"own_{unit.name} * {getattr(unit, rate)}_usd_{size}" for unit in chosen)

    # A cache that charges for writes must have been written, which a log from one that doesn't cannot show.
    writes = f"own_input_tokens * (cache_write_tokens_usd_{size} - input_tokens_usd_{size})"
    return [
        f"{total('input', 'cache_read', 'cache_write')} AS cached_{size}",
        f"{total('input', 'cache_read', 'cache_write', rate='uncached')} AS plain_{size}",
        f"if(adds_writes, {writes}, 0) AS writes_{size}",
        f"{total('output')} AS answered_{size}",
        f"{total('fees')} AS fees_{size}",
    ]


def _usd(end: str, sizes: int) -> str:
    scale, answer = ("1", "1") if end == "logged" else (f"scale_{end}", f"answer_{end}")

    def at(size: int) -> str:
        cached = f"cached_{size} + writes_{size}" if end == "high" else f"cached_{size}"
        input_usd = f"if(prefix * {scale} >= cache_minimum, {cached}, plain_{size})"
        return f"{input_usd} * {scale} + answered_{size} * {answer} + fees_{size}"

    longer = "".join(f"WHEN size_logged * {scale} > above_{size} THEN {at(size)} " for size in range(sizes - 1, 0, -1))
    return f"CASE WHEN stays THEN cost_usd {longer}ELSE {at(0)} END"


def _room(model: Model) -> str:
    """The reserve counts only as far as the model can write, and not at all where it would cut the answer short."""
    reserve = "0" if model.cuts_answer else f"least(coalesce(max_output, 0), {model.output_cap or 2**40:d})"
    return f"least({model.input_cap or 2**60:d}, {model.window or 2**60:d} - {reserve})"
