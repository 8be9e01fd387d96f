"""Random sequences of recording, importing, repeating, undoing and exporting, against a plain model of the log.

1. Records that differ in their tokens are one call only if they share a long id.
2. A total replaces another only where its file continues the other's, or when the user says so.
3. After an undo, the log is as if that import had never happened.
4. An export never leaves fewer rows than its folder held.
"""

import random
from collections import Counter
from typing import NamedTuple

import pyarrow.dataset
import pytest

import promptgauge as pg
from promptgauge import importing
from tests.support.exchanges import stored

pytestmark = pytest.mark.slow

STEPS = 12


class Call(NamedTuple):
    id: str
    day: int
    input: int
    output: int

    @property
    def identity(self):
        return self.id if len(self.id) > 20 else self


class Totals(NamedTuple):
    """An account's month-to-date export, made halfway through `day`."""

    account: int
    day: int
    label: str | None
    replace: bool

    @property
    def requests(self):
        whole = {day: 1000 * self.account + 10 * day for day in range(1, self.day + 1)}
        return whole | {self.day: whole[self.day] // 2}


CALLS = [
    *(Call(f"msg_{day:024}", day, 10 + day, output) for day in (1, 2) for output in (2, 40, 80)),
    *(Call("chatcmpl-7", 1, size, output) for size in (21, 22) for output in (1, 2)),
    *(Call("", day, 30 + day, 1) for day in (1, 2)),
]


class Model:
    def __init__(self):
        self.recorded, self.imports = [], {}

    def calls(self):
        files = [file for file in self.imports.values() if not isinstance(file, Totals)]
        fullest = {}
        for file in [self.recorded, *files]:
            seen = Counter()
            for call in file:
                seen[call] += 1
                key = call.identity if call.id else (call, seen[call])
                fullest[key] = max(fullest.get(key, (0, 0)), (call.input, call.output))
        return list(fullest.values())

    def totals(self):
        """Give each label's and day's requests, with the export that they are from."""
        found = {}
        for file in self.imports.values():
            for day, requests in file.requests.items() if isinstance(file, Totals) else ():
                if file.replace or requests > found.get((file.label, day), (0,))[0]:
                    found[file.label, day] = requests, file
        return found

    def rows(self):
        return sorted([*self.calls(), *((100 * requests, 0) for requests, _ in self.totals().values())])


def as_file(content):
    if isinstance(content, Totals):
        rows = [f"2026-03-{day:02},o3,{n},{100 * n},0" for day, n in content.requests.items()]
        return "\n".join(["date,model,requests,input_tokens,output_tokens", *rows])
    rows = [f"{call.id},2026-04-{call.day:02} 10:00:01,gpt-4o,{call.input},{call.output}" for call in content]
    return "\n".join(["id,time,model,input_tokens,output_tokens", *rows])


def import_file(home, model, content, name):
    is_totals = isinstance(content, Totals)
    labels = {"account": content.label} if is_totals and content.label else {}
    answers = importing.Answers(replace=is_totals and content.replace, labels=labels)
    report = importing.import_sources(home, [importing.uploaded(name, as_file(content).encode())], answers=answers)
    if is_totals and not content.replace:
        rivals = {file for (label, _), (_, file) in model.totals().items() if label == content.label or not labels}
        if all((it.account, it.label) == (content.account, content.label) and it.day <= content.day for it in rivals):
            assert not report.choices
        if report.choices:
            return
        for day, requests in content.requests.items():
            earlier, file = model.totals().get((content.label, day), (requests, content))
            assert requests <= earlier or file.account == content.account
    assert not report.choices
    model.imports[report.id] = content


def play(seed, home, folder):
    chance, model, log, exported, tried = random.Random(seed), Model(), pg.UsageLog(home), 0, []
    labels = chance.choice([[None], ["eu", "us"]])
    for _ in range(STEPS):
        action = chance.choices(["record", "calls", "totals", "repeat", "undo", "export"], [1, 3, 4, 3, 4, 2])[0]
        if action == "record":
            model.recorded.append(call := chance.choice([call for call in CALLS if call.id]))
            usage = {"prompt_tokens": call.input, "completion_tokens": call.output}
            log.record(None, usage, id=call.id, model="gpt-4o", time=f"2026-04-{call.day:02}T10:00:01")
        elif action == "undo" and model.imports:
            import_id, before = chance.choice(list(model.imports)), len(model.rows())
            foretold = importing.undo(home, import_id, dry_run=True)
            del model.imports[import_id]
            assert foretold.removed == before - len(model.rows())
            assert importing.undo(home, import_id) == pytest.approx(foretold)
        elif action == "export":
            files = log.export(folder, since=chance.choice([None, "2026-03-02", "2026-04-02"]))
            keys = pyarrow.dataset.dataset(folder).to_table()["row_key"].to_pylist() if files or exported else []
            assert len(set(keys)) == len(keys) >= exported
            exported = len(keys)
        else:
            totals = Totals(
                chance.choice([1, 1, 2]), chance.randint(1, 4), chance.choice(labels), chance.random() < 0.2
            )
            fresh = totals if action == "totals" else chance.choices(CALLS, k=chance.randint(1, 8))
            tried.append(chance.choice(tried) if action == "repeat" and tried else fresh)
            import_file(home, model, tried[-1], chance.choice(["a.csv", "a.csv", "b.csv"]))
        assert stored("input_tokens, output_tokens") == model.rows()


@pytest.mark.parametrize("seed", range(2))
def test_the_log_is_what_the_model_says(either_store, home, tmp_path, seed):
    play(seed, home, tmp_path / "export")
