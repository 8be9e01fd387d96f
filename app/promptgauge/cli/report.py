"""Any report in a terminal. Its chart is left out, since its table has the figures."""

from promptgauge.cli.output import print_table, print_text
from promptgauge.core.report import Report


def print_reports(*reports: Report | None) -> None:
    """Print each report's conclusion, its figures and then its small print, with a blank line between the parts."""
    is_first = True
    for report in filter(None, reports):
        opening = [report.title and f"== {report.title}", report.headline, *report.sentences("alert"), *report.details]
        figures = [f"{title}: {value}{detail and f' ({detail})'}" for title, value, detail in report.figures]
        closing = [*report.sentences("cost"), *report.sentences("note")]
        for part in (list(filter(None, opening)), figures, report.table, closing):
            if not part:
                continue
            if not is_first:
                print_text()
            is_first = False
            if isinstance(part, list):
                print_text("\n".join(part))
            else:
                print_table([column.title for column in part.columns], part.written(), text_columns=part.text_columns)
