"""Claude Code's transcripts.

A line names its parent, so the lines make a tree, and a call's history is the path up from its answer. One answer is
spread over several lines, between which the results of its first tool calls may already stand.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.apis.responses.reading import read_response
from promptgauge.core.exchange import Exchange, History
from promptgauge.core.identity import fullness
from promptgauge.core.request import Json
from promptgauge.logs.base import LeftOut, LogFormat, object_in, text_in, time_in

_OWN_KEYS = {"sessionId", "session_id", "parentUuid", "leafUuid", "messageId"}
_NO_CALL = LeftOut("of the conversation that are not calls")


@dataclass(slots=True, eq=False)
class _Link:
    """A user's message, or an answer with the results of its tool calls."""

    parent: "_Link | None"
    run: str | None
    time: datetime | None  # of its latest line
    messages: list[Json] = field(default_factory=list)
    is_compaction: bool = False
    call: Exchange | None = None  # that gave this answer


class ClaudeCode(LogFormat):
    TITLE = "Claude Code transcript"
    IS_TRANSCRIPT = True

    def __init__(self, all_records: Callable[[], Iterator[Json]], path: Path | None = None) -> None:
        super().__init__(all_records, path)
        self._calls: list[Exchange] = []
        self._lines: dict[str, _Link] = {}
        self._answers: dict[str, _Link] = {}  # by the message's id
        self._awaited: dict[str, _Link] = {}  # by the id of a tool call that has no result yet
        self._latest: dict[str | None, _Link] = {}  # by agent

    @staticmethod
    def recognises(record: Json) -> bool:
        kind = record.get("type")
        if not isinstance(kind, str) or _OWN_KEYS.isdisjoint(record):
            return False
        is_line = kind.islower() or _is_answer(record)
        return is_line and record.keys().isdisjoint({"request", "response", "input_tokens", "prompt_tokens"})

    def read(self, record: Json) -> Iterator[Exchange | LeftOut]:
        line_id, agent = text_in(record, "uuid"), _agent(record)
        if line_id in self._lines:
            yield LeftOut("that a resumed conversation repeats")
            return
        parent, message = self._parent(record, agent), object_in(record.get("message"))
        link = _Link(parent, _run(record, agent, parent), time_in(record, "timestamp"))
        outcome: LeftOut | None = _NO_CALL
        if record.get("subtype") == "compact_boundary":
            link.parent, link.is_compaction = None, True
        elif _is_answer(record) and message and message.get("model") != "<synthetic>":
            link, outcome = self._answer(link, message)
        elif record["type"] == "user" and message.get("content"):
            link = self._user_line(link, message)
            link.is_compaction |= bool(record.get("isCompactSummary"))
        elif not line_id:  # a summary or a snapshot, which is not in the tree
            yield _NO_CALL
            return
        self._latest[agent] = link
        if line_id:
            self._lines[line_id] = link
        if outcome:
            yield outcome

    def finish(self) -> list[Exchange]:
        return self._calls

    def _parent(self, record: Json, agent: str | None) -> _Link | None:
        """Find the line before. Where it is missing, as after a broken line, take this agent's latest."""
        if "parentUuid" in record and record["parentUuid"] is None:
            return None
        return self._lines.get(text_in(record, "parentUuid") or "") or self._latest.get(agent)

    def _answer(self, link: _Link, message: Json) -> tuple[_Link, LeftOut | None]:
        response = read_response(message)
        if is_repeat := response.id in self._answers:
            link = self._answers[response.id]
        else:
            link.messages.append({"role": "assistant", "content": []})
            link.call = _call(link, response.model)
            self._calls.append(link.call)
            if response.id:
                self._answers[response.id] = link
        content = link.messages[0]["content"]
        for block in _blocks(message):
            if block not in content:
                content.append(block)
                if block.get("type") == "tool_use":
                    self._awaited[str(block.get("id"))] = link
        assert link.call
        earlier = link.call.response
        if earlier is None or fullness(response.usage.reported()) > fullness(earlier.usage.reported()):
            link.call.response = response
        return link, LeftOut("repeating a call's usage") if is_repeat else None

    def _user_line(self, link: _Link, message: Json) -> _Link:
        """Put tool results with the answer that asked for them: parallel ones are on branches of their own."""
        blocks = _blocks(message)
        answer = self._awaited.pop(str(blocks[0].get("tool_use_id")), None) if blocks else None
        if answer is None:
            link.messages.append({"role": "user", "content": blocks})
            return link
        if len(answer.messages) == 1:
            answer.messages.append({"role": "user", "content": []})
        answer.messages[1]["content"] += blocks
        answer.time = link.time
        return answer


def _call(answer: _Link, model: str | None) -> Exchange:
    history: list[_Link] = []
    link = answer.parent
    while link:
        history.append(link)
        link = link.parent
    since_last_call = next((history[:place] for place, link in enumerate(history) if link.call), history)
    messages = [message for link in reversed(history) for message in link.messages]
    return Exchange(
        body={"model": model, "messages": []},
        history=History(None, messages),
        model=model,
        time=(history[0].time if history else None) or answer.time,
        run=answer.run,
        is_partial=True,
        follows_compaction=any(link.is_compaction for link in since_last_call),
    )


def _blocks(message: Json) -> list[Json]:
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else dicts_in(content)


def _is_answer(record: Json) -> bool:
    """Take any line with usage for an answer, so that a new kind of line cannot hide a billed call."""
    return record["type"] == "assistant" or "usage" in object_in(record.get("message"))


def _agent(record: Json) -> str | None:
    """Name the sub-agent that wrote a line. Older transcripts only say that one did."""
    return text_in(record, "agentId", "parent_tool_use_id") if record.get("isSidechain") is not False else None


def _run(record: Json, agent: str | None, parent: _Link | None) -> str | None:
    session = text_in(record, "sessionId", "session_id")
    if not (agent or record.get("isSidechain")):
        return session
    if agent is None and parent and parent.run != session:
        return parent.run
    return f"{session}/agent-{agent or text_in(record, 'uuid')}"
