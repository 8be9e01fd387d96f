"""Passages that the prompt's author set apart with tags, fences, a heading or numbers."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from promptgauge.inputs.passages.edges import guarded
from promptgauge.inputs.passages.stretches import (
    MIN_DOCUMENT,
    MIN_PASSAGE,
    NUMBER_LABEL,
    Passage,
    Span,
    add_if_free,
    is_instruction,
    items,
    trimmed,
    whole,
    without_closing_instructions,
    without_opening_instructions,
)

_MANY = (
    r"context|documents|docs|sources|passages|chunks|excerpts|extracts|snippets|search[ _-]?results|references|evidence"
    r"|knowledge(?:[ _-]?base)?|articles|kontext|dokumente|quellen|auszüge|contexte|contexto|documentos|fuentes"
)
_ONE = (
    r"document|doc|source|passage|chunk|excerpt|snippet|search[ _-]?result|reference|article|contract|transcript|report"
    r"|paper|e-?mail|file|attachment|text|dokument|vertrag|texte|texto|documento"
)
_QUALIFIERS = (
    r"(?:(?:retrieved|relevant|provided|reference|source|supporting|additional|background|web|input)[ _-]){0,2}"
)
_MATERIAL = rf"{_QUALIFIERS}(?:(?P<many>{_MANY}|(?<=[ _-])(?:information|material|results))|{_ONE})"
_SUFFIX = r"(?:[ _-](?:information|text|contents?|documents))?"

_TAG = re.compile(r"<(/?)([A-Za-z][\w-]{0,60})(?:\s[^<>]{0,500})?>")
_MATERIAL_TAG = re.compile(rf"{_MATERIAL}{_SUFFIX}(?:[_-]?\d+)?", re.I)
_RECORD_TAG = re.compile(r"results?|item|entry|page|hit", re.I)
_EXAMPLE_TAG = re.compile(r"examples?(?:[_-]\w+)?", re.I)
_INSTRUCTION_TAG = re.compile(r"system|instruction|rules|guidelines", re.I)

_FENCE = re.compile(r"(```+|\"\"\"|'''|\n~~~+)(?:[\w+#-]{0,20}[ \t\r]*\n)?")
_RULE = re.compile(r"[ \t]*+(?:-{3,80}|={3,80}|#{3,80}|\*{3,80})(?: ?(?:BEGIN|START|END)[^\n]{0,60})?[ \t\r]*(?=\n|$)")
_MENTION = re.compile(rf"\b(?:{_MANY}|{_ONE})\b")  # in lower case
_PATTERN = re.compile(r"example|\bformat\b|template")  # what the answer should look like, which is no material
_SLOT = re.compile(r"\{\{[^{}\n]+\}\}|: <[\w ,|-]+>")  # to be filled in
_MIN_FENCED = 200

# These start with a newline, which a regular expression finds far faster than the start of a line.
# A lookahead then turns most lines away before the long lists of words are tried.
_LATER_RULE = re.compile(rf"\n{_RULE.pattern}")
_MARKED_LINE = re.compile(r"\n(?:[ \t]*+[-=#*\[]|\w{3,9}+ [#\[]?\d)")
_LABELLED_LINE = re.compile(r"\n[^\n:：]{2,50}+[:：]")
_HEADING = re.compile(
    r"\n(?=#|[\w*][\w *-]{1,70}+[:：])"
    rf"(?:(?:(?P<level>#{{1,4}}) )?\**{_MATERIAL}{_SUFFIX}\**(?: ?[:：]\**|(?(level)[ \r]*(?=\n)|(?!)))"
    r"|(?:上下文|参考资料|文档|コンテキスト|参考情報)[:：])",
    re.I,
)
_NUMBERED = re.compile(rf"\n(?=[-#*\[]|\w++ [#\[]?\d)(?:{NUMBER_LABEL})", re.I)
_NEXT_LABEL = re.compile(
    r"\n(?:#{1,4} )?\**(?:(?:user|helpful|final|your) )?(?:(?P<question>question|query|frage|pregunta|问题|質問)"
    r"|answer|instructions?|task|rules|guidelines|(?:chat|conversation) history|response|output(?: format)?|summary"
    r"|antwort|aufgabe|réponse|respuesta|回答)\**(?: ?[:：]|[ \r]*\n)",
    re.I,
)
_TITLE = re.compile(r"\n(#{1,4}) ")
_ANNOUNCEMENT = re.compile(rf"(?:following|here (?:is|are)) (?:\w+ ){{0,3}}(?:(?P<many>{_MANY})|{_ONE}|manual)\b", re.I)
_ANNOUNCED_WITHIN = 500  # characters
_OPENING = 1000
_TAGGED, _RULED, _EXAMPLE = "Inside <", "Between ruled lines", "An example"


class _Sections:
    """Where a text's sections can end. These are found once, as a search from each heading would be quadratic."""

    def __init__(self, text: str) -> None:
        self._text = text

    def end(self, start: int, level: int = 0) -> int:
        """Find the place of the next label, or of the next Markdown heading of `level` or above."""
        ends = [self._labels, *self._titles[:level]]
        return min(places[bisect_left(places, start)] for places in ends)

    def material_end(self, start: int) -> int:
        """Find the section's end, before any instructions that close it."""
        return without_closing_instructions(self._text, start, self.end(start))

    def guarded(self, passages: list[Passage]) -> list[Passage]:
        """Keep the edges of a section that no mark closes. Before "Question:", the question is not in its closing."""
        label = _NEXT_LABEL.match(self._text, self.end(passages[-1].end)) if passages else None
        is_closed = label is not None and label["question"] is not None
        return guarded(self._text, passages, closing=not is_closed)

    @cached_property
    def _labels(self) -> list[int]:
        return [*(label.start() for label in _NEXT_LABEL.finditer(self._text)), len(self._text)]

    @cached_property
    def _titles(self) -> list[list[int]]:
        titles = [(len(title[1]), title.start()) for title in _TITLE.finditer(self._text)]
        return [[*(place for own, place in titles if own == level), len(self._text)] for level in range(1, 5)]


