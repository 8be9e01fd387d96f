"""Passages that the prompt's author set apart with tags, fences, a heading or numbers."""

import re
from collections.abc import Iterator
from itertools import chain

from promptgauge.formats.passages.stretches import (
    MIN_PASSAGE,
    NUMBER_LABEL,
    Passage,
    Span,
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

_FENCE = re.compile(r"(```+|\"\"\"|'''|\n~~~+)(?:[\w+#-]{0,20}[ \t\r]*\n)?")
_RULE = re.compile(r"[ \t]*+(?:-{3,80}|={3,80}|#{3,80}|\*{3,80})(?: ?(?:BEGIN|START|END)[^\n]{0,60})?[ \t\r]*(?=\n|$)")
_MENTION = re.compile(rf"\b(?:{_MANY}|{_ONE})\b")  # in lower case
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
    r"\n(?:#{1,4} )?\**(?:(?:user|helpful|final|your) )?(?:question|query|answer|instructions?|task|rules|guidelines"
    r"|(?:chat|conversation) history|response|output(?: format)?|summary|frage|antwort|aufgabe|réponse|pregunta"
    r"|respuesta|问题|質問|回答)\**(?: ?[:：]|[ \r]*\n)",
    re.I,
)
_ANNOUNCEMENT = re.compile(rf"(?:following|here (?:is|are)) (?:\w+ ){{0,3}}(?:(?P<many>{_MANY})|{_ONE}|manual)\b", re.I)
_ANNOUNCED_WITHIN = 500  # characters
_OPENING = 1000


def marked_passages(text: str, *, in_system: bool) -> list[Passage]:
    """Rules run from the surest mark to the weakest, and a later one takes only what is still free."""
    examples: list[Span] = []
    found = list(_tagged(text, examples)) if "<" in text and "</" in text else []
    lines = "\n" + text  # a match's offset here is that of the line's first character in `text`
    # Most messages have no marks at all, which a search for one character shows many times faster.
    has_fence = ("`" in text and "```" in text) or ("~" in text and "~~~" in text)
    has_quotes = ('"' in text and '"""' in text) or ("'" in text and "'''" in text)
    candidates = [_fenced(text, in_system)] if has_fence or has_quotes else []
    if "\n" in text and (
        _MARKED_LINE.search(lines) or ((":" in text or "：" in text) and _LABELLED_LINE.search(lines))
    ):
        candidates = [_headed(text, lines), *candidates, _ruled(text), _numbered(text, lines)]
    if not (found or examples or candidates):
        return _announced(text)
    for passages in filter(None, chain(*candidates)):
        start, end = passages[0].start, passages[-1].end
        taken = [*((each.start, each.end) for each in found), *examples]
        if not any(first < end and start < last for first, last in taken):
            found += passages
    return sorted(found) if found or examples else _announced(text)


def _elements(text: str, start: int, end: int) -> list[tuple[str, Span, Span]]:
    """The outermost elements as (name, whole, content). A tag that is only mentioned is never closed."""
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


def _tagged(text: str, examples: list[Span], within: Span | None = None, depth: int = 0) -> Iterator[Passage]:
    elements = _elements(text, *(within or (0, len(text))))
    names = [name for name, _, _ in elements]
    for name, outer, content in elements:
        material = _MATERIAL_TAG.fullmatch(name)
        rule = f"Inside <{name}> tags"
        if _EXAMPLE_TAG.fullmatch(name):
            examples.append(outer)
        elif material and material["many"]:
            yield from _collection(text, content, rule)
        elif material and content[1] - content[0] >= MIN_PASSAGE:
            inner = _innermost(text, content)
            # One document keeps its tags when it is cut away; one of several takes its tags with it.
            yield Passage(*(outer if names.count(name) > 1 else inner), rule, inner)
        elif depth < 3:
            yield from _tagged(text, examples, content, depth + 1)


def _collection(text: str, content: Span, rule: str, depth: int = 0) -> list[Passage]:
    children = _elements(text, *content)
    if len(children) == 1 and depth < 3 and (nested := _MATERIAL_TAG.fullmatch(children[0][0])) and nested["many"]:
        return _collection(text, children[0][2], rule, depth + 1)
    if children and all(_MATERIAL_TAG.fullmatch(name) or _RECORD_TAG.fullmatch(name) for name, _, _ in children):
        tagged_share = sum(end - start for _, (start, end), _ in children) / (content[1] - content[0])
        if tagged_share > 0.5:
            return [Passage(*outer, rule, _innermost(text, inner)) for _, outer, inner in children]
    return items(text, *content, rule)


