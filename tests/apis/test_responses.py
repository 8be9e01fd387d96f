import json
import typing
from importlib import import_module

import botocore.session
import pytest
from anthropic.types.beta import BetaUsage
from google.genai import types as gemini_types
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from openai.types import CompletionUsage
from openai.types.responses import ResponseUsage
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from promptgauge import InputError
from promptgauge.apis.responses.captured import write_response
from promptgauge.apis.responses.reading import read_response
from promptgauge.core.response import Iteration, Response, Usage
from tests.streaming import streams
from tests.support.exchanges import completion, message


def counts_in(model, prefix=""):
    """The dotted paths of an SDK type's whole numbers."""
    for name, field in model.model_fields.items():
        for kind in typing.get_args(field.annotation) or [field.annotation]:
            if kind is int:
                yield prefix + name
            elif hasattr(kind, "model_fields"):
                yield from counts_in(kind, f"{prefix}{name}.")


@pytest.mark.parametrize(
    ("api", "model"), [("anthropic", BetaUsage), ("openai_chat", CompletionUsage), ("openai_responses", ResponseUsage)]
)
def test_every_figure_in_the_sdks_usage_is_classified(api, model):
    paths = set(counts_in(model))
    assert len(paths) > 5
    assert paths <= import_module(f"promptgauge.apis.{api}.response").USAGE.keys()


def test_every_figure_in_geminis_and_bedrocks_usage_is_classified():
    shape = botocore.session.Session().get_service_model("bedrock-runtime").shape_for("TokenUsage")
    bedrock = [name for name, member in shape.members.items() if member.type_name == "integer"]
    for names in (bedrock, list(counts_in(gemini_types.GenerateContentResponseUsageMetadata))):
        response = read_response({name: int("total" not in name) for name in names})
        assert (response.unread, response.usage.cache_read_tokens) == ((), 1)


def test_a_figure_that_is_not_known_is_named_unless_it_is_zero_or_a_time():
    novel = {"hologram": {"frames": 3, "idle": 0}, "queue_time": 0.2, "parts": [{"tokens": 2}], "flavour": "mint"}
    assert read_response(completion(**novel)).unread == ("hologram.frames", "parts.0.tokens")
    assert read_response({"model": "m", "input_tokens": 5, "app_estimate": 9, "odd_tokens": 1}).unread == (
        "odd_tokens",
    )


@pytest.mark.parametrize("figure", [-1, "many", True, float("nan"), [1]])
def test_a_figure_that_is_not_a_count_is_refused_by_name(figure):
    with pytest.raises(InputError, match="prompt_tokens should be a number"):
        read_response(completion(prompt_tokens=figure))


def test_a_body_reads_alike_as_text_and_as_promptgauge_saves_it():
    body = message(iterations=[{"type": "compaction", "input_tokens": 9}], speed="fast", odd=1) | {"created": 1.8e9}
    response = read_response(body)
    assert read_response(json.dumps(body).encode()) == response
    assert read_response(json.dumps(write_response(response))) == response


@pytest.mark.parametrize("api", [streams.anthropic, streams.openai_chat, streams.openai_responses, streams.gemini])
def test_a_stream_folds_into_one_response_from_its_text_or_its_events(api):
    response = read_response(list(api()))
    assert (response.usage.input_tokens, response.usage.output_tokens, response.is_pending) == (25, 40, False)
    assert read_response(streams.raw(api())) == response


def test_errors_and_things_that_say_nothing():
    assert read_response(TimeoutError()).error == "TimeoutError"
    assert read_response("Bad gateway").error == "Bad gateway"
    assert "overloaded" in read_response({"type": "error", "error": {"message": "overloaded"}}).error
    assert [read_response(nothing) for nothing in (None, {}, [], 3)] == [Response()] * 4


