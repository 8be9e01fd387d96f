"""A JavaScript or TypeScript object, alone or anywhere in a snippet. The code is never run.

The code around a request need not be whole or valid, but the request must be. Its literals are turned into Python's
syntax tree, and any other expression into a name that has no value.
"""

import ast
import re
from collections import Counter
from typing import TYPE_CHECKING

from promptgauge.core.bounds import too_deep
from promptgauge.core.errors import InputError
from promptgauge.inputs.pasted import syntax
from promptgauge.inputs.pasted.evaluation import (
    CONVERSATION,
    JSON_TEXT,
    binds_tools,
    broken,
    changed_later,
    elided,
    evaluate,
)
from promptgauge.inputs.pasted.paste import MAX_CODE, Paste, Reading, Span, alone, around
from promptgauge.inputs.pasted.syntax import source_of, unescaped

if TYPE_CHECKING:
    from tree_sitter import Node

_SENDS = re.compile(r"create|stream\w*|parse|chat|generate\w*|countTokens|stringify|Converse\w*Command")
_BARE_MESSAGES = re.compile(r"(?:(?:const|let|var) messages\b[^=\n]{0,100}=|\.invoke\()\s*+(?=\[\s*(?:\{|new ))")
_SIGNS = re.compile(
    rf"(?:^[ \t]*+|[{{,]\s*+)(?:messages|contents): ?\[|(?:{_SENDS.pattern})\(\s*+\{{|{_BARE_MESSAGES.pattern}"
    r"|\b(?:const|let|var) \w++[^=\n]{0,100}= ?[`{]|`\s*+\{\s*+\"",
    re.M,
)
_SUBJECT = "The JavaScript"
_STRINGS = ("string", "template_string")
_NOT_VALUES = ("object_pattern", "object_type", "interface_body")
_WRAPPERS = ("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression")
_LITERALS = (*_STRINGS, "object", "array", "number")
_BINDS = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "augmented_assignment_expression": "left",
    "for_in_statement": "left",
    "required_parameter": "pattern",
    "optional_parameter": "pattern",
    "arrow_function": "parameter",
}
# What Node prints for a value that has no literal, and before an instance of a class. Strings are passed over.
_PRINTED = re.compile(
    r"""("(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`)"""
    r"|(<ref \*\d+>|\[Object: null prototype\]|\b[A-Z]\w*+(?:\(\d+\))?(?= [{\[]))"
    r"|\[(?:\w*Function|class|Circular|Getter)\b[^\]\n]{0,200}\]"
)
_ELIDED = re.compile(r"\.\.\.(?: \d+ more (?:item|character)s?|(?=\s*[\]},]))")


def parse_literal(text: str, subject: str = _SUBJECT, names: dict[str, ast.expr] | None = None) -> Paste | None:
    """Read one object or array. None if the text is more or less than that."""
    if len(text) > MAX_CODE:
        raise InputError("JavaScript above 8 MB is not read. Save the request with JSON.stringify.")
    text = text.rstrip().removesuffix(";")
    return evaluate(_strictly(text, subject), names or {}) if text.endswith(("}", "]")) else None


def find(text: str) -> Reading | None:
    """Find the last request that the code sends or builds. None if this is no such code."""
    if len(text) > MAX_CODE or not _SIGNS.search(text):
        return None
    code = _Code(text)
    strings = [token.byte_range for token in code.tokens if token.type in _STRINGS]
    found = code.requests() or code.message_lists() or code.json_templates()
    if not found:
        return None if code.root.has_error else Reading(strings)
    start = found[-1].start_byte
    span = (start, code.closers.get(start, len(text)))
    return Reading(strings, span, lambda: code.read(found[-1], span).last_of(len(found)), code.root.has_error)


