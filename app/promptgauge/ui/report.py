"""Any report on a page: its sentences, its chart and its table."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from promptgauge.core.display import UNKNOWN, usd, usd_total
from promptgauge.core.report import CellKind, Chart, Report, Series, Table, write
from promptgauge.ui import charts
from promptgauge.ui.widgets import download_csv, escape, headline

_MAX_ALERTS = 4
_MAX_STYLED = 500  # rows. Writing each cell is slow, so a longer table leaves its totals to the browser.
_MIN_LABELLED = 0.08  # of a stacked bar
_P95_HELP = "The 95th percentile: 19 in 20 are at or below this."
_AXES: dict[CellKind, dict[str, Any]] = {
    "total": {"tickprefix": "$", "rangemode": "tozero"},
    "usd": {"tickprefix": "$", "rangemode": "tozero"},
    "percent": {"tickformat": ".0%", "range": [0, 1.02]},
    "error": {"tickformat": "+.1~%"},
}
_DASHES = {"line": "solid", "dotted": "dot", "dashed": "dash"}


def show_report(report: Report | None, answer: DeltaGenerator | None = None, *, is_minor: bool = False) -> None:
    """Draw a report. All but its table can go in `answer`, a container above the controls that chose the table."""
    if report is None:
        return
    with answer or st.container():
        if report.headline and is_minor:
            st.markdown(f"#### {escape(report.headline)}", anchors=False)
        elif report.headline:
            headline(report.headline)
        if report.details:
            st.markdown(escape(" ".join(report.details)))
        alerts = report.sentences("alert")
        for alert in alerts[:_MAX_ALERTS]:
            st.warning(escape(alert), icon=":material/notifications:")
        if alerts[_MAX_ALERTS:]:
            st.caption(escape(" ".join(alerts[_MAX_ALERTS:])))
        if doubts := report.sentences("cost"):
            st.warning(escape(" ".join(doubts)), icon=":material/warning:")
        if report.figures:
            _show_figures(report)
        if report.chart:
            show_chart(report.chart)
    if report.table:
        show_table(report.table)
    if notes := report.sentences("note"):
        st.caption(escape(" ".join(notes)))


def show_table(table: Table, **dataframe_options: Any) -> None:
    """Draw a table with its download. Its total is left to the headline, since the rows can be sorted."""
    kinds: dict[str, CellKind] = {}
    cells = {}
    for key, title, kind in table.columns:
        while title in kinds:  # a label or a customer may be called what another column is
            title += " "
        kinds[title], cells[title] = kind, _cells([row[key] for row in table.rows], kind)
    frame = pd.DataFrame(cells)
    totals = [title for title, kind in kinds.items() if kind == "total"]
    is_styled = bool(totals) and len(frame) <= _MAX_STYLED
    formats = {"number": "%,.0f", "percent": "%,.1f%%", "error": "%+,.1f%%", "total": None if is_styled else "dollar"}
    config = {
        title: st.column_config.NumberColumn(
            format=_usd_format(frame[title]) if kind == "usd" else formats[kind],
            help=_P95_HELP if "p95" in title else None,
        )
        for title, kind in kinds.items()
        if kind not in ("label", "text")
    }
    # Streamlit's own percent format cuts digits off, and would disagree with the sentence above the table.
    shares = [title for title, kind in kinds.items() if kind in ("percent", "error")]
    shown = frame.assign(**{title: (frame[title] * 100).round(1) + 0.0 for title in shares})
    if is_styled:
        shown = shown.style.format(usd_total, subset=totals, na_rep=UNKNOWN)
    st.dataframe(shown, hide_index=True, placeholder=UNKNOWN, column_config=config, **dataframe_options)
    download_csv(frame, table.name)


def _cells(values: list[Any], kind: CellKind) -> Any:
    if kind in ("label", "text"):
        return [write(value, kind) if kind == "label" else value for value in values]
    numbers = pd.Series(values, dtype="Float64")
    return numbers.round().astype("Int64") if kind == "number" else numbers.round(10)


def _usd_format(amounts: Any) -> str:
    """Give as many decimals as the smallest amount needs, so that it never reads as $0.00."""
    sizes = amounts.dropna().abs()
    smallest = float(sizes[sizes > 0].min()) if sizes.any() else 0
    return f"$%,.{len(usd(smallest).partition('.')[2])}f"


def _show_figures(report: Report) -> None:
    with st.container(horizontal=True):
        for title, value, detail in report.figures:
            with st.container(border=True, width="stretch" if report.figures[2:] else 260, height="stretch", gap=None):
                st.metric(title, escape(value))
                if detail:
                    st.caption(escape(detail))


def show_chart(chart: Chart, **chart_options: Any) -> None:
    """Draw a chart."""
    figure = go.Figure([_trace(chart, series) for series in chart.series], {"barmode": "stack"})
    if _has_figures_at_ends(chart):
        figure.update_traces(
            text=list(chart.figures), textposition="outside", cliponaxis=False, hoverinfo="skip", hovertemplate=None
        )
    if chart.names:
        height = _lay_out_rows(figure, chart)
    else:
        keys = [key for series in chart.series for key in series.points]
        if isinstance(keys[0], date):
            figure.update_layout(bargap=0.12, hovermode="x unified", showlegend=True, xaxis_type="date")
            if (max(keys) - min(keys)).days < 6:  # or Plotly would label hours
                figure.update_xaxes(dtick="D1", tickformat="%b %-d")
        figure.update_yaxes(_AXES.get(chart.kind, {}), title=charts.label(chart.title, 45))
        if chart.foot:
            figure.update_xaxes(title=chart.foot, dtick=1 if len(set(keys)) <= 12 else None)
            figure.update_layout(hovermode="x unified", showlegend=False)
            glyphs = {"line": "━", "dashed": "╍"}
            charts.legend([(glyphs.get(each.style, "█"), str(each.colour), each.title) for each in chart.series])
        height = 330
    charts.show(figure, alt=chart.title, height=height, **chart_options)


def _has_figures_at_ends(chart: Chart) -> bool:
    """Say whether the bars' ends have room for their figures, with no marks beside them and no bar that floats."""
    return len(chart.series) == 1 and bool(chart.figures) and chart.series[0].starts is None


