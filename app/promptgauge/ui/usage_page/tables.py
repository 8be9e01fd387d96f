"""Report rows as tables. Cells stay numbers, so that they sort and download as numbers."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd
import streamlit as st

from promptgauge.core.display import UNKNOWN, usd, usd_total
from promptgauge.core.schema import Row
from promptgauge.reports.grouping import UNLABELLED, noun
from promptgauge.ui.widgets import download_csv

CellKind = Literal["label", "text", "number", "percent", "usd", "total"]  # usd is the price of one thing
Columns = Mapping[str, tuple[str, CellKind]]  # a row's key → its column's title and kind

P95_HELP = "The 95th percentile: 19 in 20 are at or below this."
_MAX_STYLED = 500  # rows. Writing each cell is slow, so a longer table leaves its totals to the browser.


def report_table(rows: Sequence[Row], columns: Columns, name: str) -> None:
    """Draw a table with its download. `name` is the file's."""
    titles = _distinct([title for title, _ in columns.values()])
    kinds = {title: kind for title, (_, kind) in zip(titles, columns.values(), strict=True)}
    frame = pd.DataFrame(
        {title: _cells([row[key] for row in rows], kinds[title]) for key, title in zip(columns, titles, strict=True)}
    )
    is_styled = len(rows) <= _MAX_STYLED and "total" in kinds.values()
    formats = {"number": "%,.0f", "percent": "%,.1f%%", "total": None if is_styled else "dollar"}
    config = {
        title: st.column_config.NumberColumn(
            format=_usd_format(frame[title]) if kind == "usd" else formats[kind],
            help=P95_HELP if "p95" in title else None,
        )
        for title, kind in kinds.items()
        if kind not in ("label", "text")
    }
    # Streamlit's own percent format cuts digits off, and would disagree with the sentence above the table.
    percents = {title: (frame[title] * 100).round(1) + 0.0 for title, kind in kinds.items() if kind == "percent"}
    shown = frame.assign(**percents)
    if is_styled:
        totals = [title for title, kind in kinds.items() if kind == "total"]
        shown = shown.style.format(usd_total, subset=totals, na_rep=UNKNOWN)
    st.dataframe(shown, hide_index=True, placeholder=UNKNOWN, column_config=config)
    download_csv(frame, name)


def group_columns(*by: str) -> Columns:
    """Give the columns that name each row's group."""
    return {name: (noun(name).capitalize(), "label") for name in by}


def _distinct(titles: Sequence[str]) -> list[str]:
    """A label or a customer may be called what another column is."""
    found: list[str] = []
    for title in titles:
        while title in found:
            title += " "
        found.append(title)
    return found


def _cells(values: list[Any], kind: CellKind) -> Any:
    if kind in ("label", "text"):
        return [UNLABELLED if value is None and kind == "label" else value for value in values]
    numbers = pd.Series(values, dtype="Float64")
    return numbers.round().astype("Int64") if kind == "number" else numbers.round(10)


def _usd_format(amounts: Any) -> str:
    """As many decimals as the smallest amount needs, so that it never reads as $0.00."""
    sizes = amounts.dropna().abs()
    smallest = float(sizes[sizes > 0].min()) if sizes.any() else 0
    return f"$%,.{len(usd(smallest).partition('.')[2])}f"
