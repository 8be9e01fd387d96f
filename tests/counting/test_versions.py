"""A calibration is used only with the tokenizer and the framing that it was fitted with."""

import json

import pytest

import promptgauge as pg
from promptgauge.catalog import resolve, shipped
from promptgauge.counting import versions
from promptgauge.framing import claude_turns
from promptgauge.vocab import load_vocabulary


@pytest.fixture(autouse=True)
def fresh_digests():
    versions.framing_digest.cache_clear()
    yield
    versions.framing_digest.cache_clear()


def calibrated(home, model, version):
    """A count with a saved calibration that adds 50 tokens."""
    figures = {"ratios": {}, "per_message": 0, "per_request": 50, "with_tools": 0, "requests": 99, "largest": 900}
    entry = {"fitted_on": "2026-12-01", "tokenizer_version": version, "spread": 0.01, **figures}
    home.mkdir(exist_ok=True)
    (home / "calibration.json").write_text(json.dumps({"version": 1, "models": {model: entry}}))
    counted = pg.count("Hello", model, calibration=pg.load_calibration())
    return counted.total - pg.count("Hello", model).total, " ".join(counted.warnings)


@pytest.mark.parametrize(
    ("model", "added"), [("gpt-4o", 50), ("gemini-2.5-flash", 50), ("claude-opus-5", 50), ("claude-haiku-4-5", 0)]
)
def test_a_version_that_names_no_framing_stands_for_the_models_first(home, model, added):
    assert calibrated(home, model, load_vocabulary(resolve(model).vocabulary).version)[0] == added


def test_a_change_to_the_framing_sets_a_calibration_aside(home, monkeypatch):
    version = versions.counting_version(resolve("claude-haiku-4-5"))
    assert calibrated(home, "claude-haiku-4-5", version)[0] == 50
    monkeypatch.setattr(claude_turns, "_HANDOVER_TOKENS", 4)
    versions.framing_digest.cache_clear()
    added, warnings = calibrated(home, "claude-haiku-4-5", version)
    assert added == 0
    assert "set aside: promptgauge's framing has changed" in warnings


def test_a_host_does_not_change_the_version():
    names = ("claude-sonnet-4-5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0")
    assert len({versions.counting_version(resolve(name)) for name in names}) == 1


def test_every_kind_of_model_can_frame_the_probes():
    rows = {(model.framing, repr(model.traits)): model.id for model in shipped.models()}
    assert len(set(map(versions.framing_digest, rows.values()))) > 40
