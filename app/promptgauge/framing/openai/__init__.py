"""OpenAI's hosted models, on Chat Completions and Responses. docs/framing/openai.md gives the rules."""

from promptgauge.catalog import Model
from promptgauge.catalog.traits import OpenAITraits
from promptgauge.core.request import Message, Request, Tool
from promptgauge.framing.openai.conversation import Conversation
from promptgauge.framing.openai.definitions import add_response_schema, add_tools, listed_tools
from promptgauge.framing.openai.layouts import MarkerLayout, layout_for
from promptgauge.framing.prompt import PREAMBLE, PRIMING, Prompt

_JOIN_MARGIN = 2  # where the provider's own text meets the request's, a token or two can merge
_GATEWAY_MARGIN = 10


def render(request: Request, model: Model) -> Prompt:
    layout = layout_for(request, model)
    prompt = Prompt()
    conversation = Conversation(prompt, request, model, layout)
    tools = listed_tools(prompt, request, layout)
    messages = request.messages
    if tools or request.response_schema:
        # Chat Completions puts the definitions in the opening system message, or in one of their own.
        shared = messages[0] if layout.is_chat and messages and messages[0].is_system else None
        _add_definitions(prompt, conversation, shared, tools, request, layout)
        messages = messages[1:] if shared else messages
        prompt.widen(_JOIN_MARGIN)
        if "/" in model.name or model.host:
            # A gateway may pass a Chat request on to Responses, which does not bill the guide to tools.
            guide = layout.before_tools.tokens if tools and layout.is_chat else None
            prompt.widen(max(guide or 0, _GATEWAY_MARGIN), _GATEWAY_MARGIN)
    conversation.add(messages)
    _prime(prompt, request, tools, layout)
    prompt.widen(1 + model.traits_as(OpenAITraits).message_margin * len(request.messages))
    if model.traits_as(OpenAITraits).searches:
        prompt.leave_open(("model",), "searches the web, and the provider adds what it finds")
    return prompt


def _add_definitions(
    prompt: Prompt,
    conversation: Conversation,
    shared: Message | None,
    tools: list[Tool],
    request: Request,
    layout: MarkerLayout,
) -> None:
    if layout.is_chat:
        prompt.pieces.append(layout.headers[shared.role if shared else "system"])
    if shared:
        prompt.text("# Instructions\n\n" if tools and layout.has_channels else "", PREAMBLE)
        conversation.add_content(shared.blocks)
        prompt.text("\n\n")
    if tools:
        add_tools(prompt, tools, layout)
    if request.response_schema:
        prompt.text("\n\n" if tools else "")
        add_response_schema(prompt, request.response_schema)
    if layout.is_chat:
        prompt.pieces.append(layout.end)


def _prime(prompt: Prompt, request: Request, tools: list[Tool], layout: MarkerLayout) -> None:
    """Begin the reply. Its header is what makes a model without channels call a tool or follow a schema."""
    only_choice = tools[0].name if len(tools) == 1 and request.tool_choice == "any" and not layout.is_chat else ""
    forced = request.forced_tool or only_choice
    if layout.has_channels:
        prompt.pieces.append(layout.priming)
    elif tools and forced:
        prompt.pieces.append(layout.open_priming)
        prompt.text(f" to=functions.{forced}", PRIMING)
        prompt.fixed(" <|constrain|>json<|im_sep|>", 4, PRIMING)
    elif tools and request.tool_choice != "none":
        prompt.pieces.append(layout.open_priming)
    elif request.response_schema and layout.is_chat:
        prompt.pieces.append(layout.open_priming)
        prompt.fixed(" <|constrain|>", 2, PRIMING)
        prompt.text(request.response_schema.name or "response", PRIMING)
        prompt.fixed("<|im_sep|>", 1, PRIMING)
    else:
        prompt.pieces.append(layout.priming)
