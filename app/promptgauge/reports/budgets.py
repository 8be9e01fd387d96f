"""A month's spend against a budget, where it is heading, and the budgets that are saved in the state folder."""

import json
import math
from calendar import monthrange
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, cast

from promptgauge.core import paths
from promptgauge.core.display import ACCENT_COLOUR, LIMIT_COLOUR, percent, plural, usd_total
from promptgauge.core.errors import InputError
from promptgauge.core.report import UNLABELLED, Chart, Column, Report, Series, Table, notices
from promptgauge.core.schema import Row
from promptgauge.core.text import decode
from promptgauge.core.values import now
from promptgauge.reports.cost import SPENT, UNPRICED, cautions
from promptgauge.reports.grouping import PERIODS, By, Grouping, Groups, group_columns, noun, table_name
from promptgauge.reports.periods import DAY, Period, describe_day, logged_period, month_start
from promptgauge.reports.selection import REQUESTS, Selection, case_notes
from promptgauge.store.filters import Filters, bounds, conditions, describe_names, names_chosen

VERSION = 1  # of the file
STATUSES = {"over": "Over", "heading_over": "Heading over", "unknown": "Unknown", "within": "Within"}  # worst first
_FILE = "budgets.json"
_PACE = 7 * DAY  # a whole week, so that weekends weigh what they should
_QUIET = 2 * DAY  # with no request for this long, the log has stopped
_MAX_SENTENCES = 10  # about one budget

# A few unpriced requests, such as streams that were cut off, must not leave every budget unknown. So each is taken at
# the most that it could cost: its tokens at the dearest rates listed (o1-pro's), and at least the dearest request.
_MAX_UNPRICED = 0.01  # of the month's requests
_MAX_INPUT_USD, _MAX_OUTPUT_USD = 150e-6, 600e-6
_AT_MOST = f"""
    sum(if({UNPRICED}, coalesce(input_tokens, estimated_tokens, 0) * {_MAX_INPUT_USD:e}
        + coalesce(output_tokens, counted_output_tokens, 0) * {_MAX_OUTPUT_USD:e}, 0)) AS at_top_rates,
    max(cost_usd / nullif({REQUESTS}, 0)) AS dearest_usd"""
_COLUMNS = [
    Column("status", "Status", "text"),
    Column("month_usd", "Spent in the month", "total"),
    Column("projected_usd", "Projected", "total"),
    Column("budget_usd", "Budget", "total"),
]


class SavedBudget(NamedTuple):
    """Dollars a month for the requests that pass the filters, or with `by` for each group of them."""

    usd: float
    by: tuple[str, ...]
    filters: Filters  # never a period

    @property
    def title(self) -> str:
        each = f"each {' and '.join(map(noun, self.by))}" if self.by else ""
        return ", ".join(filter(None, (describe_names(self.filters), each))) or "all requests"


class Outlook(NamedTuple):
    """The month that a budget judges, and the days whose pace is carried to its end."""

    month: Period
    recent: Period  # it ends where the log's knowledge does
    stopped: date | None  # the log's last day, if that is long ago

    @property
    def so_far(self) -> Period:
        """The part of the month that the log knows, and at least its first moment."""
        return Period(self.month.since, max(self.recent.until, self.month.since + datetime.resolution))

    @property
    def days_left(self) -> float:
        return (self.month.until - self.recent.until) / DAY

    @property
    def recent_days(self) -> float:
        return max((self.recent.until - self.recent.since) / DAY, 1)  # a first hour is no day's pace

    @property
    def method(self) -> str:
        """How the month's end is projected."""
        if self.days_left <= 0:
            return "The month is complete, so nothing is projected."
        if self.recent.since >= self.recent.until:
            return "The log has nothing to project from."
        return (
            f"The projection adds the average daily spend of the {plural(round(self.recent_days), 'day')} to "
            f"{describe_day(self.recent.last_day)} for each of the {self.days_left:.1f} days left in the month."
        )

    @property
    def alerts(self) -> list[str]:
        if self.stopped is None:
            return []
        last = describe_day(self.stopped)
        return [f"The log has stopped: its last request is from {last}, and later spend is unknown."]


