"""The log against a provider's export, by day, model and kind of token."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from math import inf, isnan
from statistics import median
from typing import NamedTuple

from promptgauge.catalog.logged_names import known_model
from promptgauge.catalog.prices import NO_PRICE_CURE, prices_of
from promptgauge.catalog.tariffs import Terms, tariff
from promptgauge.catalog.units import buckets, units
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice
from promptgauge.core.response import USAGE_UNITS, Usage
from promptgauge.core.schema import Row
from promptgauge.reports.cost import SPENT
from promptgauge.reports.periods import Period
from promptgauge.reports.reconciling.bills import Bill, Line, model_key
from promptgauge.reports.reconciling.causes import ALLOWED, CAUSES, Amounts, Cell, Key, amounts, split_gaps
from promptgauge.reports.selection import Selection
from promptgauge.store.filters import midnight

_HALF_HOUR = timedelta(minutes=30)
_SHIFTS = sorted((place * _HALF_HOUR for place in range(-28, 29)), key=abs)  # every time zone's, the nearest first
_MIN_SHIFTED_DAYS = 7
_LOGGED = f"""
    SELECT half_hour_of(time) AS moment, model, provider, batch, service_tier, region, {SPENT},
        max(cost_usd) AS dearest_usd, sum(if(status = 'error' AND cost_usd IS NULL, 1, 0)) AS failed,
        sum(if(requests IS NULL, 1, 0)) AS uncounted, {", ".join(f"sum({name}) AS all_{name}" for name in USAGE_UNITS)}
    FROM selected GROUP BY moment, model, provider, batch, service_tier, region"""


class Reconciliation(NamedTuple):
    """One provider's bill against the log."""

    provider: str
    rows: list[Row]  # one for each day and model
    notices: list[Notice]

    def total(self, name: str) -> float:
        return float(sum(row[name] or 0 for row in self.rows))

    @property
    def pieces(self) -> dict[str, float]:
        return {cause: sum(row["pieces"][cause] for row in self.rows) for cause in CAUSES}

    @property
    def share(self) -> float:
        """The gap that is not allowed for, as a share of the bill."""
        gap = round(sum(usd for cause, usd in self.pieces.items() if cause not in ALLOWED), 9)
        return round(abs(gap) / abs(self.total("billed_usd") or self.total("logged_usd") or 1), 9)

    def is_over(self, tolerance: float) -> bool:
        """Say whether the gap is over the tolerance, or may be, since some billed usage has no price."""
        return self.share > tolerance or any(row["billed_usd"] is None for row in self.rows)


@dataclass
class _Side:
    """The usage of one day and model, as logged or as exported."""

    listed: Amounts = field(default_factory=amounts)  # at list prices, on only the terms that the export shows
    tokens: Amounts = field(default_factory=amounts)
    calls: float = 0  # NaN if a row does not say
    has_price: bool = True

    def add(self, model: str | None, day: date, usage: Row, bill: Bill) -> Amounts:
        """Add some usage, and give its list price by kind. Totals hide long requests, so the plain rate is used."""
        prices = prices_of(model, None, bill.provider)
        terms = Terms(*(usage.get(name) if name in bill.terms else None for name in Terms._fields))
        offer = tariff(prices, midnight(day), terms) if prices else None
        listed = amounts()
        for name, count in buckets(Usage(**{name: usage.get(name) for name in USAGE_UNITS})).items():
            if name != "requests":
                kind = units()[name].share
                self.tokens[kind] += count
                usd = count * float(offer.sizes[0].usd[name]) if offer else 0
                listed[kind] += usd
                self.listed[kind] += usd
        self.has_price &= offer is not None
        self.calls += float("nan") if usage.get("requests") is None else usage["requests"]
        return listed


