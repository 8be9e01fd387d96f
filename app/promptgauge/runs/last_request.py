"""The calls of a run of which only the last request is known. Its history holds the earlier ones."""

from dataclasses import replace

from promptgauge.apis.editing.edits import Edits
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Block, CacheMark, Json, Request, Tool, walk


def exchanges_within(request: Request, run: str) -> list[Exchange]:
    """List a call before each of the assistant's turns, and the request itself unless it ends with one."""
    messages = request.messages
    turns = [at for at, message in enumerate(messages) if not message.is_system]
    ends = [at for at in turns[1:] if messages[at].role == "assistant" and messages[at - 1].role != "assistant"]
    places: dict[Block | Tool | None, int] = {
        block: at for at, message in enumerate(messages) for block in walk(message.blocks)
    }
    # A mark on the last turn is taken to have moved along with the conversation.
    moving = [mark for mark in request.cache_marks if ends and places.get(mark.after, -1) >= ends[-1]]
    requests = []
    for end in ends:
        marks = [mark for mark in request.cache_marks if places.get(mark.after, -1) < end]
        marks += [CacheMark(mark.path, None, mark.lifetime) for mark in moving[-1:]]
        requests.append(replace(request, messages=messages[:end], cache_marks=marks))
    if not (ends and messages[-1].role == "assistant"):
        requests.append(request)
    return [Exchange(request=each, model=request.model, run=run) for each in requests]


def body_of(earlier: Request, last: Request) -> Json:
    """Write the body of an earlier call, which is the last request's without the later messages."""
    edits = Edits(last)
    for message in last.messages[len(earlier.messages) :]:
        edits.remove(message.path)
    return edits.body()
