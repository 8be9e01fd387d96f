"""What `count --error` says about a rejected request."""

from promptgauge.cli.output import print_table, print_text
from promptgauge.core.display import number, usd
from promptgauge.counting import Breakdown
from promptgauge.counting.wording import method
from promptgauge.diagnosis import explain_gap, explain_rejection, find_savings, has_document, models_that_fit
from promptgauge.inputs.rejections import Rejection


def print_diagnosis(breakdown: Breakdown, rejection: Rejection) -> None:
    """Print the provider's figures beside ours, then the savings, then the models that would take the request."""
    _print_rejection(breakdown, rejection)
    if rejection.kind == "output_cap":  # the input is not at fault
        return
    if has_document(breakdown):
        gap = explain_gap(breakdown, rejection)
        print_text(f"\n{gap.sentence}\n")
        steps = [(step.label, f"{step.tokens:+,}") for step in gap.steps]
        print_table(("Step", "Tokens"), [(gap.baseline, number(gap.naive)), *steps, ("In all", number(gap.total))])
    if findings := find_savings(breakdown):
        print_text("\nWhat would save tokens:")
    for finding in findings:
        place = f" ({finding.path})" if finding.path else ""
        print_text(f"{finding.saved:>9,}  {finding.title}{place}\n{'':11}{finding.advice}")
    is_rate = rejection.kind == "rate"
    if breakdown.verdict in ("over", "tight") and not is_rate and (others := models_that_fit(breakdown)):
        print_text()
        rows = [
            (other.model, method(other), number(other.total), number(other.room), usd(other.cost_usd))
            for other in others
        ]
        print_table(("Fits as it is on", "Method", "Tokens", "Room", "Input cost"), rows, text_columns=2)


def _print_rejection(breakdown: Breakdown, rejection: Rejection) -> None:
    explanation = explain_rejection(rejection, breakdown)
    print_text(f"\n{explanation.title}. {explanation.cure}")
    if explanation.figures:
        print_text()
        rows = [(name, number(theirs), number(ours)) for name, theirs, ours in explanation.figures]
        print_table(("", "Provider", "promptgauge"), rows)
    if explanation.note:
        print_text(explanation.note)
