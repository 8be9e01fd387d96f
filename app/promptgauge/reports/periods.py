"""The time that a selection spans, and the two periods that its trend compares."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

from promptgauge.core.values import now
from promptgauge.reports.selection import Selection
from promptgauge.store.filters import bounds, midnight

DAY = timedelta(days=1)
_USUAL_DAYS = 30


class Period(NamedTuple):
    since: datetime
    until: datetime  # the first moment after it

    @property
    def days(self) -> int:
        """The days that it touches."""
        return (self.last_day - self.since.date()).days + 1

    @property
    def last_day(self) -> date:
        return (self.until - timedelta.resolution).date()

    def shifted(self, days: int) -> "Period":
        """Give the same hours as many days later."""
        return Period(self.since + days * DAY, self.until + days * DAY)


def logged_period(selection: Selection) -> Period | None:
    """Give the days that have requests, ending now if the last is today. A wrong clock's future does not count."""
    (row,) = selection.rows(
        """SELECT min(time) AS earliest, max(time) FILTER (WHERE time < $soon) AS recent, max(time) AS latest
           FROM selected""",
        soon=now() + DAY,
    )
    if row["earliest"] is None:
        return None
    latest = row["recent"] or row["latest"]
    until = midnight(min(latest.date(), date.max - DAY)) + DAY
    return Period(midnight(row["earliest"].date()), min(until, now()) if latest < now() else until)


def compared_periods(selection: Selection) -> tuple[Period, Period] | None:
    """Choose a period and the one before it, the earlier first. None if the log is too short.

    The later is the chosen period, if the log has anything before it. Otherwise it is the last 30 days of the
    selection, or the later half of a shorter one. A day in progress is set against as much of another.
    """
    since, asked = bounds(selection.filters)
    logged = logged_period(selection.whole())
    if logged is None:
        return None
    until = min(asked, logged.until) if asked else logged.until
    if since and logged.since < since < until:
        if asked and since == month_start(since) and asked == month_start(asked):
            return _calendar_months(since, asked)
        later = Period(since, until)
    else:
        own = logged_period(selection)
        if own is None or own.since >= until:
            return None
        span = Period(own.since, until)
        if not (days := min(span.days // 2, _USUAL_DAYS)):
            return None
        later = Period(midnight(span.last_day) - (days - 1) * DAY, until)
    return later.shifted(-later.days), later


def month_start(moment: date, later: int = 0) -> datetime:
    """Give the first moment of a month, or of the month that many later."""
    year, month = divmod(12 * moment.year + moment.month - 1 + later, 12)
    return datetime(year, month + 1, 1)


def describe_days(first: date | str, last: date | str) -> str:
    """Write a stretch of days, as in "3–17 Mar 2026" or "27 Nov to 26 Dec 2026"."""
    first, last = date.fromisoformat(str(first)), date.fromisoformat(str(last))
    if first == last:
        return describe_day(last)
    if (first.year, first.month) == (last.year, last.month):
        return f"{first.day}–{describe_day(last)}"
    start = f"{first.day} {first:%b}" if first.year == last.year else describe_day(first)
    return f"{start} to {describe_day(last)}"


def describe_day(day: date | str) -> str:
    day = date.fromisoformat(str(day))
    return f"{day.day} {day:%b %Y}"


def _calendar_months(since: datetime, until: datetime) -> tuple[Period, Period]:
    """Set whole months against as many before them, and months in progress against as much of those."""
    start = month_start(since, 12 * (since.year - until.year) + since.month - until.month)
    if since < now() < until:
        return Period(start, min(start + (now() - since), since)), Period(since, now())
    return Period(start, since), Period(since, until)
