"""Whether estimates run low against the provider's counts, and whether requests are being rejected for their length."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from itertools import accumulate, product
from operator import itemgetter
from typing import NamedTuple

from promptgauge.core.display import LIMIT_COLOUR, SERIES_COLOURS, percent, plural
from promptgauge.core.errors import InputError
from promptgauge.core.report import Chart, Column, Report, Series, Table, notices
from promptgauge.core.schema import Row
from promptgauge.core.values import now
from promptgauge.reports.periods import DAY
from promptgauge.reports.risk import TOO_LONG
from promptgauge.reports.selection import Selection

DAYS = 7
THRESHOLD = 0.05
MIN_REQUESTS = 10  # in the window, below which no estimate is said to run low
MAX_REJECTED = 0.01  # of the window's calls
# A rejection is not billed, but the count that it states is the provider's like any other.
PROVIDERS_COUNT = "coalesce(nullif(input_tokens, 0), rejected_tokens)"

_MAX_DAYS = 3650
_ESTIMATES = {"promptgauge": "estimated_tokens", "application": "app_estimate"}
# A row of totals shows no rejections, so it is not counted among the calls.
_CALLS = f"sum(if(requests = 1, 1, 0)) AS calls, sum(if({TOO_LONG}, 1, 0)) AS rejected"
# An error is at most 100% low. Capping it at 100% high keeps one wild estimate from hiding many low ones.
_ERRORS = ", ".join(
    f"count({column} + actual) AS {name}_n, avg(if({column} > 2 * actual, 1, {column} / actual - 1)) AS {name}_error"
    for name, column in _ESTIMATES.items()
)
_COLUMNS = [
    Column("place", "Where", "text"),
    Column("estimate", "Estimate by", "text"),
    Column("finding", "Alert", "text"),
    Column("requests", "Recent requests"),
    Column("error", "Mean error", "error"),
]


class Place(NamedTuple):
    estimate: str  # whose
    model: str | None
    feature: str | None
    all_features: bool = False


class Day(NamedTuple):
    day: date
    requests: int
    error: float  # their mean. Below zero, the estimates ran low


History = dict[Place, list[Day]]


class Rejections(NamedTuple):
    """The calls of the log's last days, and those of them that were rejected for their length."""

    days: int
    until: date | None
    calls: int
    places: dict[Place, Row]  # how many were `rejected`, and `since` which day. The most come first

    @property
    def rejected(self) -> int:
        return sum(row["rejected"] for row in self.places.values())

    @property
    def alerts(self) -> list[str]:
        if self.rejected <= MAX_REJECTED * self.calls:
            return []
        where = f"{'all' if len(self.places) == 1 else 'most often'} on {_describe_place(next(iter(self.places)))}"
        return [
            f"{percent(self.rejected / self.calls)} of calls were rejected as too long in the "
            f"{plural(self.days, 'day')} to {self.until}: {self.rejected:,} of {self.calls:,}, {where}."
        ]


class Drift(NamedTuple):
    rows: list[Row]  # one for each place: alerts first, then the lowest
    history: History
    rejections: Rejections
    threshold: float

    @property
    def alerts(self) -> list[str]:
        return [*self.rejections.alerts, *(_describe_alert(row) for row in self.rows if row["runs_low"])]


def drift(selection: Selection, days: int = DAYS, threshold: float = THRESHOLD) -> Drift:
    """Judge each model and feature in the log's last `days`.

    A model whose features are each too quiet to alert is also judged as a whole.
    """
    if not 0 < threshold < 1:
        raise InputError(f"The threshold should be a share between 0 and 1, such as 0.05, not {threshold}.")
    if not 1 <= days <= _MAX_DAYS:
        raise InputError(f"The window should be 1 to {_MAX_DAYS:,} days, not {days}.")
    daily = _daily(selection, f"{_CALLS}, {_ERRORS}")
    history, refused = _history(daily), _rejections(daily, days)
    end = max((series[-1].day for series in history.values()), default=date.max)
    rows, wholes = _judged(history, end, days, threshold), _by_model(history)
    low = {place[:2] for place, row in rows.items() if row["runs_low"]}
    for place, row in _judged(wholes, end, days, threshold).items():
        if row["runs_low"] and place[:2] not in low:
            rows[place] = row
    for place, found in refused.places.items():
        unjudged = {"requests": 0, "error": None, "runs_low": False, "since": None, "until": str(refused.until)}
        rows[place] = rows.get(place, unjudged) | {"rejected": found["rejected"]}
        if refused.alerts:
            rows[place] |= {"alert": True, "since": rows[place]["since"] or found["since"].isoformat()}
    listed = [place._asdict() | {"alert": row["runs_low"], "rejected": 0} | row for place, row in rows.items()]
    listed = [row for row in listed if row["requests"] or row["alert"]]
    listed.sort(key=lambda row: (not row["alert"], row["error"] or 0))
    return Drift(listed, history | wholes, refused, threshold)


def rejections(selection: Selection) -> Rejections:
    """Count the recent calls and their rejections, in less time than `drift` takes."""
    return _rejections(_daily(selection, _CALLS), DAYS)


