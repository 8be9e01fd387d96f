"""Reports as one HTML file that prints well and fetches nothing.

A report's template extends `base.html`, and may import the macros in `pieces.html`. Every value is escaped.
"""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from promptgauge.core import display
from promptgauge.core.text import well_formed

_FILTERS = (display.number, display.percent, display.plural, display.usd, display.usd_total, display.usd_with_range)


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
