import pytest

import promptgauge as pg
from promptgauge.catalog import DASHBOARD_MODELS, resolve
from promptgauge.catalog.files import catalog
from promptgauge.catalog.limits import limits_of
from promptgauge.core.ranges import Range


def inputs(*texts):
    return [{"role": "user", "content": text} for text in texts]


@pytest.mark.parametrize("name", ["gpt-6-astra", "gpt-6.2-sol", "gpt-6.3-astra-law", "gpt-9", "azure/gpt-5.5"])
def test_a_count_between_the_input_cap_and_the_window_is_over(name):
    verdict, reason = limits_of(resolve(name)).judge(Range(950_000, 950_000, 950_000))
    assert (verdict, reason) == ("over", "Over by 28,000 tokens: the input cap is 922,000.")


@pytest.mark.parametrize("name", ["gpt-6.2-sol", "claude-opus-5-6", "claude-mythos-5", "gemini-3.9-flash"])
def test_the_newest_models_have_an_output_cap(name):
    assert "above the output cap" in pg.count("Hello", name, max_output=500_000).reason


def test_assumed_limits_are_warned_of_unless_the_user_gives_one():
    def warns(name, **limits):
        return any("are assumed" in warning for warning in pg.count("Hello", name, **limits).warnings)

    assert warns("gpt-9")
    assert not warns("gpt-9", limit=1000)
    assert not warns("gpt-6-sol")


@pytest.mark.parametrize(
    ("name", "makers", "hosts"),
    [
        ("groq/qwen/qwen3-32b", 40_960, 131_072),
        ("groq:meta-llama/llama-4-scout-17b-16e-instruct", 10_485_760, 131_072),
        ("cerebras/qwen-3.8-27b", 262_144, 65_536),
        ("azure/gpt-5.2-chat", 128_000, 111_616),
        ("openai.gpt-5.4", 1_050_000, 922_000),
    ],
)
def test_a_host_in_the_name_sets_the_limit(name, makers, hosts):
    hosted = resolve(name)
    assert (limits_of(resolve(hosted.id)).room, limits_of(hosted).room) == (makers, hosts)


def test_hosts_limits_name_models_that_exist():
    for _, model in catalog().host_limits:
        assert resolve(model).row == model


@pytest.mark.parametrize(
    ("reserve", "binding"), [(0, ("input cap", 272_000, 0)), (200_000, ("window", 400_000, 200_000))]
)
def test_the_binding_limit_is_the_one_that_leaves_least_room(reserve, binding):
    assert limits_of(resolve("gpt-5"), max_output=reserve).binding == binding


def test_each_input_of_an_embeddings_request_has_the_limit_to_itself():
    page = " word" * 5000
    fitting = pg.count(inputs(page, page), "text-embedding-3-small")
    assert (fitting.low, fitting.high, fitting.method, fitting.verdict) == (10_000, 10_000, "exact", "fits")
    assert fitting.warnings == []
    over = pg.count(inputs(page, page * 2, page), "text-embedding-3-small")
    assert over.verdict == "over"
    assert over.reason.startswith("Input 2 of 3 is the longest, at 10,000 tokens. Over by 1,808")


def test_the_inputs_of_an_embeddings_request_have_a_limit_together():
    over = pg.count(inputs(*[" word" * 8000] * 40), "text-embedding-3-small")
    assert (over.verdict, "Over by 20,000" in over.reason) == ("over", True)


def test_a_model_for_sound_or_images_never_gives_a_closed_range():
    assert pg.count("Hello", "gpt-realtime").high is None


def test_a_fine_tune_is_not_priced_as_its_base_model():
    base = pg.count("Hello", "gpt-4o-mini").cost_usd
    assert pg.count("Hello", "azure/gpt-4o-mini-2024-07-18.ft-0e208cf33a6a").cost_usd != base


def test_the_dashboard_opens_on_measured_models_of_different_makers():
    models = [resolve(name) for name in DASHBOARD_MODELS]
    assert len({model.maker for model in models if not model.newer}) == len(models)


def test_a_disputed_limit_is_judged_by_the_lower_figure():
    bedrock, own = (
        pg.count("Hello", name, max_output=100_000) for name in ("us.anthropic.claude-sonnet-4-6", "claude-sonnet-4-6")
    )
    assert (bedrock.verdict, own.verdict) == ("over", "fits")
    assert "Sources differ" in bedrock.warnings[-1]
    assert pg.count("Hello", "qwen-plus").room == 129_024
