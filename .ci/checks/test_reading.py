import json
import lzma

import pytest

import promptgauge as pg

# One model of each framing. Every request is counted on its own model and, in turn, on two of these.
FAMILIES = ["gpt-4o", "gpt-5.4", "gpt-oss-120b", "claude-sonnet-4-5", "claude-opus-5", "gemini-2.0-flash"]
FAMILIES += ["gemini-2.5-flash", "gemini-3.5-flash", "mistral-large-latest", "llama-3.3-70b", "qwen3-32b"]
FAMILIES += ["deepseek-chat", "grok-4.3"]


@pytest.mark.parametrize("name", ["text", "media", "opaque"])
def test_every_recorded_request_is_read_and_its_parts_sum_to_its_total(shared, name):
    with lzma.open(shared / "recorded" / f"{name}.jsonl.xz", "rt") as lines:
        rows = [json.loads(line) for line in lines]
    assert rows
    for index, row in enumerate(rows):
        counts = [pg.count(row["request"], FAMILIES[(index + step) % len(FAMILIES)]) for step in (0, 6)]
        try:
            counts.append(pg.count(row["request"], row["model"]))
        except pg.InputError as error:
            assert "Unknown model" in str(error), row["id"]
        for b in counts:
            assert sum(part.tokens for part in b.parts) == sum(b.components.values()) == b.total, row["id"]
            assert min(b.components.values()) >= 0 and b.low <= b.total <= (b.high or b.total), row["id"]
            assert not any("unknown block type" in warning for warning in b.warnings), row["id"]
