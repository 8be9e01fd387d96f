"""A JavaScript or TypeScript object, alone or anywhere in a snippet. The code is never run.

Only literals are parsed, into Python's syntax tree. Any other expression becomes a name that has no value, so
the code around a request need not be whole or valid, and neither need what Node prints.
"""

import ast
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise

from promptgauge.core.bounds import too_deep
from promptgauge.core.errors import InputError
from promptgauge.core.text import well_formed
from promptgauge.inputs.pasted.evaluation import binds_tools, changed_later, evaluate
from promptgauge.inputs.pasted.paste import Paste, is_quoted

_MAX_CODE = 8 * 1024 * 1024
_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*+|/\*.*?(?:\*/|\Z))"""
    r"""|(?P<text>"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`)"""
    r"""|(?P<number>-?\d[\d_]*+(?:\.\d++)?(?:e-?\d++)?)|(?P<name>[\w$]++)|\.\.\.|=>|[=!]==?|\+=|["'][^\n]*+|\S""",
    re.S,
)
_ESCAPE = re.compile(r"\\(u\{0*[0-9a-fA-F]{1,5}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_TEMPLATE_PIECE = re.compile(r"\$\{([^}]*+)\}?|(?:[^\\$]++|\\.|\$(?!\{))++", re.S)
_CONVERSATION = ("messages", "contents", "input", "prompt")
_SENDS = re.compile(r"create|stream\w*|parse|chat|generate\w*|countTokens|stringify|Converse\w*Command")
_HOLDS_REQUEST = re.compile(rf"""[{{,]\s*(?:messages|contents):\s*\[|(?:{_SENDS.pattern})\(\s*\{{""")
_BARE_KEY = re.compile(r"^[ \t]*+(?:messages|contents): ?\[", re.M)
_BARE_MESSAGES = re.compile(r"(?:(?:const|let|var) messages\b[^=\n]{0,100}=|\.invoke\()\s*+(?=\[\s*(?:\{|new ))")


def parse_literal(text: str) -> Paste | None:
    """Read one object or array. None if the text is more or less than that."""
    code = _Code(text)
    end = len(code.words) - 1 if code.words[-1:] == [";"] else len(code.words)
    return evaluate(code.parse(0, end), {}) if code.closers.get(0) == end - 1 else None


def parse_call(text: str) -> Paste | None:
    """Read the last request that the code sends or builds. None if this is no such code."""
    if len(text) > _MAX_CODE or not any(sign.search(text) for sign in (_HOLDS_REQUEST, _BARE_KEY, _BARE_MESSAGES)):
        return None
    code = _Code(text)
    found = code.requests() or code.message_lists()
    if not found:
        return None
    start, end = found[-1], code.closers.get(found[-1])
    if is_quoted(text, code.tokens[start].start(), len(text) if end is None else code.tokens[end].end()):
        return None
    if end is None:
        raise InputError(f"The object that opens on line {code.line(start)} is never closed. Was it cut short?")
    names = code.constants()
    if code.words[start - 1] == "=" and not any(code.is_at(value, start) for value in names.values()):
        raise changed_later(code.line(start))
    if "bindTools" in code.words or "withStructuredOutput" in code.words:
        raise binds_tools()
    paste = evaluate(code.parse(start, end + 1), names)
    return paste.last_of(len(found))


class _Code:
    """The tokens of a snippet. A stretch of them is given by its first index and the index after its last."""

    def __init__(self, text: str) -> None:
        if len(text) > _MAX_CODE:
            raise InputError("JavaScript above 8 MB is not read. Save the request with JSON.stringify.")
        self._text = text
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", text))]
        self.tokens = [token for token in _TOKEN.finditer(text) if token.lastgroup != "comment"]
        self.words = [token[0] for token in self.tokens]
        self.closers: dict[int, int] = {}
        self._parents: list[int] = []  # for each token, the bracket that it is in, or -1
        opened = [-1]
        for at, word in enumerate(self.words):
            self._parents.append(opened[-1])
            if word in ("(", "[", "{"):
                opened.append(at)
            elif opened[-1] >= 0 and self.words[opened[-1]] + word in ("()", "[]", "{}"):
                self.closers[opened.pop()] = at

    def line(self, at: int) -> int:
        return bisect(self._line_starts, self.tokens[at].start())

    def requests(self) -> list[int]:
        """Find the objects that are passed to an SDK or, failing that, hold a list of messages."""
        sent, spread, built = set(), set(), set()
        for at, word in enumerate(self.words):
            key, start = word.strip("'\""), self._parents[at]
            if start < 0 or self.words[start] != "{" or self.words[at - 1] not in ("{", ","):
                continue
            is_sent = start > 1 and self.words[start - 1] == "(" and _SENDS.fullmatch(self.words[start - 2])
            if is_sent and key in _CONVERSATION:
                sent.add(start)
            elif is_sent and key == "...":
                spread.add(start)
            elif key in ("messages", "contents") and self.words[at + 1 : at + 3] == [":", "["]:
                built.add(start)
        return sorted(sent or (built and spread) or built)

    def message_lists(self) -> list[int]:
        """Find messages that stand without a body: passed to LangChain's `invoke`, or named so."""
        starts = {found.end() for found in _BARE_MESSAGES.finditer(self._text)}
        return [at for at, token in enumerate(self.tokens) if token.start() in starts]

    def is_at(self, node: ast.expr, at: int) -> bool:
        return self._line_starts[node.lineno - 1] + node.col_offset == self.tokens[at].start()

    def constants(self) -> dict[str, ast.expr]:
        """Find the names that are bound once, and that nothing such as `push` may change afterwards."""
        stretches = {}
        bindings: Counter[str] = Counter()
        reached_into = set()
        for at, (before, name, after) in enumerate(zip(["", *self.words], self.words, self.words[1:], strict=False)):
            if before in ("const", "let", "var"):
                bindings[name] += 1
                head = self.words[at : at + 30]  # with room for a type
                if after in (":", "=") and "=" in head and ";" not in head[: head.index("=")]:
                    stretches[name] = at + head.index("=") + 1
            elif (before in ("(", ",") and self._is_parameter(at)) or (before != "." and after in ("=", "+=")):
                bindings[name] += 1
            elif before != "." and after in (".", "["):
                reached_into.add(name)
        values = {name: self.parse(at, self._end_of_statement(at)) for name, at in stretches.items()}
        return {
            name: value
            for name, value in values.items()
            if bindings[name] == 1 and (name not in reached_into or isinstance(value, ast.JoinedStr))
        }

    def parse(self, start: int, end: int) -> ast.expr:
        try:
            return self._expression(start, end)
        except RecursionError:
            raise too_deep() from None

    def _is_parameter(self, at: int) -> bool:
        opener = self._parents[at]
        closer = self.closers.get(opener)
        if closer is None or self.words[opener] != "(" or self.words[opener - 1] in ("if", "while", "for", "switch"):
            return False
        return self.words[closer + 1 : closer + 2] in (["{"], ["=>"], [":"])

    def _wraps_text(self, start: int, end: int) -> bool:
        return end - start > 3 and self.closers.get(end - 3) == end - 1 and bool(self.tokens[end - 2]["text"])

    def _outermost(self, start: int, end: int) -> Iterator[int]:
        while start < end:
            yield start
            start = self.closers.get(start, start) + 1

    def _split(self, start: int, end: int, *dividers: str) -> list[tuple[int, int]]:
        edges = [start - 1, *(at for at in self._outermost(start, end) if self.words[at] in dividers), end]
        return [(left + 1, right) for left, right in pairwise(edges) if right > left + 1]

    def _end_of_statement(self, start: int) -> int:
        for at in self._outermost(start, len(self.words)):
            is_new_line = at > start and "\n" in self._text[self.tokens[at - 1].end() : self.tokens[at].start()]
            starts_anew = is_new_line and self.tokens[at]["name"] and self.words[at - 1] != "+"
            if starts_anew or self.words[at] in (";", ",", "}", ")"):
                return at
        return len(self.words)

    def _expression(self, start: int, end: int) -> ast.expr:
        if start >= end:
            return self._placed(ast.Name("…"), start - 1)
        end = next((at for at in self._outermost(start + 1, end) if self.words[at] in ("as", "satisfies")), end)
        terms = [self._placed(self._term(*term), term[0]) for term in self._split(start, end, "+") or [(start, end)]]
        if len(terms) > 1 and all(isinstance(term, ast.JoinedStr) for term in terms):  # Node prints one for each line
            return self._placed(ast.JoinedStr(terms), start)
        return reduce(lambda left, right: self._placed(ast.BinOp(left, ast.Add(), right), start), terms)

    def _term(self, start: int, end: int) -> ast.expr:
        token, word = self.tokens[start], self.words[start]
        is_whole = self.closers.get(start, start) == end - 1
        if is_whole and token["text"]:
            return self._string(start)
        if is_whole and token["number"] and len(word) < 30:
            digits = word.replace("_", "")
            return ast.Constant(int(digits) if digits.lstrip("-").isdigit() else float(digits))
        if is_whole and word == "{":
            return self._object(start + 1, end - 1)
        if is_whole and word == "[":
            return ast.List([self._expression(*item) for item in self._split(start + 1, end - 1, ",")])
        if word == "..." and end == start + 2:
            return ast.Starred(self._expression(start + 1, end))
        if word == "new" and self.closers.get(start + 2) == end - 1:
            arguments = [self._expression(*item) for item in self._split(start + 3, end - 1, ",")]
            return ast.Call(ast.Name(self.words[start + 1]), arguments, [])
        if end == start + 5 and self.words[start + 1 : end] == [".", "trim", "(", ")"]:
            return ast.Call(ast.Attribute(self._expression(start, start + 1), "trim"), [], [])
        return ast.Name(self._text[token.start() : self.tokens[end - 1].end()])

    def _object(self, start: int, end: int) -> ast.Dict:
        fields = ast.Dict([], [])
        for first, last in self._split(start, end, ","):
            key = ast.Constant(self.words[first].strip("'\""))
            has_key = last > first + 1 and self.words[first + 1] == ":"
            if has_key and self.words[first + 2 : last] == ["undefined"]:
                continue
            if has_key and key.value == "model" and self._wraps_text(first + 2, last):  # openai("gpt-4o")
                value = self._expression(last - 2, last - 1)
            elif has_key:
                value = self._expression(first + 2, last)
            else:  # a name that is its own key, a spread, or something that has no value
                value = self._expression(first + 1 if key.value == "..." else first, last)
            fields.keys.append(key if has_key or (last == first + 1 and key.value != "...") else None)
            fields.values.append(value)
        return fields

    def _string(self, at: int) -> ast.JoinedStr:
        quote, inside = self.words[at][0], self.words[at][1:-1]
        if quote != "`":
            return ast.JoinedStr([ast.Constant(unescaped(inside))])
        pieces = [
            ast.Constant(unescaped(piece[0])) if piece[1] is None else ast.Name(piece[1].strip())
            for piece in _TEMPLATE_PIECE.finditer(inside)
        ]
        return ast.JoinedStr([self._placed(piece, at) for piece in pieces])

    def _placed(self, node: ast.expr, at: int) -> ast.expr:
        node.lineno = self.line(at)
        node.col_offset = self.tokens[at].start() - self._line_starts[node.lineno - 1]
        return node


def unescaped(text: str) -> str:
    """Replace the backslash escapes of a JavaScript string, which a shell's $'…' shares."""
    return well_formed(_ESCAPE.sub(_character, text))


def _character(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:].strip("{}"), 16)) if len(code) > 1 else _ESCAPED.get(code, code)
