"""The value of a syntax tree that holds only literals. JavaScript is given Python's tree, so both are read here."""

import ast
import re
import textwrap
from typing import Any

from promptgauge.core.bounds import MAX_BYTES, too_deep
from promptgauge.core.errors import InputError
from promptgauge.inputs.pasted.paste import Paste

_MAX_VALUES = 1_000_000  # names can refer to each other, and so multiply
_COUNTED = {"messages", "input", "contents", "prompt", "system", "instructions", "tools", "functions", "toolConfig"}
_COUNTED |= {"system_instruction", "systemInstruction", "response_format", "text", "text_format", "output_format"}
_COUNTED |= {"config", "json", "extra_body", "output_config", "mcp_servers", "response_model", "schema", "documents"}
# The server holds what these name, so all that matters is that they are there.
_STORED = {"previous_response_id", "previous_interaction_id", "conversation", "cached_content", "cachedContent"}
_OF_THE_CLIENT = {"post_parser", "timeout", "signal", "abortSignal"}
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
        raise InputError(_cause(error.node)) from None
    except RecursionError:
        raise too_deep() from None
    note = f"Left out, as their values are not literals: {', '.join(evaluator.left_out[:10])}."
    return Paste(value).noting(note) if evaluator.left_out else Paste(value)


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


def _cause(node: ast.expr) -> str:
    place = f"At line {node.lineno}, column {node.col_offset + 1}"
    try:
        source = ast.unparse(node)
    except (RecursionError, ValueError):
        source = "this"
    if _ELIDED.search(source):
        return (
            f"{place}, part of the request was left out when it was printed (`{source[-40:]}`). "
            "Print it whole, with JSON.stringify or json.dumps."
        )
    return (
        f"{place}, `{source[:60]}` is not a literal, and pasted code is never run. "
        "Put its value in its place, or print the request as JSON."
    )


class _Evaluator:
    """Works out literals, names bound to them, and SDK types built from keywords."""

    def __init__(self, names: dict[str, ast.expr]) -> None:
        self.left_out: list[str] = []
        self._names = names
        self._values = 0
        self._characters = 0

    def value(self, node: ast.expr, counted: bool) -> Any:
        self._values += 1
        if self._values > _MAX_VALUES or self._characters > MAX_BYTES:
            raise InputError("The code builds a request that is too large to read.")
        match node:
            case ast.Constant(value=str() | bytes() as text):
                self._characters += len(text)
                return text
            case ast.Constant(value=int() | float() | None as constant):
                return constant
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return -number
            case ast.List(elts=elements) | ast.Tuple(elts=elements):
                return [item for element in elements for item in self._items(element, counted)]
            case ast.Name(id=name) if name in self._names:
                return self.value(self._names[name], counted)
            case ast.Name(id=name) if name in _JSON_NAMES:
                return _JSON_NAMES[name]
            case ast.BinOp(op=ast.Add()):
                left, right = self.value(node.left, counted), self.value(node.right, counted)
                if type(left) is type(right) and isinstance(left, str | list):
                    return left + right
            case ast.JoinedStr(values=pieces):
                return "".join(str(self.value(piece, counted)) for piece in pieces)
            case ast.FormattedValue(conversion=-1, format_spec=None):
                return self.value(node.value, counted)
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
            is_counted = counted or key is None or key in _COUNTED
            try:
                found = self.value(value, is_counted)
            except _NotLiteral:
                if key in _STORED:
                    fields[key] = "unknown"
                # A time-out or a header doesn't change the count, but a wrapper around the body does.
                elif is_counted or isinstance(value, ast.Dict):
                    raise
                elif key not in _OF_THE_CLIENT:
                    self.left_out.append(str(key))
                continue
            if key is not None:
                fields[key] = found
            elif isinstance(found, dict):
                fields.update(found)
        return fields

    def _items(self, element: ast.expr, counted: bool) -> list[Any]:
        if not isinstance(element, ast.Starred):
            return [self.value(element, counted)]
        items = self.value(element.value, counted)
        if not isinstance(items, list):
            raise _NotLiteral(element)
        return items

    def _result(self, call: ast.Call, counted: bool) -> Any:
        name = callee(call)
        if name in _LANGCHAIN_TYPES:  # as its model_dump() gives it
            given = self.value(call.args[0], True) if call.args else {}
            content = given if isinstance(given, dict) else {"content": given}
            return {"type": _LANGCHAIN_TYPES[name], "additional_kwargs": {}, **content, **self.fields(call, True)}
        match call:
            case ast.Call(args=[], keywords=[_, *_]) if name in ("dict", "from_text") or name[:1].isupper():
                return self.fields(call, counted)
            case ast.Call(args=[], func=ast.Attribute(value=text, attr="strip" | "trim")):
                return self._text(text).strip()
            case ast.Call(args=[text]) if name == "dedent":
                return textwrap.dedent(self._text(text))
        raise _NotLiteral(call)

    def _text(self, node: ast.expr) -> str:
        text = self.value(node, True)
        if not isinstance(text, str):
            raise _NotLiteral(node)
        return text