def marked_passages(text: str, *, in_system: bool) -> list[Passage]:
    """Find the marked passages.

    Rules run from the surest mark to the weakest, and a later one takes only what is still free.
    """
    found = list(_tagged(text)) if "<" in text and "</" in text else []
    sections = _Sections(text)
    lines = "\n" + text  # a match's offset here is that of the line's first character in `text`
    # Most messages have no marks at all, which a search for one character shows many times faster.
    has_fence = ("`" in text and "```" in text) or ("~" in text and "~~~" in text)
    has_quotes = ('"' in text and '"""' in text) or ("'" in text and "'''" in text)
    candidates = [_fenced(text, in_system)] if has_fence or has_quotes else []
    if "\n" in text and (
        _MARKED_LINE.search(lines) or ((":" in text or "：" in text) and _LABELLED_LINE.search(lines))
    ):
        headed, numbered = _headed(text, lines, sections), _numbered(text, lines, sections)
        candidates = [headed, *candidates, _ruled(text, sections), numbered]
    for passages in filter(None, chain(*candidates)):
        add_if_free(found, passages)
    return [passage for passage in found if passage.rule != _EXAMPLE] if found else _announced(text, sections)


def is_tagged(passage: Passage) -> bool:
    """Whether tags set the passage apart, which is the one mark that documents seldom have inside them."""
    return passage.rule.startswith(_TAGGED)


def is_instructions(text: str) -> bool:
    """Whether most of a text is in tags that call it instructions, as agents send theirs in the user's name."""
    elements = _elements(text, 0, len(text)) if "</" in text else []
    return sum(end - start for name, (start, end), _ in elements if _INSTRUCTION_TAG.search(name)) > len(text) / 2


