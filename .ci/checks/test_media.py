"""Images, PDFs and what a request does not show, against the providers' own counts."""

import json
import lzma
from statistics import mean

import promptgauge as pg

MAKERS = ("api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com", "api.mistral.ai")


def counted(path, hosts):
    with lzma.open(path, "rt") as lines:
        rows = [row for row in map(json.loads, lines) if row["host"] in hosts and row["input_tokens"]]
    return [(pg.count(row["request"], model=row["model"]), row["input_tokens"], set(row["tags"])) for row in rows]


def test_images_are_hits_and_files_are_in_range(shared):
    results = counted(shared / "recorded/media.jsonl.xz", MAKERS)
    images = [row for row in results if row[2] & {"image", "pdf", "document", "audio", "video"} == {"image"}]
    hits = [abs(ours.total - theirs) <= max(3, 0.02 * theirs) for ours, theirs, _ in images]
    in_range = [
        ours.low <= theirs and (tags & {"audio", "video"} != set() if ours.high is None else theirs <= ours.high)
        for ours, theirs, tags in results
    ]
    print(f"image-only: n {len(hits)}, hits {mean(hits):.1%}; all: n {len(in_range)}, in range {mean(in_range):.1%}")
    assert mean(hits) >= 0.95
    assert mean(in_range) >= 0.98


def test_claude_is_in_range_where_the_provider_adds_what_cannot_be_seen(shared):
    results = counted(shared / "recorded/opaque.jsonl.xz", ["api.anthropic.com"])
    assert len(results) > 200
    assert all(ours.low <= theirs <= (ours.high or theirs) for ours, theirs, _ in results)
