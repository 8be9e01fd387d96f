"""Cells as spreadsheets write them. A value that could mean two things is settled by its table, never guessed."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any
from unicodedata import normalize

from promptgauge.core.errors import InputError
from promptgauge.core.schema import LABELS_TYPE
from promptgauge.core.values import now, typed, utc
from promptgauge.logs.base import parsed
from promptgauge.logs.files import DateOrder, DecimalMark, ReadOptions

CURES = {
    "dates": "--dates day-first or --dates month-first",
    "decimal": "--decimal point or --decimal comma",
    "rows": "--rows totals or --rows requests",
    "cache": "--cache included or --cache apart",
}
_VOTES = 25  # so many cells settle how a table writes numbers
_TIERS = re.compile(r"standard|default|auto|batch|flex|priority|fast|scale")
_CELLS_KEPT = 32_768  # labels and numbers of tokens repeat
_NOTHING = frozenset({"", "-", "–", "—", "n/a", "#n/a", "na", "nan", "nat", "null", "none", "\\n"})
_NO_TEXT = frozenset({"", "NULL", "null", "\\N", "N/A", "n/a", "#N/A"})
_FLAGS = dict.fromkeys(("true", "yes", "y", "t", "1", "1.0", "wahr", "vrai"), True) | dict.fromkeys(
    ("false", "no", "n", "f", "0", "0.0", "falsch", "faux"), False
)
_WENT_WELL = re.compile(r"ok|success(ful)?|succeeded|completed?|2\d\d")
_FAILED = re.compile(r"error(ed)?|fail(ed|ure)?|rejected|timeout|cancell?ed|[45]\d\d")

_DECORATION = re.compile(r"^=?\"|\"$|^\+|US\$|USD|\$|['’\s]")
_UNGROUPED = re.compile(r"(\d+|\d*([.,])\d+)([eE][+-]?\d{1,2})?", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])(?:\d{2,3}\1)*\d{3}(?:(?!\1)[.,]\d+)?", re.ASCII)
_EITHER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_MARKS: dict[str, DecimalMark] = {".": "point", ",": "comma"}

_CLOCK = re.compile(
    r"(?:T|\bat |(?<![\d:]))(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:Z|UTC|GMT)?\s*(?:([+-])(\d\d?):?(\d\d)?)?",
    re.IGNORECASE | re.ASCII,
)
_PLAIN_TIME = re.compile(r"20[\d-]{8}[ T][\d:.]{5,15}")
_YEAR_LAST = re.compile(r"\s*(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)\b", re.ASCII)
_MONTH_AND_YEAR = re.compile(r"([^\W\d]{3,9})\.?[-/ ]'?(\d\d)")  # as Excel shows a month: Nov-26
_MONTH = re.compile(r"[^\W\d]{3,9}\.?[-/ ]'?(\d\d|\d{4})|\d{4}[-/ ](\d\d?|[^\W\d]{3,9})|\d\d?[-/.]\d{4}")
_FIRST_YEAR = 2022  # before which nobody had such usage
_SERIAL = re.compile(r"[3-6]\d{4}([.,]\d+)?", re.ASCII)  # a spreadsheet's count of days, from 1982 to 2091
_SERIAL_START = datetime(1899, 12, 30)


class Ambiguous(InputError):
    """The table cannot be read until the user sets `option`."""

    def __init__(self, message: str, option: str) -> None:
        super().__init__(message)
        self.option = option


class Cells:
    """Readers raise ValueError for a bad cell. `survey(kind)` gives all the table's cells of that kind."""

    def __init__(self, options: ReadOptions, survey: Callable[[str], Iterator[str]]) -> None:
        self._options = options
        self._survey = survey
        self.readers: dict[str, tuple[Callable[[Any], Any], str]] = {
            "VARCHAR": (_text, "text"),
            "BIGINT": (lru_cache(_CELLS_KEPT, typed=True)(self._whole), "a whole number, 0 or more"),
            "INTEGER": (lambda cell: self._whole(cell, 2e9), "a whole number, 0 or more"),
            "DOUBLE": (self._amount, "an amount in dollars"),
            "TIMESTAMP": (self._time, "a date such as 2026-09-01 14:30"),
            "CLOCK": (_clock, "a time of day such as 14:30"),
            "BOOLEAN": (_flag, "true or false"),
            "STATUS": (_status, "ok or error"),
            "TIER": (_tier, "a tier such as flex, priority or fast"),
            LABELS_TYPE: (_labels, 'labels such as {"release": "2.1"}'),
        }

    def glance(self, kind: str, cell: Any) -> Any:
        """Read a cell, or give None if it cannot be read."""
        try:
            return self.readers[kind][0](cell)
        except (ValueError, OverflowError, TypeError):
            return None

    def _whole(self, cell: Any, below: float = 1e15) -> int | None:
        if type(cell) is str and cell.isdecimal() and len(cell) < 10:
            return int(cell)
        number = self._amount(cell, whole=True)
        if number is not None and not (number.is_integer() and number < below):
            raise ValueError
        return None if number is None else int(number)

    def _amount(self, cell: Any, *, whole: bool = False) -> float | None:
        if is_nothing(cell):
            return None
        if not isinstance(cell, str):
            return float(typed("cost_usd", cell))
        if either := _EITHER.fullmatch(text := _DECORATION.sub("", normalize("NFKC", cell))):
            # Tokens are whole, so 1.234 is over a thousand. Only 120.000 could be a whole number with decimals.
            is_decimal = (text.endswith("000") or not whole) and self._is_decimal(either[1], text, whole)
            return float(text.replace(either[1], "." if is_decimal else ""))
        return _plain_number(text)

    def _is_decimal(self, mark: str, text: str, whole: bool) -> bool:
        if whole and not self._pads_whole_numbers:
            return False
        if settled := self._options.decimal or self._decimal_mark:
            return settled == _MARKS[mark]
        if whole and mark == ",":
            return False
        raise Ambiguous(
            f"{text} could have a decimal or a thousands separator, and no other cell shows which", "decimal"
        )

    @cached_property
    def _decimal_mark(self) -> DecimalMark | None:
        """That of most of the cells that show one, so that a slip in one cell decides nothing for the others."""
        votes = Counter(islice(self._marks_shown(), _VOTES))
        if votes["point"] == votes["comma"]:
            return None
        return "point" if votes["point"] > votes["comma"] else "comma"

    def _marks_shown(self) -> Iterator[DecimalMark]:
        for kind in ("DOUBLE", "BIGINT"):
            for text in (_DECORATION.sub("", cell) for cell in self._survey(kind) if not cell.isdecimal()):
                if _EITHER.fullmatch(text) and (kind == "DOUBLE" or text.endswith("000")):
                    continue
                if grouped := _GROUPED.fullmatch(text):
                    yield "comma" if grouped[1] == "." else "point"
                elif (plain := _UNGROUPED.fullmatch(text)) and plain[2]:
                    yield _MARKS[plain[2]]

    @cached_property
    def _pads_whole_numbers(self) -> bool:
        return not any(cell.isdecimal() for cell in self._survey("BIGINT"))

    def _time(self, cell: Any) -> datetime | None:
        try:
            if type(cell) is str and _PLAIN_TIME.fullmatch(cell):  # by far the commonest, and so worth a short cut
                return datetime.fromisoformat(cell)
            return utc(cell)
        except ValueError:
            text = str(cell).strip().lstrip("'")
        if is_nothing(cell):
            return None
        if _SERIAL.fullmatch(text):
            return _SERIAL_START + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
        if re.fullmatch(r"\d+([.,]\d+)?", text):
            return utc(text.replace(",", "."))
        clock = _CLOCK.search(text)
        day = self._day(f"{text[: clock.start()]} {text[clock.end() :]}".strip(" ,") if clock else text)
        return day + _since_midnight(clock) if clock else day

    def _day(self, text: str) -> datetime:
        if (month_and_year := _MONTH_AND_YEAR.fullmatch(text)) and self._months_have_years:
            return _spelt_day(f"{month_and_year[1]} 20{month_and_year[2]}")
        if not (found := _YEAR_LAST.fullmatch(text)):
            return _spelt_day(text)
        day, month, year = int(found[1]), int(found[3]), int(found[4])
        if found[2] != "." and day != month:  # nobody puts the month first with dots
            order = self._options.dates or _order_shown(found) or self._date_order
            if order is None:
                raise Ambiguous(f"{text} could have the day or the month first, and no other date shows which", "dates")
            day, month = (day, month) if order == "day-first" else (month, day)
        return datetime(year if year > 99 else 2000 + year, month, day)

    @cached_property
    def _months_have_years(self) -> bool:
        """Nov-26 is a month, unless the other cells look more like days with no year: Nov-3, or Nov-25 and Nov-26."""
        cells = map(_MONTH_AND_YEAR.fullmatch, map(str.strip, self._survey("TIMESTAMP")))
        pairs = {(found[1].lower(), 2000 + int(found[2])) for found in cells if found}
        months, years = {month for month, _ in pairs}, {year for _, year in pairs}
        return all(_FIRST_YEAR <= year <= now().year + 1 for year in years) and len(years) <= len(months)

    @cached_property
    def _date_order(self) -> DateOrder | None:
        dates = filter(None, map(_YEAR_LAST.match, self._survey("TIMESTAMP")))
        orders = {order for found in dates if found[2] != "." and (order := _order_shown(found))}
        return orders.pop() if len(orders) == 1 else None