def reconcile(selection: Selection, bill: Bill) -> Reconciliation:
    """Compare the selected calls to the bill's provider with the bill, on the days that it covers."""
    if any(selection.filters.get(name) for name in ("since", "until", "model")):
        raise InputError("The export decides the days and the models that are compared, so leave out those filters.")
    last_billed = max((line.day for line in bill.lines), default=date.min)
    days = {day: period for day, period in sorted(bill.days.items()) if day <= last_billed or period.since < bill.taken}
    if not days:
        raise InputError("The export covers no day that has begun.")
    first, last = min(days), max(days)
    logged = selection.between(days[first].since + min(_SHIFTS), days[last].until + max(_SHIFTS)).rows(_LOGGED)
    said = list(bill.notices)
    logged = _comparable(logged, bill, Period(days[first].since, days[last].until), said)
    if shift := _shift(logged, bill, days):
        hours = f"{abs(shift) / timedelta(hours=1):g} hours {'behind' if shift > timedelta() else 'ahead of'}"
        said.append(Notice(f"The days match only if the log's clock is {hours} the export's, so its calls were moved."))
    cells, ours, theirs = _cells(logged, bill, days, shift)
    # When the export was made is seldom known, so its last day may always be unfinished.
    pieces = split_gaps(cells, last if len(days) > 1 or bill.taken < days[last].until else None)
    keys = sorted(cells, key=lambda key: (key[0], key[1] is None, key[1]))
    rows = [_row(key, bill.provider, cells[key], pieces[key], ours[key], theirs.get(key)) for key in keys]
    if unknown := sorted({str(row["model"]) for row in rows if row["billed_usd"] is None}):
        said.append(
            Notice(
                f"No price is known for {', '.join(unknown)[:300]}, so its bill is unknown. {NO_PRICE_CURE}", "alert"
            )
        )
    if all(line.usd is None for line in bill.lines):
        said.append(Notice("A usage export has no dollars, so its tokens are priced as the log's are."))
    elif not theirs:
        said.append(Notice("The causes are inferred from dollars alone. Add the usage export to compare tokens too."))
    return Reconciliation(bill.provider, rows, said)


def _comparable(logged: Sequence[Row], bill: Bill, period: Period, said: list[Notice]) -> list[Row]:
    """Keep the logged calls that this export could hold, and say what else the log has on its days."""
    models = {line.model for line in bill.lines}
    purposes = {model.purpose for name in models if (model := known_model(name))}
    is_usage_only = all(line.usd is None for line in bill.lines)
    kept, left_out = [], Counter[str]()
    for row in logged:
        model, provider = known_model(row["model"]), (row["provider"] or "").lower().partition(".")[0]
        if provider != bill.provider and (provider or model_key(row["model"] or "") not in models):
            why = "to other providers or hosts"
        elif bill.omits_priority and bill.provider == "anthropic" and row["service_tier"] == "priority":
            why = "on the priority tier, which Anthropic's cost report omits"
        elif is_usage_only and model and purposes and model.purpose not in purposes:
            why = f"to {model.purpose} models, which have a usage export of their own"
        else:
            kept.append(row)
            continue
        left_out[why] += row["requests"] * (period.since <= row["moment"] < period.until)
    said += [Notice(f"Left out {plural(calls, 'logged call')} {why}.") for why, calls in left_out.items() if calls]
    return kept


def _day_of(moment: datetime, days: Mapping[date, Period], order: Sequence[date]) -> date | None:
    day = order[max(bisect_right(order, moment, key=lambda day: days[day].since) - 1, 0)]
    return day if days[day].since <= moment < days[day].until else None


