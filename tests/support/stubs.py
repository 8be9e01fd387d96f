"""Stubs put straight into a body, to check the replays and the edits that `fit` uses against."""

from promptgauge.apis.editing.edits import Edits
from promptgauge.apis.editing.moved_marks import keep_marks
from promptgauge.fitting.stubs import STUB, older_results


def with_stubs(request, keep):
    """Copy the request, leaving only the last `keep` tool results their content."""
    edits = Edits(request)
    for result in older_results(request, keep):
        edits.replace_content(result, STUB)
    keep_marks(edits)
    return edits.apply()
