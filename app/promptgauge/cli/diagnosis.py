"""What `count --error` says about a rejected request."""

from dataclasses import asdict

from promptgauge.catalog import Model
from promptgauge.cli.output import print_json, print_table, print_text, say
from promptgauge.core.display import number, usd
from promptgauge.counting import Breakdown
from promptgauge.counting.wording import method
from promptgauge.diagnosis import explain_gap, explain_rejection, find_savings, may_explain, models_that_fit
from promptgauge.diagnosis.explanation import Explanation
from promptgauge.inputs.rejections import Rejection, read_rejection


def print_diagnosis(breakdown: Breakdown, rejection: Rejection) -> None:
    """Print the provider's figures beside ours, then the savings, then the models that would take the request."""
    print_text()
    _print_explanation(explain_rejection(rejection, breakdown))
    if rejection.kind == "output_cap":  # the input is not at fault
        return
    if may_explain(breakdown, rejection):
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


def print_error_alone(error: str, model: Model | None, *, as_json: bool) -> None:
    """Explain an error for someone who doesn't have its request."""
    rejection = read_rejection(error)
    if rejection is None:
        if as_json:
            print_json([])
        say("That error is not about length, so a shorter request would not cure it.")
        return
    explanation = explain_rejection(rejection, model=model)
    if as_json:
        print_json([{**asdict(rejection), "title": explanation.title, "cure": explanation.cure}])
        return
    _print_explanation(explanation)
    if rejection.kind != "output_cap":
        print_text("To see where the tokens are, give the request too: promptgauge count FILE --error TEXT")


def _print_explanation(explanation: Explanation) -> None:
    print_text(f"{explanation.title}. {explanation.cure}")
    if explanation.figures:
        print_text()
        rows = [(name, number(theirs), number(ours)) for name, theirs, ours in explanation.figures]
        columns = 3 if any(ours is not None for _, _, ours in explanation.figures) else 2
        print_table(("", "Provider", "promptgauge")[:columns], [row[:columns] for row in rows])
    if explanation.note:
        print_text(explanation.note)
