"""Reports as one HTML file that prints well and fetches nothing.

`render_reports` draws any `Report`. Another template extends `base.html`, and may import the macros in `pieces.html`.
Every value is escaped.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from math import floor, log10
from pathlib import Path
from typing import Any

from promptgauge.core import display
from promptgauge.core.report import Chart, Report, write
from promptgauge.core.text import well_formed

_FILTERS = (display.number, display.percent, display.plural, display.usd, display.usd_total, display.usd_with_range)
_KEYS_NAMED = 6


def render_reports(reports: Sequence[Report], *, title: str, footer: str = "") -> str:
    """Write reports as the sections of one page. A chart with names is drawn as bars beside its table's rows."""
    template = Path(__file__).with_name("reports.html")
    return render(template, title=title, reports=reports, footer=footer, lay_out=_lay_out, write=write)


def render(template: Path, *, title: str, **values: Any) -> str:
    """Fill in a template. `display`'s formats are its filters, as in `{{ cost | usd_total }}`."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update({write.__name__: write for write in _FILTERS})
    page = environment.get_template(template.name).render(title=title, written=datetime.now(UTC), **values)
    return well_formed(page)


def _lay_out(chart: Chart) -> dict[str, Any]:
    """Place a chart's points in columns numbered from 0, stack its bars, and choose round steps of height."""
    keys = sorted({key for series in chart.series for key in series.points})
    column, heights = {key: place for place, key in enumerate(keys)}, dict.fromkeys(keys, 0.0)
    bars, lines = [], []
    for series in chart.series:
        if series.style == "bars":
            for key, value in series.points.items():
                heights[key] += value
                bars.append((column[key], heights[key], value, series.colour))
        else:
            lines.append((series, [(column[key], value) for key, value in series.points.items()]))
    highest = max([*heights.values(), *(value for _, points in lines for _, value in points)]) or 1
    unit = 10.0 ** floor(log10(highest / 5))
    step = next(unit * times for times in (1, 2, 5, 10) if 5 * unit * times >= highest)
    return {
        "columns": len(keys),
        "bars": [bar for bar in bars if bar[2]],
        "lines": lines,
        "ticks": [step * place for place in range(int(-(-highest // step)) + 1)],
        "keys": [(column[key], key) for key in keys[:: -(-len(keys) // _KEYS_NAMED)]],
    }
