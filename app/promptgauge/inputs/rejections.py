"""Reading a provider's error about length.

The words around each number say what it is (`stated_figures`), and arithmetic checks them: what was sent has to
exceed the limit. Numbers that contradict each other, or that cannot be told apart, give no figure.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from promptgauge.core.errors import InputError
from promptgauge.inputs.stated_figures import SETTING, FigureRole, StatedFigure, stated_figures, with_usual_variables

RejectionKind = Literal["context", "context_with_output", "output_cap", "rate"]

MAX_CHARACTERS = 1_000_000
_NEARLY_FULL = 0.9  # some servers refuse a prompt that leaves the answer no room, without saying so
_NEARBY = 200  # characters; a log line may have numbers of its own further away

# Escapes, as JSON, `repr` and HTML leave them, and quotes around a word.
_NOISE = re.compile(r"\\+[nrt]|\\+u00(?:22|27|60)|&(?:quot|#39|#x27);|\x1b\[[\d;]*m|[\\`'\"‘’“”*│]")
_SIGNS = {">": r"\\+u003e|&gt;", "<": r"\\+u003c|&lt;", "+": r"\\+u002b"}
_INTERVAL = re.compile(r"\[\d{1,2}, ?(?=\d)|(?:from|between) \d{1,2} (?:\(inclusive\) )?(?:to|and) ")
_CAMEL_CASE = re.compile(r"\b(?:max|input|prompt|seq|num)(?:[A-Z][a-z]+){0,3}(?:Len|Length|Tokens)\b")
_WHOLE_FLOAT = re.compile(r"(?<=\d{3})\.0(?=\))")
_KEY_WORDS = ("maximum", "context", "length", "tokens", "requested", "messages", "completion", "exceeds", "limit")
_WRAPPED_WORD = re.compile("|".join(f"{word[:at]} {word[at:]}\\b" for word in _KEY_WORDS for at in range(1, len(word))))

_WINDOW = r"context(?! deadline| cancel)|n_ctx|num_ctx|model[ _](?:max[ _])?len|seq(?:uence)?[ _]len|token limit"
_TOO_MUCH = r"exceed|too (?:long|large|big)|(?:longer|larger|greater|more) than|overflow"
_ABOUT_LENGTH = re.compile(
    rf"(?:{_WINDOW})[^.]{{0,30}}(?:{_TOO_MUCH})|(?:{_TOO_MUCH})[^.]{{0,60}}(?:{_WINDOW})"
    r"|(?:prompt|input|messages?|conversation|request) (?:\([^()]{1,30}\) )?(?:is |was |are )?too long"
    r"|max(?:imum)? (?:allowed )?(?:context|prompt|input|sequence) (?:length|size|tokens)|context[ _]length[ _]error"
    r"|(?:input|prompt|total|request)s?[ _](?:token|length)[^.]{0,50}(?:exceed|only supports|must be <|at most)"
    r"|prompt exceeds|too many (?:input |total |prompt )?tokens|tokens_limit_reached|inputs must have less than"
    r"|reduce the length of the (?:messages|prompt)|truncat\w+ (?:input|prompt)|more than max\w* tokens"
)
_WITH_OUTPUT = re.compile(
    rf"(?:and|\+|plus) (?:{SETTING} (?:exceed|must be|\()|(?:prediction|completion|output)\b)"
    r"|model max length exceeded"
)
_NAMES_WINDOW = re.compile(rf"{_WINDOW}|prompt is too long")
_ABOUT_OUTPUT = re.compile(rf"(?:{SETTING})(?!=)|(?<! or )\b(?:output|completion)\b")
_ABOUT_INPUT = re.compile(rf"{_WINDOW}|input|prompt|messages")
_ABOUT_RATE = re.compile(
    r"tokens?[ _-]?per[ _-]?(?:model[ _-]?per[ _-]?)?(?:min|hour|day)|\b[io]?tp[mhd]\b|tokens/min"
    r"|token (?:rate limit|quota)|quota exceeded.{0,120}token_count|too many tokens, please wait"
)


@dataclass(frozen=True, slots=True)
class Rejection:
    """A provider's refusal. A figure that its message leaves out is None."""

    kind: RejectionKind
    input_tokens: int | None = None
    limit: int | None = None
    max_output: int | None = None
    at_least: bool = False  # the provider stopped counting at `input_tokens`
    names_window: bool = False  # `limit` also has to hold the answer

    @property
    def counted(self) -> int | None:
        """The provider's count of the whole input. A rate limit's figure may include the output reserve."""
        return None if self.at_least or self.kind == "rate" else self.input_tokens


def read_rejection(text: str | BaseException) -> Rejection | None:
    """Read an error as it was pasted: bare, as JSON, in a traceback or in a log line. None if not about length."""
    words = _plain(str(text))
    figures = list(stated_figures(words))
    return _output_cap(words, figures) or _context(words, figures) or _rate(words, figures)


