"""The neutral request that every wire format is read into.

Nodes compare by identity and remember their `path` in the body as sent, so that a count can say
where its tokens came from and a fit can edit the body in place. They are not frozen only because
frozen dataclasses are slow to build: treat them as read-only once a format has read them.
"""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Any, Literal

from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice, Path, of_kind, show_path

Role = Literal["system", "developer", "user", "assistant", "tool"]
ToolChoice = Literal["auto", "none", "any", "tool"]
MediaKind = Literal["image", "pdf", "audio", "video", "file"]
Maker = Literal["anthropic", "openai", "google"]
BlockPurpose = Literal[
    "summary", "provider_call", "code", "tool_search", "found_tool", "added_tool", "definitions", "other"
]
PartKind = Literal[
    "instructions", "tool", "framing", "user", "assistant", "thinking", "tool_call", "tool_result", "passage"
]
Json = dict[str, Any]

NO_PARAMETERS: Json = {"type": "object", "properties": {}}


@dataclass(slots=True, eq=False)
class Text:
    """`path` leads to the value itself, which the body holds as a string, a JSON value or base64."""

    path: Path
    text: str
    stored_as: Literal["string", "json", "base64"] = "string"
    cites: bool = False  # a replayed answer that cites a document


@dataclass(slots=True, eq=False)
class Media:
    path: Path
    kind: MediaKind
    mime: str = ""
    data: str | None = None  # base64; None where the request only refers to the file
    url: str | None = None
    detail: str | None = None  # the resolution that is asked for, such as "low" or "high"
    name: str = ""
    citations: bool = False

    def content(self) -> bytes:
        return from_base64(self.data or "", self.path)


@dataclass(slots=True, eq=False)
class Document:
    """A document or search-result block whose text is in the request."""

    path: Path
    texts: list[Text]
    title: str = ""
    context: str = ""
    source: str = ""  # set on search results
    citations: bool = False


@dataclass(slots=True, eq=False)
class ToolCall:
    path: Path
    id: str
    name: str
    arguments: str  # JSON text, as sent where the format sends text
    namespace: str = ""
    stored: bool = False  # the provider holds the call as the model first wrote it

    def parsed_arguments(self) -> Json:
        """Parse the arguments. Those that are not a JSON object, which models do write, come back under one key."""
        try:
            value = json.loads(self.arguments or "{}")
        except (ValueError, RecursionError):
            value = None
        return value if isinstance(value, dict) else {"input": self.arguments}


@dataclass(slots=True, eq=False)
class ToolResult:
    path: Path
    id: str
    blocks: list["Block"]
    name: str = ""  # of the tool, taken from its call where the format leaves it out
    is_error: bool = False


@dataclass(slots=True, eq=False)
class Thinking:
    path: Path
    text: str
    sealed: str = ""  # a signature or encrypted reasoning, which only the provider can open


@dataclass(slots=True, eq=False)
class Other:
    """A block that only its own provider has. `kind` and `value` are as sent, for showing; the rest is for counting."""

    path: Path
    kind: str
    value: Json  # without its cache mark
    purpose: BlockPurpose = "other"
    text: str = ""  # what the model reads of it, or the name of the tool that was found or added
    definitions: list["Tool"] = field(default_factory=list)  # of the tools that it brings in
    part_kind: PartKind | None = None  # set on a call to a tool that the provider runs, and on its result
    id: str | None = None
    answers: str | None = None  # the id of the call whose result it is


Block = Text | Media | Document | ToolCall | ToolResult | Thinking | Other


@dataclass(slots=True, eq=False)
class Message:
    """One entry of the body's conversation, or its separate system field."""

    path: Path
    role: Role
    blocks: list[Block]
    name: str = ""
    commentary: bool = False  # the assistant's remark while it works, as opposed to its answer
    stands_apart: bool = False  # instructions that are sent beside a conversation which may have its own

    @property
    def is_system(self) -> bool:
        return self.role in ("system", "developer")


@dataclass(slots=True, eq=False)
class FirstMessages(Sequence[Message]):
    """The start of a list, not copied, so that a long transcript's calls take room in step with their number."""

    whole: list[Message]
    length: int

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Message]:
        return islice(self.whole, self.length)

    def __getitem__(self, at: Any) -> Any:
        places = range(self.length)[at]
        return self.whole[places] if isinstance(places, int) else [self.whole[place] for place in places]


@dataclass(slots=True, eq=False)
class Namespace:
    """A named group of tools."""

    name: str
    description: str = ""


