"""An answer of Ollama's own API, which has its figures among its other fields."""

from promptgauge.apis.responses.reported import Facts, read_figures
from promptgauge.apis.streams.signals import string
from promptgauge.core.request import Json

USAGE = {"prompt_eval_count": "input_tokens", "eval_count": "output_tokens"}


def recognises(body: Json) -> bool:
    return ("done" in body and "model" in body) or recognises_usage(body)


def describe(body: Json) -> Facts:
    return {"provider": "ollama", "stop_reason": string(body, "done_reason")}


def recognises_usage(usage: Json) -> bool:
    return not usage.keys().isdisjoint(USAGE)


def read_usage(usage: Json) -> Facts:
    return read_figures({key: usage.get(key) for key in USAGE}, USAGE)
