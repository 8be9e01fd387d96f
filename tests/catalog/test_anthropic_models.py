import pytest

import promptgauge as pg
from promptgauge.catalog import known_models, resolve
from promptgauge.catalog.prices import cost
from promptgauge.core.response import Usage

CLAUDES = [model.id for model in known_models() if model.maker == "Anthropic"]
UNPRICED = ("claude-1", "claude-instant-1", "claude-mythos-preview")


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("claude-sonnet-4-5-20250929", "claude-sonnet-4-5"),
        ("anthropic/claude-4.5-sonnet", "claude-sonnet-4-5"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5"),
        ("global.anthropic.claude-opus-4-6-v1", "claude-opus-4-6"),
        ("claude-opus-4-1@20250805", "claude-opus-4-1"),
        ("claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet"),
        ("claude-3-5-sonnet@20240620", "claude-3-5-sonnet-20240620"),
        ("anthropic.claude-3-5-sonnet-20240620-v1:0", "claude-3-5-sonnet-20240620"),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku"),
        ("anthropic/claude-3.7-sonnet:thinking", "claude-3-7-sonnet"),
        ("claude-sonnet-4-0", "claude-sonnet-4"),
        ("claude-opus-4-20250514", "claude-opus-4"),
        ("anthropic.claude-v2", "claude-2"),
    ],
)
def test_every_hosts_spelling_finds_its_row_and_a_price(name, row):
    model = resolve(name)
    assert (model.row, model.newer) == (row, False)
    assert cost(model, Usage(input_tokens=1000)).usd > 0


@pytest.mark.parametrize("name", CLAUDES)
def test_every_row_has_limits_a_price_and_a_framing_for_tools_and_schemas(name):
    body = {
        "messages": [{"role": "user", "content": "Hi"}],
        "tools": [{"name": "ping", "input_schema": {"type": "object"}}],
        "output_config": {"format": {"type": "json_schema", "schema": {"type": "object"}}},
    }
    breakdown = pg.count(body, model=name, max_output=4096)
    assert breakdown.verdict == "fits"
    assert breakdown.components["tools"] > 200
    assert (breakdown.cost_usd is None) == (name in UNPRICED)


@pytest.mark.parametrize("name", ["claude-opus-5-5", "claude-sonnet-5-6", "claude-mythos-5-2", "claude-6-haiku"])
def test_a_later_version_takes_the_latest_framing_and_is_marked(name):
    model = resolve(name)
    assert model.newer
    assert (model.vocabulary, model.traits.role_tokens) == ("claude:4.7", True)


@pytest.mark.parametrize("name", ["claude", "claude-ballad-5", "claude-opus-4-2", "claude-sonnet-5-turbo"])
def test_an_invented_name_is_an_error(name):
    with pytest.raises(pg.InputError, match="Unknown model"):
        resolve(name)


def test_the_answer_is_cut_short_only_from_4_5_on():
    rejecting = {name for name in CLAUDES if not resolve(name).cuts_answer}
    assert {"claude-3-7-sonnet", "claude-sonnet-4", "claude-opus-4-1"} <= rejecting
    assert all(resolve(name).window <= 200_000 and not name.endswith("4-5") for name in rejecting)