def _shift(logged: Sequence[Row], bill: Bill, days: Mapping[date, Period]) -> timedelta:
    """Find by how much the log's clock is off, as when local times were imported as UTC. Most days must show it."""
    is_cost = any(line.usd is not None for line in bill.lines)
    billed: dict[date, float] = defaultdict(float)
    for line in bill.lines:
        billed[line.day] += line.size * (line.item is None and (line.usd is not None) == is_cost)
    sizes: dict[datetime, float] = defaultdict(float)
    for row in logged:
        sizes[row["moment"]] += (
            (row["cost_usd"] or 0) if is_cost else (row["all_input_tokens"] or 0) + (row["all_output_tokens"] or 0)
        )
    order = list(days)
    inner = [day for day in order[1:-1] if billed[day] > 0]

    def mismatch(shift: timedelta) -> float:
        ours: dict[date | None, float] = defaultdict(float)
        for moment, size in sizes.items():
            ours[_day_of(moment + shift, days, order)] += size
        ratios = [ours[day] / billed[day] for day in inner]
        usual = median(ratios)
        return round(median(abs(ratio / usual - 1) for ratio in ratios), 6) if usual else inf

    if len(inner) + 2 < _MIN_SHIFTED_DAYS or (unshifted := mismatch(timedelta())) < 0.002:
        return timedelta()
    best = min(_SHIFTS, key=mismatch)
    return best if mismatch(best) < 0.1 * unshifted < inf else timedelta()


def _cells(
    logged: Iterable[Row], bill: Bill, days: Mapping[date, Period], shift: timedelta
) -> tuple[dict[Key, Cell], dict[Key, _Side], dict[Key, _Side]]:
    """Put both sides into cells, as finely as the export allows, and give each side's usage as well."""
    cells: dict[Key, Cell] = defaultdict(Cell)
    ours: dict[Key, _Side] = defaultdict(_Side)
    theirs: dict[Key, _Side] = defaultdict(_Side)
    costs = [line for line in bill.lines if line.usd is not None]
    unsplit = {line.day for line in costs if line.usd and not (line.model or line.item or line.kind == "fees")}

    def key_of(day: date, model: str | None) -> Key:
        return day, None if day in unsplit else model

    order = list(days)
    for row in logged:
        if (day := _day_of(moment := row["moment"] + shift, days, order)) is None:
            continue
        key, usd = key_of(day, row["model"] and model_key(row["model"])), row["cost_usd"] or 0
        usage = row | {name: row[f"all_{name}"] for name in USAGE_UNITS}
        usage["requests"] = None if row["uncounted"] else row["requests"] - row["failed"]
        listed, cell = ours[key].add(row["model"], day, usage, bill), cells[key]
        # The log has a call's cost as one figure, which the kinds of token share as their list prices do.
        fees = min(listed.pop("fees", 0), usd)
        shares = (
            {kind: own / whole for kind, own in listed.items()} if (whole := sum(listed.values())) else {"input": 1}
        )
        for kind, own in {"fees": fees, **{kind: (usd - fees) * share for kind, share in shares.items()}}.items():
            if own:
                cell.logged[kind] += own
        cell.unpriced += row["unpriced"] and row["unpriced"] * (row["dearest_usd"] or inf)
        cell.early += usd * (moment < days[day].since + 2 * _HALF_HOUR)
        cell.late += usd * bool(row["batch"] or moment >= days[day].until - 2 * _HALF_HOUR)
    for line in bill.lines:
        if line.usage is not None:
            theirs[key_of(line.day, line.model)].add(line.usage["model"], line.day, line.usage, bill)
    counted = set(theirs)
    for line in costs:
        key = key_of(line.day, line.model)
        if line.tokens and key not in counted:
            theirs[key].tokens[line.kind] += line.tokens
            theirs[key].calls = float("nan")
        if line.usd:
            _add_cost(cells, key, line, bill)
    days_with_costs = {line.day for line in costs}
    for key, side in theirs.items():
        _add_usage(cells[key], ours[key], side, is_the_bill=key[0] not in days_with_costs)
    for cell in cells.values():
        cell.noise += 1e-4 * sum(cell.logged.values()) + 1e-6
        # A line of under half a cent may have been left out.
        cell.noise += 0.005 * bill.is_in_cents * len(cell.logged.keys() - cell.billed.keys())
        if None in cell.billed:
            for each in (cell.logged, cell.billed, cell.listed, cell.worth):
                if each:
                    total = sum(each.values())
                    each.clear()
                    each[None] = total
    return cells, ours, theirs


