"""What a text is: its language, and whether it is prose, code, JSON or a table of numbers."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from promptgauge.vocab import language_model
from promptgauge.vocab.shapes import is_frequent_word

ContentKind = Literal["prose", "code", "json", "numbers"]

_STRETCH = 1500
_WINDOW = 200
_WINDOWS = 4
_REMEMBERED = 50_000
_MIN_LETTERS = 40  # below this the language model is guessing
_SHORT_WORD = 3  # letters; many languages share such words
_FREQUENT_SHARE = 0.4

_BETWEEN_TOKENS = re.compile(r"(?<=\S)(?= \S)|(?<=\n)(?=\w)|(?<=。)(?=\w)")
_JSON_KEY = re.compile(r'"\s?:\s?[\[{"\\\dtfn-]')
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_CODE_SIGN = re.compile(r"[{}\[\]=<>\\$|&_;@^~+]|\w\(|\w\.[a-zA-Z]|[a-z][A-Z]|\(\(|\)\)|::|\n[ \t\xa0]{2}")
_LETTER = re.compile(r"[^\W\d_]")
_BEYOND_ASCII = re.compile(r"[^\W\d\x00-\x7f]")
_NOT_LATIN = re.compile(r"[^\W\d\x00-\u02ff\u1e00-\u1eff]")
_NAME_IN_CODE = re.compile(r"(?<!\S)\S*(?:[_/`=]|\w\(|[a-z]\.[a-z]{2}|[a-z][A-Z])\S*")
_WORD = re.compile(r"[^\W\d_]+")

# Frequent in English and rare in other languages, so one of them is needed beside those that are shared.
_ENGLISH = frozenset(
    re.findall(
        r"\w+",
        """the and that with you your this what which from have has are be it for not should shall would when how who
        their they there about please any each use only if or can my does its were been than then these must
        get given name return returns answer user tool function current into one could why where here
        write give tell explain create generate reply respond provide always never before after most some""",
    )
)
_CONTRACTED = frozenset({"ll", "ve", "isn", "doesn", "didn"})
_SHARED_WITH_ENGLISH = frozenset({"a", "an", "as", "at", "i", "in", "is", "me", "of", "on", "to"})
# Scripts that one language has nearly to itself, by the first word of their characters' Unicode names.
_SCRIPTS = {
    "ARMENIAN": "hy",
    "CJK": "zh",
    "GEORGIAN": "ka",
    "GUJARATI": "gu",
    "GURMUKHI": "pa",
    "HANGUL": "ko",
    "KANNADA": "kn",
    "KHMER": "km",
    "LAO": "lo",
    "MALAYALAM": "ml",
    "ORIYA": "or",
    "SINHALA": "si",
    "TAMIL": "ta",
    "TELUGU": "te",
    "THAI": "th",
}


class Content(NamedTuple):
    language: str | None  # ISO 639; None where there is too little of one to tell, as in most code
    kind: ContentKind

    @property
    def is_foreign(self) -> bool:
        """In a language other than English, which every vocabulary favours."""
        return self.language not in (None, "en")


_described: dict[tuple[int, int], Content] = {}


def describe(text: str) -> Content:
    """Judge a text's language and kind from a sample, so that the cost does not grow with the text."""
    sample = _sample(text)
    key = (hash(sample), len(sample))  # not the text, so that the cache holds nobody's prompt
    if (content := _described.get(key)) is None:
        if len(_described) >= _REMEMBERED:
            _described.clear()
        kind = _kind(sample)
        is_written = kind == "prose" or (
            not sample.isascii() and len(_BEYOND_ASCII.findall(sample)) > len(sample) / 100
        )
        content = _described[key] = Content(_language(sample) if is_written else None, kind)
    return content


def stretches(text: str) -> Iterator[tuple[str, Content]]:
    """Yield the text a few paragraphs at a time. Adding to its end changes only the last stretch."""
    start = 0
    while start < len(text):
        cut = _BETWEEN_TOKENS.search(text, start + _STRETCH, start + 2 * _STRETCH)
        end = cut.start() if cut else min(start + 2 * _STRETCH, len(text))
        # A last stretch may be too short to judge alone.
        yield text[start:end], describe(text[max(min(start, end - _WINDOW), 0) : end])
        start = end


def _sample(text: str) -> str:
    if len(text) <= _WINDOW * _WINDOWS:
        return text
    starts = (index * (len(text) - _WINDOW) // (_WINDOWS - 1) for index in range(_WINDOWS))
    return " ".join(text[start : start + _WINDOW] for start in starts)


def _kind(sample: str) -> ContentKind:
    if _JSON_START.match(sample) or _occurs_more_than(1 + len(sample) // 150, _JSON_KEY, sample):
        return "json"
    digits = sum(map(sample.count, string.digits))
    if digits > len(sample) / 5 and digits > len(_LETTER.findall(sample)):
        return "numbers"
    return "code" if _occurs_more_than(2 + len(sample) // 50, _CODE_SIGN, sample) else "prose"


def _occurs_more_than(times: int, pattern: re.Pattern[str], sample: str) -> bool:
    """Search only until the answer is known."""
    return any(islice(pattern.finditer(sample), times, None))


def _language(sample: str) -> str | None:
    """Detect the language. Common words or the script settle most prompts, which spares loading the language model."""
    words = _WORD.findall(sample.lower())
    letters = sum(map(len, words))
    foreign = [] if sample.isascii() else _NOT_LATIN.findall(sample)
    if len(foreign) > letters / 4:
        scripts = Counter(unicodedata.name(letter, "").partition(" ")[0] for letter in foreign[:200])
        if scripts["HIRAGANA"] + scripts["KATAKANA"] > scripts.total() / 20:
            return "ja"
        if language := _SCRIPTS.get(scripts.most_common(1)[0][0]):
            return language
    else:
        own = [word for word in words if word in _ENGLISH]
        english = own + [word for word in words if word in _SHARED_WITH_ENGLISH]
        if len(own) > len(words) / 16 and len(english) > len(words) / 6 and len(set(english)) > 1:
            return "en"
        if sum(map(len, set(words))) < _MIN_LETTERS:
            return None
        if sample.isascii():
            outside_names = _WORD.findall(_NAME_IN_CODE.sub(" ", sample))
            written = set(map(str.lower, outside_names))
            if len(written) < len(set(words)):  # it names a file or a function
                if sum(map(len, written)) < _MIN_LETTERS:
                    return None  # a line of code or of a listing
                if _is_terse_english({word.lower() for word in outside_names if not word.isupper()}):
                    return "en"
    found = language_model.classify(sample)
    return None if found == "zxx" else found  # the code for "not a language"


def _is_terse_english(words: set[str]) -> bool:
    """Recognise remarks about code. Most of the frequent whole words in o200k are English."""
    if words.isdisjoint(_ENGLISH | _CONTRACTED):
        return False
    long_words = [word for word in words if len(word) > _SHORT_WORD]
    return len(list(filter(is_frequent_word, long_words))) > len(long_words) * _FREQUENT_SHARE
