"""A month's spend against a budget, and where it is heading."""

import math
from calendar import monthrange
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from promptgauge.core.display import percent, plural, usd_total
from promptgauge.core.errors import InputError
from promptgauge.recording.schema import Row
from promptgauge.recording.values import now
from promptgauge.reports.cost import SPENT, cautions
from promptgauge.reports.grouping import PERIODS, UNLABELLED, By, Groups, noun
from promptgauge.reports.periods import DAY, Period, describe_day, logged_period
from promptgauge.reports.selection import Selection
from promptgauge.store.filters import bounds, midnight

STATUSES = {"over": "Over", "heading_over": "Heading over", "within": "Within", "unknown": "Unknown"}
_PACE = 7 * DAY  # a whole week, so that weekends weigh what they should
_QUIET = 2 * DAY  # with no request for this long, the log has stopped


class Outlook(NamedTuple):
    """The month that a budget judges, and the days whose pace is carried to its end."""

    month: Period
    recent: Period  # it ends where the log's knowledge does
    stopped: date | None  # the log's last day, if that is long ago

    @property
    def days_left(self) -> float:
        return (self.month.until - self.recent.until) / DAY

    @property
    def recent_days(self) -> float:
        return max((self.recent.until - self.recent.since) / DAY, 1)  # a first hour is no day's pace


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


def against_budget(selection: Selection, usd: float, also: Iterable[tuple[Any, ...]] = ()) -> Groups:
    """Judge each group that spent lately, and those in `also`. Grouped by month, each is judged on its own month."""
    check_budget(usd)
    names = selection.grouping.names
    if any(name in PERIODS and name != "month" for name in names):
        raise InputError("A budget is for a month, so it cannot be judged by day or by week. Group by month instead.")
    ahead = outlook(selection)
    since, _ = bounds(selection.filters)
    start = ahead.month.since
    if "month" in names:
        start = min(since, start).replace(day=1, hour=0, minute=0, second=0, microsecond=0) if since else datetime.min
    spent = selection.between(start, max(ahead.recent.until, _just_after(start))).groups(SPENT, order="sum(cost_usd)")
    pace = _daily_pace(selection, ahead)
    judged = {}
    for key in dict.fromkeys([*spent, *also]):
        values = dict(zip(names, key, strict=True))
        month = values.pop("month", ahead.month.since.date())
        more = pace.get(tuple(values.values()), 0) * ahead.days_left if month == ahead.month.since.date() else 0
        judged[key] = _judged(spent.get(key, {}), more, usd, month, ahead)
    return judged


def budget(selection: Selection, usd: float, by: By = None) -> list[Row]:
    """Give `against_budget` as a report's rows, those that are over first."""
    selection = selection.by(by)
    rows = selection.grouping.named(against_budget(selection, usd))
    return sorted(rows, key=lambda row: list(STATUSES).index(row["budget_status"]))


def no_group(selection: Selection, usd: float) -> list[Row]:
    """Give the row that stands for a budget whose groups have no requests in the month."""
    ahead = outlook(selection)
    return [_judged({}, 0, usd, None, ahead)]


def allowance(usd: float, day: date, step: str) -> float:
    """Spread a month's budget evenly, and give the part for the day, week or month that starts on `day`."""
    daily = usd / monthrange(day.year, day.month)[1]
    return {"day": daily, "week": 7 * daily, "month": usd}[step]


def month_by_day(selection: Selection) -> dict[date, float]:
    """Give the cost of each day in the month that a budget judges."""
    ahead = outlook(selection)
    month = selection.between(ahead.month.since, max(ahead.recent.until, _just_after(ahead.month.since)))
    return {day: row["usd"] or 0 for (day,), row in month.by("day").groups("sum(cost_usd) AS usd").items()}


def check_budget(usd: Any) -> None:
    """Refuse anything but dollars above 0."""
    try:
        is_amount = not isinstance(usd, bool) and math.isfinite(usd) and usd > 0
    except (TypeError, OverflowError):
        is_amount = False
    if not is_amount:
        raise InputError(f"A budget should be dollars a month above 0, such as 500, not {usd!r}.")


def is_broken(row: Row) -> bool:
    return row["budget_status"] in ("over", "heading_over")


