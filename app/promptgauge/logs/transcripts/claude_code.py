"""Claude Code's transcripts, its headless output, and the folder to which it writes whole requests and responses.

A line names its parent, so the lines make a tree, and a call's history is the path up from its answer. One answer is
spread over several lines, between which the results of its first tool calls may already stand.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import PurePath, PureWindowsPath
from typing import Any

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.apis.responses.reading import read_response
from promptgauge.apis.responses.reported import FREE, add_to, read_figures, to_response
from promptgauge.catalog.logged_names import known_model
from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange, History
from promptgauge.core.identity import fullness
from promptgauge.core.request import Json
from promptgauge.core.response import Response, Usage, total_usage
from promptgauge.core.text import compact_json, well_formed
from promptgauge.logs.base import NO_CALL, REPEAT, Found, LeftOut, LogFormat, first, object_in, text_in, time_in
from promptgauge.logs.checks import looks_like_usage
from promptgauge.logs.transcripts.base import Transcript
from promptgauge.vocab import load_vocabulary

_OWN_KEYS = {"sessionId", "session_id", "parentUuid", "leafUuid", "messageId"}
_OTHERS_KEYS = {"request", "response", "input_tokens", "prompt_tokens", "usageMetadata", "stats"}
_MODEL_USAGE = {
    "inputTokens": "input_tokens",
    "cacheReadInputTokens": "cache_read_tokens",
    "cacheCreationInputTokens": "cache_write_tokens",
    "cacheCreationEphemeral5mInputTokens": FREE,
    "cacheCreationEphemeral1hInputTokens": "cache_write_1h_tokens",
    "outputTokens": "output_tokens",
    "thinkingTokens": FREE,
    "webSearchRequests": "web_searches",
    "contextWindow": FREE,
    "maxOutputTokens": FREE,
}
_MODEL_ENDING = re.compile(r"(-\d{8})?(\[\w+\])?$")
_CHARACTERS_PER_TOKEN = 4
_HIDDEN_OUTPUT = "output beyond the visible answer, where the transcript holds only a placeholder"


@dataclass(slots=True, eq=False)
class _Link:
    """A user's message, or an answer with the results of its tool calls."""

    history: History
    run: str | None
    time: datetime | None  # of its latest line
    is_compacted: bool  # since the last call


@dataclass(slots=True, eq=False)
class _Answer:
    call: Exchange
    link: _Link
    blocks: list[Json] = field(default_factory=list)
    is_finished: bool = False  # or else its output may be the figure with which its stream opened