class _Code:
    """A snippet's tokens. They outlast an error, which in the tree takes the brackets around it apart."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.root = syntax.parse(text, "typescript")
        self._nodes = list(syntax.walk(self.root, _STRINGS))
        leaves = (node for node in self._nodes if node.type in _STRINGS or not node.child_count)
        self.tokens = [leaf for leaf in leaves if leaf.type != "comment" and not leaf.is_missing]
        self._words = [source_of(token, text) for token in self.tokens]
        self.closers: dict[int, int] = {}  # from where a bracket opens to where it has closed
        self._openers: list[int] = []  # for each token, the bracket that it is in, or -1
        opened = [-1]
        for at, token in enumerate(self.tokens):
            self._openers.append(opened[-1])
            if token.type == "template_string":
                self.closers[token.start_byte] = token.end_byte
            elif token.type in ("(", "[", "{"):
                opened.append(at)
            elif opened[-1] >= 0 and self._words[opened[-1]] + token.type in ("()", "[]", "{}"):
                self.closers[self.tokens[opened.pop()].start_byte] = token.end_byte

    def requests(self) -> list["Node"]:
        """Find the opening braces of objects that are passed to an SDK or, failing that, hold a list of messages."""
        sent, spread, built = set(), set(), set()
        words, named = self._words, self._named_arguments()
        members = {(word.strip("'\""), start) for word, start in zip(words, self._openers, strict=True)}
        for at, (word, start) in enumerate(zip(words, self._openers, strict=True)):
            key = word.strip("'\"")
            if key not in (*CONVERSATION, "...") or start < 0 or words[start] != "{":
                continue
            is_key = words[at - 1] in ("{", ",") or words[at + 1 : at + 2] == [":"]
            if not is_key or _type_of(self.tokens[start].parent) in _NOT_VALUES:
                continue
            is_sent = start > 1 and words[start - 1] == "(" and _SENDS.fullmatch(words[start - 2])
            if key == "...":
                spread |= {start} if is_sent else set()
            elif is_sent:
                sent.add(start)
            elif (self.tokens[start].start_byte in named and ("model", start) in members) or (
                key in ("messages", "contents") and words[at + 1 : at + 3] == [":", "["]
            ):
                built.add(start)
        return [self.tokens[at] for at in sorted(sent or (built and spread) or built)]

    def message_lists(self) -> list["Node"]:
        """Find messages that stand without a body: passed to LangChain's `invoke`, or named so."""
        starts = {found.end() for found in _BARE_MESSAGES.finditer(self._text)}
        return [token for token in self.tokens if token.start_byte in starts]

    def json_templates(self) -> list["Node"]:
        """Find bodies that are written out as text."""
        templates = (token for token in self.tokens if token.type == "template_string")
        return [token for token in templates if JSON_TEXT.match(self._text, token.start_byte + 1, token.end_byte)]

    def read(self, bracket: "Node", span: Span) -> Paste:
        """Work out the object or array that opens with `bracket`, or a template that holds JSON."""
        line = self._text.count("\n", 0, span[0]) + 1
        if span[0] not in self.closers:
            raise InputError(f"The object that opens on line {line} is never closed. Was it cut short?")
        if {"bindTools", "withStructuredOutput"} & set(self._words):
            raise binds_tools()
        constants = self._constants()
        is_named = self._words[self.tokens.index(bracket) - 1] == "="
        if is_named and all(value.start_byte != span[0] for value in constants.values()):
            raise changed_later(line)
        names = {name: _Converter(self._text).convert(value) for name, value in constants.items()}
        paste = evaluate(_strictly(alone(self._text, span)), names)
        return paste.without(around(self._text, span)) if self.root.has_error else paste

    def _named_arguments(self) -> set[int]:
        """Find where the values start whose names are passed to an SDK, as in `create(body)`."""
        calls = zip(self._words, self._words[1:], self._words[2:], strict=False)
        passed = {name for sends, bracket, name in calls if bracket == "(" and _SENDS.fullmatch(sends)}
        return {value.start_byte for name, value in self._declared().items() if name in passed}

    def _declared(self) -> dict[str, "Node"]:
        return {
            source_of(name, self._text): value
            for node in self._nodes
            if node.type == "variable_declarator"
            and (name := node.child_by_field_name("name"))
            and (value := node.child_by_field_name("value"))
        }

    def _constants(self) -> dict[str, "Node"]:
        """Find the names that are bound once, and that nothing such as `push` may change afterwards."""
        bindings: Counter[str] = Counter()
        for node in self._nodes:
            if node.type in _BINDS and (target := node.child_by_field_name(_BINDS[node.type])):
                leaves = syntax.walk(target, ("member_expression", "subscript_expression"))
                bindings.update(source_of(leaf, self._text) for leaf in leaves if "identifier" in leaf.type)
        triples = zip(["", *self._words], self._words, self._words[1:], strict=False)
        reached_into = {name for before, name, after in triples if before != "." and after in (".", "[", "?.")}
        return {
            name: value
            for name, value in self._declared().items()
            if bindings[name] == 1 and (name not in reached_into or value.type in _STRINGS)
        }


def _type_of(node: "Node | None") -> str:
    return node.type if node else ""


def _strictly(text: str, subject: str = _SUBJECT) -> ast.expr:
    """Parse one value, in which any error is fatal: passing over it would lose a field."""
    first = len(text) - len(text.lstrip())
    # In brackets, so that it is no block. The opening one takes the place of a space where there is one.
    text = f"{text[: first - 1]}({text[first:]}\n)" if text[:first].endswith(" ") else f"({text}\n)"
    root = syntax.parse(text, "typescript")
    if root.has_error:
        text = _PRINTED.sub(lambda found: found[1] or ("" if found[2] else "unprinted").ljust(len(found[0])), text)
        root = syntax.parse(text, "typescript")
    if (error := syntax.first_error(root)) is None:
        return _Converter(text).convert(root.named_children[0].named_children[0])
    place = _placed(ast.Name(""), error)
    if found := _ELIDED.search(text, max(error.start_byte - 4, 0), error.end_byte + 30):
        raise elided(place, found[0])
    raise broken(place, subject)


