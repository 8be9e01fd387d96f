"""Logs from bug reports, each with the right result."""

import pytest
from pytest import approx

import promptgauge as pg
from promptgauge import importing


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
    report = importing.import_sources(tmp_path, importing.find_sources([shared / "cases" / "usage" / name]))
    assert report.bad == 0
    rows = pg.UsageLog(tmp_path).sql(f"SELECT {columns} FROM usage ORDER BY ALL")
    assert [tuple(row.values()) for row in rows] == expected
