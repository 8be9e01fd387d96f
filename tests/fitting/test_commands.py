import json

import pytest

import promptgauge as pg
from promptgauge.cli.main import main
from promptgauge.core.examples import examples
from promptgauge.core.paths import DATA

CONTRACT = DATA / "examples" / "contract.json"
TOO_LONG = examples()["contract"].error


@pytest.fixture
def run(capsys):
    def run(command, *arguments, file=CONTRACT):
        with pytest.raises(SystemExit) as exit_:
            main([command, str(file), *arguments])
        return exit_.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("arguments", [("--limit", "8192"), ("--error", TOO_LONG)])
def test_fit_prints_only_the_request_on_stdout(run, arguments):
    status, out, err = run("fit", *arguments)
    assert (status, json.loads(out)) == (0, pg.fit(CONTRACT.read_bytes(), limit=8192).request)
    assert "1 passage cut" in err


def test_fit_leaves_room_for_what_only_the_provider_counted(run):
    hidden = 11234 - pg.count(CONTRACT.read_bytes()).total
    _, out, err = run("fit", "--error", "prompt is too long: 11234 tokens > 8192 maximum")
    assert 6900 < pg.count(out).total + hidden <= 8192 - 1024 and "margin is widened" in err


def test_fit_cures_an_output_limit_above_the_cap(run):
    error = "max_tokens: 1024 > 512, which is the maximum allowed number of output tokens"
    assert json.loads(run("fit", "--error", error)[1]) == {**json.loads(CONTRACT.read_bytes()), "max_tokens": 512}


def test_fit_prints_no_request_where_the_fixed_parts_do_not_fit(run):
    status, out, err = run("fit", "--limit", "1500")
    assert (status, out) == (1, "") and "never cut" in err


def test_count_explains_an_error(run):
    status, out, _ = run("count", "--error", TOO_LONG)
    assert status == 1
    assert all(words in out for words in ("input is too long", "Provider", "Hidden tool preamble", "Fits as it is on"))


def test_count_offers_no_larger_model_for_a_rate_limit(run):
    _, out, _ = run("count", "--limit", "8192", "--error", "Request too large on tokens per min (TPM): Limit 6000")
    assert "A larger model is no cure" in out and "Fits as it is on" not in out


def test_fit_brings_a_request_under_a_rate_limit(run):
    status, out, err = run("fit", "--error", "Request too large on tokens per min (TPM): Limit 6000, Requested 11494")
    assert status == 0 and 4700 < pg.count(out).high <= 6000 - 1024 and "rate limit of 6,000" in err


def test_fit_takes_a_step_and_a_number_of_results_to_keep(run):
    agent = DATA / "examples" / "agent.json"
    _, out, err = run("fit", "--limit", "7000", "--step", "0.25", "--keep-results", "2", file=agent)
    assert json.loads(out) == pg.fit(agent.read_bytes(), limit=7000, step=0.25, keep_results=2).request
    assert "replaced by a stub" in err


@pytest.mark.parametrize("command", ["count", "fit"])
def test_what_cannot_be_read_as_a_request_can_be_taken_as_plain_text(run, command, tmp_path):
    file = tmp_path / "broken.json"
    file.write_text('{"messages": [{"role": "user" "content": "x"}]}')
    status, _, err = run(command, "-mgpt-4o", file=file)
    assert status == 2 and "line 1" in err and "add --plain-text" in err
    assert run(command, "-mgpt-4o", "--plain-text", file=file)[0] == 0
