"""OpenCode's sessions: what `run --format json` and `export` print, and the files of its storage folder."""

from collections.abc import Iterator
from dataclasses import replace

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.apis.responses.reported import add_to, read_figures, to_response
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Json
from promptgauge.logs.base import NO_CALL, Found, amount_in, object_in, text_in, time_in
from promptgauge.logs.transcripts.base import Transcript

_TOKENS = {
    "input": "input_tokens",
    "cache.read": "cache_read_tokens",
    "cache.write": "cache_write_tokens",
    "output": "output_tokens",
    "reasoning": "reasoning_tokens",
    "total": "total",
}


class OpenCode(Transcript):
    """A step is one call. Its message repeats the last step's tokens, and alone names the model."""

    TITLE = "OpenCode session"
    NOT_USAGE = ("state", "info")

    def start(self) -> None:
        self._conversation: str | None = None
        self._stepped: set[str | None] = set()  # the messages that have had a step

    @staticmethod
    def recognises(record: Json) -> bool:
        if "messages" in record:
            return str(object_in(record.get("info")).get("id")).startswith("ses_")
        is_own = "part" in record or "messageID" in record or {"role", "time"} <= record.keys()
        return is_own and str(record.get("sessionID")).startswith("ses_")

    def read(self, record: Json) -> Iterator[Found]:
        if "messages" not in record:
            part = object_in(record.get("part", record))
            yield from self._step(part, record if "role" in record else {"time": {"created": record.get("timestamp")}})
            return
        session = object_in(record["info"])
        self._conversation = text_in(session, "parentID")
        self.works_in(session.get("directory"))
        for entry in dicts_in(record["messages"]) or [{}]:
            message, parts = object_in(entry.get("info")), dicts_in(entry.get("parts"))
            if message.get("role") == "user":
                self.asked(text_in(message, "sessionID"), parts)
            for step in [part for part in parts if part.get("type") == "step-finish"] or [message]:
                yield from self._step(step, message)

    def _step(self, step: Json, message: Json) -> Iterator[Found]:
        self.works_in(object_in(message.get("path")).get("cwd"))
        model = text_in(message, "modelID")
        facts = read_figures(object_in(step.get("tokens")), _TOKENS)
        if not any(facts.values()):
            yield NO_CALL
            self.passed_over.append(step)
            return
        add_to(facts, "input_tokens", "cache_read_tokens", "cache_write_tokens")
        if "total" not in facts and "gemini" in str(model):
            add_to(facts, "output_tokens", "reasoning_tokens")
        message_id = text_in(step, "messageID", "id")
        call = Exchange(
            response=replace(to_response(facts | {"model": model}), stated_cost_usd=amount_in(step, "cost")),
            id=text_in(step, "id") if message_id in self._stepped else message_id,
            model=model,
            provider=text_in(message, "providerID"),
            time=time_in(object_in(message.get("time")), "created"),
            run=text_in(step, "sessionID"),
            conversation=self._conversation,
        )
        self._stepped.add(message_id)
        self.hold(call, step)
