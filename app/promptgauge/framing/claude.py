"""Claude's prompt: a head of hidden instructions, tools and the system prompt, then the turns.

docs/framing/claude.md gives the rules.
"""

from dataclasses import replace

from promptgauge.catalog import Model
from promptgauge.catalog.traits import ClaudeTraits
from promptgauge.core.request import Message, Other, Request, ToolCall
from promptgauge.framing.claude_head import Head
from promptgauge.framing.claude_turns import Turns
from promptgauge.framing.prompt import Prompt
from promptgauge.vocab import load_vocabulary

_JOINS = 2  # tokens at the joins with hidden text
_SHARE = 0.002


def render(request: Request, model: Model) -> Prompt:
    prompt = Prompt(below=_JOINS, above=_JOINS, share=_SHARE)
    opening = next((at for at, message in enumerate(request.messages) if not message.is_system), len(request.messages))
    system, turns = request.messages[:opening], _since_compaction(request.messages[opening:])
    if not model.traits_as(ClaudeTraits).role_tokens:  # earlier models have no system turns, so gateways hoist them
        system += [message for message in turns if message.is_system]
        turns = [message for message in turns if not message.is_system]
    Head(prompt, request, model).add(system)
    Turns(prompt, request, model).add(turns)
    _allow_for_trimming(prompt, request, model)
    return prompt


def _since_compaction(messages: list[Message]) -> list[Message]:
    """Drop everything before the last compaction block, which summarises it, as the provider does."""
    for at in reversed(range(len(messages))):
        for index, block in enumerate(messages[at].blocks):
            if type(block) is Other and block.purpose == "summary" and block.text:
                return [replace(messages[at], blocks=messages[at].blocks[index:]), *messages[at + 1 :]]
    return messages


def _allow_for_trimming(prompt: Prompt, request: Request, model: Model) -> None:
    """Widen the range past an edit's trigger, where the provider shortens the prompt by an amount of its own."""
    if request.shortened_at_tokens is None and request.shortened_at_calls is None:
        return
    vocabulary = load_vocabulary(model.vocabulary)
    tokens = sum(vocabulary.count(text) if fixed is None else fixed for text, _, fixed in prompt.pieces)
    calls = sum(type(block) is ToolCall for message in request.messages for block in message.blocks)
    triggers = ((tokens, request.shortened_at_tokens), (calls, request.shortened_at_calls))
    if any(threshold is not None and reached >= threshold for reached, threshold in triggers):
        prompt.widen(tokens, 0)
        prompt.note("context_management lets the provider shorten this request, so it may count less.")
