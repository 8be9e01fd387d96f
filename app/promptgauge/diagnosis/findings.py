"""Ways to make a request smaller. Each is tried on a copy, and its saving is measured by recounting."""

import base64
import io
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import ceil

from promptgauge.apis.editing.edits import Edits, can_edit
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.notices import show_path
from promptgauge.core.parts import Node
from promptgauge.core.request import Media, Request, Text, Tool, ToolCall, ToolResult, walk
from promptgauge.core.text import compact_json
from promptgauge.counting import Breakdown, count
from promptgauge.fitting.room import ceiling
from promptgauge.fitting.shortening import head, marked, shrunk
from promptgauge.framing.media.files import image_size
from promptgauge.inputs.passages import find_passages

_MIN_SAVING = 20  # tokens
_MIN_SHARE = 0.002  # of the request
_MIN_REPEAT = 120  # characters
_LARGE_RESULT, _SHORTENED_RESULT = 2000, 500  # tokens
_COSTLIEST_TOOLS = 3
_SHORT_ANSWER = 1024  # tokens
_SMALL_IMAGE = 768  # pixels on the long edge
_JSON_MISSES = 50  # each costs a pass over the text

_LONG_LINE = re.compile(r"[^\n]{200,}")
_DENSE_WORD = 60  # characters
_LONG_FRACTION = re.compile(r"\.\d{4}")
_DENSE = re.compile(
    rf"(?<![\w+/=-])(?:[A-Za-z0-9+/=_-]{{{_DENSE_WORD},}}+(?:\r?\n|\\n)?)++"
    r"|(?<![\d.-])(?:-?\d++\.\d{4,}+[,\s]++){30,}+"
)
_INDENTED = re.compile(r"[{\[]\r?\n[ \t]+[\"{\[\d-]")


@dataclass(frozen=True, slots=True)
class Finding:
    """Savings are each measured alone, so two that touch the same text don't add up."""

    kind: str
    title: str
    advice: str
    path: str  # of the first place
    saved: int = 0


_Trial = tuple[Finding, Request]


def find_savings(breakdown: Breakdown) -> list[Finding]:
    """List the findings that are worth acting on, largest saving first."""
    model = breakdown.basis.model
    before = sum(part.tokens for part in breakdown.basis.local_parts)
    findings = list(_large_reserve(breakdown))
    finders = (_repeats, _large_results, _costly_tools, _dense_text, _indented_json, _detailed_images)
    for finder in finders if can_edit(breakdown.basis.request) else ():
        for finding, changed in finder(breakdown):
            findings.append(replace(finding, saved=before - count(changed, model, passages=[]).total))
    worthwhile = [finding for finding in findings if finding.saved >= max(_MIN_SAVING, before * _MIN_SHARE)]
    return sorted(worthwhile, key=lambda finding: -finding.saved)


def _blocks(request: Request) -> Iterator[Node]:
    return (block for message in request.messages for block in walk(message.blocks))


def _rewritten(request: Request, rewrite: Callable[[Text], str], finding: Finding) -> Iterator[_Trial]:
    edits, paths = Edits(request), []
    for block in _blocks(request):
        if isinstance(block, Text) and (text := rewrite(block)) != block.text:
            edits.put_text(block, text)
            paths.append(show_path(block.path))
    if paths:
        more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
        yield replace(finding, path=paths[0] + more), edits.apply()


def _repeats(breakdown: Breakdown) -> Iterator[_Trial]:
    request, seen = breakdown.basis.request, set()
    passages = find_passages(request)

    def is_repeat(text: str) -> bool:
        text = text.strip()
        was_seen = text in seen
        seen.add(text)
        return was_seen and len(text) >= _MIN_REPEAT

    def without_repeats(node: Text) -> str:
        text = node.text
        if len(text) < _MIN_REPEAT:
            return text
        if is_repeat(text):
            return ""
        whole, kept, position = text.strip(), [], 0
        for passage in passages.get(node, ()):
            if (inner := text[slice(*passage.inner)]) != whole and is_repeat(inner):
                kept.append(text[position : passage.start])
                position = passage.end
        # Lines have their own marks in `seen`, or a passage of one line would repeat itself.
        return _LONG_LINE.sub(lambda line: "" if is_repeat(f"¶{line[0]}") else line[0], "".join(kept) + text[position:])

    advice = "The same passage, paragraph or message is sent more than once. Keep the first."
    return _rewritten(request, without_repeats, Finding("repeat", "Repeated text", advice, ""))


