"""Times as logs and APIs write them."""

from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def read_time(value: Any) -> datetime:
    """Read ISO 8601, or Unix time in any unit, as a time in UTC. One with no zone is in UTC. Raises ValueError."""
    if isinstance(value, str):
        is_unix = value[:9].isdigit() and len(value) > len("20260101")
        value = float(value) if is_unix else datetime.fromisoformat(value)
    if isinstance(value, datetime):
        try:
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
        except OverflowError:
            raise ValueError(f"{value} is out of range.") from None
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    if isinstance(value, int | float | Real) and 0 < float(min(value, 1e20)) < 1e20:
        for per_second in (1, 1e3, 1e6, 1e9):
            seconds = float(value) / per_second
            if 1e9 <= seconds < 1e10:
                return _EPOCH + timedelta(seconds=seconds)
    raise ValueError(f"{repr(value)[:40]} is not a time.")
