"""The checks that keep every reader from being wrong in silence.

1. A format takes only records with its signature. Other JSON is a table only if all its token counts find a column.
2. Every figure is accounted for: `unread_figures` names the rest, `settle_total` holds the usage to a stated total,
   and `CostCheck` holds our price to a stated cost.
3. A sum is not a call: `CallTree` finds the parents that repeat their children.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.apis.responses.bodies import usage_facts
from promptgauge.apis.responses.captured import stored_response
from promptgauge.apis.responses.reported import to_response
from promptgauge.catalog import prices
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.notices import Notice
from promptgauge.core.request import Json
from promptgauge.core.response import Response, Usage, total_usage
from promptgauge.core.times import read_time
from promptgauge.logs.base import LeftOut, parsed

_USAGE = re.compile(r"token|usage|cache", re.IGNORECASE)
# Limits, prices, times and guesses; and the parts of a figure that are billed like the rest of it.
_NO_USAGE = re.compile(
    r"(?<![a-z])(max\w*|limits?|budget|window|remaining|estimat\w+|costs?|price|usd|savings?|discount|rate|ratio|pct"
    r"|percent\w*|per|time\w*|duration|latency|date|month|year|first|ttl|seconds|ms|at|id|key|bytes|text|prediction)"
    r"(?![a-z])|[%$]"
)
_NOT_READ = frozenset({"request", "labels", "metadata", "costDetails", "cost_details"})  # the user's own, or prices
_PARENT = re.compile(
    r"(.*\.|span[_ ]?)?parents?[_ ]?(run|span|observation|call|event)?[_ ]?((uu)?ids?)?", re.IGNORECASE
)
_OWN_ID = re.compile(r"(.*\.)?(run|span|observation|call|event)?[_ ]?(uu)?id", re.IGNORECASE)
_MAX_DEPTH = 6
_MAX_NAMED = 10
_COST_TOLERANCE = 0.05
_PRICED_CALLS = 100  # of each model in a file, since pricing one call takes longer than reading it


@lru_cache(maxsize=4096)
def looks_like_usage(path: str) -> bool:
    """Say whether a number under this heading, or dotted path, is likely to be a count of tokens."""
    return bool(_USAGE.search(path)) and not _NO_USAGE.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path).lower())


def unread_figures(record: Json, usage: Usage, skipped: Collection[str] = ()) -> list[str]:
    """Name the numbers in a record that look like usage, and that are no figure of `usage` nor follow from those."""
    figures = list(_figures(record, skipped))
    if not figures:
        return []
    sent, read, written = usage.input_tokens or 0, usage.cache_read_tokens or 0, usage.cache_write_tokens or 0
    inputs = {sent, sent - read, sent - written, sent - read - written}
    outputs = {usage.output_tokens or 0, (usage.output_tokens or 0) - (usage.reasoning_tokens or 0)}
    known = {*usage.reported().values(), *inputs, *outputs, *(one + other for one in inputs for other in outputs)}
    known |= {read + written, written - (usage.cache_write_1h_tokens or 0)}
    return [
        path[:80]
        for path, figure, holders in figures
        if figure not in known and not any(_is_read(holder, usage) for holder in holders)
    ][:_MAX_NAMED]


def packed_figures(record: Json, skipped: Collection[str] = ()) -> Json:
    """Give, by path, the figures in a record's lists and in its JSON that is held as text. A list's are summed."""
    sums: Counter[str] = Counter()
    for key, value in record.items():
        if isinstance(value, list | str) and key not in _NOT_READ and key not in skipped:
            inner = parsed(value)
            for item in [inner] if isinstance(inner, dict) else dicts_in(inner):
                sums.update({path: figure for path, figure, _ in _figures(item, (), f"{key}.")})
    return dict(sums)


def account_for(exchange: Exchange, record: Json, skipped: Collection[str] = ()) -> None:
    """Add to a call's `unread` the figures of its record that its reader passed over, which gives it a cost note."""
    response = exchange.response or Response()
    if not response.unread and (unread := unread_figures(record, response.usage, skipped)):
        exchange.response = replace(response, unread=tuple(unread))


def _figures(
    fields: Json, skipped: Collection[str], prefix: str = "", holders: tuple[Json, ...] = ()
) -> Iterator[tuple[str, int, tuple[Json, ...]]]:
    """Yield each figure with its path and the objects around it. Lists hold messages and tools, so are not entered."""
    holders = (*holders, fields)
    for key, value in fields.items():
        if type(value) is dict:
            if key not in _NOT_READ and key not in skipped and len(holders) < _MAX_DEPTH:
                yield from _figures(value, skipped, f"{prefix}{key}.", holders)
            continue
        if (type(value) is str and len(value) < 10 and value.isdecimal()) or (
            type(value) is float and value.is_integer()
        ):
            value = int(value)
        if type(value) is int and value > 0 and key not in skipped and looks_like_usage(f"{prefix}{key}"):
            yield f"{prefix}{key}", value, holders[1:]


def _is_read(fields: Json, usage: Usage) -> bool:
    """Say whether an object is the API's usage that was read, whose reader knows which of its figures are free."""
    with suppress(InputError):
        other = to_response(usage_facts(fields))
        return bool(other.usage.input_tokens) and not (
            other.unread or any(other.usage.without(usage).reported().values())
        )
    return False


