"""A Python value as it is written or printed, or an SDK call anywhere in a snippet. The code is never run."""

import ast
import re
import warnings
from collections import Counter
from typing import Any

from promptgauge.core.bounds import too_deep
from promptgauge.core.errors import InputError
from promptgauge.inputs.pasted.evaluation import JSON_TEXT, binds_tools, callee, changed_later, evaluate, is_message
from promptgauge.inputs.pasted.paste import MAX_CODE, Paste, Reading, Span, alone, around

_SENDS = r"create|stream|parse|chat|converse\w*|generate\w*|count_tokens|a?completion"
_SDK_CALL = re.compile(rf"\.(?:{_SENDS})\((?=\s*\w+\s*=)")
_FIRST_STATEMENT = re.compile(
    r"^[ \t]*+(?:import \w|from [\w.]+ import |(?:async )?def \w+\(|\w+(?:: .{1,80})? = )", re.M
)
_LINE_OF_A_VALUE = re.compile(r"""\s*(?:\w+ = [\[{(]|["'{\[])""")
_HOLDS_REQUEST = re.compile(r"""(?:messages|contents|input|prompt)["']?\s*[=:]|Message\(|invoke\(""")
_TEXT = r'"""(?:[^"\\]++|\\.|"(?!""))*+"""' + r"""|'''.*?'''|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
# Enough of Python's tokens to find a call, and the strings, in a text that `ast` refuses.
_TOKENS = re.compile(rf"(?<!\w)[rfb]{{0,2}}(?P<text>{_TEXT})|#[^\n]*|(?P<call>{_SDK_CALL.pattern})|[()]", re.S)
# What `repr` writes for a member of an enum, and for an object such as a function.
_PRINTED_OBJECT = re.compile(rf"({_TEXT})|<[\w.]+: ('[^'\n]*'|\d+)>|<\w(?:[^<>\n]|<\w+>){{0,300}}>", re.S)


class NotPython(Exception):
    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause)
        self.line = line


def parse_literal(text: str) -> Paste:
    """Read one value. `NotPython` says where its syntax breaks."""
    text = _PRINTED_OBJECT.sub(lambda found: found[1] or (found[2] or "unprinted").ljust(len(found[0])), text)
    stripped = text.lstrip()
    tree = _tree("(" + text[: len(text) - len(stripped)].replace(" ", "", 1) + stripped + "\n)")
    if len(tree.body) != 1 or not isinstance(statement := tree.body[0], ast.Expr):
        raise NotPython("line 1: it is not one value.")
    return evaluate(statement.value, {})


def find(text: str) -> Reading | None:
    """Find the last request that the code sends or builds. None if this is no such code."""
    is_too_long = len(text) > MAX_CODE and not _SDK_CALL.search(text)
    if is_too_long or not (_HOLDS_REQUEST.search(text) or _FIRST_STATEMENT.match(text)):
        return None
    code = re.sub(r"^(?:>>>|\.\.\.) ?", "", text, flags=re.M) if text.lstrip().startswith(">>> ") else text
    try:
        tree = _snippet_tree(code)
    except NotPython:
        return _among_other_text(text)
    strings, _ = _strings_and_calls(text)
    # Valid from its first character, so no string of another language's can hold it.
    return Reading(strings, read=lambda: _last_request(tree))


def _among_other_text(text: str) -> Reading | None:
    """Find a call whose surroundings are not Python: a remark, a traceback, or half a function."""
    if not _SDK_CALL.search(text):
        return None
    strings, calls = _strings_and_calls(text)
    if not calls or not _HOLDS_REQUEST.search(text, *calls[-1]):
        return None
    start, end = span = calls[-1]

    def read() -> Paste | None:
        first = _FIRST_STATEMENT.search(text, 0, start)
        if first:  # with the constants before it, if all from there on is Python
            try:
                paste = _last_request(_snippet_tree(code := alone(text, (first.start(), end))))
                return paste and paste.without(around(text, (first.start(), end)))
            except NotPython as error:
                if _LINE_OF_A_VALUE.match("".join(code.split("\n")[error.line - 1 : error.line])):
                    raise InputError(f"The Python code is broken at {error}") from None
        try:
            paste = _last_request(_tree("(" + alone(text, (start + 1, end)).removeprefix(" ") + "\n)"))
        except NotPython as error:
            raise InputError(f"The Python code is broken at {error}") from None
        return paste and paste.without(around(text, span)).last_of(len(calls))

    return Reading(strings, span, read, may_be_quoted=True)


def _strings_and_calls(text: str) -> tuple[list[Span], list[Span]]:
    strings, calls, depth = [], [], 0
    for token in _TOKENS.finditer(text):
        if token["text"]:
            strings.append(token.span("text"))
        elif token["call"] and not depth:
            calls.append((token.start(), len(text)))
            depth = 1
        elif depth and not token[0].startswith("#"):
            depth += -1 if token[0] == ")" else 1
            if not depth:
                calls[-1] = (calls[-1][0], token.end())
    return strings, calls


def _last_request(tree: ast.Module) -> Paste | None:
    nodes = list(ast.walk(tree))
    names = _constants(nodes)
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    bodies = [node for node in nodes if isinstance(node, ast.Dict) and _is_request(node)]
    sent = [call for call in calls if _is_request(call)]
    if sent or bodies:  # a call with **arguments may send one of these, with more of its own
        sent = [call for call in calls if re.fullmatch(_SENDS, callee(call)) and _sends(call)] or sent
    found: list[ast.expr] = [*sent] or [*bodies] or _message_lists(tree, calls, names) or _json_texts(tree)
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


def _json_texts(tree: ast.Module) -> list[ast.expr]:
    """Find bodies that are written out as text."""
    values = [node.value for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.keyword)]
    texts = ((value, value.values if isinstance(value, ast.JoinedStr) else [value]) for value in values)
    return [
        value
        for value, pieces in texts
        if JSON_TEXT.match("".join(str(piece.value) for piece in pieces if isinstance(piece, ast.Constant)))
    ]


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
        if bindings[name] == 1 and (name not in reached_into or isinstance(value, ast.Constant | ast.JoinedStr))
    }


def _snippet_tree(code: str) -> ast.Module:
    """Parse code that may be indented. Taking the indent off would change its multi-line texts."""
    if not code.lstrip("\n").startswith((" ", "\t")):
        return _tree(code)
    return ast.increment_lineno(_tree("if True:\n" + code, lines_added=1), -1)


def _tree(code: str, lines_added: int = 0) -> ast.Module:
    if len(code) > MAX_CODE:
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
        line = (error.lineno or 1) - lines_added
        raise NotPython(f"line {line}, column {error.offset or 1}: {error.msg.rstrip('?.')}.", line) from None
    except ValueError:
        raise NotPython("a character that source code cannot hold.") from None
