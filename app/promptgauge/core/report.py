"""A report as data. The terminal, a page and an HTML file each have one renderer, which draws any report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

from promptgauge.core.display import UNKNOWN, number, percent, usd, usd_total
from promptgauge.core.notices import Notice, NoticeKind, of_kind

UNLABELLED = "(none)"  # how a group without a name reads
MAX_BARS = 12  # the names in one chart

# `label` names a group, `usd` is the price of one thing, `total` is a sum, and `error` is a share with its sign.
CellKind = Literal["label", "text", "number", "percent", "error", "usd", "total"]

_WRITERS: dict[CellKind, Callable[[Any], str]] = {
    "label": lambda name: UNLABELLED if name is None else str(name),
    "text": lambda text: UNKNOWN if text is None else str(text),
    "number": number,
    "percent": percent,
    "error": partial(percent, signed=True),
    "usd": usd,
    "total": usd_total,
}


class Column(NamedTuple):
    key: str  # in each row
    title: str
    kind: CellKind = "number"

    @property
    def is_text(self) -> bool:
        return self.kind in ("label", "text")


class Table(NamedTuple):
    """Cells stay numbers until they are drawn, so that they sort and download as numbers. Text columns come first."""

    name: str  # of its CSV file
    columns: Sequence[Column]
    rows: Sequence[Mapping[str, Any]]
    total: Mapping[str, Any] | None = None

    @property
    def text_columns(self) -> int:
        return sum(column.is_text for column in self.columns)

    def written(self) -> list[list[str]]:
        """Write each row's cells, and last the total's."""
        lines = [[write(row[key], kind) for key, _, kind in self.columns] for row in self.rows]
        if self.total is not None:
            figures = [write(self.total[key], kind) for key, _, kind in self.columns[self.text_columns :]]
            lines.append(["Total", *[""] * (self.text_columns - 1), *figures])
        return lines


class KeyFigure(NamedTuple):
    title: str
    value: str
    detail: str = ""


class Series(NamedTuple):
    title: str
    points: Mapping[Any, float]  # by date or category, or by place among the chart's `names`
    colour: str | Sequence[str] | None = None  # one, or one for each point. None is the text's
    style: Literal["bars", "line", "dotted", "dashed", "marks"] = "bars"
    starts: Sequence[float] | None = None  # where each bar starts, if the bars are not stacked


class Chart(NamedTuple):
    """With `names`, a horizontal bar for each. Otherwise the points' keys run along the foot."""

    title: str
    kind: CellKind
    series: Sequence[Series]
    names: Sequence[str] = ()
    figures: Sequence[str] = ()  # to write beside each name's bar
    foot: str = ""  # what the points' keys are, where they do not say so themselves


@dataclass(frozen=True)
class Report:
    """The answer to one question. Among the notices, alerts stand out, and notes are the small print."""

    headline: str = ""
    details: Sequence[str] = ()  # sentences that follow the headline
    notices: Sequence[Notice] = ()
    figures: Sequence[KeyFigure] = ()
    chart: Chart | None = None
    table: Table | None = None
    title: str = ""  # its heading, where it is one of several

    def sentences(self, kind: NoticeKind) -> list[str]:
        """Give the notices of one kind as text."""
        return [str(notice) for notice in of_kind(self.notices, kind)]


def write(value: Any, kind: CellKind) -> str:
    """Write one cell."""
    return _WRITERS[kind](value)


def notices(*, alert: Sequence[str] = (), cost: Sequence[str] = (), note: Sequence[str] = ()) -> list[Notice]:
    """Make notices from sentences of each kind."""
    sentences: dict[NoticeKind, Sequence[str]] = {"alert": alert, "cost": cost, "note": note}
    return [Notice(text, kind) for kind, texts in sentences.items() for text in texts]
