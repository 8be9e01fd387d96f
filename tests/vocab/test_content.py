import json
import subprocess
import sys

import pytest

from promptgauge.vocab import language_model
from promptgauge.vocab.content import Content, describe, stretches

ENGLISH = "The harbour office opens at seven, and you can collect the keys from the desk. "
GERMAN = "Das Hafenbüro öffnet um sieben Uhr, und die Schlüssel können am Schalter abgeholt werden. "


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (ENGLISH, "en"),
        (GERMAN, "de"),
        ("Wie ist das Wetter an diesem Tag in Berlin, und was soll ich morgen anziehen?", "de"),
        ("Het havenkantoor is in de ochtend open en de sleutels liggen bij de balie klaar.", "nl"),
        ("Le bureau du port ouvre à sept heures et les clés sont disponibles à l'accueil.", "fr"),
        ("Портовая контора открывается в семь часов, ключи можно получить у дежурного.", "ru"),
        ("港の事務所は七時に開きます。", "ja"),
        ("港口办公室七点开门。", "zh"),
        ("항구 사무소는 일곱 시에 엽니다.", "ko"),
        ("ok", None),
        ("", None),
        ("great 👍 " * 50, None),
    ],
)
def test_prose_is_given_its_language(text, language):
    assert describe(text) == Content(language, "prose")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("def total(rows):\n    return sum(row.price for row in rows if row.is_paid)\n", "code"),
        (json.dumps([{"id": number, "name": "crate"} for number in range(50)]), "json"),
        (json.dumps({"id": 1, "tags": ["a", "b"]}, indent=2), "json"),
        ("day,amount\n" + "2026-01-05,1204.50\n" * 20, "numbers"),
    ],
)
def test_other_content_is_given_its_kind_and_no_language(text, kind):
    assert describe(text) == Content(None, kind)


def test_json_that_holds_foreign_text_has_a_language():
    assert describe(json.dumps({"answer": GERMAN * 3}, ensure_ascii=False)) == Content("de", "json")


def test_a_mixed_text_is_described_stretch_by_stretch():
    text = ENGLISH * 60 + GERMAN * 60
    found = list(stretches(text))
    assert "".join(stretch for stretch, _ in found) == text
    assert (found[0][1].language, found[-1][1].language) == ("en", "de")


def test_a_text_with_nowhere_to_cut_still_has_short_stretches():
    assert max(len(stretch) for stretch, _ in stretches("x" * 100_000)) <= 3000


def test_english_code_and_plain_scripts_do_not_load_the_language_model():
    texts = [
        ENGLISH,
        "Write a story of at least 150 words about a lighthouse keeper.",
        "港口办公室七点开门。" * 9,
        "{}",
    ]
    program = (
        f"import sys; from promptgauge.vocab.content import describe; list(map(describe, {texts!a})); "
        "sys.exit('py3langid' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("billing/invoices/rounding.py:653:    def handleError(self, record):", None),
        ("Updated `billing/rounding.py`. Next I'll rerun failing checks, review coverage, commit changes.", "en"),
    ],
)
def test_listings_and_remarks_about_code_do_not_need_the_language_model(monkeypatch, text, language):
    monkeypatch.delattr(language_model, "classify")
    assert describe(text).language == language


def test_a_remark_about_code_in_another_language_is_not_taken_for_english():
    text = "Ik heb `billing/rounding.py` aangepast, zodat de bedragen voortaan naar beneden worden afgerond."
    assert describe(text).language == "nl"