def _innermost(text: str, content: Span) -> Span:
    """A record's main field, as opposed to its source and title."""
    start, end = trimmed(text, *content)
    if text.startswith("<", start) and text.endswith(">", start, end) and (children := _elements(text, start, end)):
        longest = max((inner for _, _, inner in children), key=lambda span: span[1] - span[0])
        if longest[1] - longest[0] > (end - start) / 2 or len(children) <= 4:
            return trimmed(text, *longest)
    return start, end


def _headed(text: str, lines: str) -> Iterator[list[Passage]]:
    position = 0
    while heading := _HEADING.search(lines, position):
        start, level = heading.end() - 1, heading["level"]
        sibling = re.compile(rf"\n#{{1,{len(level)}}} ") if level else None
        ends = [found.start() for end in (sibling, _NEXT_LABEL) if end and (found := end.search(text, start))]
        end = min(ends, default=len(text))
        position = max(end, heading.end())
        start, end = trimmed(text, start, end)
        if _FENCE.match(text, start) or _RULE.match(text, start) or text.startswith("You ", start):
            position = heading.end()  # its own marks say where it ends, or it describes the assistant
            continue
        yield _section(
            text, start, end, bool(heading["many"]), f"Under the heading “{heading[0].strip().strip('#*: ')}”"
        )


def _section(text: str, start: int, end: int, many: bool, rule: str) -> list[Passage]:
    return (items if many else whole)(text, start, without_closing_instructions(text, start, end), rule)


def _fenced(text: str, in_system: bool) -> Iterator[list[Passage]]:
    position = 0
    while fence := _FENCE.search(text, position):
        position = fence.end()
        # "The text between triple quotes (\"\"\")" mentions a fence and doesn't open one.
        if text.startswith((")", ".", ",", " "), position) or (end := text.find(fence[1], position)) < 0:
            continue
        # In a system prompt a fence usually holds an example or an output format.
        if end - position >= _MIN_FENCED and (not in_system or _is_introduced(text, fence.start())):
            yield whole(text, position, end, "Inside a fence or triple quotes")
        position = end + len(fence[1])


def _ruled(text: str) -> Iterator[list[Passage]]:
    rules = chain(filter(None, [_RULE.match(text)]), _LATER_RULE.finditer(text))
    for opening in rules:
        if _is_introduced(text, opening.end()):
            closing = next(rules, None)
            end = closing.start() if closing else len(text)
            # A rule that is followed by more material separates passages and doesn't close them.
            while closing and (following := next(rules, None)) and _is_material(text, closing.end(), following.start()):
                closing, end = following, following.start()
            if closing and _is_material(text, closing.end(), _section_end(text, closing.end())):
                closing = None
            start = opening.end()
            if _is_material(text, start, end):
                yield items(text, start, end if closing else _section_end(text, start), "Between ruled lines")


def _numbered(text: str, lines: str) -> Iterator[list[Passage]]:
    labels = [found.start() for found in _NUMBERED.finditer(lines)]
    if len(labels) > 1:
        passages = items(text, labels[0], _section_end(text, labels[-1]), "In a list of numbered sources")
        if passages and passages[-1].end - passages[0].start >= MIN_PASSAGE * len(passages):
            yield passages


def _announced(text: str) -> list[Passage]:
    """Context with no marks at all, after "Use the following context…"."""
    opening = text[:_ANNOUNCED_WITHIN]
    if "ollowing" not in opening and "ere is" not in opening and "ere are" not in opening:
        return []
    announcement = _ANNOUNCEMENT.search(opening)
    if not announcement or (line_end := text.find("\n", announcement.end(), 2 * _OPENING)) < 0:
        return []
    end = _section_end(text, line_end)
    start = without_opening_instructions(text, line_end, end)
    if not _is_material(text, start, end):
        return []
    return _section(text, start, end, bool(announcement["many"]), f"After the words “{announcement[0]}”")


def _section_end(text: str, start: int) -> int:
    label = _NEXT_LABEL.search(text, start)
    return without_closing_instructions(text, start, label.start() if label else len(text))


def _is_introduced(text: str, position: int) -> bool:
    lead_in = text[max(position - 300, 0) : position].rstrip().rpartition("\n\n")[2].lower()
    return bool(_MENTION.search(lead_in)) and "example" not in lead_in


def _is_material(text: str, start: int, end: int) -> bool:
    opening = text[start : min(end, start + _OPENING)].strip()
    first_line = opening.partition("\n")[0]
    return len(opening) >= MIN_PASSAGE and not is_instruction(first_line) and not _NEXT_LABEL.match("\n" + opening)
