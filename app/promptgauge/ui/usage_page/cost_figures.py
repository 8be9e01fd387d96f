"""The charts of spend."""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import accumulate

import plotly.graph_objects as go

from promptgauge.core.display import SERIES_COLOURS, usd_total
from promptgauge.core.schema import Row
from promptgauge.reports.budgets import Outlook, allowance
from promptgauge.reports.change import signed_usd
from promptgauge.reports.cost import describe_cost
from promptgauge.reports.grouping import UNLABELLED, noun
from promptgauge.reports.periods import DAY
from promptgauge.reports.trend import Trend
from promptgauge.ui import charts
from promptgauge.ui.charts import ACCENT_COLOUR, LIMIT_COLOUR, NEUTRAL_COLOUR
from promptgauge.ui.usage_page.figures import MAX_BARS, bars_height, day_ticks, name_bars

_DOLLARS = {"tickprefix": "$", "rangemode": "tozero"}
_HOVER = "%{customdata}"


def spend_over_time(trend: Trend, by: str, monthly_usd: float | None) -> None:
    """Stack each day's spend, with the period before and any budget as lines."""
    figure = go.Figure(layout={"barmode": "stack", "bargap": 0.12, "hovermode": "x unified", "showlegend": True})
    for (title, costs), colour in zip(trend.series, SERIES_COLOURS, strict=False):
        figure.add_bar(**_points(costs), name=charts.label(title, 28), marker_color=colour)
    days = sorted({day for _, costs in trend.series for day in costs})
    if trend.before:
        line = {"color": charts.INK, "dash": "dot", "width": 1.5}
        figure.add_scatter(**_points(trend.before), name="The period before", mode="lines", line=line)
    if monthly_usd:
        allowed = {day: allowance(monthly_usd, day, trend.step) for day in days}
        line = {"color": LIMIT_COLOUR, "dash": "dash", "width": 1.5, "shape": "hvh"}
        figure.add_scatter(**_points(allowed), name="Budget, spread evenly", mode="lines", line=line)
    figure.update_xaxes(type="date", **day_ticks((days[-1] - days[0]).days + 1))
    figure.update_yaxes(_DOLLARS, title=f"Spend for each {trend.step}")
    charts.show(figure, alt=f"Spend for each {trend.step}, by {noun(by)}", height=320)


def month_to_date(costs: Mapping[date, float], ahead: Outlook, row: Row) -> None:
    """Draw the month's spend as it adds up, carried on to the month's end, under the budget."""
    first, last = ahead.month.since.date(), ahead.month.last_day
    days = [first + place * DAY for place in range((ahead.recent.last_day - first).days + 1)] or [first]
    so_far = dict(zip(days, accumulate(costs.get(day, 0) for day in days), strict=True))
    figure = go.Figure(layout={"hovermode": "x unified", "showlegend": True})
    line = {"color": ACCENT_COLOUR, "width": 3}
    figure.add_scatter(**_points(so_far), name="Spent", mode="lines+markers", marker_size=4, line=line)
    if days[-1] < last:
        projected = {days[-1]: row["month_usd"], last: row["projected_usd"]}
        figure.add_scatter(**_points(projected), name="Projected", mode="lines", line=line | {"dash": "dot"})
    budget = {first: row["budget_usd"], last: row["budget_usd"]}
    figure.add_scatter(**_points(budget), name="Budget", mode="lines", line={"color": LIMIT_COLOUR, "dash": "dash"})
    figure.update_xaxes(type="date")
    figure.update_yaxes(_DOLLARS, title="Spend in the month")
    charts.show(figure, alt="The month's spend against its budget", height=300)


def cost_bars(rows: Sequence[Row], by: str) -> None:
    """Draw the dearest groups, or the latest months in their order."""
    rows = rows[-MAX_BARS:] if by == "month" else rows[:MAX_BARS]
    costs = [row["cost_usd"] or 0 for row in rows]
    written = [describe_cost(row) for row in rows]
    figure = go.Figure()
    figure.add_bar(
        x=costs,
        y=list(range(len(rows))),
        orientation="h",
        marker_color=ACCENT_COLOUR,
        text=written,
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    figure.update_xaxes(range=[0, max(costs) or 1], visible=False)
    figure.update_layout(margin_t=0, margin_r=charts.pixels_for(written[costs.index(max(costs))]))
    name_bars(figure, [charts.label(row[by] or UNLABELLED, 28) for row in rows])
    charts.show(figure, alt=f"Cost by {noun(by)}", height=bars_height(len(rows)) - 55)


def _points(costs: Mapping[date, float]) -> dict[str, object]:
    written = [usd_total(usd) for usd in costs.values()]
    return {"x": list(costs), "y": list(costs.values()), "customdata": written, "hovertemplate": _HOVER}


def move_bars(total: Row) -> None:
    """Step from the logged cost to the other model's, by way of its prices and its tokens."""
    steps = {
        "As logged": total["cost_usd"] or 0,
        "Its prices": total["as_price_effect_usd"] or 0,
        "Its tokenizer and framing": total["as_tokenizer_effect_usd"] or 0,
        **({"Unpriced before": total["as_unpriced_before_usd"]} if total["as_unpriced_before_usd"] else {}),
    }
    amounts, end = list(steps.values()), total["as_cost_usd"]
    places = list(range(len(steps) + 1))
    figure = go.Figure()
    figure.add_bar(
        x=[*amounts, end],
        base=[0, *list(accumulate(amounts))[:-1], 0],
        y=places,
        orientation="h",
        marker_color=[ACCENT_COLOUR, *[NEUTRAL_COLOUR] * (len(steps) - 1), ACCENT_COLOUR],
        hoverinfo="skip",
        showlegend=False,
    )
    ends = [total["as_low_usd"], total["as_high_usd"]]
    line = {"color": charts.INK, "width": 1.5}
    marker = {"symbol": "line-ns-open", "size": 12}
    figure.add_scatter(
        x=ends, y=places[-1:] * 2, line=line, marker=marker, name="Range", showlegend=True, hoverinfo="skip"
    )
    written = [usd_total(total["cost_usd"]), *map(signed_usd, amounts[1:]), usd_total(end)]
    titles = [*steps, f"On {charts.label(total['as_model'], 32)}"]
    name_bars(figure, [f"{title}  <b>{usd}</b>" for title, usd in zip(titles, written, strict=True)])
    figure.update_xaxes(_DOLLARS)
    charts.show(figure, alt="From the logged cost to the cost on the other model", height=bars_height(len(places)) + 20)
