"""Breakdowns in words, the same on the page and in the command."""

from collections.abc import Sequence

from promptgauge.catalog import Model
from promptgauge.catalog.prices import NO_PRICE_CURE
from promptgauge.core import display
from promptgauge.core.parts import Method
from promptgauge.counting.breakdown import Breakdown

# The worst first.
_OUTCOMES = {"over": "over the limit on", "tight": "tight on", "unknown": "no verdict for", "fits": "it fits"}


def summary(breakdowns: Sequence[Breakdown]) -> str:
    """Say how large the request is, where it doesn't fit, and what takes the most."""
    totals = [breakdown.total for breakdown in breakdowns]
    is_open = any(breakdown.high is None for breakdown in breakdowns)
    is_sure = all(breakdown.low == breakdown.high for breakdown in breakdowns)
    least, most = min(totals), max(totals)
    size = f"{least:,} to {most:,} tokens, by model" if least < most else f"{most:,} tokens"
    if is_open:
        size = f"At least {size}"
    elif not is_sure:
        size = f"About {size}"
    by_verdict = {
        verdict: [breakdown for breakdown in breakdowns if breakdown.verdict == verdict] for verdict in _OUTCOMES
    }
    verdict, worst = next((verdict, found) for verdict, found in by_verdict.items() if found)
    names = f"all {len(worst)} models" if len(worst) == len(breakdowns) > 1 else _listed([b.model for b in worst])
    component, tokens = max(worst[0].components.items(), key=lambda item: item[1])
    largest = f"{display.COMPONENT_TITLES[component]} take{'' if component in ('tools', 'passages') else 's'}"
    return f"{size}: {_OUTCOMES[verdict]} {names}. {largest} {tokens / max(worst[0].total, 1):.0%}."


def method(breakdown: Breakdown) -> str:
    """Say how the count was made."""
    if breakdown.method == "modelled" and breakdown.basis.model.newer:
        return "modelled on an earlier model"
    return breakdown.method if breakdown.low == breakdown.high else method_beside_range(breakdown.method)


def method_beside_range(method: Method) -> str:
    """Name a method where a range is shown too, beside which "exact" would promise more than is known."""
    return "maker's template; hosts vary" if method == "exact" else method


def confirmation(breakdown: Breakdown) -> str:
    """Put the provider's number beside ours. Empty if it was not asked or gave none."""
    if breakdown.method != "provider":
        return ""
    ours, theirs = breakdown.basis.unconfirmed_total, breakdown.total
    if ours == theirs:
        return f"The provider counts {theirs:,}, the same as the local count."
    difference = f"{ours - theirs:+,}, {display.percent((ours - theirs) / max(theirs, 1), signed=True)}"
    return f"The provider counts {theirs:,}; the local count is {ours:,} ({difference})."


def shared_warnings(breakdowns: Sequence[Breakdown]) -> list[str]:
    """List each warning once, naming its models unless it holds for all, and then the models that have no price."""
    models: dict[str, list[str]] = {}
    for breakdown in breakdowns:
        for warning in dict.fromkeys(breakdown.warnings):
            models.setdefault(warning, []).append(breakdown.model)
    # An open model that the user runs has no price to find.
    if unpriced := [each.model for each in breakdowns if each.cost_usd is None and _is_sold(each.basis.model)]:
        models[f"No price is known for {_listed(unpriced)}. {NO_PRICE_CURE}"] = [each.model for each in breakdowns]
    return [text if len(names) == len(breakdowns) else f"{_listed(names)}: {text}" for text, names in models.items()]


def _is_sold(model: Model) -> bool:
    return bool(model.price_names) and (bool(model.host) or not model.open_weights)


def _listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
