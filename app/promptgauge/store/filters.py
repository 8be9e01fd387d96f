"""Which rows a report is about."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, TypedDict

from promptgauge.core.errors import InputError
from promptgauge.core.text import well_formed

NAMED = ("model", "feature", "customer", "run")  # the columns that are filtered by name

Names = str | Sequence[str] | None


class Filters(TypedDict, total=False):
    """Times are in UTC, and a day given as `until` is included. None, or an empty list, keeps everything."""

    since: date | str | None
    until: date | str | None
    model: Names
    feature: Names
    customer: Names
    run: Names
    labels: Mapping[str, Names] | None


def conditions(filters: Filters) -> tuple[list[str], dict[str, Any]]:
    """Give the filters as SQL and its parameters, so that a customer's name is only ever a value."""
    if unknown := filters.keys() - Filters.__annotations__:
        raise TypeError(f"{unknown.pop()!r} is not a filter. Use {', '.join(Filters.__annotations__)}.")
    since, until = bounds(filters)
    found = [condition for bound, condition in ((since, "time >= $since"), (until, "time < $until")) if bound]
    parameters: dict[str, Any] = {"since": since, "until": until}
    chosen = names_chosen(filters)
    for place, (label, names) in enumerate(chosen.pop("labels", {}).items()):
        found.append(f"label_named($label_{place}) is_among($label_{place}_names)")
        parameters |= {f"label_{place}": label, f"label_{place}_names": names}
    for column, names in chosen.items():
        spellings = ("model", "model_id") if column == "model" else (column,)
        found.append("(" + " OR ".join(f"{spelling} is_among(${column}_names)" for spelling in spellings) + ")")
        parameters[f"{column}_names"] = names
    return found, parameters


def where(filters: Filters, *more: str) -> tuple[str, dict[str, Any]]:
    """Give the filters and any more conditions as one condition, with its parameters."""
    found, parameters = conditions(filters)
    return " AND ".join([*found, *more]) or "true", parameters


def bounds(filters: Filters) -> tuple[datetime | None, datetime | None]:
    """Give the first moment of the period, and the first moment after it."""
    since = _moment(filters.get("since"), "since")
    until = _moment(filters.get("until"), "until")
    if since and until and since >= until:
        raise InputError(f"The period ends before it starts: {filters['since']} to {filters['until']}.")
    return since, until


def names_chosen(filters: Filters) -> dict[str, Any]:
    """Give the filters other than the period in one form: sorted lists, and nothing for a filter that is not set."""
    labels = filters.get("labels") or {}
    if not isinstance(labels, Mapping):
        raise InputError('labels should map each name to its values, such as {"release": "2.4"}.')
    chosen: dict[str, Any] = {column: _names(filters.get(column)) for column in NAMED}
    chosen["labels"] = {well_formed(str(label)): _names(names) for label, names in labels.items() if _names(names)}
    return {name: value for name, value in chosen.items() if value}


def describe_names(filters: Filters) -> str:
    """Say which names are chosen, as in "feature chat or search, release 2.4". Empty where none are."""
    chosen = names_chosen(filters)
    labels = chosen.pop("labels", {})
    return ", ".join(f"{label} {' or '.join(names)}" for label, names in [*chosen.items(), *labels.items()])


def midnight(day: date) -> datetime:
    return datetime.combine(day, time())


def _names(chosen: Any) -> list[str]:
    if chosen is None or chosen == "":
        return []
    names = chosen if isinstance(chosen, list | tuple | set | frozenset) else [chosen]
    return sorted({well_formed(str(name)) for name in names})


def _moment(value: date | str | None, bound: str) -> datetime | None:
    if value is None:
        return None
    try:
        if not isinstance(value, date):
            value = (date if len(value) <= len("2026-03-31") else datetime).fromisoformat(value)
        if isinstance(value, datetime):
            return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return midnight(value) + timedelta(days=1) if bound == "until" else midnight(value)
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"{bound} should be a date such as 2026-03-31, not {value!r}.") from None
