"""The numbers in an error message, each with what the words around it say that it is.

No provider's wording is known here, only the vocabulary that they share. A number that the words do not
explain has no role, and is never used.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

# "part" is one item of the input. "sent" is what was asked for, where the words don't say whether that is the
# input, the output or both.
FigureRole = Literal["limit", "input", "part", "output", "sent"]

SETTING = r"max(?:imum)?[_ ]?(?:(?:completion|output|new|gen)[_ ]?(?:tokens|len)|tokens)(?:_to_sample)?\b"

# Servers name their figures after their own variables. Each kind is written in one way, which the rules below know.
_SIZE = r"(?:len|length|size|tokens?|tok|ids|count)"
_VARIABLES = {
    "max_model_len": rf"(?:model_)?max(?:imum)?_(?:req_)?(?:seq|sequence|model|ctx|context|total|session)(?:_{_SIZE})+"
    r"|max_position_embeddings|(?:model_)?max_len(?:gth)?|(?:session|ctx|context)_(?:len|size)",
    "max_input_tokens": rf"max(?:imum)?_(?:req_)?(?:input|prompt|num)(?:_{_SIZE})+",
    "input_tokens": rf"(?:n_|num_|total_)?(?:input|prompt|seq|sequence)(?:_{_SIZE})+|(?:input|prompt) token len",
    "max_tokens": r"n_predict|num_predict|(?:max_)?(?:output|gen)_len(?:gth)?",
}
_VARIABLE = re.compile(
    r"\b(?:" + "|".join(f"(?P<{name}>{spellings})" for name, spellings in _VARIABLES.items()) + r")\b"
)
_ASKED_TOTAL = re.compile(r"max_total_tokens \(?(\d+)\)? must be less than(?: or equal to)?")  # elsewhere a limit

_NUMBER = re.compile(r"(?<![\w.\-/\[])(?<!\d[:,])(\d{1,3}(?:,\d{3}){1,3}|\d{1,12})(?![\w%/]|[.,:-]\d)")
_STATUSES = ("400", "413", "422", "429", "500")
_OPENS_SENTENCE = re.compile(r" (?:input|prompt) (?:tokens?|length) (?:exceed|count|is)| max|>")
_REACH = 80  # characters on each side that can explain a number

# What stands before a number, back to the start of its phrase.
_COMPARES = r"exceed(?:s|ed|ing)?|(?:longer|larger|greater|more|bigger) than|over|above|beyond|>=?"
_PHRASE_START = re.compile(
    rf"[.;!?] |[,{{}}+)]|\d\b|\b(?:but|however|while|whereas|and|plus)\b|(?<!\w)(?=(?:{_COMPARES})(?!\w))"
)
_BOUNDS = re.compile(
    r"(?<![a-z])(?:max(?:imum)?|limit(?:ed)?|context|window|n_ctx|num_ctx|allow(?:ed|s)|permitted|capacity|quota_?value"
    rf"|at most|(?<!requested )up to|supports?|less than|fewer than|model[ _]len)(?![a-z])|<=?|(?:{_COMPARES}) ?\(?$"
)
_SENT = (
    r"\b(?:requested|received|given|got|provided|supplied|passed|sent|submitted|found|contain(?:s|ing)|actual"
    r"|resulted in|current|keep the first|too (?:long|large))\b"
)
_SENDS = re.compile(rf"{_SENT}|\b(?:request|total)\b")
_INPUT = re.compile(r"(?<![a-z])(?:inputs?|prompts?|messages|conversation|n_keep|n_tokens)(?![a-z])")
_TURNS_TO_SENT = re.compile(rf"{_SENT}|: .*{_INPUT.pattern}|exceeded(?: by| with|[ :(])*$")
_IS_SETTING = re.compile(rf"(?:{SETTING}|\b(?:output|completion)(?:[ _]tokens)?)(?: value| is| of| too large|[ :=(])*$")
_ADDS_INPUT = re.compile(r"(?:input|prompt)(?: tokens)? (?:and|\+|plus)$")
_IS_INCIDENTAL = re.compile(
    r"\b(?:code|status|error|line|http|used|after|including|draft|be at least|by|id|index)[ :=(]*$"
)

_IS_ROOM = re.compile(r"\b(?:(?:bound|room|space|budget) for|leav(?:es|ing)|remaining)(?: only| just| is|[ :=(])*$")

# What follows a number.
_NAMES_ROOM = re.compile(r" (?:\w+ )?tokens (?:are |is )?(?:available|left|remain)")
_IS_THE_GREATER = re.compile(r"(?: tokens)? ?\)? ?(?:is )?(?:(?:greater|larger|longer) than|exceeds)")
_OTHER_UNIT = re.compile(r" ?(?:ms|s|sec\w*|minutes?|[kmg]i?b|bytes|char\w*|images?|pages?|items|requests|draft)\b")
_NAMES_PART = re.compile(
    r" (?:tokens )?(?:(?:in|from) (?:the|your) (?:input|messages|functions|tools|prompt)|of \w+ input)\b"
)
_NAMES_OUTPUT = re.compile(
    rf" (?:tokens )?(?:(?:in|for) the (?:completion|output)|(?:output|completion) tokens|{SETTING})(?![ :=(]*\d)"
)
_NAMES_INPUT = re.compile(r" (?:inputs?|prompt) tokens")
_NAMES_LIMIT = re.compile(
    r"(?: tokens?|-token)?(?:,? which is the)? (?:max(?:imum)?|limit|context)\b(?![a-z _]{0,20}[:=(]? ?\d)"
    r"| (?:\w+ )?tokens per (?:min|hour|day)| [io]?tp[mhd]\b"
)
_EXCEEDS = re.compile(rf"(?: tokens)? ?\)? ?(?:is |was |which |cannot be )?(?:{_COMPARES}|too l)")


class StatedFigure(NamedTuple):
    value: int
    role: FigureRole
    start: int
    phrase: str  # the words that lead up to it
    is_field: bool  # written as name=value, as a log line's own fields are


def with_usual_variables(words: str) -> str:
    """Write each variable that holds a limit or a size by the usual name of its kind."""
    words = _ASKED_TOTAL.sub(r"input and max_tokens (requested \1) exceed the", words)
    return _VARIABLE.sub(lambda found: str(found.lastgroup), words)


def stated_figures(words: str) -> Iterator[StatedFigure]:
    """Find the numbers that have a role, in a text that is in lower case and has single spaces."""
    for number in _NUMBER.finditer(words):
        start, end = number.span()
        before, after = words[max(start - _REACH, 0) : start], words[end : end + _REACH]
        phrase = _PHRASE_START.split(before)[-1]
        is_status = number[1] in _STATUSES and _OPENS_SENTENCE.match(after) and not before.endswith(" and ")
        role = _role(before, phrase, after)
        if role and not is_status:
            is_field = before.endswith("=") and not _EXCEEDS.match(after) and not re.match(_COMPARES, phrase)
            yield StatedFigure(int(number[1].replace(",", "")), role, start, phrase, is_field)


def _role(before: str, phrase: str, after: str) -> FigureRole | None:
    if _OTHER_UNIT.match(after) or _IS_INCIDENTAL.search(phrase):
        return None
    if _IS_ROOM.search(phrase) or _NAMES_ROOM.match(after):  # neither the input's size nor the whole limit
        return None
    if re.match(r" (?:/ )?\d{3,}\b(?![-:])", after):  # two numbers with no word between them
        return None
    if re.match(r" ?\+ ?\d", after):  # input + output > limit
        return "input"
    if re.search(r"\d ?\+ ?$", before):
        return "output"
    if re.match(r"(?: > \d+)? - \d", after) or re.search(r"\d - $", before):  # a sum of figures given already
        return None
    if _IS_SETTING.search(phrase) and not re.match(_COMPARES, phrase) and not _is_bound(re.sub(SETTING, "", phrase)):
        return "sent" if _ADDS_INPUT.search(before.removesuffix(phrase)) else "output"
    is_left_of_comparison = re.match(r"(?: tokens)? ?\)? ?>", after) or (
        _IS_THE_GREATER.match(after) and not re.search("max|limit", phrase)
    )
    if _NAMES_LIMIT.match(after) or (_is_bound(phrase) and not is_left_of_comparison):
        return "limit"
    if _NAMES_PART.match(after):
        return "part"
    if _NAMES_OUTPUT.match(after):
        return "output"
    if _NAMES_INPUT.match(after) or (_INPUT.search(phrase) and "total" not in phrase):
        return "input"
    return "sent" if _SENDS.search(phrase) or _EXCEEDS.match(after) else None


def _is_bound(phrase: str) -> bool:
    """Tell whether a phrase leads up to a limit. In "the limit was exceeded: got", the later word decides."""
    bounds = [found.end() for found in _BOUNDS.finditer(phrase)]
    if not bounds:
        return False
    return not _TURNS_TO_SENT.search(phrase, bounds[-1])
