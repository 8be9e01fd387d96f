"""The parts that a count is made of, and how sure a count is."""

import hashlib
import json
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from promptgauge.core.notices import Path, show_path
from promptgauge.core.request import (
    Block,
    Document,
    Other,
    PartKind,
    ResponseSchema,
    Text,
    Thinking,
    Tool,
    ToolCall,
    ToolResult,
)

Component = Literal["system", "tools", "overhead", "history", "passages"]
COMPONENTS: tuple[Component, ...] = get_args(Component)

Method = Literal["provider", "exact", "modelled", "estimated"]
METHODS: tuple[Method, ...] = get_args(Method)  # surest first


def least_sure(*methods: Method) -> Method:
    """Give the method of a figure that rests on all of these."""
    return max(methods, key=METHODS.index)


@dataclass(slots=True, eq=False)
class Added:
    """Something that the provider puts in the prompt, such as role markers or a tool preamble."""

    label: str
    component: Component = "overhead"
    path: Path = ()


Node = Block | Tool | ResponseSchema | Added


@dataclass(slots=True)
class Part:
    """One line of a breakdown: a node of the request, or the characters `span` of a text."""

    component: Component
    label: str
    tokens: int
    rule: str  # why it is in this component
    node: Node = field(repr=False, compare=False)
    span: tuple[int, int] | None = None
    kind: PartKind = "framing"  # what it is, whichever component it has been moved to
    result: ToolResult | None = field(default=None, repr=False, compare=False)  # the tool result that holds it

    @property
    def fingerprint(self) -> str:
        """A digest of the content, which is the same in every process and wherever the part stands."""
        return fingerprint(Text((), self.text) if self.span else self.node)

    @property
    def path(self) -> str:
        """Such as `messages[1].content[40:310]`; empty for what the provider adds."""
        return show_path(self.node.path) + (f"[{self.span[0]}:{self.span[1]}]" if self.span else "")

    @property
    def text(self) -> str:
        match self.node:
            case Text(text=text) | Thinking(text=text):
                return text[slice(*self.span)] if self.span else text
            case ToolCall(name=name, arguments=arguments):
                return f"{name}({arguments})"
            case Tool(name=name, description=description, parameters=parameters):
                shown = {"name": name, "description": description, "parameters": parameters}
            case ResponseSchema(schema=shown) | Other(value=shown):
                pass
            case _:
                return ""
        return json.dumps(shown, indent=2, ensure_ascii=False)


def fingerprint(node: Node) -> str:
    """Digest a node's content. Its path, its cache marks and the ids that pair calls with results are left out."""
    content: list[Any]
    match node:
        case Text():  # most of a prompt, and far quicker without JSON
            return _digest(f"Text {node.text}")
        case Document():
            content = [node.title, node.context, node.source, node.citations, *map(fingerprint, node.texts)]
        case ToolResult():
            content = [node.name, node.is_error, *map(fingerprint, node.blocks)]
        case Other():
            content = [node.kind, node.value]
        case _:
            content = [getattr(node, each.name) for each in fields(node) if each.name not in ("path", "id")]
    return _digest(json.dumps([type(node).__name__, *content], default=str))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
