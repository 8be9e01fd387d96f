"""Logs from bug reports, each with the right result."""

import pytest
from pytest import approx

import promptgauge as pg
from promptgauge import importing
from promptgauge.cli.main import main


@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [
        (
            "bedrock-mixed.jsonl",
            "input_tokens, history_tokens > 0, cost_usd > 0",
            [(8_760, True, True), (12_050, True, True), (41_025, True, True)],
        ),
        ("langfuse-claude-cache.jsonl", "input_tokens", [(8_000,)]),
        ("codex-cumulative.jsonl", "sum(input_tokens), sum(output_tokens), min(model)", [(3000, 300, "gpt-5.2-codex")]),
        ("claude-code-user-lines.jsonl", "count(*)", [(2,)]),
        ("otel-openinference.json", "model, input_tokens, output_tokens", [("gpt-4o", 97, 52)]),
        ("gemini-batch-results.jsonl", "cost_usd", [(approx((100_000 * 1.5 + 1_000 * 9) / 2e6),)]),
    ],
)
def test_a_log_imports_with_the_right_figures(shared, tmp_path, name, columns, expected):
    report = importing.import_sources(tmp_path, importing.find_files([shared / "cases" / "usage" / name]))
    assert report.bad == 0
    rows = pg.UsageLog(tmp_path).sql(f"SELECT {columns} FROM usage ORDER BY ALL")
    assert [tuple(row.values()) for row in rows] == expected


@pytest.mark.parametrize(
    ("name", "model", "calls", "usd"),
    [
        ("claude-headless.jsonl", None, 2, 0.1221),
        ("subagent-unfinished-usage.jsonl", None, 2, 0.0562),
        ("project", None, 2, 0.0475),
        ("codex-compaction.jsonl", None, 3, 0.6995),
        ("codex-fast.jsonl", None, 2, 0.32),
        ("codex-fork", None, 4, 0.16),
        ("pi-session.jsonl", None, 3, 0.1644),
        ("qwen-code.jsonl", None, 2, 0.0405),
        ("gemini-cli-session.json", None, 2, 0.0317),
        ("opencode-run.jsonl", "claude-sonnet-4-5", 3, 0.2022),
        ("langsmith-runs.jsonl", "gpt-4.1", 2, 0.0186),
        ("langfuse-hidden-thinking.jsonl", None, 1, 0.0095),
        ("langfuse-trace-download.json", None, 2, 0.025),
        ("bedrock-filter-log-events.json", None, 2, 0.0135),
        ("claude-code-spans.json", None, 2, 0.1139),
        ("ai-sdk-5-spans.json", None, 3, 0.1032),
        ("gzip-chunks.har", None, 1, 0.0072),
    ],
)
def test_a_log_adds_up_to_its_bill_as_an_import_and_as_a_run(shared, tmp_path, monkeypatch, name, model, calls, usd):
    path = shared / "cases/open/logs" / name
    monkeypatch.setenv("PROMPTGAUGE_HOME", str(tmp_path))
    with pytest.raises(SystemExit, match="0"):
        main(["usage", "import", str(path), *(["--model", model] if model else [])])
    [row] = pg.UsageLog().sql("SELECT count(*) AS n, sum(cost_usd) AS usd, count(cost_note) AS notes FROM usage")
    listed = [call.cost_usd for run in pg.read_runs(path, model) for call in run.calls]
    assert (row["n"], row["usd"]) == (calls, approx(usd, abs=0.0001))
    assert (len(listed), sum(listed)) == (calls, approx(row["usd"]))
    assert bool(row["notes"]) == name.startswith(("subagent-unfinished", "codex-fast"))  # whose tier's rate is assumed


def test_a_billing_block_breaks_no_cache(shared):
    [run] = pg.read_runs(shared / "cases/open/logs/billing-block-expiry.jsonl")
    assert [call.cache_miss for call in run.calls] == [None, None, None, "expired"]
    assert all(call.expected_cache_read_tokens for call in run.calls[1:3])