def drift_report(found: Drift, notes: Sequence[str] = ()) -> Report:
    """Open with the first alert, or else with one sentence that claims no more than was checked."""
    rows, threshold = found.rows, found.threshold
    if not rows:
        advice = "Log requests with their prompts, or import a table that has a column for your application's estimate."
        return Report("Nothing to check: no request has both an estimate and the provider's count.", [advice])
    window = f"the {plural(found.rejections.days, 'day')} to {rows[0]['until']}"
    calm = f"No estimate ran more than {percent(threshold)} low in {window}."
    if any((row["error"] or 0) < -threshold for row in rows):
        calm = f"No alert: in {window}, the estimates that ran low have fewer than {MIN_REQUESTS} requests each."
    headline, *others = found.alerts or [calm]
    details = ["A request that seems to fit may be rejected."] * any(row["runs_low"] for row in rows)
    lines = [
        row | {"place": _describe_place(_place(row)), "finding": f"since {row['since']}" * row["alert"]} for row in rows
    ]
    columns = [*_COLUMNS, *[Column("rejected", "Rejected")] * bool(found.rejections.rejected)]
    table = Table("drift", columns, lines)
    return Report(headline, [*details, *notes], notices(alert=others), chart=_chart(found), table=table)


def _daily(selection: Selection, measures: str) -> list[Row]:
    """Measure each model and feature by day, oldest first. A row with no time counts from when it was stored."""
    return selection.by(["model", "feature"]).rows(
        f"""SELECT key_0, key_1, day_of(moment) AS day, {measures} FROM (
                SELECT *, coalesce(time, stored_at) AS moment,
                    if(coalesce(open_range, false), NULL, nullif({PROVIDERS_COUNT}, 0)) AS actual
                FROM selected
            ) WHERE day <= $tomorrow GROUP BY key_0, key_1, day ORDER BY day, key_0, key_1""",
        tomorrow=now().date() + DAY,  # a wrong clock must not move the window
    )


def _history(daily: Sequence[Row]) -> History:
    found: History = defaultdict(list)
    for row, name in product(daily, _ESTIMATES):
        if row[f"{name}_n"]:
            day = Day(row["day"], row[f"{name}_n"], row[f"{name}_error"])
            found[Place(name, row["key_0"], row["key_1"])].append(day)
    return dict(found)


def _rejections(daily: Sequence[Row], days: int) -> Rejections:
    called = [row for row in daily if row["calls"]]
    recent = [row for row in called if (called[-1]["day"] - row["day"]).days < days]
    places: dict[Place, Row] = {}
    for row in filter(itemgetter("rejected"), recent):
        place = Place("promptgauge", row["key_0"], row["key_1"])
        places.setdefault(place, {"rejected": 0, "since": row["day"]})["rejected"] += row["rejected"]
    ranked = dict(sorted(places.items(), key=lambda item: -item[1]["rejected"]))
    return Rejections(days, recent[-1]["day"] if recent else None, sum(row["calls"] for row in recent), ranked)


def _by_model(history: History) -> History:
    merged: dict[Place, dict[date, list[Day]]] = defaultdict(lambda: defaultdict(list))
    for place, days in history.items():
        for day in days:
            merged[Place(place.estimate, place.model, None, all_features=True)][day.day].append(day)
    return {place: [Day(day, *_pooled(parts)) for day, parts in sorted(days.items())] for place, days in merged.items()}


def _judged(history: History, end: date, days: int, threshold: float) -> dict[Place, Row]:
    rows = {}
    for place, series in history.items():
        if recent := [day for day in series if (end - day.day).days < days]:
            requests, error = _pooled(recent)
            is_low = requests >= MIN_REQUESTS and round(error, 9) < -threshold
            since = _onset(series, threshold).isoformat() if is_low else None
            rows[place] = {"requests": requests, "error": error, "runs_low": is_low, "since": since, "until": str(end)}
    return rows


def _pooled(days: list[Day]) -> tuple[int, float]:
    requests = sum(day.requests for day in days)
    return requests, sum(day.requests * day.error for day in days) / requests


def _onset(days: list[Day], threshold: float) -> date:
    """Find the day from which the shortfall beyond the threshold adds up to the most. One odd day doesn't move it."""
    newest_first = days[::-1]
    shortfalls = list(accumulate(day.requests * (-day.error - threshold) for day in newest_first))
    return newest_first[shortfalls.index(max(shortfalls))].day


def _place(row: Row) -> Place:
    return Place(*(row[name] for name in Place._fields))


def _describe_place(place: Place) -> str:
    model = place.model or "an unnamed model"
    return f"{model} in {place.feature}" if place.feature else f"{model}{' overall' * place.all_features}"


def _describe_alert(row: Row) -> str:
    whose = "The application's estimate" if row["estimate"] == "application" else "The estimate"
    return (
        f"{whose} for {_describe_place(_place(row))} has run low since {row['since']}: "
        f"by {percent(-row['error'])} on {plural(row['requests'], 'recent request')}."
    )


def _chart(found: Drift) -> Chart | None:
    """Draw the places that alert, and then the busiest."""
    rows = sorted((row for row in found.rows if row["requests"]), key=lambda row: (not row["alert"], -row["requests"]))
    series = []
    for place, colour in zip(map(_place, rows), SERIES_COLOURS, strict=False):
        title = _describe_place(place) + " (application)" * (place.estimate == "application")
        series.append(Series(title, {day.day: day.error for day in found.history[place]}, colour, "line"))
    if not (days := [day for each in series for day in each.points]):
        return None
    limit = dict.fromkeys((min(days), max(days)), -found.threshold)
    series.append(Series(f"Alert below {percent(-found.threshold)}", limit, LIMIT_COLOUR, "dashed"))
    return Chart("Estimate against the provider's count", "error", series)
