"""gpt-oss, in OpenAI's harmony format, with a range for what hosts alter."""

from itertools import takewhile

from promptgauge.catalog import Model
from promptgauge.core.request import Request, Tool
from promptgauge.core.text import compact_json
from promptgauge.framing.harmony_types import declaration
from promptgauge.framing.prompt import MARKERS, PREAMBLE, PRIMING, TEMPLATE_TEXT, Piece, Prompt
from promptgauge.framing.turns import Turn, functions, merged, turns_of, write
from promptgauge.framing.typescript import Signature, comment, rough_tokens, schema_heading

# Every date has the same number of tokens.
_SYSTEM = (
    "You are ChatGPT, a large language model trained by OpenAI.\nKnowledge cutoff: 2024-06\nCurrent date: 2026-01-01"
    "\n\nReasoning: {effort}\n\n"
    "# Valid channels: analysis, commentary, final. Channel must be included for every message."
)
_TOOL_CHANNEL = "\nCalls to these tools must go to the commentary channel: 'functions'."
_END = Piece("<|end|>\n", MARKERS, 1)
_HEADERS = {
    "system": Piece("<|start|>system<|message|>", MARKERS, 3),
    "developer": Piece("<|start|>developer<|message|>", MARKERS, 3),
    "user": Piece("<|start|>user<|message|>", MARKERS, 3),
    "assistant": Piece("<|start|>assistant<|channel|>final<|message|>", MARKERS, 5),
    "analysis": Piece("<|start|>assistant<|channel|>analysis<|message|>", MARKERS, 5),
    "commentary": Piece("<|start|>assistant<|channel|>commentary<|message|>", MARKERS, 6),
}

# What hosts were seen to change, in tokens.
_OPENING_MARGIN = (6, 12)  # a line of the system message left out, or an empty developer message added
_CALL_MARGIN = 6  # a call's header is spelt in several ways
_TOOL_MARGIN = 3
_TOOL_HEADINGS = 35
_MESSAGE_MARKERS = 7
_JSON_MODE_NOTICE = 30
_SCHEMA_NOTICE = 130


def render(request: Request, model: Model) -> Prompt:
    prompt = Prompt(method="exact")
    effort = request.effort if request.effort in ("low", "high") else "medium"
    prompt.pieces.append(_HEADERS["system"])
    prompt.text(_SYSTEM.format(effort=effort), TEMPLATE_TEXT)
    prompt.text(_TOOL_CHANNEL if functions(request) else "", PREAMBLE)
    prompt.pieces.append(_END)
    turns = turns_of(request, joiner="")
    instructions = list(takewhile(lambda turn: turn.role == "system", turns))
    if instructions or functions(request) or request.response_schema:
        _add_developer_message(prompt, instructions, request, model)
    answers = [
        index for index, turn in enumerate(turns) if turn.role == "assistant" and not turn.calls and turn.content
    ]
    for index in range(len(instructions), len(turns)):
        if turns[index].thinking and not (answers and index <= answers[-1]):  # an answer ends what led to it
            _add_reasoning(prompt, turns[index])
        _add_turn(prompt, turns[index], request, model)
    prompt.fixed("<|start|>assistant", 2, PRIMING)
    prompt.widen(*_OPENING_MARGIN)
    if request.json_mode:
        prompt.widen(0, _JSON_MODE_NOTICE)
    return prompt


def _add_developer_message(prompt: Prompt, instructions: list[Turn], request: Request, model: Model) -> None:
    prompt.pieces.append(_HEADERS["developer"])
    gap = ""
    if instructions:
        prompt.text("# Instructions\n\n", TEMPLATE_TEXT)
        write(prompt, merged(instructions).content, request, model)
        gap = "\n\n"
    if tools := functions(request):
        prompt.text(f"{gap}# Tools\n\n## functions\n\nnamespace functions {{\n\n", PREAMBLE)
        for tool in tools:
            _add_tool(prompt, tool, may_be_left_out=request.tool_choice == "none")
        prompt.text("} // namespace functions", PREAMBLE)
        prompt.widen(_TOOL_HEADINGS if request.tool_choice == "none" else 0, 0)
        gap = "\n\n"
    if schema := request.response_schema:
        prompt.text(written := gap + schema_heading(schema) + compact_json(schema.schema), schema)
        # A host may enforce the schema without showing it, or show it indented under a notice of its own.
        prompt.widen(rough_tokens(written), rough_tokens(written) + _SCHEMA_NOTICE)
    prompt.pieces.append(_END)


def _add_tool(prompt: Prompt, tool: Tool, *, may_be_left_out: bool) -> None:
    """Add a tool. A host with a renderer of its own may show the references and unions that harmony hides."""
    prompt.text(written := declaration(tool), tool)
    in_full = f"{comment(tool.description or '')}type {tool.name} = {Signature(tool.parameters).text} => any;\n\n"
    hidden = max(rough_tokens(in_full) - rough_tokens(written), 0)
    prompt.widen(rough_tokens(written) if may_be_left_out else _TOOL_MARGIN, _TOOL_MARGIN + 1.5 * hidden)


def _add_reasoning(prompt: Prompt, turn: Turn) -> None:
    prompt.pieces += (_HEADERS["analysis"], *turn.thinking, _END)
    _may_be_left_out(prompt, turn.thinking)


def _add_turn(prompt: Prompt, turn: Turn, request: Request, model: Model) -> None:
    if len(turn.content) == 1 and turn.content[0].text and not (turn.result or turn.calls or turn.role == "system"):
        prompt.pieces += (_HEADERS[turn.role], turn.content[0], _END)  # most turns, so worth a short cut
        return
    if turn.result:
        prompt.fixed("<|start|>")
        prompt.text(f"functions.{turn.result.name} to=assistant", turn.result)
        prompt.fixed("<|channel|>commentary<|message|>", 4)
    elif turn.calls and turn.content:
        prompt.pieces.append(_HEADERS["commentary"])
        _may_be_left_out(prompt, turn.content)
    elif turn.content or not (turn.calls or turn.thinking):
        prompt.pieces.append(_HEADERS["developer" if turn.role == "system" else turn.role])
    if turn.content or not (turn.calls or turn.thinking):
        write(prompt, turn.content, request, model)
        prompt.pieces.append(_END)
    for call in turn.calls:
        prompt.fixed("<|start|>")
        prompt.text(f"assistant to=functions.{call.name}", call)
        prompt.fixed("<|channel|>commentary json<|message|>", 5)
        prompt.text(call.arguments, call)
        prompt.fixed("<|call|>\n")
        prompt.widen(_CALL_MARGIN)


def _may_be_left_out(prompt: Prompt, message: list[Piece]) -> None:
    """Lower the range by a message. Some hosts replay neither reasoning nor the text beside a call."""
    prompt.widen(_MESSAGE_MARKERS + sum(rough_tokens(piece.text) for piece in message), 0)