def _elements(text: str, start: int, end: int) -> list[tuple[str, Span, Span]]:
    """List the outermost elements as (name, whole, content). A tag that is only mentioned is never closed."""
    opened: dict[str, re.Match[str]] = {}
    elements: list[tuple[str, Span, Span]] = []
    for tag in _TAG.finditer(text, start, end):
        if not tag[1]:
            opened[tag[2]] = tag
        elif opening := opened.pop(tag[2], None):
            while elements and elements[-1][1][0] > opening.start():
                elements.pop()
            if not elements or elements[-1][1][1] <= opening.start():
                elements.append((tag[2], (opening.start(), tag.end()), (opening.end(), tag.start())))
    return elements


def _tagged(text: str, within: Span | None = None, depth: int = 0) -> Iterator[Passage]:
    """Find the passages in tags. Examples are among them for now, so that no weaker rule takes their text."""
    elements = _elements(text, *(within or (0, len(text))))
    names = Counter(name for name, _, _ in elements)
    for name, outer, content in elements:
        material = _MATERIAL_TAG.fullmatch(name)
        rule = f"{_TAGGED}{name}> tags"
        if _EXAMPLE_TAG.fullmatch(name):
            yield Passage(*outer, _EXAMPLE, outer)
        elif material and material["many"]:
            yield from _collection(text, content, rule)
        elif material and content[1] - content[0] >= MIN_PASSAGE:
            inner = _innermost(text, content)
            # One document keeps its tags when it is cut away; one of several takes its tags with it.
            yield Passage(*(outer if names[name] > 1 else inner), rule, inner)
        elif depth < 3:
            yield from _tagged(text, content, depth + 1)


def _collection(text: str, content: Span, rule: str, depth: int = 0) -> list[Passage]:
    children = _elements(text, *content)
    if len(children) == 1 and depth < 3 and (nested := _MATERIAL_TAG.fullmatch(children[0][0])) and nested["many"]:
        return _collection(text, children[0][2], rule, depth + 1)
    if children and all(_MATERIAL_TAG.fullmatch(name) or _RECORD_TAG.fullmatch(name) for name, _, _ in children):
        tagged_share = sum(end - start for _, (start, end), _ in children) / (content[1] - content[0])
        if tagged_share > 0.5:
            return [
                Passage(*outer, rule, _innermost(text, inner), list_start=content[0]) for _, outer, inner in children
            ]
    return items(text, *content, rule)


def _innermost(text: str, content: Span) -> Span:
    """Find a record's main field, as opposed to its source and title."""
    start, end = trimmed(text, *content)
    if text.startswith("<", start) and text.endswith(">", start, end) and (children := _elements(text, start, end)):
        longest = max((inner for _, _, inner in children), key=lambda span: span[1] - span[0])
        if longest[1] - longest[0] > (end - start) / 2 or len(children) <= 4:
            return trimmed(text, *longest)
    return start, end


def _headed(text: str, lines: str, sections: _Sections) -> Iterator[list[Passage]]:
    position = 0
    while heading := _HEADING.search(lines, position):
        position = heading.end()
        end = sections.end(position - 1, len(heading["level"] or ""))
        start, _ = trimmed(text, position - 1, min(end, position + _OPENING))
        if _FENCE.match(text, start) or _RULE.match(text, start) or text.startswith("You ", start):
            continue  # its own marks say where it ends, or it describes the assistant
        position = max(end, position)
        rule = f"Under the heading “{heading[0].strip().strip('#*: ')}”"
        yield sections.guarded(_section(text, *trimmed(text, start, end), bool(heading["many"]), rule))


def _section(text: str, start: int, end: int, many: bool, rule: str) -> list[Passage]:
    return (items if many else whole)(text, start, without_closing_instructions(text, start, end), rule)