def describe_standing(row: Row, by: Sequence[str] = (), scope: str = "") -> str:
    """Say how one row stands. `by` names its group, and `scope` the filters."""
    group = [f"{noun(name)} {row[name] or UNLABELLED}" for name in by if name != "month"]
    whose = ", ".join(filter(None, [scope, *group]))
    opening = f"For {whose}, spend" if whose else "Spend"
    if row["budget_status"] == "unknown":
        return f"{opening} is not known for the month, so it cannot be set against the budget."
    opening += f" in {date.fromisoformat(row['budget_month'] + '-01'):%B %Y} is {usd_total(row['month_usd'])}"
    limit = f"the budget of {usd_total(row['budget_usd'])}"
    ahead = usd_total(row["projected_usd"])
    if row["budget_status"] == "heading_over":
        return f"{opening} and heading for {ahead}, over {limit}."
    heading = f", and heading for {ahead}" if ahead != usd_total(row["month_usd"]) else ""
    if row["budget_status"] == "over":
        return f"{opening}, which is {usd_total(row['month_usd'] - row['budget_usd'])} over {limit}{heading}."
    return f"{opening}, which is {percent(row['month_usd'] / row['budget_usd'])} of {limit}{heading}."


def describe_outlook(ahead: Outlook) -> str:
    """Say how the month's end is projected."""
    if ahead.days_left <= 0:
        return "The month is complete, so nothing is projected."
    if ahead.recent.since >= ahead.recent.until:
        return "The log has nothing to project from."
    return (
        f"The projection adds the average daily spend of the {plural(round(ahead.recent_days), 'day')} to "
        f"{describe_day(ahead.recent.last_day)} for each of the {ahead.days_left:.1f} days left in the month."
    )


def describe_gaps(rows: Sequence[Row], ahead: Outlook) -> list[str]:
    """Say what the month's spend may lack: requests since the log stopped, and costs that are not known."""
    return [*describe_stop(ahead), *describe_missing_costs(rows)]


def describe_missing_costs(rows: Sequence[Row]) -> list[str]:
    """Say how many of the month's requests are unpriced, and how many have a cost note."""
    lacking = {name: sum(row[f"month_{name}"] for row in rows) for name in ("unpriced", "with_cost_note")}
    return [f"In the month, {note[0].lower()}{note[1:]}" for note in cautions(lacking)]


def describe_stop(ahead: Outlook) -> list[str]:
    if ahead.stopped is None:
        return []
    return [f"The log has stopped: its last request is from {describe_day(ahead.stopped)}, and later spend is unknown."]


def _month_ending_after(moment: datetime) -> Period:
    """`moment` is the end of a period, so midnight on the first belongs to the month before."""
    first = Period(moment, moment).last_day.replace(day=1)
    return Period(midnight(first), midnight((first + 31 * DAY).replace(day=1)))


def _just_after(moment: datetime) -> datetime:
    return moment + datetime.resolution


def _daily_pace(selection: Selection, ahead: Outlook) -> dict[tuple[Any, ...], float]:
    """The recent days may begin in the month before, so groups are taken without their month."""
    pace: dict[tuple[Any, ...], float] = defaultdict(float)
    if ahead.recent.since < ahead.recent.until:
        for key, row in selection.between(*ahead.recent).groups("sum(cost_usd) AS usd").items():
            others = tuple(value for name, value in zip(selection.grouping.names, key, strict=True) if name != "month")
            pace[others] += (row["usd"] or 0) / ahead.recent_days
    return pace


def _judged(spent: Row, more: float, usd: float, month: date | None, ahead: Outlook) -> Row:
    so_far = spent.get("cost_usd") or 0.0
    has_no_log = ahead.recent.since >= ahead.recent.until or (ahead.stopped and month and ahead.stopped < month)
    is_unknown = month is None or has_no_log or (spent.get("cost_usd") is None and spent.get("unpriced"))
    if is_unknown:
        status = "unknown"
    elif round(so_far, 9) > usd:
        status = "over"
    else:
        status = "heading_over" if round(so_far + more, 9) > usd else "within"
    return {
        "budget_usd": float(usd),
        "budget_month": month and month.isoformat()[:7],
        "budget_status": status,
        "month_usd": None if is_unknown else so_far,
        "projected_usd": None if is_unknown else so_far + more,
        "month_unpriced": spent.get("unpriced", 0),
        "month_with_cost_note": spent.get("with_cost_note", 0),
        "log_stopped": ahead.stopped and ahead.stopped.isoformat(),
    }
