"""Other models on which a request fits as it is."""

from contextlib import suppress
from dataclasses import replace

from promptgauge.catalog import resolve
from promptgauge.catalog.limits import limits_of
from promptgauge.core.errors import InputError
from promptgauge.counting import Breakdown, count

# General-purpose models of the large makers. The whole catalog would take a load and a count of every vocabulary.
_SHORTLIST = ("claude-haiku-4-5", "claude-sonnet-4-6", "gemini-2.5-flash", "gemini-3.1-pro", "gpt-5.4-mini", "gpt-5.4")


def models_that_fit(breakdown: Breakdown) -> list[Breakdown]:
    """Count on the models that would take the request, with the same output reserve, cheapest first."""
    basis, found = breakdown.basis, []
    request = replace(basis.request, error="")
    for model in map(resolve, _SHORTLIST):
        room = limits_of(model, max_output=basis.limits.reserve).room or 0
        if model.id == basis.model.id or room < breakdown.total / 3:  # no vocabulary is that much better
            continue
        with suppress(InputError):  # the request has something that this model doesn't take
            found.append(count(request, model, max_output=basis.limits.reserve, passages=[]))
    fitting = [other for other in found if other.verdict == "fits"]
    return sorted(fitting, key=lambda other: (other.cost_usd is None, other.cost_usd))