def _large_results(breakdown: Breakdown) -> Iterator[_Trial]:
    request = breakdown.basis.request
    tokens: dict[Node, int] = {}
    for part in breakdown.basis.local_parts:
        tokens[part.node] = tokens.get(part.node, 0) + part.tokens
    least = min(_LARGE_RESULT, max(2 * _SHORTENED_RESULT, breakdown.total // 4))
    results = [block for block in _blocks(request) if isinstance(block, ToolResult)]
    names = {inner: each.name for each in results for inner in walk(each.blocks) if tokens.get(inner, 0) >= least}
    if not (large := [block for block in names if isinstance(block, Text)]):
        return iter(())

    def shortened(node: Text) -> str:
        if node not in names:
            return node.text
        length = len(node.text) * _SHORTENED_RESULT // tokens[node]
        return (
            compact_json(shrunk(json.loads(node.text), length))
            if node.stored_as == "json"
            else marked(head(node.text, length))
        )

    largest = max(large, key=tokens.__getitem__)
    title = "An oversized tool result" if len(large) == 1 else f"{len(large):,} oversized tool results"
    advice = (
        f"{names[largest] or 'A tool'} returned {tokens[largest]:,} tokens. "
        f"Return fewer rows or fields: the saving is for about {_SHORTENED_RESULT} tokens a result."
    )
    return _rewritten(request, shortened, Finding("tool_result", title, advice, ""))


def _costly_tools(breakdown: Breakdown) -> Iterator[_Trial]:
    request = breakdown.basis.request
    called = {block.name for block in _blocks(request) if isinstance(block, ToolCall)} | {request.forced_tool}
    tools = [(part.tokens, part.node) for part in breakdown.basis.local_parts if isinstance(part.node, Tool)]
    for _, tool in sorted(tools, key=lambda pair: -pair[0])[:_COSTLIEST_TOOLS]:
        edits = Edits(request)
        edits.remove(tool.path)
        advice = "Shorten its descriptions and schema; the saving is for leaving it out."
        if tool.name not in called:
            advice = "Leave it out where it can't be needed, or shorten its descriptions and schema."
        if len(request.tools) == 1:
            advice += " It is the only tool, so the provider's preamble would go too."
        yield Finding("tool_schema", f"The tool {tool.name}", advice, show_path(tool.path)), edits.apply()


def _dense_text(breakdown: Breakdown) -> Iterator[_Trial]:
    def without(found: re.Match[str]) -> str:
        return "" if len(found[0]) >= 200 and len(set(found[0])) >= 10 else found[0]

    def thinned(node: Text) -> str:
        # The pattern is slow, and most texts have neither a long word nor a long fraction.
        may_match = max(map(len, node.text.split()), default=0) >= _DENSE_WORD or _LONG_FRACTION.search(node.text)
        return _DENSE.sub(without, node.text) if may_match else node.text

    advice = (
        "Encoded data and long runs of numbers cost a token every character or two. Attach the file, or leave it out."
    )
    finding = Finding("dense", "Base64 or other dense text", advice, "")
    return _rewritten(breakdown.basis.request, thinned, finding)


def _indented_json(breakdown: Breakdown) -> Iterator[_Trial]:
    advice = (
        "Models read compact JSON as well. In Python, use json.dumps(value, separators=(',', ':'), ensure_ascii=False)."
    )
    finding = Finding("indented_json", "Indented JSON", advice, "")
    return _rewritten(breakdown.basis.request, lambda node: _compacted(node.text), finding)


def _compacted(text: str) -> str:
    kept, position, search_from, misses = [], 0, 0, 0
    while misses < _JSON_MISSES and (opening := _INDENTED.search(text, search_from)):
        try:
            value, end = json.JSONDecoder().raw_decode(text, opening.start())
            kept += [text[position : opening.start()], compact_json(value)]
            position = search_from = end
        except (ValueError, RecursionError):
            search_from, misses = opening.start() + 1, misses + 1
    return "".join([*kept, text[position:]])


def _detailed_images(breakdown: Breakdown) -> Iterator[_Trial]:
    """Try the images at lower detail. Some providers have a setting for this, and the others count by size."""
    paths = [part.node.path for part in breakdown.parts if isinstance(part.node, Media) and part.node.kind == "image"]
    if not paths:
        return
    copy = Edits(breakdown.basis.request).apply()
    images = [block for block in _blocks(copy) if isinstance(block, Media) and block.kind == "image" and block.data]
    for image in images:
        image.detail = "low"
    advice = "Unless fine print matters, ask for low detail."
    if count(copy, breakdown.basis.model, passages=[]).total >= sum(
        part.tokens for part in breakdown.basis.local_parts
    ):
        advice = f"Unless fine print matters, shrink to {_SMALL_IMAGE} pixels on the long edge."
        for image in images:
            image.data = _small_stand_in(image)
    yield Finding("image", f"{plural(len(images), 'image')} at full detail", advice, show_path(paths[0])), copy


def _small_stand_in(image: Media) -> str | None:
    """Make a blank image of the smaller size, since only the size is counted."""
    from PIL import Image

    try:
        width, height = image_size(image)
    except InputError:  # the count has already said so
        return image.data
    scale, file = min(_SMALL_IMAGE / max(width, height), 1), io.BytesIO()
    Image.new("1", (ceil(width * scale), ceil(height * scale))).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def _large_reserve(breakdown: Breakdown) -> Iterator[Finding]:
    limits = breakdown.basis.limits
    if (
        limits.window is None
        or limits.room is None
        or (breakdown.verdict == "fits" and limits.reserve < limits.window / 2)
    ):
        return
    needed = ceiling(breakdown)
    left = min(limits.window - needed, limits.output_cap or limits.window)
    is_cure = _SHORT_ANSWER / 4 <= left < limits.reserve and needed <= (limits.input_cap or needed)
    lowered = left if is_cure else min(_SHORT_ANSWER, limits.reserve)
    advice = f"{limits.reserve:,} tokens of the window are reserved for the answer. Lower max_tokens to {lowered:,}"
    saved = (replace(limits, reserve=lowered).room or 0) - limits.room
    advice += ", and the request fits as it is." if is_cure else " if the answer is short."
    yield Finding("max_output", "max_tokens takes the room", advice, "", saved)