def _add_cost(cells: dict[Key, Cell], key: Key, line: Line, bill: Bill) -> None:
    """Add a cost line to its cell. Searches are billed under no model, and go to those that the log has them for."""
    usd, shares, item = line.usd or 0, {key: 1.0}, line.item
    if line.kind == "fees":
        fees = {own: cell.logged["fees"] for own, cell in cells.items() if own[0] == line.day and "fees" in cell.logged}
        if key not in fees:
            shares = {own: fee / sum(fees.values()) for own, fee in fees.items()} or shares
        item = None if fees else "web searches"
    elif line.model and not cells[key].logged and not prices_of(line.model.removeprefix("ft:"), None, bill.provider):
        item = line.model
    for own, share in shares.items():
        cell = cells[own]
        if item:
            cell.items[item] += usd
        else:
            cell.billed[line.kind] += usd * share
            cell.listed[line.kind] += (usd if line.list_usd is None else line.list_usd) * share
            cell.noise += 0.005 if bill.is_in_cents else 1e-6
            cell.states_list |= line.list_usd is not None


def _add_usage(cell: Cell, ours: _Side, theirs: _Side, *, is_the_bill: bool) -> None:
    """Value the export's tokens at what the log paid for its own, which has the long requests' rates in it."""
    if cell.items and not (cell.logged or cell.billed):
        return
    if not isnan(theirs.calls - ours.calls):
        cell.more_calls = round(theirs.calls - ours.calls)
    for kind, tokens in theirs.tokens.items():
        paid = cell.logged.get(kind, 0)
        if paid and ours.tokens[kind]:
            cell.worth[kind] = tokens * paid / ours.tokens[kind]
        elif theirs.listed.get(kind):
            cell.worth[kind] = theirs.listed[kind]
        if is_the_bill:
            cell.billed[kind] = theirs.listed[kind] * (paid / ours.listed[kind] if paid and ours.listed[kind] else 1)
            cell.listed[kind] = cell.worth.get(kind, 0)
    if is_the_bill and "fees" in cell.logged and "fees" not in cell.billed:  # searches have an export of their own
        cell.billed["fees"] = cell.listed["fees"] = cell.logged["fees"]


def _row(key: Key, provider: str, cell: Cell, pieces: dict[str, float], ours: _Side, theirs: _Side | None) -> Row:
    logged, billed = sum(cell.logged.values()), sum(cell.billed.values()) + sum(cell.items.values())
    is_unknown = theirs is not None and not theirs.has_price and not billed
    pieces = {cause: round(usd, 12) + 0.0 for cause, usd in pieces.items()}
    cause = max(pieces, key=lambda cause: abs(pieces[cause]))

    def tokens(side: _Side | None, kind: str | None) -> int | None:
        if side is None:
            return None
        return round(side.tokens.get(kind, 0) if kind else sum(n for own, n in side.tokens.items() if own != "fees"))

    return {
        "day": key[0].isoformat(),
        "model": key[1],
        "provider": provider,
        "logged_usd": float(logged),
        "billed_usd": None if is_unknown else float(billed),
        "gap_usd": None if is_unknown else float(billed - logged),
        "cause": "unpriced" if is_unknown else cause if abs(pieces[cause]) > 1e-9 else None,
        "pieces": pieces,
        "kinds": {
            kind or "all": {
                "logged_usd": cell.logged.get(kind, 0.0),
                "billed_usd": cell.billed.get(kind, 0.0),
                "logged_tokens": tokens(ours, kind),
                "billed_tokens": tokens(theirs, kind),
            }
            for kind in ("input", "cache_read", "cache_write", "output", "fees", None)
            if (kind in cell.logged or kind in cell.billed) and not is_unknown
        },
        "items": dict(cell.items),
    }