def outlook(selection: Selection) -> Outlook:
    """Choose the month in which the period ends: by default this one, or else the one in which the log stopped."""
    _, until = bounds(selection.filters)
    asked = min(until or now(), now())
    logged = logged_period(selection.whole())
    if logged is None or logged.since >= asked:
        return Outlook(_month_ending_after(asked), Period(asked, asked), None)
    known = min(asked, logged.until)
    stopped = logged.last_day if asked - known >= _QUIET else None
    month = _month_ending_after(known if stopped and until is None else asked)
    known = max(known, month.since)
    return Outlook(month, Period(max(known - _PACE, logged.since), known), stopped)


def against_budget(
    selection: Selection, usd: float | list[SavedBudget], also: Iterable[tuple[Any, ...]] = ()
) -> Groups:
    """Judge each group that spent lately, and those in `also`. Grouped by month, each is judged on its own month.

    Given saved budgets in place of an amount, it judges each group by the one that applies to it, if any does.
    """
    saved = usd if isinstance(usd, list) else None
    if saved is None:
        _check_amount(usd)
    names = selection.grouping.names
    if any(name in PERIODS and name != "month" for name in names):
        raise InputError("A budget is for a month, so it cannot be judged by day or by week. Group by month instead.")
    ahead = outlook(selection)
    since, _ = bounds(selection.filters)
    start = ahead.month.since
    if "month" in names:
        start = month_start(min(since, start)) if since else datetime.min
    spent = selection.between(start, ahead.so_far.until).groups(f"{SPENT}, {_AT_MOST}", order="sum(cost_usd)")
    pace = _daily_pace(selection, ahead)
    judged = {}
    for key in dict.fromkeys([*spent, *also]):
        group = dict(zip(names, key, strict=True))
        month = group.pop("month", ahead.month.since.date())
        more = pace.get(tuple(group.values()), 0) * ahead.days_left if month == ahead.month.since.date() else 0
        if limit := cast(float, usd) if saved is None else budget_for(saved, selection.filters, group):
            judged[key] = _judged(spent.get(key, {}), more, limit, month, ahead)
    return judged


def budget(selection: Selection, usd: float | list[SavedBudget], by: By = None) -> list[Row]:
    """Give `against_budget` as a report's rows, the worst first."""
    selection = selection.by(by)
    rows = selection.grouping.named(against_budget(selection, usd))
    return sorted(rows, key=lambda row: list(STATUSES).index(row["budget_status"]))


def saved_standing(selection: Selection, saved: Sequence[SavedBudget]) -> list[Row]:
    """Judge saved budgets, each with its own filters, in the month in which the selection's period ends."""
    rows = []
    for each in saved:
        own = selection.filtered({**each.filters, "until": selection.filters.get("until")})
        try:
            judged = budget(own, each.usd, each.by) or budget(own, each.usd)  # no group has spent yet
        except InputError:  # no row has its label any more
            judged = [_judged({}, 0, each.usd, None, outlook(own))]
        for row in judged:
            sentences = [_describe(row, each.by, describe_names(each.filters)), *_missing_costs([row])]
            rows.append({"budget": each.title, **dict.fromkeys(each.by), **row, "sentence": " ".join(sentences)})
    return rows


def needs_attention(row: Row) -> bool:
    """Say whether a row is anything but surely within its budget."""
    return bool(row["budget_status"] != "within")


def budget_report(selection: Selection, usd: float | list[SavedBudget], by: By = None) -> Report | None:
    """Say how the month stands against an amount, or against the saved budgets. None if none of those applies."""
    grouped, rows, ahead = selection.by(by), budget(selection, usd, by), outlook(selection)
    names = grouped.grouping.names
    if not rows:
        return None if isinstance(usd, list) else budget_report(selection, usd)
    said = notices(alert=ahead.alerts, cost=[*_missing_costs(rows), *case_notes(grouped)], note=[ahead.method])
    if not names:
        chart = None if rows[0]["month_usd"] is None else _month_chart(selection, ahead, rows[0])
        return Report(_describe(rows[0], (), describe_names(selection.filters)), notices=said, chart=chart)
    amounts, statuses = {row["budget_usd"] for row in rows}, [row["budget_status"] for row in rows]
    limit = usd_total(*amounts) if len(amounts) == 1 else "their budgets"
    over, unknown = statuses.count("over") + statuses.count("heading_over"), statuses.count("unknown")
    groups = plural(len(rows), noun(*names) if len(names) == 1 else "group")
    headline = f"Over or heading over {limit}: {over:,} of {groups}." + f" Not known: {unknown:,}." * bool(unknown)
    lines = [row | {"status": STATUSES[row["budget_status"]]} for row in rows]
    table = Table(table_name("budget", names), [*group_columns(*names), *_COLUMNS], lines)
    return Report(headline, notices=said, table=table)


