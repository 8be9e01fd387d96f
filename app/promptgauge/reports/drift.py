"""Whether estimates have drifted from the provider's counts. An error below zero is an estimate that ran low."""

from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from promptgauge.core.display import percent, plural
from promptgauge.core.errors import InputError
from promptgauge.recording.schema import Row
from promptgauge.reports.selection import Selection

DAYS = 7
THRESHOLD = 0.05
FEWEST = 10  # requests in the window, below which nothing is an alert
_MAX_DAYS = 3650
_ESTIMATES = {"promptgauge": "estimated_tokens", "application": "app_estimate"}


class Series(NamedTuple):
    estimate: str  # whose
    model: str | None
    feature: str | None
    all_features: bool = False


class Day(NamedTuple):
    day: date
    requests: int
    error: float  # their mean


History = dict[Series, list[Day]]


def history(selection: Selection) -> History:
    """Each model's and feature's mean error a day, oldest first. A row with no time counts from when it was stored."""
    found: History = defaultdict(list)
    for estimate, column in _ESTIMATES.items():
        # An error is at most 100% low. Capping it at 100% high keeps one wild estimate from hiding many low ones.
        rows = selection.rows(
            f"""SELECT model, feature, day_of(moment) AS day, count(*) AS requests,
                       avg(least({column} / input_tokens - 1, 1)) AS error
                FROM (SELECT *, coalesce(time, stored_at) AS moment FROM selected)
                WHERE {column} IS NOT NULL AND input_tokens > 0 AND NOT coalesce(open_range, false) AND day <= $tomorrow
                GROUP BY model, feature, day ORDER BY day""",
            tomorrow=datetime.now(UTC).date() + timedelta(days=1),  # a wrong clock must not move the window
        )
        for row in rows:
            found[Series(estimate, row["model"], row["feature"])].append(Day(row["day"], row["requests"], row["error"]))
    return dict(found)


def drift(errors: History, *, days: int = DAYS, threshold: float = THRESHOLD) -> list[Row]:
    """A row for each series in the last `days` of the log: alerts first, then the lowest.

    A model whose features are each too quiet to alert is also judged as a whole.
    """
    if not 0 < threshold < 1:
        raise InputError(f"The threshold should be a share between 0 and 1, such as 0.05, not {threshold}.")
    if not 1 <= days <= _MAX_DAYS:
        raise InputError(f"The window should be 1 to {_MAX_DAYS:,} days, not {days}.")
    end = max((series[-1].day for series in errors.values()), default=date.max)
    rows = _judged(errors, end, days, threshold)
    alerted = {(row["estimate"], row["model"]) for row in rows if row["alert"]}
    wholes = _judged(by_model(errors), end, days, threshold)
    rows += [row for row in wholes if row["alert"] and (row["estimate"], row["model"]) not in alerted]
    return sorted(rows, key=lambda row: (not row["alert"], row["error"]))


def by_model(errors: History) -> History:
    merged: dict[Series, dict[date, list[Day]]] = defaultdict(lambda: defaultdict(list))
    for series, series_days in errors.items():
        for day in series_days:
            merged[Series(series.estimate, series.model, None, all_features=True)][day.day].append(day)
    return {
        series: [Day(day, *_pooled(parts)) for day, parts in sorted(series_days.items())]
        for series, series_days in merged.items()
    }


def place(row: Row) -> str:
    model = row["model"] or "an unnamed model"
    return f"{model} in {row['feature']}" if row["feature"] else f"{model}{' overall' * row['all_features']}"


def describe_alert(row: Row) -> str:
    """Say whose estimate has run low, where, since when and by how much."""
    whose = "The application's estimate" if row["estimate"] == "application" else "The estimate"
    return (
        f"{whose} for {place(row)} has run low since {row['since']}: "
        f"by {percent(-row['error'])} on {plural(row['requests'], 'recent request')}."
    )


def summary(rows: list[Row], days: int, threshold: float) -> list[str]:
    """The alerts, or else one sentence that claims no more than was checked."""
    if alerts := [describe_alert(row) for row in rows if row["alert"]]:
        return alerts
    if not rows:
        return ["Nothing to check: no request has both an estimate and the provider's count."]
    window = f"the {plural(days, 'day')} to {rows[0]['until']}"
    if any(row["error"] < -threshold for row in rows):
        return [f"No alert: in {window}, the estimates that ran low have fewer than {FEWEST} requests each."]
    return [f"No estimate ran more than {percent(threshold)} low in {window}."]


def _judged(errors: History, end: date, days: int, threshold: float) -> list[Row]:
    rows = []
    for series, series_days in errors.items():
        if recent := [day for day in series_days if (end - day.day).days < days]:
            requests, error = _pooled(recent)
            alert = requests >= FEWEST and round(error, 9) < -threshold
            since = _onset(series_days, threshold).isoformat() if alert else None
            figures = {"requests": requests, "error": error, "alert": alert, "since": since, "until": end.isoformat()}
            rows.append(series._asdict() | figures)
    return rows


def _pooled(days: list[Day]) -> tuple[int, float]:
    requests = sum(day.requests for day in days)
    return requests, sum(day.requests * day.error for day in days) / requests


def _onset(days: list[Day], threshold: float) -> date:
    """The day from which the shortfall beyond the threshold adds up to the most, so one odd day doesn't move it."""
    newest_first = days[::-1]
    shortfalls = list(accumulate(day.requests * (-day.error - threshold) for day in newest_first))
    return newest_first[shortfalls.index(max(shortfalls))].day
