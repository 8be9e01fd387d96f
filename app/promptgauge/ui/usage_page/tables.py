"""Report rows as tables. Cells stay numbers, so that they sort and download as numbers."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd
import streamlit as st

from promptgauge.display import UNKNOWN, usd
from promptgauge.ui.widgets import download_csv
from promptgauge.usage.reports.selection import UNLABELLED
from promptgauge.usage.schema import Row

Kind = Literal["label", "text", "number", "percent", "usd"]
Columns = Mapping[str, tuple[str, Kind]]  # a row's key → its column's title and kind

P95_HELP = "The 95th percentile: 19 in 20 are at or below this."


def report_table(rows: Sequence[Row], columns: Columns, name: str) -> None:
    frame = pd.DataFrame({title: _cells([row[key] for row in rows], kind) for key, (title, kind) in columns.items()})
    formats = {"number": "%,.0f", "percent": "%,.1f%%"}
    config = {
        title: st.column_config.NumberColumn(
            format=_usd_format(frame[title]) if kind == "usd" else formats[kind],
            help=P95_HELP if "p95" in title else None,
        )
        for title, kind in columns.values()
        if kind not in ("label", "text")
    }
    # Streamlit's own percent format cuts digits off, and would disagree with the sentence above the table.
    shown = {title: (frame[title] * 100).round(1) + 0.0 for title, kind in columns.values() if kind == "percent"}
    st.dataframe(frame.assign(**shown), hide_index=True, placeholder=UNKNOWN, column_config=config)
    download_csv(frame, name)


def _cells(values: list[Any], kind: Kind) -> Any:
    if kind in ("label", "text"):
        return [UNLABELLED if value is None and kind == "label" else value for value in values]
    numbers = pd.Series(values, dtype="Float64")
    return numbers.convert_dtypes() if kind == "number" else numbers


def _usd_format(amounts: Any) -> str:
    """As many decimals as the smallest amount needs, so that it never reads as $0.00."""
    sizes = amounts.dropna().abs()
    smallest = float(sizes[sizes > 0].min()) if sizes.any() else 0
    return f"$%,.{len(usd(smallest).partition('.')[2])}f"