def saved_report(selection: Selection, rows: Sequence[Row]) -> Report:
    """Say how each budget in `saved_standing` stands."""
    budgets = defaultdict(list)
    for row in rows:
        budgets[row["budget"]].append(row)
    ahead = outlook(selection)
    sentences = [sentence for own in budgets.values() for sentence in describe_saved(own)]
    return Report(details=sentences, notices=notices(cost=ahead.alerts, note=[ahead.method]))


def describe_saved(rows: Sequence[Row]) -> list[str]:
    """Say how one saved budget stands: for its groups that need attention, or else for the one that spent most."""
    sentences = [row["sentence"] for row in rows if needs_attention(row)] or [rows[0]["sentence"]]
    more = len(sentences) - _MAX_SENTENCES
    return [*sentences[:_MAX_SENTENCES], f"{more:,} more are not within the budget."] if more > 0 else sentences


def allowance(usd: float, day: date, step: str) -> float:
    """Spread a month's budget evenly, and give the part for the day, week or month that starts on `day`."""
    daily = usd / monthrange(day.year, day.month)[1]
    return {"day": daily, "week": 7 * daily, "month": usd}[step]


def load_budgets(home: Path) -> list[SavedBudget]:
    """Read the saved budgets. A file that cannot be read is an error, and is never written over."""
    file = home / _FILE
    try:
        content = json.loads(decode(file.read_bytes()))
        if content["version"] != VERSION:
            raise ValueError(f"it has version {content['version']}, and this promptgauge reads {VERSION}")
        return [_checked(entry["usd"], entry["by"], entry["filters"]) for entry in content["budgets"]]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{file} cannot be used ({error}). Mend it, or delete it and save the budgets again."
        ) from None


def save_budget(home: Path, usd: float | None, by: By, filters: Filters) -> bool:
    """Set the budget for these filters and groups, or remove it with None. Say whether there was one before."""
    from filelock import FileLock

    new = _checked(1 if usd is None else usd, by, filters)
    file = home / _FILE
    try:
        with FileLock(file.with_suffix(".lock"), mode=paths.file_mode(paths.make_home(home))):
            saved = load_budgets(home)
            others = [each for each in saved if (each.by, each.filters) != (new.by, new.filters)]
            entries = [each._asdict() for each in (others if usd is None else [*others, new])]
            paths.write_file(file, json.dumps({"version": VERSION, "budgets": entries}, indent=2).encode())
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}.") from None
    return len(others) < len(saved)


def budget_for(budgets: Sequence[SavedBudget], filters: Filters, group: Row | None = None) -> float | None:
    """Find the lowest budget for exactly these requests: their own, or that of each group if they are one."""
    chosen = _flat(filters) | {noun(name): [value] for name, value in (group or {}).items()}
    amounts = []
    for saved in budgets:
        groups = {noun(name) for name in saved.by}
        is_one_group = all(len(chosen.get(name, ())) == 1 for name in groups)
        if is_one_group and {name: chosen[name] for name in chosen.keys() - groups} == _flat(saved.filters):
            amounts.append(saved.usd)
    return min(amounts, default=None)


def _flat(filters: Filters) -> dict[str, Any]:
    chosen = names_chosen(filters)
    return {**chosen.pop("labels", {}), **chosen}


def _checked(usd: Any, by: By, filters: Filters) -> SavedBudget:
    _check_amount(usd)
    conditions(filters)  # refuses a misspelt filter, which would otherwise widen the budget
    names = Grouping.of(by).names
    if set(names) & set(PERIODS):
        raise InputError("A saved budget is for every month, so it cannot be grouped by a period.")
    return SavedBudget(float(usd), tuple(sorted(names)), cast(Filters, names_chosen(filters)))


def _check_amount(usd: Any) -> None:
    try:
        is_amount = not isinstance(usd, bool) and math.isfinite(usd) and usd > 0
    except (TypeError, OverflowError):
        is_amount = False
    if not is_amount:
        raise InputError(f"A budget should be dollars a month above 0, such as 500, not {usd!r}.")


def _month_ending_after(moment: datetime) -> Period:
    """Give the month of a period that ends at `moment`, so that midnight on the first belongs to the month before."""
    last_day = Period(moment, moment).last_day
    return Period(month_start(last_day), month_start(last_day, 1))


