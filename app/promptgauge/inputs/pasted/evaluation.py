"""The value of a syntax tree that holds only literals. JavaScript is given Python's tree, so both are read here.

What has no value is never made up: a text keeps the variable's name, a field or an item is left out, and the paste
lists it as unresolved. Only a conversation of which nothing is known is refused.
"""

import ast
import re
import textwrap
from typing import Any

from promptgauge.core.bounds import MAX_BYTES, too_deep
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice
from promptgauge.inputs.pasted.paste import Paste

CONVERSATION = ("messages", "contents", "input", "prompt")
JSON_TEXT = re.compile(r'\s*+\{\s*+"(?:.*?")??(?:messages|contents|input)"\s*:', re.S)  # a string that is a body

_MAX_VALUES = 1_000_000  # names can refer to each other, and so multiply
_SHOWN = 60  # characters of an expression
# The fields beside the conversation that bear on the count.
_COUNTED = re.compile(
    r"system.*|instructions|tool.*|function.*|response_?(?:format|model|schema)|text(?:_format)?|output.*|config|json"
    r"|extra_body|mcp_servers|schema|documents|thinking.*|reasoning.*|previous_.*|conversation|cached_?content",
    re.I,
)
_OF_THE_CLIENT = re.compile(r"post_parser|timeout|(?:abort)?signal|(?:extra_)?headers|api_?key", re.I)
_JSON_NAMES = {"true": True, "false": False, "null": None, "undefined": None, "NOT_GIVEN": None}
_LANGCHAIN_TYPES = {
    "SystemMessage": "system",
    "HumanMessage": "human",
    "AIMessage": "ai",
    "AIMessageChunk": "ai",
    "ToolMessage": "tool",
    "FunctionMessage": "function",
    "ChatMessage": "chat",
}
_ELIDED = re.compile(r"^(?:Object|Array|\.\.\.|…)$|\d+ more (?:item|character)s?$")


class _NotLiteral(Exception):
    def __init__(self, node: ast.expr) -> None:
        self.node = node


def evaluate(node: ast.expr, names: dict[str, ast.expr]) -> Paste:
    """Work out a literal, or a call's keywords. `names` are those that the code binds once and never changes."""
    evaluator = _Evaluator(names)
    try:
        if isinstance(node, ast.Call) and not is_message(node):
            value = evaluator.fields(node, False)
        else:
            value = evaluator.value(node, not isinstance(node, ast.Dict))
    except _NotLiteral as error:
        raise _refusal(error.node) from None
    except RecursionError:
        raise too_deep() from None
    unseen, settings = dict.fromkeys(evaluator.unseen), dict.fromkeys(evaluator.settings)
    notices = [Notice(f"The value of `{source}` is not in the paste", "unseen") for source in unseen]
    if settings:
        notices.append(Notice(f"Left out, as their values are not literals: {', '.join([*settings][:10])}."))
    return Paste(value, notices=tuple(notices), unresolved=(*unseen, *settings))


def callee(call: ast.Call) -> str:
    """Give the last name before a call's brackets."""
    match call.func:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
    return ""


def is_message(node: ast.AST) -> bool:
    """Tell whether a node builds one of LangChain's messages."""
    return isinstance(node, ast.Call) and callee(node) in _LANGCHAIN_TYPES


def changed_later(line: int) -> InputError:
    """Refuse a request that the code goes on to alter."""
    return InputError(
        f"The request on line {line} may be changed after it is built, and pasted code is never run. "
        "Paste it alone, or print the finished request as JSON."
    )


def binds_tools() -> InputError:
    """Refuse LangChain code whose tools or schema are not among its messages."""
    return InputError("The code binds tools or a schema, and pasted code is never run. Paste the request as JSON.")


def broken(node: ast.expr, subject: str) -> InputError:
    """Refuse code that has a syntax error, or two values with no comma between them."""
    return InputError(
        f"{subject} is broken {_place(node).lower()}: a comma, a quote or a bracket is missing near here."
    )


def elided(node: ast.expr, source: str) -> InputError:
    """Refuse a request that was not printed whole."""
    return InputError(
        f"{_place(node)}, part of the request was left out when it was printed (`{source[-40:]}`). "
        "Print it whole, with JSON.stringify or json.dumps."
    )


def _refusal(node: ast.expr) -> InputError:
    if _ELIDED.search(source := _source(node)):
        return elided(node, source)
    return InputError(
        f"{_place(node)}, `{source}` is not a literal, and pasted code is never run. "
        "Put its value in its place, or print the request as JSON."
    )


def _place(node: ast.expr) -> str:
    return f"At line {getattr(node, 'lineno', 1)}, column {getattr(node, 'col_offset', 0) + 1}"


def _source(node: ast.expr) -> str:
    try:
        source = " ".join(ast.unparse(node).split())
    except (RecursionError, ValueError):
        return "an expression"
    return source if len(source) <= _SHOWN else f"{source[:_SHOWN]}…"


