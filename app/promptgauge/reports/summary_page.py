"""The summary as one HTML file, for someone who will never open the dashboard."""

from collections.abc import Sequence
from datetime import date
from math import floor, log10
from pathlib import Path
from typing import Any

from promptgauge.core import html_report
from promptgauge.core.display import COMPONENT_COLOURS, COMPONENT_TITLES, SERIES_COLOURS
from promptgauge.core.schema import Row
from promptgauge.reports import budgets, change, other_model_wording
from promptgauge.reports.grouping import UNLABELLED
from promptgauge.reports.periods import describe_day, describe_days
from promptgauge.reports.saved_budgets import SavedBudget, budget_for
from promptgauge.reports.selection import Selection
from promptgauge.reports.trend import Trend, next_step, trend
from promptgauge.store.filters import describe_names

_DATES_NAMED = 6


def summary_page(selection: Selection, saved: Sequence[SavedBudget], found: Row, *, demo: bool = False) -> str:
    """Write the selection's `summary`, which is `found`, as a page. One of the `demo` log says that it is."""
    by = "feature" if any(row["feature"] for row in found["features"]) else "model"
    changed = found["change"]
    return html_report.render(
        Path(__file__).with_name("summary.html"),
        title="LLM spend (generated demo data)" if demo else "LLM spend",
        period=found["since"] and describe_days(found["since"], found["until"]),
        scope=describe_names(selection.filters),
        sentences=[change.describe_change(changed), change.describe_causes(changed)] if changed else [],
        chart=_chart(trend(selection, by), budget_for(saved, selection.filters)),
        by=by,
        projection=budgets.describe_outlook(budgets.outlook(selection)),
        is_broken=budgets.is_broken,
        move=other_model_wording,
        component_titles=COMPONENT_TITLES,
        component_colours=COMPONENT_COLOURS,
        unlabelled=UNLABELLED,
        **found,
    )


def _chart(drawn: Trend, monthly_usd: float | None) -> dict[str, Any] | None:
    """Lay the trend out in columns numbered from 0, with heights in dollars."""
    dates = [day for _, costs in drawn.series for day in costs] + list(drawn.before)
    if not drawn.series or min(dates) == max(dates):
        return None
    steps = [min(dates)]
    while steps[-1] < max(dates):
        steps.append(next_step(steps[-1], drawn.step))
    column = {day: place for place, day in enumerate(steps)}
    heights = dict.fromkeys(steps, 0.0)
    bars = []
    for (_, costs), colour in zip(drawn.series, SERIES_COLOURS, strict=False):
        for day, usd in costs.items():
            heights[day] += usd
            bars.append({"column": column[day], "top": heights[day], "usd": usd, "colour": colour})
    allowed = [budgets.allowance(monthly_usd, day, drawn.step) for day in steps] if monthly_usd else []
    return {
        "step": drawn.step,
        "columns": len(steps),
        "bars": bars,
        "legend": [(title, colour) for (title, _), colour in zip(drawn.series, SERIES_COLOURS, strict=False)],
        "before": [(column[day], usd) for day, usd in drawn.before.items()],
        "budget": list(enumerate(allowed)),
        "ticks": _ticks(max(*heights.values(), *drawn.before.values(), *allowed)),
        "dates": [(column[day], _date_title(day, drawn.step)) for day in steps[:: -(-len(steps) // _DATES_NAMED)]],
    }


def _date_title(day: date, step: str) -> str:
    return f"{day:%b %Y}" if step == "month" else describe_day(day)


def _ticks(highest: float) -> list[float]:
    """Give up to five round steps from 0 that reach the highest value."""
    highest = highest or 1
    unit = 10.0 ** floor(log10(highest / 5))
    step = next(unit * times for times in (1, 2, 5, 10) if 5 * unit * times >= highest)
    return [step * place for place in range(int(-(-highest // step)) + 1)]
