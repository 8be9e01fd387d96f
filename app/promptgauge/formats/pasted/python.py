"""A Python dict or SDK call with literal arguments. The code is parsed and never run."""

import ast
import re
import textwrap
import warnings
from collections import Counter
from typing import Any

from promptgauge.errors import InputError
from promptgauge.formats.bounds import MAX_BYTES, too_deep
from promptgauge.formats.pasted.paste import Paste

_MAX_CODE = 8 * 1024 * 1024  # a syntax tree can take a hundred times the memory of its text
_MAX_VALUES = 1_000_000  # names can refer to each other, and so multiply
_CONVERSATION = {"messages", "input", "contents"}
_COUNTED = {*_CONVERSATION, "system", "instructions", "tools", "functions", "toolConfig", "config", "json"}
_COUNTED |= {"system_instruction", "systemInstruction", "response_format", "text", "text_format", "output_format"}
_MESSAGE_CLASSES = {"SystemMessage": "system", "HumanMessage": "user", "AIMessage": "assistant", "ToolMessage": "tool"}
_JSON_NAMES = {"true": True, "false": False, "null": None}
_CODE_START = re.compile(
    r"\s*(?:#[^\n]*\n\s*){0,50}"
    r"(?:import \w|from [\w.]+ import|(?:async )?(?:with|def) \w+[.(]|(?:await )?[\w.]+(?:\(|\s*=[^=]))"
)
_HOLDS_REQUEST = re.compile(r"""\b(?:messages|contents|input)["']?\s*[=:]""")
_SDK_CALL = re.compile(r"\.(?:create|stream|parse|converse\w*|generate_content\w*|count_tokens|a?completion)\(")


class NotPython(Exception):
    pass


class _NotLiteral(Exception):
    def __init__(self, node: ast.expr) -> None:
        super().__init__(f"line {node.lineno}, column {node.col_offset + 1}")
        self.node = node


def parse_literal(text: str) -> Paste:
    stripped = text.lstrip()
    tree = _tree("(" + text[: len(text) - len(stripped)].replace(" ", "", 1) + stripped + "\n)")
    if len(tree.body) != 1 or not isinstance(statement := tree.body[0], ast.Expr):
        raise NotPython("line 1: it is not one value.")
    return _Reader(tree).paste(statement.value)


def parse_call(text: str) -> Paste | None:
    """The last request that the code sends or builds, or None if this is no such code."""
    if not _CODE_START.match(text) or not _HOLDS_REQUEST.search(text):
        return None
    try:
        tree = _tree(textwrap.dedent(text))
    except NotPython as error:
        if _SDK_CALL.search(text):
            raise InputError(f"The Python code is broken at {error}") from None
        return None
    reader = _Reader(tree)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and _CONVERSATION & _keys(node)]
    dicts = [node for node in ast.walk(tree) if isinstance(node, ast.Dict) and {"messages", "contents"} & _keys(node)]
    candidates: list[ast.expr] = [call for call in calls if _keys(call) & {"messages", "contents", "model"}] or [*dicts]
    found = max(candidates, key=lambda node: node.lineno, default=reader.names.get("messages"))
    return None if found is None else reader.paste(found)


def _tree(code: str) -> ast.Module:
    if len(code) > _MAX_CODE:
        raise InputError("Python code above 8 MB is not read. Save the request with json.dump, and use that file.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as for an unknown escape in the user's text
            return ast.parse(code)
    except (RecursionError, MemoryError):
        raise too_deep() from None
    except SyntaxError as error:
        if "too many nested" in error.msg:
            raise too_deep() from None
        raise NotPython(f"line {error.lineno or 1}, column {error.offset or 1}: {error.msg}.") from None
    except ValueError:
        raise NotPython("a character that source code cannot hold.") from None


def _keys(node: ast.Call | ast.Dict) -> set[Any]:
    if isinstance(node, ast.Call):
        return {keyword.arg for keyword in node.keywords}
    return {key.value for key in node.keys if isinstance(key, ast.Constant)}


class _Reader:
    """Evaluates literals, names that are bound once to a literal, and SDK types built from keywords."""

    def __init__(self, tree: ast.Module) -> None:
        nodes = list(ast.walk(tree))
        bindings = [(target, node.value) for node in nodes if isinstance(node, ast.Assign) for target in node.targets]
        stored = [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
        # messages.append(…) or messages[0] = … may change a value after it is bound.
        reached_into = (node.value for node in nodes if isinstance(node, ast.Attribute | ast.Subscript))
        unsure = {node.id for node in reached_into if isinstance(node, ast.Name)}
        unsure |= {name for name, times in Counter(stored).items() if times > 1}
        self.names = {
            name.id: value for name, value in bindings if isinstance(name, ast.Name) and name.id not in unsure
        }
        self._left_out: list[str] = []
        self._values = 0
        self._characters = 0

    def paste(self, node: ast.expr) -> Paste:
        try:
            value = self._fields(node, False) if isinstance(node, ast.Call) else self._value(node, False)
        except _NotLiteral as error:
            raise InputError(
                f"At {error}, `{ast.unparse(error.node)[:60]}` is not a literal, and pasted code is never run. "
                "Put its value in its place, or print the request as JSON."
            ) from None
        except RecursionError:
            raise too_deep() from None
        note = f"Left out, as their values are not literals: {', '.join(self._left_out[:10])}."
        return Paste(value, warnings=(note,) if self._left_out else ())

    def _value(self, node: ast.expr, counted: bool) -> Any:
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
                return [self._value(element, counted) for element in elements]
            case ast.Name(id=name) if name in self.names:
                return self._value(self.names[name], counted)
            case ast.Name(id=name) if name in _JSON_NAMES:
                return _JSON_NAMES[name]
            case ast.BinOp(op=ast.Add()):
                left, right = self._value(node.left, counted), self._value(node.right, counted)
                if type(left) is type(right) and isinstance(left, str | list):
                    return left + right
            case ast.JoinedStr(values=pieces):
                return "".join(str(self._value(piece, counted)) for piece in pieces)
            case ast.FormattedValue(conversion=-1, format_spec=None):
                return self._value(node.value, counted)
            case ast.Dict():
                return self._fields(node, counted)
            case ast.Call(args=[], keywords=[_, *_], func=ast.Name(id=name) | ast.Attribute(attr=name)):
                if name in _MESSAGE_CLASSES:
                    return {"role": _MESSAGE_CLASSES[name], **self._fields(node, counted)}
                if name in ("dict", "from_text") or name[0].isupper():
                    return self._fields(node, counted)
        raise _NotLiteral(node)

    def _fields(self, node: ast.Call | ast.Dict, counted: bool) -> dict[str, Any]:
        if isinstance(node, ast.Call):
            pairs = [(keyword.arg, keyword.value) for keyword in node.keywords]
        else:  # a bare name as a key is JavaScript's spelling
            pairs = [
                (key.id if isinstance(key, ast.Name) else str(self._value(key, True)) if key else None, value)
                for key, value in zip(node.keys, node.values, strict=True)
            ]
        fields = {}
        for key, value in pairs:
            try:
                found = self._value(value, counted or key is None or key in _COUNTED)
            except _NotLiteral:
                # A time-out or a header doesn't change the count, but a wrapper around the body does.
                if counted or key is None or key in _COUNTED or isinstance(value, ast.Dict):
                    raise
                self._left_out.append(key)
                continue
            if key is not None:
                fields[key] = found
            elif isinstance(found, dict):
                fields.update(found)
        return fields
