"""DeepSeek's chat templates."""

from itertools import groupby

from promptgauge.catalog import Model
from promptgauge.catalog.traits import DeepSeekTraits
from promptgauge.core.request import Request, Tool, ToolCall
from promptgauge.framing.json_schema import rough_size
from promptgauge.framing.prompt import PREAMBLE, PRIMING, TEMPLATE_TEXT, Piece, Prompt
from promptgauge.framing.turns import Turn, definition, functions, last_question, to_json, turns_of, write

# The template's own text, in tokens.
_MARKUP_INSTRUCTIONS = 221
_PLAIN_INSTRUCTIONS = 110
_EFFORT_PREFACE = 79
_JSON_MODE = 20

_LOW_EFFORTS = ("none", "minimal", "low")
_HOST_MARKERS = 2  # such as a start token that is left out or doubled
_UNMEASURED_SHARE = 0.3  # of tools and calls before V4, whose templates leave tools to the host


def render(request: Request, model: Model) -> Prompt:
    writer = _DeepSeekPrompt(request, model)
    turns = turns_of(request, joiner="\n\n")
    writer.opening([turn for turn in turns if turn.role == "system"])
    turns = [turn for turn in turns if turn.role != "system"]
    # V4 keeps all thinking once tools are in play, and 3.2 that since the last question.
    kept_from = {"4": 0 if request.tools else len(turns), "3.2": last_question(turns)}.get(writer.template, len(turns))
    for is_reply, run in groupby(enumerate(turns), key=lambda numbered: numbered[1].role == "assistant"):
        if is_reply:
            for index, turn in run:
                writer.reply(turn, keeps_thinking=index >= kept_from)
        else:
            writer.inputs([turn for _, turn in run])
    writer.priming()
    return writer.prompt