def _daily_pace(selection: Selection, ahead: Outlook) -> dict[tuple[Any, ...], float]:
    """Give each group's recent spend a day. Those days may begin in the month before, so the month is left out."""
    pace: dict[tuple[Any, ...], float] = defaultdict(float)
    if ahead.recent.since < ahead.recent.until:
        for key, row in selection.between(*ahead.recent).groups("sum(cost_usd) AS usd").items():
            others = tuple(value for name, value in zip(selection.grouping.names, key, strict=True) if name != "month")
            pace[others] += (row["usd"] or 0) / ahead.recent_days
    return pace


def _judged(spent: Row, more: float, usd: float, month: date | None, ahead: Outlook) -> Row:
    so_far, unpriced = spent.get("cost_usd") or 0.0, spent.get("unpriced", 0)
    has_no_log = ahead.recent.since >= ahead.recent.until or (ahead.stopped and month and ahead.stopped < month)
    has_no_figure = month is None or has_no_log or (spent.get("cost_usd") is None and unpriced)
    if has_no_figure:
        status = "unknown"
    elif round(so_far + more, 9) > usd:
        status = "over" if round(so_far, 9) > usd else "heading_over"
    elif ahead.stopped and month == ahead.month.since.date():
        status = "unknown"
    elif unpriced:
        at_most = so_far + more + spent["at_top_rates"] + unpriced * (spent["dearest_usd"] or 0)
        status = "within" if unpriced <= _MAX_UNPRICED * spent["requests"] and at_most <= usd else "unknown"
    else:
        status = "within"
    return {
        "budget_usd": float(usd),
        "budget_month": month and month.isoformat()[:7],
        "budget_status": status,
        "month_usd": None if has_no_figure else so_far,
        "projected_usd": None if has_no_figure else so_far + more,
        "month_unpriced": unpriced,
        "month_with_cost_note": spent.get("with_cost_note", 0),
        "log_stopped": ahead.stopped and ahead.stopped.isoformat(),
    }


def _describe(row: Row, by: Sequence[str], scope: str) -> str:
    """Say how one row stands. `by` names its group, and `scope` the filters."""
    group = [f"{noun(name)} {row[name] or UNLABELLED}" if name in row else f"each {noun(name)}" for name in by]
    whose = ", ".join(filter(None, [scope, *group]))
    opening = f"For {whose}, spend" if whose else "Spend"
    if row["month_usd"] is None:
        return f"{opening} is not known for the month, so it cannot be set against the budget."
    opening += f" in {date.fromisoformat(row['budget_month'] + '-01'):%B %Y} is"
    spent, ahead = usd_total(row["month_usd"]), usd_total(row["projected_usd"])
    limit = f"the budget of {usd_total(row['budget_usd'])}"
    heading = f", and heading for {ahead}" if ahead != spent else ""
    return {
        "over": f"{opening} {spent}, which is {usd_total(row['month_usd'] - row['budget_usd'])} over {limit}{heading}.",
        "heading_over": f"{opening} {spent} and heading for {ahead}, over {limit}.",
        "unknown": f"{opening} at least {spent}. It is unknown whether {limit} is kept.",
        "within": f"{opening} {spent}, which is {percent(row['month_usd'] / row['budget_usd'])} of {limit}{heading}.",
    }[row["budget_status"]]


def _missing_costs(rows: Sequence[Row]) -> list[str]:
    lacking = {name: sum(row[f"month_{name}"] for row in rows) for name in ("unpriced", "with_cost_note")}
    return [f"In the month, {note[0].lower()}{note[1:]}" for note in cautions(lacking)]


def _month_chart(selection: Selection, ahead: Outlook, row: Row) -> Chart:
    """Draw the month's spend as it adds up, carried on to the month's end, under the budget."""
    costs = selection.between(*ahead.so_far).by("day").groups("sum(cost_usd) AS usd")
    first, last = ahead.month.since.date(), ahead.month.last_day
    days = [first + place * DAY for place in range(ahead.so_far.days)]
    so_far = accumulate(costs.get((day,), {}).get("usd") or 0 for day in days)
    series = [Series("Spent", dict(zip(days, so_far, strict=True)), ACCENT_COLOUR, "line")]
    if days[-1] < last:
        series.append(
            Series("Projected", {days[-1]: row["month_usd"], last: row["projected_usd"]}, ACCENT_COLOUR, "dotted")
        )
    series.append(Series("Budget", dict.fromkeys((first, last), float(row["budget_usd"])), LIMIT_COLOUR, "dashed"))
    return Chart("Spend in the month", "total", series)
