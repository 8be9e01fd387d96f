"""Spend over time, and the days on which a feature's cost per request jumped."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from math import log, sqrt
from statistics import fmean, variance

from promptgauge.core.display import LIMIT_COLOUR, SERIES_COLOURS, usd
from promptgauge.core.report import UNLABELLED, Chart, Report, Series, notices
from promptgauge.core.schema import Row
from promptgauge.reports.budgets import allowance
from promptgauge.reports.change import describe_causes, describe_change
from promptgauge.reports.cost import requests_where, spending
from promptgauge.reports.grouping import noun
from promptgauge.reports.periods import DAY, compared_periods, describe_day, logged_period, month_start
from promptgauge.reports.selection import Selection, inline_table
from promptgauge.store.filters import bounds, midnight

MAX_SERIES = 5
_MAX_DAYS = {"day": 185, "week": 1500}  # beyond which the chart takes the next step

_WATCHED_DAYS = 60
_WATCHED_FEATURES = 50
_JUMP = 1.5
_MIN_DAYS = 2  # on each side
_MIN_REQUESTS = 10
_CERTAINTY = 5  # standard errors. It is high because the best of many days is chosen.


def trend_report(changed: Row | None, jumped: Sequence[Row] = (), chart: Chart | None = None) -> Report:
    """Say how spend changed and why, from `change` and `jumps`."""
    return Report(
        describe_change(changed) if changed else "",
        [causes] if changed and (causes := describe_causes(changed)) else [],
        notices(alert=[describe_jump(row) for row in jumped]),
        chart=chart,
    )


def spend_chart(selection: Selection, by: str, monthly_usd: float | None = None) -> Chart | None:
    """Stack the spend of each day, week or month by a label, with the period before and any budget as lines."""
    logged = logged_period(selection)
    if logged is None:
        return None
    step = next((step for step, days in _MAX_DAYS.items() if logged.days <= days), "month")
    since, until = bounds(selection.filters)
    series = _series(selection.between(since or logged.since, until or midnight(logged.last_day) + DAY), by, step)
    if not series:
        return None
    # Steps with no spend are given as 0, so that every renderer leaves room for them.
    steps, last = [min(day for each in series for day in each.points)], max(max(each.points) for each in series)
    while steps[-1] < last:
        day = steps[-1]
        steps.append(month_start(day, 1).date() if step == "month" else day + (7 if step == "week" else 1) * DAY)
    series[0] = series[0]._replace(points=dict.fromkeys(steps, 0.0) | dict(series[0].points))
    if step == "day" and (before := _before(selection)):
        series.append(Series("The period before", before, style="dotted"))
    if monthly_usd:
        allowed = {day: allowance(monthly_usd, day, step) for day in steps}
        series.append(Series("Budget, spread evenly", allowed, LIMIT_COLOUR, "dashed"))
    return Chart(f"Spend for each {step}, by {noun(by)}", "total", series)


def jumps(selection: Selection) -> list[Row]:
    """Find the features whose cost per request rose by half or more on some day of the last 60, and stayed there."""
    logged = logged_period(selection)
    if logged is None:
        return []
    days = selection.by(["feature", "day"]).groups(
        f"sum(cost_usd) AS usd, {requests_where('cost_usd IS NOT NULL')} AS priced",
        source="(SELECT * FROM selected WHERE time >= $start AND time < $stop AND requests IS NOT NULL)",
        start=midnight(logged.last_day) - min(_WATCHED_DAYS, logged.days - 1) * DAY,
        stop=logged.until,
    )
    features: dict[str | None, list[Row]] = defaultdict(list)
    for (feature, day), figures in days.items():
        if figures["usd"] and figures["priced"]:
            features[feature].append({"day": day, **figures})
    dearest = sorted(features, key=lambda feature: -sum(day["usd"] for day in features[feature]))
    found = [{"feature": feature, **_jump(features[feature])} for feature in dearest[:_WATCHED_FEATURES]]
    return [row for row in found if "since" in row]


def describe_jump(row: Row) -> str:
    where = f" in {row['feature']}" if row["feature"] else ""
    return (
        f"Since {describe_day(row['since'])}, a request{where} has cost {row['after_usd'] / row['before_usd']:.1f} "
        f"times as much: {usd(row['after_usd'])}, against {usd(row['before_usd'])} before."
    )


def _series(selection: Selection, by: str, step: str) -> list[Series]:
    """Give the dearest groups a series each, and the rest one to share."""
    largest = [row[by] for row in spending(selection, by, MAX_SERIES + 1) if row["cost_usd"] is not None]
    if not largest:
        return []
    drawn = largest if len(largest) <= MAX_SERIES else largest[:MAX_SERIES]
    table, values = inline_table("drawn", [{"name": name or "", "series": at + 1} for at, name in enumerate(drawn)])
    rows = selection.by(by).rows(
        f"""SELECT coalesce(series, 0) AS series, step, sum(usd) AS usd
            FROM (SELECT key_0, {step}_of(time) AS step, sum(cost_usd) AS usd FROM selected GROUP BY 1, 2) AS sums
            LEFT JOIN {table} ON coalesce(key_0, '') = name
            WHERE usd IS NOT NULL GROUP BY 1, 2 ORDER BY 2""",
        **values,
    )
    titles = {at + 1: name or UNLABELLED for at, name in enumerate(drawn)} | {0: f"Every other {noun(by)}"}
    costs = {at: {row["step"]: row["usd"] for row in rows if row["series"] == at} for at in titles}
    return [Series(title, costs[at], SERIES_COLOURS[at - 1]) for at, title in titles.items() if costs[at]]


def _before(selection: Selection) -> dict[date, float]:
    """Give, for each day of the compared period, the cost of its match in the period before."""
    periods, logged = compared_periods(selection), logged_period(selection.whole())
    if periods is None or logged is None:
        return {}
    earlier, later = periods
    costs = selection.between(*earlier).by("day").groups("sum(cost_usd) AS usd")
    days = [earlier.since.date() + place * DAY for place in range(min(earlier.days, later.days))]
    shift = later.since.date() - earlier.since.date()
    found = {day + shift: costs.get((day,), {}).get("usd") or 0 for day in days if day >= logged.since.date()}
    return found if any(found.values()) else {}


def _jump(days: Sequence[Row]) -> Row:
    """Split the days where their costs per request differ most. Empty unless that is a large and certain rise."""
    if days[-1]["priced"] < fmean(day["priced"] for day in days) / 4:  # a day that has only begun says little
        days = days[:-1]
    levels = [log(day["usd"] / day["priced"]) for day in days]
    cuts = range(_MIN_DAYS, len(days) - _MIN_DAYS + 1)
    if not cuts:
        return {}
    cut = max(cuts, key=lambda at: (fmean(levels[at:]) - fmean(levels[:at])) ** 2 * at * (len(days) - at))
    earlier, later = levels[:cut], levels[cut:]
    scatter = ((cut - 1) * variance(earlier) + (len(later) - 1) * variance(later)) / (len(days) - 2)
    is_certain = fmean(later) - fmean(earlier) > _CERTAINTY * sqrt(scatter * (1 / len(earlier) + 1 / len(later)))
    requests = [sum(day["priced"] for day in side) for side in (days[:cut], days[cut:])]
    before = sum(day["usd"] for day in days[:cut]) / requests[0]
    after = sum(day["usd"] for day in days[cut:]) / requests[1]
    is_over = levels[-1] - fmean(earlier) < fmean(later) - levels[-1]  # the last day is nearer the old level
    if not is_certain or is_over or after < _JUMP * before or min(requests) < _MIN_REQUESTS:
        return {}
    return {"since": days[cut]["day"].isoformat(), "before_usd": before, "after_usd": after}