class _DeepSeekPrompt:
    def __init__(self, request: Request, model: Model) -> None:
        self._request = request
        self._model = model
        self.template: str = model.traits_as(DeepSeekTraits).template
        self._has_markup = self.template in ("3.2", "4")
        self._tools = functions(request)
        self.prompt = Prompt(below=_HOST_MARKERS, above=_HOST_MARKERS)

    def opening(self, system: list[Turn]) -> None:
        prompt, request = self.prompt, self._request
        prompt.fixed("<｜begin▁of▁sentence｜>")
        if self.template == "4":
            self._effort()
        for index, turn in enumerate(system):
            prompt.text("\n\n" if index else "")
            self._write(turn.content)
        self._list_tools()
        if request.json_mode:
            prompt.fixed("\n\n[DeepSeek's instruction to reply in JSON]", _JSON_MODE, TEMPLATE_TEXT)
            prompt.widen(_JSON_MODE, 0)
        elif request.response_schema:  # DeepSeek's API takes none, and most hosts apply it while decoding
            prompt.widen(0, _JSON_MODE + rough_size(request.response_schema.schema))

    def inputs(self, turns: list[Turn]) -> None:
        """Add the user's turns and tool results between two replies."""
        prompt = self.prompt
        for index, turn in enumerate(turns):
            if self.template == "4" and index:
                prompt.text("\n\n")
            elif turn.role == "user" or self.template == "4":
                prompt.fixed("<｜User｜>")
            if turn.result is None:
                self._write(turn.content)
            elif self._has_markup:
                tag = "tool_result" if self.template == "4" else "result"
                self._write([Piece(f"<{tag}>", turn.result), *turn.content, Piece(f"</{tag}>", turn.result)])
            else:
                prompt.fixed("<｜tool▁output▁begin｜>", 1, turn.result)
                self._write(turn.content)
                prompt.fixed("<｜tool▁output▁end｜>", 1, turn.result)
        if self.template == "3.2" and turns[0].result:
            prompt.fixed("</function_results>", 10)  # with the tag that opened them

    def reply(self, turn: Turn, *, keeps_thinking: bool) -> None:
        prompt = self.prompt
        prompt.fixed("<｜Assistant｜>")
        if keeps_thinking and turn.thinking:
            prompt.fixed("<think>")
            self._write(turn.thinking)
        if self.template not in ("3", "r1"):
            prompt.fixed("</think>")
        self._write(self._apart_from_thinking(turn.content))
        if turn.calls and self._has_markup:
            prompt.fixed("\n\n<｜DSML｜tool_calls>\n", 7)
            for call in turn.calls:
                self._markup_call(call)
            prompt.fixed("</｜DSML｜tool_calls>", 6)
        elif turn.calls:
            prompt.fixed("<｜tool▁calls▁begin｜>")
            for call in turn.calls:
                self._plain_call(call)
            prompt.fixed("<｜tool▁calls▁end｜>")
        prompt.fixed("<｜end▁of▁sentence｜>")

    def priming(self) -> None:
        shown, tokens = {"3": ("", 0), "r1": ("<think>\n", 2)}.get(self.template, ("<think>", 1))
        self.prompt.fixed(f"<｜Assistant｜>{shown}", 1 + tokens, PRIMING)
        request = self._request
        if self._has_markup and self._tools and request.tool_choice in ("any", "tool"):  # the call is begun for it
            self.prompt.fixed("\n\n<｜DSML｜tool_calls>\n", 7, PRIMING)
            self.prompt.widen(7, 10)
            if request.forced_tool:
                self.prompt.fixed('<｜DSML｜invoke name="', 6, PRIMING)
                self.prompt.text(f'{request.forced_tool}">\n', PRIMING)

    def _effort(self) -> None:
        """Add the demand to think hard.

        Later releases of V4 open with a demand to think hard, at any effort above low. Early ones did not.
        """
        request = self._request
        if request.thinking == "disabled" or request.effort in _LOW_EFFORTS:
            return
        if request.thinking or request.effort:
            self.prompt.fixed("[DeepSeek's instruction to think at length]\n\n", _EFFORT_PREFACE, TEMPLATE_TEXT)
            self.prompt.widen(_EFFORT_PREFACE, 0)
        else:
            self.prompt.widen(0, _EFFORT_PREFACE)

    def _list_tools(self) -> None:
        prompt, request = self.prompt, self._request
        instructions = _MARKUP_INSTRUCTIONS if self._has_markup else _PLAIN_INSTRUCTIONS
        forced = [tool for tool in self._tools if tool.name == request.forced_tool]
        listed = [] if request.tool_choice == "none" else forced or self._tools
        if len(listed) < len(self._tools):  # DeepSeek leaves out what may not be called, but not every host does
            left_out = sum([rough_size(_described(tool)) for tool in self._tools if tool not in listed])
            prompt.widen(0, left_out + (0 if listed else instructions))
        if listed:
            prompt.fixed("\n\n[DeepSeek's instructions for calling tools]\n\n", instructions, PREAMBLE)
        for tool in listed:
            prompt.text(_described(tool) + "\n", tool)
        if listed and self.template != "4":
            prompt.widen(instructions + _UNMEASURED_SHARE * sum([rough_size(_described(tool)) for tool in listed]))

    def _markup_call(self, call: ToolCall) -> None:
        prompt = self.prompt
        prompt.fixed('<｜DSML｜invoke name="', 6, call)
        prompt.text(f'{call.name}">\n', call)
        for name, value in call.parsed_arguments().items():
            is_text = isinstance(value, str)
            prompt.fixed('<｜DSML｜parameter name="', 5, call)
            prompt.text(f'{name}" string="{to_json(is_text)}">{value if is_text else to_json(value)}', call)
            prompt.fixed("</｜DSML｜parameter>\n", 4, call)
        prompt.fixed("</｜DSML｜invoke>\n", 5, call)

    def _plain_call(self, call: ToolCall) -> None:
        self.prompt.fixed("<｜tool▁call▁begin｜>", 1, call)
        self.prompt.text(call.name, call)
        self.prompt.fixed("<｜tool▁sep｜>", 1, call)
        self.prompt.text(call.arguments, call)
        self.prompt.fixed("<｜tool▁call▁end｜>", 1, call)
        self.prompt.widen(0, 6)  # V3 and R1 put the arguments in a code fence

    def _apart_from_thinking(self, content: list[Piece]) -> list[Piece]:
        """Drop thinking that a host returned inside the text, as the older templates do."""
        ends = [index for index, piece in enumerate(content) if "</think>" in piece.text]
        if self._has_markup or not ends:
            return content
        text, node, _ = content[ends[-1]]
        self.prompt.widen(0, rough_size([piece.text for piece in content[: ends[-1] + 1]]))  # as some hosts do not
        return [Piece(text.rpartition("</think>")[2], node), *content[ends[-1] + 1 :]]

    def _write(self, content: list[Piece]) -> None:
        write(self.prompt, content, self._request, self._model)


def _described(tool: Tool) -> str:
    return to_json(definition(tool)["function"])