def _plain(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The error is longer than {MAX_CHARACTERS:,} characters. Paste only the provider's message.")
    text = _CAMEL_CASE.sub(lambda name: re.sub("(?=[A-Z])", "_", name[0]), text)
    text = re.sub(r"\\{2,}", r"\\", text.lower())
    for sign, escaped in _SIGNS.items():
        text = re.sub(escaped, sign, text)
    words = " ".join(_NOISE.sub(" ", text).split())
    words = _WRAPPED_WORD.sub(lambda word: word[0].replace(" ", ""), words)  # a terminal breaks lines anywhere
    return with_usual_variables(_WHOLE_FLOAT.sub("", _INTERVAL.sub("at most ", words)))


def _having(role: FigureRole, figures: Iterable[StatedFigure]) -> list[StatedFigure]:
    """Pick the figures of one role. Fields count only where the sentences give none."""
    found = [figure for figure in figures if figure.role == role]
    return [figure for figure in found if not figure.is_field] or found


def _agreed(figures: Iterable[StatedFigure]) -> int | None:
    """Give the value that all the figures have. A traceback repeats its message, but two values tell nothing."""
    values = {figure.value for figure in figures}
    return values.pop() if len(values) == 1 else None


def _output_cap(words: str, figures: list[StatedFigure]) -> Rejection | None:
    figures = [figure for figure in figures if not figure.is_field]
    caps = [figure for figure in _having("limit", figures) if _bounds_output(words, figure)]
    if not caps or re.search(r"(?:prompt|input) is too long", words):
        return None
    if _ABOUT_RATE.search(words) or _having("input", figures) or _having("part", figures):
        return None
    cap, asked = _agreed(caps), _agreed(_having("output", figures) or _having("sent", figures))
    if cap and "(exclusive)" in words:
        cap -= 1
    if cap and asked and asked <= cap:
        return None
    return Rejection("output_cap", None, cap, asked)


def _bounds_output(words: str, limit: StatedFigure) -> bool:
    """Tell whether the last thing that was named before a limit, or the first after it, is the output."""
    before = words[max(limit.start - _NEARBY // 2, 0) : limit.start]
    mentions = list(_ABOUT_OUTPUT.finditer(before))
    if not mentions:
        follows = re.match(r"[\d,]+ (?:output|completion) tokens", words[limit.start : limit.start + 40])
        return bool(follows) and not _ABOUT_INPUT.search(limit.phrase)
    return not _ABOUT_INPUT.search(before, mentions[-1].end()) and not _WITH_OUTPUT.search(before)


def _context(words: str, figures: list[StatedFigure]) -> Rejection | None:
    complaint = _ABOUT_LENGTH.search(words)
    by_variables = _variables_state_excess(words, figures)
    if not (complaint or by_variables or _states_excess(words, figures)):
        return None
    # Fields before the complaint are the log's own, and a setting among them may be any call's.
    start = complaint.start() if complaint else 0 if by_variables else len(words)
    figures = [each for each in figures if not each.is_field or (each.start > start and each.role != "output")]
    limits = _having("limit", figures)
    windows = [figure for figure in limits if re.search(_WINDOW, figure.phrase)]
    if _ABOUT_RATE.search(words) and not windows:
        return None  # rate limits also ask for a shorter prompt
    limit, output = _agreed(windows or limits), _agreed(_having("output", figures)) or None
    with_output = bool(output or _WITH_OUTPUT.search(words))
    tokens, sent = _input_tokens(figures), _agreed(_having("sent", figures))
    if tokens is None and sent and (output or not with_output):
        tokens = sent - (output or 0) if sent > (output or 0) else None
    if limit and tokens and not with_output and tokens < limit * _NEARLY_FULL:
        tokens, limit = None, None  # one of them is not what it seems
    if limit and tokens and output and tokens + output == limit:
        tokens = None  # it is the room that the output leaves, and an input of that size would have fitted
    if not tokens and all(each.phrase.endswith("limit (") and "token" not in each.phrase for each in figures):
        limit = None  # some providers end every message with its error code in brackets
    names_window = with_output or bool(_NAMES_WINDOW.search(words))
    at_least = any("at least" in figure.phrase for figure in figures)
    return Rejection("context_with_output" if with_output else "context", tokens, limit, output, at_least, names_window)


def _states_excess(words: str, figures: list[StatedFigure]) -> bool:
    """Tell whether the numbers alone say that there were too many tokens."""
    sentences = [figure for figure in figures if not figure.is_field]
    limit = _agreed(_having("limit", sentences))
    sent = _input_tokens(sentences) or _agreed(_having("sent", sentences))
    return bool(limit and sent and sent > limit and re.search(r"\d tokens|tokens? (?:limit|count)", words))


def _variables_state_excess(words: str, figures: list[StatedFigure]) -> bool:
    """Tell whether figures that are named as variables show too many tokens, with no word of complaint."""
    if not re.search(r"\b(?:input_tokens|max_model_len|max_input_tokens)\b", words):
        return False
    limit = _agreed(_having("limit", figures))
    output = _agreed(figure for figure in figures if figure.role == "output" and not figure.is_field)
    tokens = _input_tokens(figures) or _agreed(_having("sent", figures))
    return bool(limit and tokens and tokens + (output or 0) >= limit and re.search(r"max|n_ctx|>", words))


def _input_tokens(figures: list[StatedFigure]) -> int | None:
    """Give the input's size. "6900 in the messages, 500 in the functions" is added up, however often it is said."""
    parts = {figure.value for figure in _having("part", figures)}
    return sum(parts) if parts else _agreed(_having("input", figures))


def _rate(words: str, figures: list[StatedFigure]) -> Rejection | None:
    complaint = _ABOUT_RATE.search(words)
    if complaint is None:
        return None
    near = [each for each in figures if abs(each.start - complaint.end()) < 2 * _NEARBY and not each.is_field]
    return Rejection("rate", _agreed(_having("sent", near)), _agreed(_having("limit", near)))