class ClaudeCode(Transcript):
    TITLE = "Claude Code transcript"
    NOT_USAGE = (
        *("toolUseResult", "tool_use_result", "attachment", "data", "event", "params", "modelUsage"),
        *("compactMetadata", "compact_metadata", "microcompactMetadata", "diagnostics", "context_management"),
    )

    def start(self) -> None:
        self._lines: dict[str, _Link] = {}
        self._answers: dict[object, _Answer] = {}  # by the message's id
        self._awaited: dict[str, _Link] = {}  # by the id of a tool call that has no result yet
        self._latest: dict[str | None, _Link] = {}  # by agent
        self._unsummed: list[_Answer] = []  # since the last result line
        self._summed: dict[tuple[str | None, str], Usage] = {}  # by session and model, at the last result line

    @staticmethod
    def recognises(record: Json) -> bool:
        if not isinstance(record.get("type"), str) or _OWN_KEYS.isdisjoint(record) or _OTHERS_KEYS & record.keys():
            return False
        if message := object_in(record.get("message")):
            return "content" in message or "usage" in message
        is_marked = not record.keys().isdisjoint({"parentUuid", "subtype", "modelUsage"})
        return record["type"].islower() and (is_marked or not any(map(looks_like_usage, record)))

    def read(self, record: Json) -> Iterator[Found]:
        line_id, agent = text_in(record, "uuid"), _agent(record)
        if line_id in self._lines:
            yield LeftOut("that a resumed conversation repeats")
            return
        self.works_in(self._project_folder(record.get("cwd")))
        if record["type"] == "result":
            yield from self._result(record)
            return
        parent, message = self._parent(record, agent), object_in(record.get("message"))
        history = History(parent.history if parent else None, [])
        time, is_compacted = time_in(record, "timestamp"), bool(parent and parent.is_compacted)
        link = _Link(history, _run(record, agent, parent), time, is_compacted)
        outcome: LeftOut | None = REPEAT if str(record.get("subtype")).startswith("task_") else NO_CALL
        if record.get("subtype") == "compact_boundary":
            history.earlier, link.is_compacted = None, True
        elif message.get("model") == "<synthetic>" or (line_id and message.get("id") == line_id and _is_free(message)):
            outcome = LeftOut(NO_CALL.why)
        elif message and (record["type"] == "assistant" or "usage" in message):  # a new kind of line hides no call
            link, outcome = self._answer(record, link, parent)
        elif record["type"] == "user" and message.get("content"):
            link = self._user_line(record, link)
        elif not line_id:  # a summary or a snapshot, which is not in the tree
            yield NO_CALL
            return
        self._latest[agent] = link
        if line_id:
            self._lines[line_id] = link
        if outcome:
            yield outcome

    def finish(self) -> Iterator[Found]:
        for answer in self._answers.values():
            if not answer.is_finished:
                _count_visible_output(answer)
        yield from super().finish()

    def _project_folder(self, folder: Any) -> Any:
        """Go up from a line's folder to the one after which the transcript's own is named, as an agent moves about."""
        if self.project or not (self.path and isinstance(folder, str)):
            return folder
        inner = PureWindowsPath(folder)
        named = (one for one in (inner, *inner.parents) if re.sub(r"[\W_]", "-", str(one)) in self.path.parts)
        return str(next(named, folder))

    def _parent(self, record: Json, agent: str | None) -> _Link | None:
        """Find the line before. Where it is missing, as after a broken line, take this agent's latest."""
        if "parentUuid" in record and record["parentUuid"] is None:
            return None
        return self._lines.get(text_in(record, "parentUuid") or "") or self._latest.get(agent)

    def _answer(self, record: Json, link: _Link, parent: _Link | None) -> tuple[_Link, LeftOut | None]:
        message = object_in(record["message"])
        response = read_response(message)
        answer = earlier = self._answers.get(response.id)
        if answer is None:
            call = Exchange(
                body={"model": response.model, "messages": []},
                history=link.history.earlier or History(None, []),
                response=response,
                model=response.model,
                time=(parent and parent.time) or link.time,
                run=link.run,
                conversation=text_in(record, "sessionId", "session_id"),
                follows_compaction=link.is_compacted,
            )
            answer = self._answers[response.id or call] = _Answer(self.hold(call, record), link)
            self._unsummed.append(answer)
            link.history.added.append({"role": "assistant", "content": answer.blocks})
            link.is_compacted = False
        elif fullness(response.usage.reported()) > fullness(_usage(answer).reported()):
            answer.call.response = response
        elif response.unread:
            answer.call.response = replace(answer.call.response or response, unread=response.unread)
        answer.is_finished |= bool(response.stop_reason)
        for block in _blocks(message):
            if block not in answer.blocks:
                answer.blocks.append(block)
                if block.get("type") == "tool_use":
                    self._awaited[str(block.get("id"))] = answer.link
        return answer.link, REPEAT._replace(may_hide_usage=not response.usage.reported()) if earlier else None

    def _user_line(self, record: Json, link: _Link) -> _Link:
        """Put tool results with the answer that asked for them: parallel ones are on branches of their own."""
        blocks = _blocks(object_in(record["message"]))
        answer = self._awaited.pop(str(blocks[0].get("tool_use_id")), None) if blocks else None
        if answer is None:
            link.history.added.append({"role": "user", "content": blocks})
            link.is_compacted |= bool(record.get("isCompactSummary"))
            if not (record.get("isMeta") or record.get("isCompactSummary")):
                self.asked(link.run, blocks)
            return link
        messages = answer.history.added
        if len(messages) == 1:
            messages.append({"role": "user", "content": []})
        messages[1]["content"] += blocks
        answer.time = link.time
        return answer

    def _result(self, record: Json) -> Iterator[Found]:
        """Hold the calls since the last result to its sums. It alone has their output, and the calls not shown."""
        session, answers, self._unsummed = text_in(record, "session_id"), self._unsummed, []
        sums = self._sums(record, session, answers)
        size = len(self.calls)
        for model, own in _by_sum(answers, sums).items():
            summed = sums[model]
            if unfinished := [answer for answer in own if not answer.is_finished]:
                _share_output(unfinished, summed.usage.without(total_usage(map(_usage, own))).output_tokens or 0)
            rest = summed.usage.without(total_usage(map(_usage, own)))
            if any(rest.reported().values()) or summed.unread:
                call = Exchange(
                    response=replace(summed, usage=rest, model=re.sub(r"\[\w+\]$", "", model) or None),
                    id=f"{record['uuid']}-{model}" if record.get("uuid") else None,
                    time=time_in(record, "written_at", "timestamp") or (answers[-1].call.time if answers else None),
                    run=session,
                    stated={"requests": None},
                    is_share=True,
                )
                self.hold(call, {})
        if len(self.calls) == size:
            yield LeftOut("summing the calls before it", may_hide_usage=not sums)

    def _sums(self, record: Json, session: str | None, answers: list[_Answer]) -> dict[str, Response]:
        """Give each model's usage since the last result."""
        sums = {}
        for model, figures in object_in(record.get("modelUsage")).items():
            response = _model_usage(figures)
            sums[model] = replace(response, usage=response.usage.without(self._summed.get((session, model), Usage())))
            self._summed[session, model] = response.usage
        if latest := object_in(record.get("model_usage_since_last_result")):
            return {model: _model_usage(figures) for model, figures in latest.items()}
        if sums or not object_in(record.get("usage")):
            return sums
        return {(answers[0].call.model if answers else None) or "": read_response({"usage": record["usage"]})}


