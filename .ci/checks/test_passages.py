import json

import promptgauge as pg


def test_marked_text_is_passages_and_the_instructions_and_question_are_not(shared):
    rows = [json.loads(line) for line in (shared / "passages.jsonl").read_text().splitlines()]
    assert rows
    for row in rows:
        parts = pg.count(row["request"], "gpt-4o").parts
        found = "\n".join(part.text for part in parts if part.component == "passages")
        assert [text for text in row["passages"] if text not in found] == [], row["name"]
        assert bool(found) == bool(row["passages"]), row["name"]
        for instruction in ("How much notice", "You answer questions", "Summarise", "Never give", "Answer:"):
            assert instruction not in found, row["name"]
