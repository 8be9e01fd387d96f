"""What a fit does to the provider's prompt cache, in words."""

from promptgauge.caching import rules_for
from promptgauge.core.display import plural
from promptgauge.core.notices import show_path
from promptgauge.core.request import walk
from promptgauge.counting import Breakdown
from promptgauge.fitting.trimming import Trim


def cache_notes(original: Breakdown, fitted: Breakdown, trim: Trim, *, in_steps: bool) -> list[str]:
    """Warn of marks that were lost, and of a cut that will keep moving inside a cached prefix."""
    notes = []
    if trim.lost_marks:
        notes.append(f"{plural(trim.lost_marks, 'cache mark')} had to go, and could not be moved to an earlier block.")
    messages = original.basis.request.messages
    first = next((index for index, message in enumerate(messages) if trim.changes(message)), None)
    if first is None or not _is_cached(original, fitted, first):
        return notes
    broken = f"This fit changes the cached prefix at {show_path(messages[first].path)}"
    if trim.plan.cuts and not trim.sheds_history:
        notes.append(f"{broken}. That cut moves whenever the rest of the request changes size, which misses the cache.")
    elif not in_steps:
        notes.append(
            f"{broken}, and its cut will move as the conversation grows, so that many turns miss the cache. "
            "Cut in steps, such as step=0.25, to keep the prefix."
        )
    return notes


def _is_cached(original: Breakdown, fitted: Breakdown, index: int) -> bool:
    """Whether the provider would cache the message at `index`, for a later request to read."""
    request, rules = original.basis.request, rules_for(original.basis.model)
    if rules is None or fitted.total < rules.minimum:
        return False
    if rules.is_automatic and request.automatic_caching and index < len(request.messages) - 1:
        return True
    later = {block for message in request.messages[index:] for block in walk(message.blocks)}
    return not rules.best_effort and any(mark.after is None or mark.after in later for mark in request.cache_marks)