class CostCheck:
    """Watches a file's calls, and says what may make their cost wrong."""

    def __init__(self, default_model: str | None = None) -> None:
        self._default_model = default_model
        self._unread: Counter[str] = Counter()
        self._without_usage = 0
        self._priced: Counter[str | None] = Counter()
        self._costs: defaultdict[str | None, list[float]] = defaultdict(lambda: [0.0, 0.0])  # stated, and ours

    def add(self, exchange: Exchange) -> None:
        """Take a call in."""
        response, stated = exchange.response, exchange.stated
        if unread := (", ".join(response.unread) if response else stated.get("unread_usage")):
            self._unread[str(unread)] += 1
        elif response:
            self._without_usage += not (response.error or response.is_pending) and response.usage.input_tokens is None
        else:
            self._without_usage += bool(stated.get("unreported")) and "input_tokens" not in stated
        if cost := stated.get("logged_cost_usd") or (response and response.stated_cost_usd):
            model = (response.model or exchange.model if response else stated.get("model")) or self._default_model
            if self._priced[model] < _PRICED_CALLS and not (response is None and "promptgauge_usage" in stated):
                self._priced[model] += 1
                self._compare(exchange, model, float(cost))

    def notices(self) -> list[Notice]:
        """Give the notes on the calls so far."""
        texts = [
            f"In {plural(calls, 'call')}: {prices.UNREAD_NOTE.format(names)}"
            for names, calls in self._unread.most_common(_MAX_NAMED)
        ]
        if self._without_usage:
            texts.append(f"No input tokens were found for {plural(self._without_usage, 'call')}, so the cost is short.")
        for model, (stated, ours) in self._costs.items():
            if ours and abs(ours - stated) > _COST_TOLERANCE * stated:
                texts.append(
                    f"For {model}, the log's own cost is {stated / ours:.0%} of ours, which is from list prices. "
                    "Its prices may differ, or some of its usage may be read wrongly."
                )
        return [Notice(text, "cost") for text in texts]

    def _compare(self, exchange: Exchange, model: str | None, stated: float) -> None:
        row = exchange.stated
        response = exchange.response or stored_response(dict(row))
        cost = prices.price(
            response,
            exchange.model or model,
            provider=exchange.provider,
            time=exchange.time or (read_time(row["time"]) if row.get("time") else None),
            batch=bool(row.get("batch")),
            requests=exchange.requests,
        )
        if cost:
            self._costs[model][0] += stated
            self._costs[model][1] += float(cost.usd)


class CallTree:
    """The records of a file that name their parents, with the usage of each."""

    def __init__(self, id_key: str, parent_key: str) -> None:
        self._id_key, self._parent_key = id_key, parent_key
        self._parents: dict[str, str] = {}
        self._usage: dict[str, Usage] = {}
        self._below: dict[str, Usage] | None = None
        self._doubtful = 0

    @classmethod
    def of(cls, sample: list[Json]) -> "CallTree | None":
        """Make an empty tree if the records have parents."""
        keys = list(dict.fromkeys(key for record in sample for key in record))
        parent_key = next(filter(_PARENT.fullmatch, keys), None)
        ids = [key for key in keys if _OWN_ID.fullmatch(key)]
        if parent_key is None or not ids:
            return None
        parents = {str(_parent_in(record, parent_key)) for record in sample}
        return cls(max(ids, key=lambda key: sum(str(one.get(key)) in parents for one in sample)), parent_key)

    def add(self, record: Json, usage: Usage | None) -> None:
        """Take a record in, with its usage if it has any."""
        own_id, parent = record.get(self._id_key), _parent_in(record, self._parent_key)
        if parent not in (None, ""):
            self._parents[str(own_id)] = str(parent)
        if usage and (usage.input_tokens or usage.output_tokens):
            self._usage[str(own_id)] = usage

    def without_children(self, exchange: Exchange, record: Json) -> Exchange | LeftOut:
        """Leave out a call that repeats those below it. One that is known to be a sum keeps what they do not hold."""
        below = self._usage_below(record)
        if below is None:
            return exchange
        usage = usage_of(exchange)
        rest = usage.without(below)
        is_sum = exchange.response is not None and exchange.requests != 1
        is_same = (usage.input_tokens, usage.output_tokens) == (below.input_tokens, below.output_tokens)
        if is_same or (is_sum and not (rest.input_tokens or rest.output_tokens)):
            return LeftOut("repeating the usage of the records below")
        if exchange.response and is_sum:
            exchange.response = replace(exchange.response, usage=rest, stated_cost_usd=None)
        elif rest.input_tokens and rest.output_tokens:
            self._doubtful += 1
        return exchange

    def notices(self) -> list[Notice]:
        """Point out the calls that were kept, though they may be sums."""
        text = (
            f"Kept {plural(self._doubtful, 'call')} with more usage than the calls below. "
            "If such a call includes those, they are counted twice."
        )
        return [Notice(text, "cost")] if self._doubtful else []

    def _usage_below(self, record: Json) -> Usage | None:
        """Sum the nearest records below this one that have usage. None if there are none. Add all records first."""
        if self._below is None:
            self._below = {}
            for own_id, usage in self._usage.items():
                if (above := self._with_usage_above(own_id)) is not None:
                    self._below[above] = total_usage([self._below.get(above, Usage()), usage])
        return self._below.get(str(record.get(self._id_key)))

    def _with_usage_above(self, own_id: str) -> str | None:
        passed, above = {own_id}, self._parents.get(own_id)
        while above is not None and above not in self._usage and above not in passed:
            passed.add(above)
            above = self._parents.get(above)
        return None if above in passed else above


def _parent_in(record: Json, key: str) -> object:
    """Give a record's parent, which is the last where it has a list of them."""
    parent = parsed(record.get(key))
    return (parent or [None])[-1] if isinstance(parent, list) else parent


def usage_of(exchange: Exchange) -> Usage:
    """Give a call's usage, from its response or its table's row."""
    return (exchange.response or stored_response(dict(exchange.stated))).usage