class ClaudeCodeBodies(LogFormat):
    """An index that pairs the files of each request and response."""

    TITLE = "Claude Code's raw bodies"

    @staticmethod
    def recognises(record: Json) -> bool:
        return "query_source" in record and ("request_file" in record or "response_file" in record)

    def read(self, record: Json) -> Iterator[Exchange]:
        response, session = self._beside(record.get("response_file")), text_in(record, "session_id")
        if not response:
            raise InputError("Its response's file cannot be read. Give the path of the folder that holds both.")
        source = str(record["query_source"])
        is_main = source.startswith(("sdk", "repl_main_thread"))
        yield Exchange(
            body=self._beside(record.get("request_file")) or None,
            response=read_response(response),
            model=text_in(record, "model"),
            time=time_in(record, "timestamp"),
            run=session if is_main else f"{session}/{first(record, 'agent_id') or source}",
            conversation=session,
        )

    def _beside(self, name: Any) -> Json:
        if self.path is None or not isinstance(name, str):
            return {}
        try:
            with (self.path.parent / PurePath(name).name).open(encoding="utf-8") as file:
                return object_in(file.read(MAX_BYTES))
        except (OSError, ValueError):
            return {}


def _model_usage(figures: Any) -> Response:
    facts = read_figures(object_in(figures), _MODEL_USAGE)
    add_to(facts, "input_tokens", "cache_read_tokens", "cache_write_tokens")
    return to_response(facts)


def _by_sum(answers: list[_Answer], sums: dict[str, Response]) -> dict[str, list[_Answer]]:
    """Find the answers in each model's sum. One that names its model another way is in the sum with the most left."""
    grouped: dict[str, list[_Answer]] = {model: [] for model in sums}
    names = {_plain_name(model): model for model in sums}
    left = {model: summed.usage.input_tokens or 0 for model, summed in sums.items()}
    for answer in sorted(answers if sums else (), key=lambda one: _plain_name(one.call.model) not in names):
        model = names.get(_plain_name(answer.call.model)) or max(left, key=left.__getitem__)
        left[model] -= _usage(answer).input_tokens or 0
        grouped[model].append(answer)
    return grouped


def _is_free(message: Json) -> bool:
    """Qwen Code prints lines in this form, and each block of an answer as a message with no usage."""
    return not any(object_in(message.get("usage")).values())


def _plain_name(model: str | None) -> str:
    return _MODEL_ENDING.sub("", model or "")


def _usage(answer: _Answer) -> Usage:
    return answer.call.response.usage if answer.call.response else Usage()


def _set_output(answer: _Answer, tokens: int, *unread: str) -> None:
    response = answer.call.response or Response()
    usage = replace(response.usage, output_tokens=tokens)
    answer.call.response = replace(response, usage=usage, unread=(*response.unread, *unread))


def _share_output(answers: list[_Answer], tokens: int) -> None:
    """Share output that only a sum reports among its calls, by the length of their answers."""
    weights = [len(_visible_text(answer)) + 1 for answer in answers]
    left = sum(weights)
    for answer, weight in zip(answers, weights, strict=True):
        share = tokens * weight // left
        tokens, left = tokens - share, left - weight
        _set_output(answer, (_usage(answer).output_tokens or 0) + share)
        answer.is_finished = answer.call.is_share = True
        answer.call.stated = {"counted_output_tokens": _usage(answer).output_tokens}


def _count_visible_output(answer: _Answer) -> None:
    """Count an answer that is far longer than its reported output, which is then only a placeholder."""
    text, reported = _visible_text(answer), _usage(answer).output_tokens
    if reported is None or len(text) < 2 * _CHARACTERS_PER_TOKEN * reported:
        return
    model = known_model(answer.call.model)
    tokens = load_vocabulary(model.vocabulary).count(text) if model else len(text) // _CHARACTERS_PER_TOKEN
    if tokens > 1.5 * reported:
        _set_output(answer, tokens, _HIDDEN_OUTPUT)
        answer.call.stated = {"counted_output_tokens": tokens}


def _visible_text(answer: _Answer) -> str:
    def text_of(block: Json) -> str:
        if "input" in block:
            return f"{block.get('name')} {compact_json(block['input'])}"
        return str(first(block, "text", "thinking") or "")

    return well_formed("".join(map(text_of, answer.blocks)))


def _blocks(message: Json) -> list[Json]:
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else dicts_in(content)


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