def _fenced(text: str, in_system: bool) -> Iterator[list[Passage]]:
    position = 0
    while fence := _FENCE.search(text, position):
        position = fence.end()
        # "The text between triple quotes (\"\"\")" mentions a fence and doesn't open one.
        is_opening = not (text.startswith((")", ".", ",", " "), position) or _underlines(text, fence))
        if not is_opening or (end := text.find(fence[1], position)) < 0:
            continue
        # In a system prompt a fence usually holds an example or an output format.
        is_form = end - position < MIN_DOCUMENT and _SLOT.search(text, position, end)
        if end - position >= _MIN_FENCED and (not in_system or (_is_introduced(text, fence.start()) and not is_form)):
            yield whole(text, position, end, "Inside a fence or triple quotes")
        position = end + len(fence[1])


def _ruled(text: str, sections: _Sections) -> Iterator[list[Passage]]:
    rules = chain(filter(None, [_RULE.match(text)]), _LATER_RULE.finditer(text))
    fences = [found.start() for found in re.finditer("```+", text)]
    end = 0
    for opening in rules:
        is_fenced = bisect_left(fences, opening.start()) % 2
        if opening.start() < end or is_fenced or not _is_introduced(text, opening.end()):
            continue
        closing = next(rules, None)
        start, end = opening.end(), closing.start() if closing else len(text)
        # A rule that is followed by more material separates passages and doesn't close them.
        while closing and (following := next(rules, None)) and _is_material(text, closing.end(), following.start()):
            closing, end = following, following.start()
        if not _is_material(text, start, end):
            continue
        after = closing.end() if closing else len(text)
        next_end = without_closing_instructions(text, after, min(sections.end(after), after + 3 * _OPENING))
        if closing and not _is_material(text, after, next_end):
            yield items(text, start, end, _RULED)
        else:
            yield sections.guarded(items(text, start, sections.material_end(start), _RULED))
            end = sections.end(start)


def _numbered(text: str, lines: str, sections: _Sections) -> Iterator[list[Passage]]:
    labels = [found.start() for found in _NUMBERED.finditer(lines)]
    if len(labels) > 1:
        passages = items(text, labels[0], sections.material_end(labels[-1]), "In a list of numbered sources")
        if passages and passages[-1].end - passages[0].start >= MIN_PASSAGE * len(passages):
            yield sections.guarded(passages)


def _announced(text: str, sections: _Sections) -> list[Passage]:
    """Find context with no marks at all, after "Use the following context…"."""
    opening = text[:_ANNOUNCED_WITHIN]
    if "ollowing" not in opening and "ere is" not in opening and "ere are" not in opening:
        return []
    announcement = _ANNOUNCEMENT.search(opening)
    if not announcement or (line_end := text.find("\n", announcement.end(), 2 * _OPENING)) < 0:
        return []
    end = sections.material_end(line_end)
    start = without_opening_instructions(text, line_end, end)
    if not _is_material(text, start, end):
        return []
    rule = f"After the words “{announcement[0]}”"
    return sections.guarded(_section(text, start, end, bool(announcement["many"]), rule))


def _underlines(text: str, mark: re.Match[str]) -> bool:
    """Whether a row of tildes is exactly as long as the line above it, which makes that a reStructuredText title."""
    if "~" not in mark[1]:
        return False
    title = text[text.rfind("\n", 0, mark.start()) + 1 : mark.start()]
    return len(title.rstrip()) == len(mark[0].strip())


def _is_introduced(text: str, position: int) -> bool:
    lead_in = text[max(position - 300, 0) : position].rstrip().rpartition("\n\n")[2].lower()
    return bool(_MENTION.search(lead_in)) and not _PATTERN.search(lead_in)


def _is_material(text: str, start: int, end: int) -> bool:
    opening = text[start : min(end, start + _OPENING)].strip()
    first_line = opening.partition("\n")[0]
    return len(opening) >= MIN_PASSAGE and not is_instruction(first_line) and not _NEXT_LABEL.match("\n" + opening)