class _Converter:
    """Turns the nodes of one text into Python's."""

    def __init__(self, text: str) -> None:
        self._text = text

    def convert(self, node: "Node") -> ast.expr:
        try:
            return self._expression(node)
        except RecursionError:
            raise too_deep() from None

    def _expression(self, node: "Node") -> ast.expr:
        if error := syntax.first_error(node):  # in a constant, which is refused only if the request uses it
            return _placed(ast.Call(ast.Constant(""), [], []), error)
        return _placed(self._value(node), node)

    def _value(self, node: "Node") -> ast.expr:
        source = source_of(node, self._text)
        inner = [child for child in node.named_children if child.type != "comment"]
        match node.type:
            case "string":
                return ast.Constant(unescaped(source[1:-1]))
            case "template_string":
                return self._template(node)
            case "number" | "unary_expression" if re.fullmatch(r"-?[\d_]{0,30}\.?\d{0,30}(?:e-?\d{1,3})?", source):
                digits = source.replace("_", "")
                return ast.Constant(int(digits) if digits.lstrip("-").isdigit() else float(digits))
            case "array":
                return ast.List([self._expression(item) for item in inner])
            case "spread_element":
                return ast.Starred(self._expression(inner[0]))
            case "object":
                return self._object(inner)
            case "binary_expression" if _is_sum(node):
                return self._sum(node)
            case "new_expression" if len(inner) == 2:
                return ast.Call(self._expression(inner[0]), self._arguments(inner[1]), [])
            case "call_expression" | "subscript_expression" if inner[0].type in _LITERALS:
                return ast.Call(self._expression(inner[0]), [], [])  # two values with no comma between them
            case "call_expression" if inner[0].type == "member_expression":
                return self._method(inner[0], inner[-1]) or ast.Name(source)
            case kind if kind in _WRAPPERS:
                return self._expression(inner[0])
        return ast.Name(source)

    def _arguments(self, node: "Node") -> list[ast.expr]:
        return [self._expression(item) for item in node.named_children if item.type != "comment"]

    def _method(self, member: "Node", arguments: "Node") -> ast.expr | None:
        """Write the few methods that build a text as Python does."""
        target, name = member.named_children[0], source_of(member.named_children[-1], self._text)
        match name, self._arguments(arguments):
            case "trim", []:
                return ast.Call(ast.Attribute(self._expression(target), "strip"), [], [])
            case "join", [separator]:
                return ast.Call(ast.Attribute(separator, "join"), [self._expression(target)], [])
            case "repeat", [times]:
                return ast.BinOp(self._expression(target), ast.Mult(), times)
        return None

    def _sum(self, node: "Node") -> ast.expr:
        terms = []
        while _is_sum(node):  # in a loop, since Node prints a term for each line of a text
            terms.append(self._expression(node.children[-1]))
            node = node.children[0]
        terms.append(self._expression(node))
        if not any(isinstance(term, ast.JoinedStr) or isinstance(getattr(term, "value", 0), str) for term in terms):
            total = terms.pop()
            while terms:
                total = _placed(ast.BinOp(total, ast.Add(), terms.pop()), node)
            return total
        return ast.JoinedStr(terms[::-1])

    def _template(self, node: "Node") -> ast.expr:
        pieces: list[ast.expr] = []
        at = node.start_byte + 1
        for child in node.named_children:
            if child.type == "template_substitution":
                pieces.append(ast.Constant(unescaped(self._text[at : child.start_byte])))
                pieces.append(self._expression(child.named_children[-1]))
                at = child.end_byte
        return ast.JoinedStr([*pieces, ast.Constant(unescaped(self._text[at : node.end_byte - 1]))])

    def _object(self, members: list["Node"]) -> ast.Dict:
        fields = ast.Dict([], [])
        for member in members:
            key: ast.expr | None = None
            if member.type == "pair":
                name, value = member.children[0], member.children[-1]
                if value.type == "undefined":
                    continue
                key = self._key(name)
                # The AI SDK's openai("gpt-4o")
                if source_of(name, self._text) == "model" and value.type == "call_expression":
                    value = next((each for each in value.children[-1].children if each.type == "string"), value)
            elif member.type == "spread_element":
                value = member.children[-1]
            else:  # a name that is its own key, or a method
                key, value = self._key(member.child_by_field_name("name") or member), member
            fields.keys.append(key)
            fields.values.append(self._expression(value))
        return fields

    def _key(self, node: "Node") -> ast.expr:
        if node.type == "computed_property_name":
            return self._expression(node.named_children[0])
        return self._expression(node) if node.type == "string" else ast.Constant(source_of(node, self._text))


def _is_sum(node: "Node") -> bool:
    return node.type == "binary_expression" and _type_of(node.child_by_field_name("operator")) == "+"


def _placed(expression: ast.expr, node: "Node") -> ast.expr:
    row, expression.col_offset = node.start_point
    expression.lineno = row + 1
    return expression