def is_nothing(cell: Any) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and cell.strip().lower() in _NOTHING)


def is_month(cell: Any) -> bool:
    """Say whether a date is written as a month with no day."""
    return isinstance(cell, str) and bool(_MONTH.fullmatch(cell.strip()))


@lru_cache(_CELLS_KEPT, typed=True)
def _text(cell: Any) -> str | None:
    if type(cell) is not str:
        is_whole = isinstance(cell, float) and cell.is_integer()  # pandas saves ids with gaps as floats
        return None if is_nothing(cell) else str(typed("id", int(cell) if is_whole else cell))
    if (text := cell.replace("\xa0", " ").rstrip("\0").strip()) in _NO_TEXT:
        return None
    return text if text.isascii() and len(text) < 200 else str(typed("id", normalize("NFC", text)))


def _plain_number(text: str) -> float:
    """1234.5, 1234,5, 1,234.5, 1.234.567 or 1.2E+3."""
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    number = float(text.replace(",", ".")) if _UNGROUPED.fullmatch(text) else float("inf")
    if not number < 1e15:
        raise ValueError
    return number


def _order_shown(date: re.Match[str]) -> DateOrder | None:
    return "day-first" if int(date[1]) > 12 else "month-first" if int(date[3]) > 12 else None


@lru_cache(maxsize=4096)
def _spelt_day(text: str) -> datetime:
    """2026/9/1, 1 Sep 2026 or September 2026. With two defaults, a missing year or month shows as a difference."""
    from dateutil import parser

    if len(text) > 40 or ":" in text:
        raise ValueError
    one, other = (parser.parse(text, ignoretz=True, default=datetime(2001 + shift, 1 + shift, 1)) for shift in (0, 1))
    if one != other:
        raise ValueError
    return one


