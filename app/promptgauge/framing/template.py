"""Any Hugging Face model, through its own chat template."""

from collections.abc import Callable, Iterator
from typing import Any

from promptgauge.catalog import Model
from promptgauge.core.notices import Notice
from promptgauge.core.parts import Node
from promptgauge.core.request import Json, Media, Request, Text, Tool, ToolCall
from promptgauge.framing import generic
from promptgauge.framing.hosts import size_of, size_of_tools
from promptgauge.framing.media import add_media
from promptgauge.framing.prompt import PREAMBLE, Piece, Prompt
from promptgauge.framing.tracing import Tracer
from promptgauge.framing.turns import (
    Turn,
    definition,
    functions,
    to_json,
    turns_of,
    with_runs_merged,
)
from promptgauge.vocab import load_vocabulary
from promptgauge.vocab.hf import HuggingFace, TemplateError

_TURN_TOKENS = 8  # the markers around something that a host writes into the prompt
_TOOL_INSTRUCTIONS = 100
# A request may set these template variables and no others, since `chat_template` would bring a program with it.
_OPTIONS = ("enable_thinking", "thinking", "preserve_thinking", "clear_thinking", "reasoning_effort", "thinking_budget")

TurnsAndTools = tuple[list[Turn], list[Tool]]


def render(request: Request, model: Model) -> Prompt:
    vocabulary = load_vocabulary(model.vocabulary)
    if not (isinstance(vocabulary, HuggingFace) and vocabulary.has_template):
        return _typical(request, model, "has no chat template")
    turns, tools = turns_of(request) or [Turn("user", [])], functions(request)
    refusal = ""
    for (shaped, listed), arguments, change in _attempts(turns, tools):
        try:
            prompt = _traced(Tracer(vocabulary), shaped, listed, arguments, request)
        except TemplateError as error:
            refusal = refusal or str(error)
            continue
        _allow_for_left_out(prompt, shaped, listed, model)
        if change:
            prompt.method = "modelled"
            instructions = _TOOL_INSTRUCTIONS if tools else 0
            prompt.widen(_TURN_TOKENS * (1 + len(turns) - len(shaped)), _TURN_TOKENS + instructions)
            prompt.note(f"The chat template refuses this request ({refusal}), so {change}.")
        for piece in (piece for turn in turns for piece in turn.content):
            if isinstance(piece.node, Media):
                add_media(prompt, piece.node, request, model)
        return prompt
    return _typical(request, model, f"has a chat template that fails ({refusal})")


def _typical(request: Request, model: Model, fault: str) -> Prompt:
    prompt = generic.render(request, model)
    prompt.notices.insert(0, Notice(f"{model.name} {fault}, so typical role markers are assumed."))
    return prompt


def _attempts(turns: list[Turn], tools: list[Tool]) -> Iterator[tuple[TurnsAndTools, Callable[[ToolCall], Any], str]]:
    """Yield ever plainer forms of the conversation, each with its form of arguments and what was changed."""
    yield (turns, tools), ToolCall.parsed_arguments, ""
    if any(turn.calls for turn in turns):
        yield (turns, tools), lambda call: call.arguments, ""  # some templates take them as JSON text
    alternating = "system text is counted as the user's and neighbouring turns are joined"
    yield (_alternating(turns), tools), ToolCall.parsed_arguments, alternating
    as_text = "tools, calls and results are counted as plain messages"
    yield (_tools_as_text(turns, tools), []), ToolCall.parsed_arguments, as_text
    yield (_alternating(_tools_as_text(turns, tools)), []), ToolCall.parsed_arguments, f"{as_text}, {alternating}"


def _alternating(turns: list[Turn]) -> list[Turn]:
    spoken = [Turn("user", turn.content) if turn.role == "system" else turn for turn in turns]
    return with_runs_merged([Turn("user", []), *spoken], "user", "assistant")


def _tools_as_text(turns: list[Turn], tools: list[Tool]) -> list[Turn]:
    shaped = [Turn("system", [Piece(to_json(definition(tool)) + "\n", tool) for tool in tools])] if tools else []
    for turn in turns:
        calls = [Piece(_call_text(call), call) for call in turn.calls]
        shaped.append(Turn("user" if turn.result else turn.role, turn.content + calls, thinking=turn.thinking))
    return shaped


def _call_text(call: ToolCall) -> str:
    return to_json({"name": call.name, "arguments": call.parsed_arguments()})


def _traced(
    tracer: Tracer, turns: list[Turn], tools: list[Tool], arguments: Callable[[ToolCall], Any], request: Request
) -> Prompt:
    options = {"reasoning_effort": request.effort} if request.effort else {}
    options |= {name: value for name, value in request.template_options.items() if name in _OPTIONS}
    messages = [_message(tracer, turn, arguments) for turn in turns]
    prompt = Prompt(method="exact", pieces=tracer.pieces(messages, tools, options))
    total = sum(piece.tokens or 0 for piece in prompt.pieces)
    totals = [total, *tracer.other_totals(messages, tools, options)]
    prompt.widen(total - min(totals), max(totals) - total)
    return prompt


def _message(tracer: Tracer, turn: Turn, arguments: Callable[[ToolCall], Any]) -> Json:
    message: Json = {"role": turn.role, "content": tracer.marked(turn.content)}
    if turn.thinking:
        message["reasoning_content"] = tracer.marked(turn.thinking)
    if turn.result:
        message |= {"tool_call_id": turn.result.id, "name": turn.result.name}
    if turn.calls:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": tracer.marked_call(call, arguments(call))}
            for call in turn.calls
        ]
    return message


def _allow_for_left_out(prompt: Prompt, turns: list[Turn], tools: list[Tool], model: Model) -> None:
    """Raise the range for what the template left out.

    Templates skip what they don't know without a word. The count is theirs; the range has room for the rest.
    """
    shown: set[Node] = {piece.node for piece in prompt.pieces}
    missing: dict[str, int] = {}
    if tools and not shown.intersection([*tools, PREAMBLE]):
        missing["tool definitions"] = _TOOL_INSTRUCTIONS + size_of_tools(tools, model)
    for turn in turns:
        texts = [text for text, node, _ in turn.content if type(node) is Text and node not in shown and text.strip()]
        calls = [_call_text(call) for call in turn.calls if call not in shown]
        for kind, lost in ((f"{turn.role} messages", texts), ("tool calls", calls)):
            if lost:
                missing[kind] = missing.get(kind, 0) + sum(size_of(text, model) + _TURN_TOKENS for text in lost)
    if missing:
        tokens = sum(missing.values())
        prompt.widen(0, tokens)
        prompt.note(
            f"The chat template leaves out {' and '.join(missing)}, so the model would not see them. "
            f"A server that writes them into the prompt adds up to {tokens:,} tokens."
        )
