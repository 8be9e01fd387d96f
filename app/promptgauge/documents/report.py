"""A quotation as one HTML file, for someone who will not open the dashboard."""

from pathlib import Path

from promptgauge.core import html_report
from promptgauge.documents import wording
from promptgauge.documents.costs import Quotation
from promptgauge.documents.rates import rates_used
from promptgauge.documents.ways_out import ways_out


def as_html(quotation: Quotation, *, is_example: bool = False) -> str:
    """Write the quotation with the settings that made it. It holds the documents' names, and none of their text."""
    return html_report.render(
        Path(__file__).with_name("report.html"),
        title="Cost per document",
        quotation=quotation,
        is_example=is_example,
        wording=wording,
        rates=rates_used(quotation),
        ways_out=ways_out(quotation),
        months=[each.month and each.month.likely for each in quotation.summaries],
    )
