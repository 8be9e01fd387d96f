import json
import random
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

import promptgauge as pg
from promptgauge.catalog.calibration import Correction, save_corrections
from promptgauge.cli.fit import app
from promptgauge.vocab import load_vocabulary

WORDS = ["The tenant pays the rent.", "The landlord repairs the roof.", "Either of them may give notice in writing."]
DOCUMENT = "\n\n".join(" ".join(random.Random(seed).choices(WORDS, k=5)) for seed in range(200))
REQUEST = {"model": "gpt-4o", "messages": [{"role": "user", "content": f"<doc>{DOCUMENT}</doc>\nSum it up."}]}


def save(ratio, home=None):
    figures = {"per_message": 0, "per_request": 0, "with_tools": 0, "requests": 300, "largest": 9000, "spread": 0.001}
    version = load_vocabulary(pg.count("a", "gpt-4o").basis.model.vocabulary).version
    today = datetime.now(UTC).date()
    correction = Correction(fitted_on=today, tokenizer_version=version, ratios={"en prose": ratio}, **figures)
    save_corrections({"gpt-4o": correction}, home)


def sizes(**options):
    """The local count of what each way of fitting would send."""
    fits = [
        pg.fit(REQUEST, limit=2000, **options),
        pg.assemble("gpt-4o", passages=[DOCUMENT], limit=2000, **options),
        pg.split(REQUEST, limit=2000, **options)[0],
    ]
    return [pg.count(each.request).total for each in fits]


def test_the_saved_calibration_applies_where_it_raises_the_count():
    plain = sizes()
    save(1.25)
    assert sizes() == pytest.approx([1960 / 1.25] * 3, rel=0.03) and sizes(calibration=False) == plain
    save(0.8)
    assert sizes() == plain and min(sizes(calibration=pg.load_calibration())) > 2000


def test_room_for_leaves_room_for_what_the_calibration_adds_to_the_document():
    save(1.25)
    room = pg.room_for("gpt-4o", system="Summarise the lease for the tenant.", limit=2000)
    assert room == pytest.approx(1980 / 1.25, rel=0.02) and pg.room_for("gpt-4o", limit=2000, calibration=False) > 1980


def test_another_folders_calibration_can_be_chosen(tmp_path):
    save(1.25, tmp_path)
    assert max(sizes(calibration=tmp_path)) < 1600 < min(sizes())


def test_the_command_agrees():
    save(1.25)
    for flags, choice in (([], None), (["--no-calibration"], False)):
        result = CliRunner().invoke(app, ["-", "--limit", "2000", *flags], input=json.dumps(REQUEST))
        assert json.loads(result.stdout) == pg.fit(REQUEST, limit=2000, calibration=choice).request


def test_a_calibration_that_cannot_be_read_is_named_and_stops_no_fit(home):
    home.mkdir(exist_ok=True)
    (home / "calibration.json").write_text("{")
    assert "No calibration was applied" in str(pg.fit(REQUEST, limit=2000).warnings)
