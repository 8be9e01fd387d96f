"""LangSmith's runs, from its API or its exports. A chain's usage is the sum of the calls below it."""

from collections.abc import Iterator
from dataclasses import replace

from promptgauge.apis.responses.reported import add_to, read_figures, to_response
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Json
from promptgauge.logs.base import Found, LeftOut, LogFormat, amount_in, known, labels_in, object_in, text_in, time_in

_USAGE = {
    "prompt_tokens": "input_tokens",
    "prompt_token_details.audio": "input_audio_tokens",
    "prompt_token_details.cache_read": "cache_read_tokens",
    "prompt_token_details.cache_creation": "cache_write_tokens",
    "prompt_token_details.ephemeral_5m_input_tokens": "short_writes",
    "prompt_token_details.ephemeral_1h_input_tokens": "cache_write_1h_tokens",
    "completion_tokens": "output_tokens",
    "completion_token_details.audio": "output_audio_tokens",
    "completion_token_details.reasoning": "reasoning_tokens",
    "total_tokens": "total",
}
_COUNTS = ("prompt_tokens", "completion_tokens", "total_tokens")
_DETAILS = ("prompt_token_details", "completion_token_details")


class LangSmith(LogFormat):
    TITLE = "LangSmith runs"
    NOT_USAGE = ("inputs", "outputs", "extra", "serialized", "feedback_stats")

    @staticmethod
    def recognises(record: Json) -> bool:
        return "run_type" in record and not record.keys().isdisjoint({"trace_id", "dotted_order", "parent_run_id"})

    def read(self, record: Json) -> Iterator[Found]:
        figures = known({key: record.get(key) for key in _COUNTS}) | {
            key: object_in(record.get(key)) for key in _DETAILS
        }
        facts, is_call = read_figures(figures, _USAGE), record["run_type"] in ("llm", "embedding")
        if not (is_call or any(facts.values())):
            yield LeftOut("of steps that are not calls to a model", may_hide_usage=True)
            return
        if not facts.get("cache_write_tokens"):
            add_to(facts, "cache_write_tokens", "short_writes", "cache_write_1h_tokens")
        metadata = object_in(object_in(record.get("extra")).get("metadata"))
        model = text_in(metadata, "ls_model_name")
        response = to_response(facts | {"model": model} if any(facts.values()) else {})  # all 0 where it got no usage
        yield Exchange(
            response=replace(response, error=text_in(record, "error"), stated_cost_usd=amount_in(record, "total_cost")),
            id=text_in(record, "id"),
            model=model,
            time=time_in(record, "start_time"),
            run=text_in(metadata, "thread_id", "session_id", "conversation_id") or text_in(record, "trace_id"),
            labels=labels_in(metadata),
            stated={} if is_call else {"requests": None},
        )