@dataclass(slots=True, eq=False)
class Tool:
    path: Path
    name: str
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None
    deferred: bool = False  # left out of the prompt until a tool search finds it
    is_item: bool = False  # defined by an item that opens the conversation, and not in the list of tools
    builtin: str = ""  # the type of a tool whose definition the provider supplies
    namespace: Namespace | None = None
    grammar: str | None = None  # set where the tool takes free text in place of JSON; empty if any text will do
    returns: Json | None = None  # the schema of its result, where the provider shows that to the model
    examples: list[Json] = field(default_factory=list)  # of its input
    openapi: bool = False  # the parameters were sent as an OpenAPI schema, not as JSON Schema


@dataclass(slots=True, eq=False)
class ResponseSchema:
    path: Path
    schema: Json
    name: str = ""
    description: str | None = None
    strict: bool | None = None
    openapi: bool = False


@dataclass(slots=True, eq=False)
class CacheMark:
    """A request to cache the prompt up to the end of `after`. None leaves the place to the provider."""

    path: Path  # of the mark itself
    after: Tool | Block | None
    lifetime: int | None = None  # in seconds; None for the provider's default


@dataclass(slots=True, eq=False)
class Request:
    """Everything that bears on a count or on the cache. Only `apis/` knows what `body` holds."""

    format: str
    body: Json
    model: str | None = None
    maker: Maker | None = None  # whose thinking and conventions the API carries; None where it serves any model
    untemplated: bool = False  # the texts go to the model as they are, with no roles or markers
    itemised: bool = False  # the API lists a reply's thinking, text and calls as separate entries
    messages: list[Message] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    tool_choice: ToolChoice = "auto"
    forced_tool: str = ""
    parallel_calls: bool | None = None
    response_schema: ResponseSchema | None = None
    json_mode: bool = False  # asks for any JSON object, with no schema
    thinking: str | None = None  # "enabled", "adaptive", "disabled", or "requested" of a gateway that may not oblige
    thinking_budget: int | None = None
    effort: str | None = None
    keeps_thinking: bool | None = None  # whether earlier turns' thinking is replayed; None for the model's default
    thinking_turns: int | None = None  # how many of the latest turns keep their thinking, where the request says
    interleaves_thinking: bool = False  # the request is known to ask for thinking between tool calls
    task_budget: int | None = None  # the tokens that the model is told it has left
    template_options: Json = field(default_factory=dict)  # variables for an open model's chat template
    safety_prompt: bool = False
    remote_tools: bool = False  # the provider fetches further tools from a server
    shortened_at_tokens: int | None = None  # the size from which the provider may shorten the prompt
    shortened_at_calls: int | None = None  # and the number of tool calls
    speed: str | None = None  # "fast"; None for the standard speed
    web_search: bool = False
    max_output: int | None = None
    window: int | None = None  # the context that the request has a local server run its model with
    cache_marks: list[CacheMark] = field(default_factory=list)  # in the order tools, system, messages
    automatic_caching: bool = True  # False where the request turns off the mark that the provider would place
    cache_lifetime: int | None = None  # in seconds, for marks that state none; None for the provider's default
    caches_in_memory: bool = False  # turns off the long retention of a best-effort cache
    caches_documents_first: bool = False  # a mark in a user's message also takes in the documents after it
    error: str = ""  # the provider's error about its length, where it came in the same record
    unresolved: list[str] = field(default_factory=list)  # pasted code whose value is unknown, so the body lacks it
    notices: list[Notice] = field(default_factory=list)

    @property
    def unseen(self) -> list[Notice]:
        """What the provider adds that the body doesn't show."""
        return of_kind(self.notices, "unseen")

    def at(self, path: Path) -> Any:
        value: Any = self.body
        for step in path:
            value = value[step]
        return value


def walk(blocks: list[Block]) -> Iterator[Block]:
    """Yield each block, followed by the blocks inside it."""
    for block in blocks:
        yield block
        if isinstance(block, ToolResult):
            yield from walk(block.blocks)
        elif isinstance(block, Document):
            yield from block.texts


def alternating_turns(request: Request) -> Iterator[tuple[bool, list[Block]]]:
    """Yield the conversation as (is the assistant's, blocks), for APIs that have only two sides."""
    conversation = (message for message in request.messages if not message.is_system)
    for is_assistant, messages in groupby(conversation, key=lambda message: message.role == "assistant"):
        yield is_assistant, [block for message in messages for block in message.blocks]


def from_base64(data: str, path: Path) -> bytes:
    """Decode base64. Providers take both alphabets, with or without padding."""
    try:
        return base64.urlsafe_b64decode(re.sub(r"[\s=]+", "", data) + "==")
    except ValueError:
        raise InputError(f"{show_path(path)} is not valid base64. Was it cut short?") from None
