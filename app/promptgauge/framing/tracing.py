"""Finding out whose text each stretch of a chat template's output is.

The template is run on texts that carry invisible marks, which are then taken out. Searching the output for the texts
would be misled by trimming, JSON escapes and short messages such as "user".
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from promptgauge.core.parts import Node
from promptgauge.core.request import Json, Tool, ToolCall
from promptgauge.core.text import shared_opening
from promptgauge.framing.prompt import MARKERS, PREAMBLE, PRIMING, TEMPLATE_TEXT, Piece
from promptgauge.framing.turns import definition
from promptgauge.vocab.hf import HuggingFace, TemplateError

# Unicode reserves these noncharacters for a program's own use.
_OPEN, _CLOSE, _END = "\ufdd0", "\ufdd1", "\ufdd2"
_GUARD = "\ufdd3"  # inside a special-token string that is the user's text
_RESERVED = re.compile(f"[{_OPEN}-{_GUARD}]")
_MARK = re.compile(rf"([{_OPEN}{_CLOSE}])(\d+){_END}")
_GO_ON = {"add_generation_prompt": False, "continue_final_message": True}
_PROBE = [{"role": "user", "content": "?"}]
_WORDS_OF_TEXT = 3  # a line of the template's with this many is not a role marker


class Tracer:
    def __init__(self, vocabulary: HuggingFace) -> None:
        self._vocabulary = vocabulary
        self._nodes: list[Node] = []
        self._has_guards = False

    def marked(self, content: list[Piece]) -> str:
        """Write content with its marks, which stay inside a text's outer white space so that trimming works as ever."""
        written = []
        for text, node, _ in content:
            text = self._guarded(text)
            if core := text.strip():
                start, number = len(text) - len(text.lstrip()), self._number(node)
                text = f"{text[:start]}{_OPEN}{number}{core}{_CLOSE}{number}{text[start + len(core) :]}"
            written.append(text)
        return "".join(written)

    def marked_call(self, call: ToolCall, arguments: Any) -> Json:
        """Write a call with its marks.

        A call runs from its name, and from each argument, to the next mark or special token.
        """
        mark, arguments = _OPEN + self._number(call), self._guarded(arguments)
        if isinstance(arguments, dict):
            arguments = {mark + name: value for name, value in arguments.items()}
        else:
            arguments = mark + arguments
        return {"name": mark + self._guarded(call.name), "arguments": arguments}

    def pieces(self, messages: list[Json], tools: list[Tool], options: Json) -> list[Piece]:
        """Render the conversation as counted pieces. They sum to the tokens of the unmarked conversation."""
        definitions = [self._guarded(definition(tool)) for tool in tools]
        rendering = self._vocabulary.apply_template(_each_string(messages, _unmarked), definitions, **options)
        try:
            traced = self._vocabulary.apply_template(messages, definitions, **options)
        except TemplateError:  # it reads something that a mark spoils
            traced = rendering
        preamble: Counter[str] = Counter()
        if tools:
            with suppress(TemplateError):
                traced, preamble = self._with_tools_marked(traced, dict(zip(tools, definitions, strict=True)), options)
        pieces = self._counted(traced, preamble)
        # Marks can change a template's course, as when it tests how a text starts. The unmarked total stands.
        if difference := self._total(rendering) - sum(piece.tokens or 0 for piece in pieces):
            pieces.append(Piece("", MARKERS, difference))
        return pieces

    def other_totals(self, messages: list[Json], tools: list[Tool], options: Json) -> list[int]:
        """Count the prompts that a server may build in place of the template's own, for a request that has any.

        Most servers read a special token's string in a text as that token, and some go on from a last reply.
        """
        is_prefill = messages[-1]["role"] == "assistant"
        if not (is_prefill or self._has_guards):
            return []
        messages = _each_string(messages, _unmarked)
        definitions = [self._guarded(definition(tool)) for tool in tools]
        render, renderings = self._vocabulary.apply_template, []
        if is_prefill:
            with suppress(TemplateError):  # as llama.cpp does
                renderings.append(render(messages[:-1], definitions, **options) + messages[-1]["content"])
            with suppress(TemplateError):  # and vLLM, on request
                renderings.append(render(messages, definitions, **options, **_GO_ON))
        if self._has_guards:
            renderings.append(render(messages, definitions, **options))
            renderings += [rendering.replace(_GUARD, "") for rendering in renderings]
        return list(map(self._total, renderings))

    def _total(self, rendering: str) -> int:
        return sum(self._size(token, text) for token, text in self._segments(rendering))

    def _number(self, node: Node) -> str:
        self._nodes.append(node)
        return f"{len(self._nodes) - 1}{_END}"

    def _guarded(self, value: Any) -> Any:
        special = self._vocabulary.special
        return _each_string(value, lambda text: special.sub(self._guard, _RESERVED.sub("\ufdd4", text)))

    def _guard(self, found: re.Match[str]) -> str:
        self._has_guards = True
        return found[0][0] + _GUARD + found[0][1:]

    def _with_tools_marked(self, traced: str, tools: dict[Tool, Json], options: Json) -> tuple[str, Counter[str]]:
        """Mark each tool's text, and find the preamble's lines.

        A tool's text is what listing it adds to a tiny conversation. The preamble is what the first one adds.
        """

        def probe(*listed: Json) -> str:
            return self._vocabulary.apply_template(_PROBE, list(listed), **options)

        first = next(iter(tools.values()))
        with_one = probe(first)
        texts = [_inserted(with_one, probe(first, written)) for written in tools.values()]
        stretches, reached = [], 0
        for tool, text in zip(tools, texts, strict=True):
            if text and (start := traced.find(text, reached)) >= 0:
                number = self._number(tool)
                stretches += [traced[reached:start], _OPEN + number, text, _CLOSE + number]
                reached = start + len(text)
        around = with_one.replace(texts[0], "\n") if texts[0] else with_one
        return "".join([*stretches, traced[reached:]]), self._lines(around) - self._lines(probe())

    def _lines(self, text: str) -> Counter[str]:
        return Counter(line.strip() for line in self._vocabulary.special.sub("\n", text).splitlines() if line.strip())

    def _counted(self, traced: str, preamble: Counter[str]) -> list[Piece]:
        """Count the text between special tokens, so that the cache spares all but an edited message."""
        segments = [
            list(self._shared(token, list(self._owned(text, preamble)))) for token, text in self._segments(traced)
        ]
        if all(node is MARKERS for _, node, _ in segments[-1]):
            segments[-1] = [Piece(text, PRIMING, tokens) for text, _, tokens in segments[-1]]
        return [piece for segment in segments for piece in segment]

    def _segments(self, traced: str) -> Iterator[tuple[str, str]]:
        """Yield each special token, with the text up to the next."""
        token, start = "", 0
        for found in self._vocabulary.dividers.finditer(traced):
            text = traced[start : found.start()]
            kept = text.rstrip() if found[0] in self._vocabulary.strips_left else text
            yield token, kept
            token, start = text[len(kept) :] + found[0], found.end()
        yield token, traced[start:]

    def _owned(self, traced: str, preamble: Counter[str]) -> Iterator[Piece]:
        split = _MARK.split(traced)
        marks = [("", ""), *zip(split[1::3], split[2::3], strict=True), ("", "")]
        for text, (before, after) in zip(split[::3], pairwise(marks), strict=True):
            # A template that cuts a text, as those that drop thinking do, leaves only one of its marks.
            number = after[1] if after[0] == _CLOSE else ""
            if before[0] == _OPEN:
                number = before[1]
            if number and text:
                yield Piece(text, self._nodes[int(number)])
            elif text:
                yield from (Piece(line, _kind_of(line, preamble)) for line in text.splitlines(keepends=True))

    def _size(self, token: str, text: str) -> int:
        if _GUARD in text:
            return (1 if token else 0) + self._vocabulary.count(text.replace(_GUARD, ""))
        return self._vocabulary.of_template.count(token + text)

    def _shared(self, token: str, pieces: list[Piece]) -> Iterator[Piece]:
        """Share a segment's count among its pieces.

        The longest piece takes what the others leave of the segment's count.
        """
        left = self._size(token, "".join(piece.text for piece in pieces))
        if token:
            yield Piece(token, MARKERS, 1 if pieces else left)
            left -= 1
        longest = max(pieces, key=lambda piece: len(piece.text), default=None)
        shares = [0 if piece is longest else self._size("", piece.text) for piece in pieces]
        left -= sum(shares)
        for piece, tokens in zip(pieces, shares, strict=True):
            yield Piece(piece.text.replace(_GUARD, ""), piece.node, left if piece is longest else tokens)


def _kind_of(line: str, preamble: Counter[str]) -> Node:
    if preamble[words := line.strip()] > 0:
        preamble[words] -= 1
        return PREAMBLE
    return TEMPLATE_TEXT if len(words.split()) >= _WORDS_OF_TEXT else MARKERS


def _inserted(shorter: str, longer: str) -> str:
    """Find the one stretch that `longer` has more, without the separators around it."""
    start = len(shared_opening(shorter, longer))
    return longer[start : start + len(longer) - len(shorter)].strip(", \n")


def _unmarked(text: str) -> str:
    return _MARK.sub("", text)


def _each_string(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): _each_string(item, change) for key, item in value.items()}
    return [_each_string(item, change) for item in value] if isinstance(value, list) else value
