"""A Python value as it is written or printed, or an SDK call anywhere in a snippet. The code is never run."""

import ast
import re
import warnings
from collections import Counter
from typing import Any

from promptgauge.core.bounds import too_deep
from promptgauge.core.errors import InputError
from promptgauge.inputs.pasted.evaluation import binds_tools, callee, changed_later, evaluate, is_message
from promptgauge.inputs.pasted.paste import Paste, is_quoted

_MAX_CODE = 8 * 1024 * 1024  # a syntax tree can take a hundred times the memory of its text
_SENDS = r"create|stream|parse|chat|converse\w*|generate\w*|count_tokens|a?completion"
_SDK_CALL = re.compile(rf"\.(?:{_SENDS})\((?=\s*\w+\s*=)")
_HOLDS_REQUEST = re.compile(r"""(?:messages|contents|input|prompt)["']?\s*[=:]|Message\(|invoke\(""")
_TEXT = r'"""(?:[^"\\]++|\\.|"(?!""))*+"""' + r"""|'''.*?'''|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
_BRACKETS = re.compile(rf"{_TEXT}|#[^\n]*|[()]", re.S)
# What `repr` writes for a member of an enum, and for an object such as a function.
_PRINTED_OBJECT = re.compile(rf"({_TEXT})|<[\w.]+: ('[^'\n]*'|\d+)>|<\w(?:[^<>\n]|<\w+>){{0,300}}>", re.S)


class NotPython(Exception):
    pass


def parse_literal(text: str) -> Paste:
    """Read one value. `NotPython` says where its syntax breaks."""
    text = _PRINTED_OBJECT.sub(lambda found: found[1] or (found[2] or "unprinted").ljust(len(found[0])), text)
    stripped = text.lstrip()
    tree = _tree("(" + text[: len(text) - len(stripped)].replace(" ", "", 1) + stripped + "\n)")
    if len(tree.body) != 1 or not isinstance(statement := tree.body[0], ast.Expr):
        raise NotPython("line 1: it is not one value.")
    return evaluate(statement.value, {})


def parse_call(text: str) -> Paste | None:
    """Read the last request that the code sends or builds. None if this is no such code."""
    if not _HOLDS_REQUEST.search(text) or (len(text) > _MAX_CODE and not _SDK_CALL.search(text)):
        return None
    if text.lstrip().startswith(">>> "):
        text = re.sub(r"^(?:>>>|\.\.\.) ?", "", text.lstrip(), flags=re.M)
    try:
        return _last_request(_snippet_tree(text))
    except NotPython:
        return _call_alone(text)


def _call_alone(text: str) -> Paste | None:
    """Read a call whose surroundings are not Python: a remark, a traceback, or half a function."""
    calls = list(_SDK_CALL.finditer(text))
    if not calls:
        return None
    start, end = calls[-1].end(), _end_of_call(text, calls[-1].end())
    if is_quoted(text, start, end) or not _HOLDS_REQUEST.search(text, start, end):
        return None
    try:
        paste = _last_request(_tree("create(" + re.sub(r"[^\n]", " ", text[:start])[7:] + text[start:end]))
    except NotPython as error:
        raise InputError(f"The Python code is broken at {error}") from None
    return paste and paste.without_surroundings().last_of(len(calls))


def _end_of_call(text: str, start: int) -> int:
    depth = 1
    for token in _BRACKETS.finditer(text, start):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return len(text)


def _last_request(tree: ast.Module) -> Paste | None:
    nodes = list(ast.walk(tree))
    names = _constants(nodes)
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    bodies = [node for node in nodes if isinstance(node, ast.Dict) and _is_request(node)]
    sent = [call for call in calls if _is_request(call)]
    if sent or bodies:  # a call with **arguments may send one of these, with more of its own
        sent = [call for call in calls if re.fullmatch(_SENDS, callee(call)) and _sends(call)] or sent
    found: list[ast.expr] = [*sent] or [*bodies] or _message_lists(tree, calls, names)
    if not found:
        return None
    if any(callee(call) in ("bind_tools", "with_structured_output") for call in calls):
        raise binds_tools()
    last = max(found, key=lambda node: node.lineno)
    is_named = any(node.value is last for node in nodes if isinstance(node, ast.Assign | ast.AnnAssign))
    if is_named and isinstance(last, ast.Dict) and last not in names.values():
        raise changed_later(last.lineno)
    return evaluate(last, names).last_of(len(found))


def _is_request(node: ast.Call | ast.Dict) -> bool:
    keys = _keys(node)
    return bool(keys & {"messages", "contents"} or ("model" in keys and keys & {"input", "prompt"}))


def _sends(call: ast.Call) -> bool:
    return _is_request(call) or None in _keys(call)


def _keys(node: ast.Call | ast.Dict) -> set[Any]:
    if isinstance(node, ast.Call):
        return {keyword.arg for keyword in node.keywords}
    return {key.value for key in node.keys if isinstance(key, ast.Constant)}


def _message_lists(tree: ast.Module, calls: list[ast.Call], names: dict[str, ast.expr]) -> list[ast.expr]:
    """Find messages that stand without a body: passed to LangChain's `invoke`, named so, or printed alone."""
    passed = [call.args[0] for call in calls if call.args and callee(call) in ("invoke", "ainvoke")]
    if passed and any(map(is_message, calls)):
        return passed
    if isinstance(names.get("messages"), ast.List):
        return [names["messages"]]
    return [line.value for line in tree.body if isinstance(line, ast.Expr) and is_message(line.value)]


def _constants(nodes: list[ast.AST]) -> dict[str, ast.expr]:
    """Find the names that are bound once, and that nothing such as `append` may change afterwards."""
    values: dict[str, ast.expr] = {}
    bindings: Counter[str] = Counter()
    reached_into = set()
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                values[name] = value
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                values[name] = value
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                bindings[name] += 1
            case ast.Attribute(value=ast.Name(id=name)) | ast.Subscript(value=ast.Name(id=name)):
                reached_into.add(name)
    return {
        name: value
        for name, value in values.items()
        if bindings[name] == 1 and (name not in reached_into or isinstance(value, ast.Constant))
    }


def _snippet_tree(code: str) -> ast.Module:
    """Parse code that may be indented. Taking the indent off would change its multi-line texts."""
    if not code.lstrip("\n").startswith((" ", "\t")):
        return _tree(code)
    return ast.increment_lineno(_tree("if True:\n" + code), -1)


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
        raise NotPython(f"line {error.lineno or 1}, column {error.offset or 1}: {error.msg.rstrip('?.')}.") from None
    except ValueError:
        raise NotPython("a character that source code cannot hold.") from None