def _clock(cell: Any) -> timedelta | None:
    if is_nothing(cell):
        return None
    if not (clock := _CLOCK.fullmatch(str(cell).strip())):
        raise ValueError
    return _since_midnight(clock)


def _since_midnight(clock: re.Match[str]) -> timedelta:
    """In UTC, which may be on the day before or after."""
    hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups()
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    if hours > 24 or int(minute) > 59:
        raise ValueError
    ahead = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    return timedelta(hours=hours, minutes=int(minute), seconds=float((second or "0").replace(",", "."))) - ahead


def _flag(cell: Any) -> bool | None:
    if (flag := _FLAGS.get(str(cell).strip().lower())) is None and not is_nothing(cell):
        raise ValueError
    return flag


def _status(cell: Any) -> str | None:
    """A word that is neither leaves the status unknown: it is no reason to lose the row's usage."""
    text = str(cell).strip().lower()
    return "ok" if _WENT_WELL.fullmatch(text) else "error" if _FAILED.fullmatch(text) else None


def _tier(cell: Any) -> str | None:
    """Under a loose heading, any other word is something else, such as a customer's plan."""
    text = str(cell).strip().lower()
    return text if _TIERS.fullmatch(text) else None


def _labels(cell: Any) -> dict[str, str] | None:
    """From JSON, Parquet's pairs or tags such as release:2.1. Anything else is no reason to lose the row's usage."""
    value = parsed(cell)
    if isinstance(value, list):
        pairs = [item.split(":", 1) if isinstance(item, str) else item for item in value]
        value = {str(pair[0]): pair[1] for pair in pairs if isinstance(pair, list | tuple) and len(pair) == 2}
    if not isinstance(value, dict):
        return None
    return typed("labels", {name: one for name, one in value.items() if isinstance(one, str | int | float)}) or None
