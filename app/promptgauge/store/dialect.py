"""The few pieces of a report's SQL that each database spells in its own way.

Reports write a parameter as `$name`, and call the functions below with arguments that have no brackets in them.
The rest of their SQL is common to DuckDB and ClickHouse, given the settings in `clickhouse/store.py`.
"""

import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any, NamedTuple

from promptgauge.core.parts import COMPONENTS

LOCAL_TOTAL = f"({' + '.join(f'{component}_tokens' for component in COMPONENTS)})"  # our own count of a row's input

_PARAMETER = re.compile(r"\$(\w+)")
_NOT_PLAIN = re.compile(r"[^A-Za-z0-9_.:-]")


class Dialect(NamedTuple):
    functions: Mapping[str, str]  # `{}` stands for the argument
    binds: bool  # if not, the parameters' values are written into the query

    def spell(self, query: str, parameters: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """Give the query as this database reads it, with only the parameters that it uses."""
        call = re.compile(rf"\b({'|'.join(self.functions)})\(([^()]*)\)")
        query = call.sub(lambda found: self.functions[found[1]].format(*found[2].split(", ")), query)
        if self.binds:
            return query, {name: parameters[name] for name in _PARAMETER.findall(query)}
        return _PARAMETER.sub(lambda found: literal(parameters[found[1]]), query), {}


def literal(value: Any) -> str:
    """Write a value for ClickHouse, whose own parameters travel in the URL and so cannot be long.

    In a text, all but letters, digits and a few marks are written as bytes, so nothing can end the quotes.
    """
    if isinstance(value, str):
        return "'" + _NOT_PLAIN.sub(lambda found: "".join(f"\\x{byte:02x}" for byte in found[0].encode()), value) + "'"
    if hasattr(value, "to_pylist"):  # an Arrow array
        return literal(value.to_pylist())
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, datetime):
        return f"toDateTime64('{value}', 6, 'UTC')"
    if isinstance(value, date):
        return f"toDate32('{value}')"
    if isinstance(value, int | float):
        return f"({value})" if value < 0 else str(value).lower()
    raise TypeError(f"A {type(value).__name__} cannot be a parameter.")


DUCKDB = Dialect(
    functions={
        "p95": "quantile_cont({}, 0.95)",
        "half_hour_of": "time_bucket(INTERVAL 30 MINUTE, {})",
        "day_of": "CAST({} AS DATE)",
        "week_of": "CAST(date_trunc('week', {}) AS DATE)",  # its Monday
        "month_of": "CAST(date_trunc('month', {}) AS DATE)",
        "label_named": "labels[{}]",  # NULL where a row lacks it
        "each_key": "unnest(map_keys({}))",  # a row for each
        "each_item": "unnest({})",
        "is_among": "= ANY({})",  # follows a column, and takes a list
        "latest_of": "max_by({}, {}, {})",  # takes a value, its time and how many, and lists them from the newest
    },
    binds=True,
)
CLICKHOUSE = Dialect(
    functions={
        "p95": "quantileExactInclusive(0.95)({})",
        "half_hour_of": "toStartOfInterval({}, INTERVAL 30 MINUTE)",
        "day_of": "toDate32({})",
        "week_of": "toMonday({})",
        "month_of": "toStartOfMonth({})",
        "label_named": "if(mapContains(labels, {0}), labels[{0}], NULL)",
        "each_key": "arrayJoin(mapKeys({}))",
        "each_item": "arrayJoin({})",
        "is_among": "IN {}",
        "latest_of": "arrayMap(it -> it.2, groupArraySorted({2})((-toUnixTimestamp64Micro({1}), {0})))",
    },
    binds=False,
)
# An exact p95 holds every value in memory. Rounded down to 13 binary digits, which moves none by more than 0.025%,
# they are few enough to be tallied. Down, so that the largest values are never below their own p95.
_ROUNDED = f"reinterpretAsFloat64(bitAnd(reinterpretAsUInt64(toFloat64({{}})), {2**64 - 2**40}))"
CLICKHOUSE_ROUNDING = CLICKHOUSE._replace(
    functions={**CLICKHOUSE.functions, "p95": f"quantileExactWeightedInterpolated(0.95)({_ROUNDED}, 1)"}
)
ROUNDING_NOTE = "In a log of this size, each p95 is approximate. It is within 0.025% of the exact figure."
