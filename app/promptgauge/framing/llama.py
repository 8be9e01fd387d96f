"""Meta's chat templates for Llama 3."""

from promptgauge.catalog import Model
from promptgauge.catalog.traits import LlamaTraits
from promptgauge.core.parts import Added
from promptgauge.core.request import Request, Tool
from promptgauge.core.text import compact_json
from promptgauge.framing.hosts import allow_for_hosts, is_ollama, listed_tools, size_of_tools
from promptgauge.framing.prompt import MARKERS, PREAMBLE, PRIMING, TEMPLATE_TEXT, Piece, Prompt
from promptgauge.framing.turns import (
    Turn,
    definition,
    functions,
    last_question,
    to_json,
    trimmed,
    turns_of,
    without_system,
    write,
)

_CUTOFF = "Cutting Knowledge Date: December 2023\n"
_TODAY = "Today Date: 26 Jul 2024\n"  # any date has as many tokens

# The templates' longer texts, in tokens.
_DATED_HEADER = 25  # a system turn that holds only the two dates
_CALL_INSTRUCTIONS = 51
_OLLAMA_TOOL_PERSONA = 32
_GUARD_TASK = 131  # with thirteen hazard categories
_GUARD_CATEGORY = 7
_GUARD_QUESTION = 50

_HOST_INSTRUCTIONS = 100  # that a host may add to Meta's
_INDENT_SHARE = 0.45  # of a tool definition, which a host that writes compact JSON saves


def render(request: Request, model: Model) -> Prompt:
    prompt = Prompt(method="exact")
    prompt.fixed("<|begin_of_text|>")
    if model.traits_as(LlamaTraits).template == "guard":
        _assessment(prompt, request, model)
    else:
        _conversation(prompt, request, model)
    _header(prompt, "assistant", PRIMING)
    allow_for_hosts(prompt, request, model)
    return prompt


def _conversation(prompt: Prompt, request: Request, model: Model) -> None:
    turns, ollama = turns_of(request), is_ollama(model)
    tools = listed_tools(prompt, request, model, preamble=_CALL_INSTRUCTIONS + _HOST_INSTRUCTIONS, indent=4)
    if model.traits_as(LlamaTraits).template == "3":
        if tools:
            prompt.method = "modelled"
            prompt.note(f"{model.id}'s template has no place for tools, so they are counted as in 3.1.")
    else:
        system, turns = without_system(turns)
        _header(prompt, "system")
        _system_text(prompt, has_tools=bool(tools), ollama=ollama)
        write(prompt, trimmed(system or []), request, model)
        prompt.fixed("<|eot_id|>")
        prompt.widen(_DATED_HEADER, 0)
    if tools and last_question(turns) < 0:
        turns.insert(0, Turn("user", []))
    # Meta lists the tools in the first question. Ollama lists them in the last, until it has led to a call.
    tools_at = len(turns) - 1 if ollama else next((at for at, turn in enumerate(turns) if turn.role == "user"), 0)
    for index, turn in enumerate(turns):
        _header(prompt, "ipython" if turn.result else turn.role)
        if tools and index == tools_at and turn.role == "user":
            _tools(prompt, tools, model, ollama=ollama)
        write(prompt, _content(turn, ollama=ollama), request, model)
        prompt.fixed("<|eot_id|>")
        if turn.calls or turn.result:
            _allow_for_call_notation(prompt, turn)


def _header(prompt: Prompt, role: str, node: Added = MARKERS) -> None:
    prompt.fixed(f"<|start_header_id|>{role}<|end_header_id|>", 4 if role == "ipython" else 3, node)
    prompt.text("\n\n", node)


def _system_text(prompt: Prompt, *, has_tools: bool, ollama: bool) -> None:
    if ollama:
        prompt.text(_CUTOFF + "\n", TEMPLATE_TEXT)
        if has_tools:
            prompt.fixed("[Ollama's instructions for using tools]", _OLLAMA_TOOL_PERSONA, PREAMBLE)
    else:
        prompt.text("Environment: ipython\n" if has_tools else "", PREAMBLE)
        prompt.text(_CUTOFF + _TODAY + "\n", TEMPLATE_TEXT)


def _tools(prompt: Prompt, tools: list[Tool], model: Model, *, ollama: bool) -> None:
    prompt.fixed("[Meta's instructions for calling a function]\n\n", _CALL_INSTRUCTIONS, PREAMBLE)
    for tool in tools:
        prompt.text((compact_json(definition(tool)) if ollama else to_json(definition(tool), 4)) + "\n\n", tool)
    prompt.widen(_INDENT_SHARE * size_of_tools(tools, model, None if ollama else 4), _HOST_INSTRUCTIONS)


def _content(turn: Turn, *, ollama: bool) -> list[Piece]:
    if turn.calls:  # which take the place of the reply's text
        return [Piece(to_json({"name": call.name, "parameters": call.parsed_arguments()}), call) for call in turn.calls]
    if turn.result and not ollama:  # Meta's template writes a result as a JSON string
        quote = Piece('"', turn.result)
        return [quote, *(Piece(to_json(text)[1:-1], node) for text, node, _ in turn.content), quote]
    return turn.content if ollama else trimmed(turn.content)


def _allow_for_call_notation(prompt: Prompt, turn: Turn) -> None:
    """Widen the range for a call or a result.

    Hosts write calls in their own way, keep the text beside them, and leave results unescaped.
    """
    texts = [piece.text for piece in turn.content]
    if turn.result:
        prompt.widen(2 + sum(text.count('"') + text.count("\n") + text.count("\\") for text in texts), 0)
    else:
        prompt.widen(4 * len(turn.calls), 4 * len(turn.calls) + sum(map(len, texts)) / 3)
    if len(turn.calls) > 1:  # which Meta's template refuses
        prompt.method = "modelled"


def _assessment(prompt: Prompt, request: Request, model: Model) -> None:
    """Add the whole conversation as a transcript inside one question, as Llama Guard is shown it."""
    _header(prompt, "user")
    task = _GUARD_TASK + _GUARD_CATEGORY * (model.traits_as(LlamaTraits).categories - 13)
    prompt.fixed("[Meta's task and hazard categories]\n\n", task, TEMPLATE_TEXT)
    for turn in turns_of(request):
        prompt.text("Agent: " if turn.role == "assistant" else "User: ")
        write(prompt, _content(turn, ollama=False), request, model)
        prompt.text("\n\n")
    prompt.fixed("[Meta's request for an assessment]", _GUARD_QUESTION, TEMPLATE_TEXT)
    prompt.fixed("<|eot_id|>")
    prompt.method = "modelled"  # Meta has published several wordings
    prompt.widen(_GUARD_CATEGORY)
    if functions(request):
        prompt.note(f"{model.id} takes no tools, so their definitions are not counted.")
