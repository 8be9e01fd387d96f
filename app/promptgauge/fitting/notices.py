"""What a fit says about its cuts: which rest on a guess, and what they do to the provider's cache."""

from promptgauge.caching import rules_for
from promptgauge.core.display import plural
from promptgauge.core.notices import Notice, show_path
from promptgauge.core.request import Text, walk
from promptgauge.counting import Breakdown
from promptgauge.fitting.trimming import Trim
from promptgauge.inputs.passages.marked import is_tagged
from promptgauge.inputs.passages.own_words import has_question_mark, short_paragraphs


def guess_notices(trim: Trim) -> list[Notice]:
    """Say when a cut rests on a guess, when it took questions, and when it touched the system prompt."""
    inventory, guessed, questions = trim.inventory, [], 0
    for cuttable, cut in trim.plan.cuts.items():
        part = cuttable.part
        passage, own = inventory.passages.get((part.node, part.span)), inventory.lists.get((part.node, part.span))
        if passage and own and own.is_guess and not is_tagged(passage) and isinstance(part.node, Text):
            guessed.append(part.node.path)
            if passage.is_unmarked and len(own.parts) == 1:
                text = part.node.text
                paragraphs = (text[start:end] for lost in cut.lost for start, end in short_paragraphs(text, lost))
                questions += sum(map(has_question_mark, paragraphs))
    texts = []
    if guessed:
        places = list(dict.fromkeys(map(show_path, guessed)))
        where = places[0] + (f" and {plural(len(places) - 1, 'other text')}" if places[1:] else "")
        texts.append(
            f"The cut in {where} rests on a guess at which text is a document. Check what went, "
            "or put the document in <document> tags."
        )
    if questions:
        texts.append(f"{plural(questions, 'paragraph')} with a question mark went, as there was no room for them all.")
    if lost := [each.part.tokens - cut.tokens for each, cut in trim.plan.cuts.items() if each.message.is_system]:
        texts.append(f"The system prompt was cut: {plural(sum(lost), 'token')} of the passages in it went.")
    return [Notice(text, "alert") for text in texts]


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