def test_a_model_that_declined_is_billed_only_if_it_wrote():
    def attempts(written):
        declined = {"type": "message", "model": "claude-fable-5", "input_tokens": 70, "output_tokens": written}
        served = {"type": "fallback_message", "model": "claude-opus-4-8", "input_tokens": 80, "output_tokens": 9}
        return read_response({"usage": {"input_tokens": 80, "output_tokens": 9, "iterations": [declined, served]}})

    assert (attempts(0).model, attempts(0).iterations) == ("claude-opus-4-8", ())
    assert attempts(5).iterations == (Iteration("message", "claude-fable-5", Usage(input_tokens=70, output_tokens=5)),)
    assert (attempts(5).usage.input_tokens, attempts(5).answer_usage.input_tokens) == (150, 80)


def test_only_billed_searches_are_counted():
    calls = [{"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "search", "open_page")]
    body = {"object": "response", "output": calls, "usage": {"input_tokens": 9}}
    assert read_response(body).usage.web_searches == 2
    assert read_response(body | {"tool_usage": {"web_search": {"num_requests": 1}}}).usage.web_searches == 1
    grounded = {"candidates": [{"groundingMetadata": {"webSearchQueries": ["a", "b", ""]}}]}
    searches = [
        read_response(grounded | {"modelVersion": f"gemini-{v}-flash"}).usage.web_searches for v in ("2.5", "3.5")
    ]
    assert searches == [1, 2]


def test_a_stated_cost_and_a_cache_diagnosis_are_kept():
    assert read_response({"input_tokens": 9, "cost_in_usd_ticks": 12_000_000}).stated_cost_usd == 0.0012
    routed = read_response(completion(cost=0.5, is_byok=False))
    assert (routed.stated_cost_usd, routed.provider) == (0.5, "openrouter")
    missed = message() | {"diagnostics": {"cache_miss_reason": {"type": "tools_changed"}}}
    assert read_response(missed).cache_miss_reason == "tools_changed"


def langchain_answer(tokens=1000, **about):
    details = {"input_token_details": {"cache_read": 900}, "output_token_details": {"reasoning": 7}}
    usage = {"input_tokens": tokens, "output_tokens": 20, "total_tokens": tokens + 20, **details}
    return AIMessage("In May.", id="lc_1", usage_metadata=usage, response_metadata={"model_name": "gpt-4o", **about})


def test_langchains_results_in_each_form():
    answer = langchain_answer()
    usage = Usage(input_tokens=1000, cache_read_tokens=900, output_tokens=20, reasoning_tokens=7)
    earlier_turn = [HumanMessage("Hello"), langchain_answer(5000)]
    for result in (
        answer,
        answer.model_dump(),
        {"raw": answer, "parsed": None},
        LLMResult(generations=[[ChatGeneration(message=answer)] * 2]),
        {"messages": [*earlier_turn, HumanMessage("When?"), answer]},
    ):
        assert read_response(result) == Response(id="lc_1", model="gpt-4o", usage=usage)
    assert read_response(answer.usage_metadata).usage == usage
    assert read_response(langchain_answer(usage=message()["usage"])).usage == read_response(message()).usage


def test_a_pydantic_ai_run_is_the_sum_of_its_calls():
    def model(messages, _):
        part = ToolCallPart("look") if len(messages) == 1 else TextPart("In May.")
        usage = RequestUsage(input_tokens=1000 * len(messages), cache_read_tokens=100, output_tokens=20)
        return ModelResponse([part], usage=usage)

    agent = Agent(FunctionModel(model, model_name="gpt-4o"))
    agent.tool_plain(name="look")(lambda: "May")
    result = agent.run_sync("When?")
    run = read_response(result)
    assert (run.model, run.usage.input_tokens, run.usage.cache_read_tokens, run.unread) == ("gpt-4o", 4000, 200, ())
    assert [iteration.usage.input_tokens for iteration in run.iterations] == [1000]
    assert read_response(result.response).usage == run.answer_usage
    bare = read_response(result.usage)
    assert (bare.usage, bare.answer_usage.input_tokens) == (run.usage, 2000)
