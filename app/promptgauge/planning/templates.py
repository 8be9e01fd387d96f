"""Made-up requests of given sizes, for someone who has no request yet."""

import json
from dataclasses import dataclass
from itertools import cycle, islice

from promptgauge.core.request import Json
from promptgauge.tokenizers.samples import passage

_DESCRIPTION_WORDS = 40


@dataclass(frozen=True, kw_only=True)
class Template:
    """The sizes of a conversation's first turn."""

    title: str
    instructions: str = ""  # the user's own, in place of `instruction_words` of prose
    instruction_words: int
    question_words: int = 30
    answer_words: int = 150
    passages: int = 0  # with each question
    passage_words: int = 200
    tools: int = 0
    tool_calls: int = 0  # before each answer, one after another
    result_words: int = 300

    def body(self) -> Json:
        """Write the turn as a Chat Completions request, with its answer."""
        documents = "".join(
            f'<document index="{number + 1}">\n{prose(self.passage_words, number)}\n</document>\n'
            for number in range(self.passages)
        )
        question = (documents and f"<documents>\n{documents}</documents>\n\n") + prose(self.question_words)
        system = self.instructions.strip() or prose(self.instruction_words)
        messages: list[Json] = [{"role": "system", "content": system}] if system else []
        messages.append({"role": "user", "content": question})
        for number in range(self.tool_calls):
            function = {"name": "tool_0", "arguments": json.dumps({"query": prose(8, number), "limit": 10})}
            call = {"id": f"call_{number}", "type": "function", "function": function}
            messages.append({"role": "assistant", "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": prose(self.result_words, number)})
        messages.append({"role": "assistant", "content": prose(self.answer_words)})
        return {"messages": messages} | ({"tools": list(map(_tool, range(self.tools)))} if self.tools else {})

    @property
    def sizes(self) -> str:
        """The sizes, as a sentence."""
        system = "your own instructions" if self.instructions.strip() else f"{self.instruction_words:,} words"
        sizes = [f"instructions: {system}", f"question: {self.question_words:,} words"]
        if self.passages:
            sizes.append(f"passages: {self.passages:,} of {self.passage_words:,} words")
        if self.tools:
            sizes += [f"tools: {self.tools:,}", f"tool results: {self.tool_calls:,} of {self.result_words:,} words"]
        return f"The sample is made-up English text ({'; '.join(sizes)}; answer: {self.answer_words:,} words)."


TEMPLATES = {
    "chat": Template(title="Chat", instruction_words=400),
    "retrieval": Template(title="Retrieval chat", instruction_words=400, passages=5),
    "agent": Template(title="Tool-using agent", instruction_words=1_500, tools=10, tool_calls=3),
}


def prose(words: int, start: int = 0) -> str:
    """Write so many words of ordinary English."""
    return " ".join(islice(cycle((passage("en") or "").split()), start, start + words))


def _tool(number: int) -> Json:
    properties = {
        "query": {"type": "string", "description": prose(12)},
        "limit": {"type": "integer", "description": prose(8)},
    }
    parameters = {"type": "object", "properties": properties, "required": ["query"]}
    function = {"name": f"tool_{number}", "description": prose(_DESCRIPTION_WORDS, number), "parameters": parameters}
    return {"type": "function", "function": function}