class _Evaluator:
    """Works out literals, names bound to them, and SDK types built from keywords."""

    def __init__(self, names: dict[str, ast.expr]) -> None:
        self.unseen: list[str] = []  # expressions that would add to the count
        self.settings: list[str] = []  # the keys of those that would not
        self._names = names
        self._values = 0
        self._characters = 0

    def value(self, node: ast.expr, counted: bool) -> Any:
        self._values += 1
        self._spend(0)
        match node:
            case ast.Constant(value=str() | bytes() as text):
                self._spend(len(text))
                return text
            case ast.Constant(value=int() | float() | None as constant):
                return constant
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return -number
            case ast.List(elts=elements) | ast.Tuple(elts=elements):
                return self._list(elements, counted)
            case ast.Name(id=name) if name in self._names:
                return self.value(self._names[name], counted)
            case ast.Name(id=name) if name in _JSON_NAMES:
                return _JSON_NAMES[name]
            case ast.BinOp(op=ast.Add()):
                return self._sum(node, counted)
            case ast.BinOp(op=ast.Mult()):
                text, times = self.value(node.left, counted), self.value(node.right, counted)
                if isinstance(text, str) and isinstance(times, int):
                    self._spend(len(text) * max(times, 0))
                    return text * times if text else ""
            case ast.JoinedStr(values=pieces):
                return "".join([self._piece(piece, counted) for piece in pieces])
            case (
                ast.Call(func=ast.Constant() | ast.JoinedStr() | ast.Dict() | ast.List() | ast.Tuple())
                | ast.Subscript(value=ast.Dict() | ast.List(), slice=ast.Dict() | ast.Tuple())
            ):
                raise broken(node, "The code")
            case ast.FormattedValue(conversion=-1, format_spec=None):
                return self.value(node.value, counted)
            case ast.FormattedValue():
                raise _NotLiteral(node.value)
            case ast.Dict():
                return self.fields(node, counted)
            case ast.Call():
                return self._result(node, counted)
        raise _NotLiteral(node)

    def fields(self, node: ast.Call | ast.Dict, counted: bool) -> dict[str, Any]:
        if isinstance(node, ast.Call):
            pairs = [(keyword.arg, keyword.value) for keyword in node.keywords]
        else:
            pairs = [
                (str(self.value(key, True)) if key else None, value)
                for key, value in zip(node.keys, node.values, strict=True)
            ]
        fields = {}
        for key, value in pairs:
            is_counted = counted or key is None or key in CONVERSATION or bool(_COUNTED.fullmatch(key))
            try:
                found = self.value(value, is_counted)
            except _NotLiteral as error:
                if not counted and (key in CONVERSATION or isinstance(value, ast.Dict)):  # or a wrapper around it
                    raise
                if counted and key in ("content", "text"):
                    fields[key] = self._unknown(error.node)
                elif is_counted:
                    self._unknown(error.node)
                elif not _OF_THE_CLIENT.fullmatch(str(key)):
                    self.settings.append(str(key))
                continue
            if key is not None:
                fields[key] = found
            elif isinstance(found, dict):
                fields.update(found)
        return fields

    def _spend(self, characters: int) -> None:
        self._characters += characters
        if self._values > _MAX_VALUES or self._characters > MAX_BYTES:
            raise InputError("The code builds a request that is too large to read.")

    def _unknown(self, node: ast.expr) -> str:
        """List an expression that has no value, and give its name as it stands in a text."""
        source = _source(node)
        if _ELIDED.search(source):
            raise elided(node, source)
        self.unseen.append(source)
        return source if source.startswith(("$", "%")) else f"{{{source}}}"

    def _piece(self, node: ast.expr, counted: bool) -> str:
        try:
            piece = self.value(node, counted)
            if type(piece) not in (str, int):
                raise _NotLiteral(node)
        except _NotLiteral as error:
            if not counted:
                raise
            return self._unknown(error.node)
        return str(piece)

    def _sum(self, node: ast.BinOp, counted: bool) -> Any:
        """Add texts or lists. Where one side is unknown, the other says which of them it is."""
        sides: list[Any] = []
        for side in (node.left, node.right):
            try:
                sides.append(self.value(side, counted))
            except _NotLiteral as error:
                sides.append(error.node)
        kinds = {type(side) for side in sides if not isinstance(side, ast.expr)}
        if kinds not in ({str}, {list}) or (not counted and any(isinstance(side, ast.expr) for side in sides)):
            raise _NotLiteral(node)
        left, right = (self._unknown(side) if isinstance(side, ast.expr) else side for side in sides)
        return left + right if kinds == {str} else [item for side in sides if type(side) is list for item in side]

    def _list(self, elements: list[ast.expr], counted: bool) -> list[Any]:
        items, unknown = [], []
        for element in elements:
            try:
                found = (
                    self.value(element.value, counted)
                    if isinstance(element, ast.Starred)
                    else [self.value(element, counted)]
                )
                if not isinstance(found, list):
                    raise _NotLiteral(element)
                items += found
            except _NotLiteral as error:
                unknown.append(error.node)
        if unknown and not (items and counted):
            raise _NotLiteral(unknown[0])
        for node in unknown:
            self._unknown(node)
        return items

    def _result(self, call: ast.Call, counted: bool) -> Any:
        name = callee(call)
        if name in _LANGCHAIN_TYPES:  # as its model_dump() gives it
            try:
                given = self.value(call.args[0], True) if call.args else {}
            except _NotLiteral as error:
                given = self._unknown(error.node)
            content = given if isinstance(given, dict) else {"content": given}
            return {"type": _LANGCHAIN_TYPES[name], "additional_kwargs": {}, **content, **self.fields(call, True)}
        match call:
            case ast.Call(args=[], keywords=[_, *_]) if name in ("dict", "from_text") or name[:1].isupper():
                return self.fields(call, counted)
            case ast.Call(args=[], func=ast.Attribute(value=text, attr="strip")):
                return self._text(text).strip()
            case ast.Call(args=[lines], func=ast.Attribute(value=separator, attr="join")):
                between, texts = self._text(separator), self.value(lines, True)
                if isinstance(texts, list) and all(isinstance(text, str) for text in texts):
                    self._spend(len(between) * len(texts))
                    return between.join(texts)
            case ast.Call(args=[text]) if name == "dedent":
                return textwrap.dedent(self._text(text))
        raise _NotLiteral(call)

    def _text(self, node: ast.expr) -> str:
        text = self.value(node, True)
        if not isinstance(text, str):
            raise _NotLiteral(node)
        return text