def _trace(chart: Chart, series: Series) -> go.Bar | go.Scatter:
    keys, values, colour = list(series.points), list(series.points.values()), series.colour or charts.INK
    common = {
        **({"x": values, "y": keys} if chart.names else {"x": keys, "y": values}),
        "name": charts.label(series.title, 28 if series.style == "bars" else 60),
        "customdata": [write(value, chart.kind) for value in values],
        "hovertemplate": "%{fullData.name}: %{customdata}<extra></extra>",
    }
    if series.style == "bars":
        across: dict[str, Any] = {"orientation": "h", "showlegend": False} if chart.names else {}
        return go.Bar(marker_color=colour, base=series.starts, **across, **common)
    if series.style == "marks":
        is_first = series is next(each for each in chart.series if each.title == series.title)
        marker = {"symbol": "diamond", "size": 9, "color": colour}
        return go.Scatter(mode="markers", marker=marker, cliponaxis=False, showlegend=is_first, **common)
    is_solid = series.style == "line"
    line = {"color": colour, "dash": _DASHES[series.style], "width": 2 if is_solid else 1.5}
    return go.Scatter(mode="lines+markers" if is_solid else "lines", line=line, marker_size=4, **common)


def _lay_out_rows(figure: go.Figure, chart: Chart) -> int:
    """Name each horizontal bar and write its figures, and give the chart's height."""
    names, bars = (
        [charts.label(name, 28) for name in chart.names],
        [each for each in chart.series if each.style == "bars"],
    )
    figure.update_xaxes(_AXES.get(chart.kind, {}))
    height = 35 + 34 * len(names)
    if len(bars) > 1:
        _label_stacks(figure, bars)
    elif _has_figures_at_ends(chart):
        values = list(bars[0].points.values())
        figure.update_xaxes(range=[min(0, *values), max(values) or 1], visible=False)
        figure.update_layout(margin_t=0, margin_r=max(map(charts.pixels_for, chart.figures), default=10))
        height -= 20
    elif chart.figures:
        names = [f"{name}  <b>{written}</b>" for name, written in zip(names, chart.figures, strict=True)]
        figure.update_xaxes(title=chart.title)
        height += 65
    # Bars are placed by number, so that names which read alike, or as dates, stay apart and in order.
    places = {"tickvals": list(range(len(names))), "range": [len(names) - 0.5, -0.5]}
    figure.update_yaxes(places, ticktext=names, showgrid=False, zeroline=False)
    return height


def _label_stacks(figure: go.Figure, bars: Sequence[Series]) -> None:
    figure.update_layout(margin_t=0, uniformtext={"minsize": 11, "mode": "hide"})
    for trace, series in zip(figure.data, bars, strict=True):
        texts = [f"{share:.0%}" if share >= _MIN_LABELLED else "" for share in series.points.values()]
        ink = charts.INK_ON.get(str(series.colour), "white")
        trace.update(text=texts, textposition="inside", insidetextanchor="middle", textangle=0, textfont_color=ink)
    charts.legend([("█", str(series.colour), series.title) for series in bars])
