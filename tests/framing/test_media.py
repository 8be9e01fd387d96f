import base64
import io
import random
import wave
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

import promptgauge as pg
from promptgauge.catalog import known_models
from promptgauge.core.pdf import read_pages
from promptgauge.framing.media import files
from promptgauge.framing.media.rules import _rules
from tests.support.documents import pdf

PAGE = "\n".join(["The quarterly budget was spent on rent and on wages."] * 30)


def picture(width, height, kind="PNG"):
    file = io.BytesIO()
    Image.new("L", (width, height)).save(file, kind)
    return file.getvalue()


def image(data, **more):
    return {
        "type": "image_url",
        "image_url": {"url": f"data:image/png;base64,{base64.b64encode(data).decode()}", **more},
    }


def attached(data):
    return {"type": "file", "file": {"file_data": f"data:application/pdf;base64,{base64.b64encode(data).decode()}"}}


def count(block, model):
    return pg.count({"messages": [{"role": "user", "content": [block]}]}, model=model, max_output=1)


def tokens(block, model):
    return count(block, model).components["passages"]


@pytest.mark.parametrize(
    ("model", "size", "detail", "expected"),
    [
        ("claude-sonnet-4-5", (1024, 1024), "high", 1369 + 3),
        ("claude-sonnet-4-5", (1920, 1080), "", 1560 + 3),
        ("claude-sonnet-4-5", (2000, 1500), "", 1564 + 3),
        ("claude-opus-4-7", (1920, 1080), "", 2691 + 3),
        ("claude-sonnet-5", (2000, 1500), "", 3888 + 3),
        ("gpt-4o", (1024, 1024), "high", 765),
        ("gpt-4o", (2048, 4096), "high", 1105),
        ("gpt-4o", (2048, 4096), "low", 85),
        ("gpt-4o", (8, 8), "", 255),
        ("gpt-4o-mini", (8, 8), "", 8500),
        ("gpt-5", (1024, 1024), "", 630),
        ("o3", (1024, 1024), "", 675),
        ("gpt-4.1-mini", (1024, 1024), "", 1659 + 1),  # 1,024 patches
        ("gpt-4.1-mini", (1800, 2400), "", 2353 + 1),  # 1,452 patches
        ("gpt-5.4", (3200, 3200), "high", 3000 + 1),
        ("gpt-5.4", (3200, 3200), "original", 12000 + 1),
        ("gemini-2.0-flash", (384, 384), "", 258),
        ("gemini-2.0-flash", (1920, 1080), "", 258 * 7),
        ("gemini-2.5-flash", (1920, 1080), "", 258),
        ("gemini-3-flash", (1920, 1080), "", 44 * 25),
        ("mistral-medium-latest", (280, 140), "", 11 * 5),
        ("pixtral-12b", (2048, 1024), "", 65 * 32),
        ("qwen2.5-vl-72b", (280, 140), "", 50 + 2),
    ],
)
def test_an_image_costs_what_its_models_formula_says(model, size, detail, expected):
    assert tokens(image(picture(*size), detail=detail), model) == expected


@pytest.mark.parametrize("kind", ["JPEG", "GIF", "WEBP"])
def test_the_size_comes_from_the_file_whatever_type_it_claims(kind):
    assert tokens(image(picture(600, 400, kind)), "gpt-4o") == 425


def test_geminis_resolution_may_be_set_for_the_whole_request():
    part = {"inlineData": {"mimeType": "image/png", "data": base64.b64encode(picture(64, 64)).decode()}}
    body = {"contents": [{"parts": [part]}], "generationConfig": {"mediaResolution": "MEDIA_RESOLUTION_LOW"}}
    assert pg.count(body, model="gemini-3-flash").components["passages"] == 16 * 16


def test_every_rule_belongs_to_a_model_and_copes_with_extreme_shapes():
    models = {model.images: model for model in known_models()}
    for rule in _rules()["image"]:
        for size in (1, 1), (30_000, 1), (2, 30_000):
            breakdown = count(image(picture(*size)), models[rule])
            assert 0 < breakdown.components["passages"] < 40_000
            assert breakdown.low <= breakdown.total <= breakdown.high


def test_every_rule_that_a_model_names_exists():
    for model in known_models(only_chat=False):
        for kind, name in (("image", model.images), ("pdf", model.pdfs), ("audio", model.audio)):
            assert not name or name in _rules()[kind], model.id


def silence(seconds):
    file = io.BytesIO()
    with wave.open(file, "wb") as recording:
        recording.setparams((1, 1, 8000, 0, "NONE", ""))
        recording.writeframes(bytes(8000 * seconds))
    return file.getvalue()


def heard(data, model):
    part = {"inlineData": {"mimeType": "audio/wav", "data": base64.b64encode(data).decode()}}
    return pg.count({"contents": [{"parts": [part]}]}, model)


@pytest.mark.parametrize(("model", "tokens"), [("gemini-2.5-flash", 320), ("gemini-3-flash", 250)])
def test_gemini_counts_audio_by_its_length(model, tokens):
    breakdown = heard(silence(10), model)
    assert breakdown.components["passages"] == tokens
    assert breakdown.low < 250 < 320 < breakdown.high


@pytest.mark.parametrize("data", [b"", b"noise" * 99, silence(60)[:2000], b"\xff\xf1\x60\x40" * 999], ids=len)
def test_audio_of_unknown_length_leaves_the_range_open(data):
    assert heard(data, "gemini-3-flash").high is None


def test_a_pdf_is_a_range_around_its_text_and_page_images():
    blank, written = (count(attached(pdf(*[text] * 3)), "claude-sonnet-4-5") for text in ("", PAGE))
    assert blank.total == pytest.approx(3 * 1570, rel=0.02)
    assert written.total - blank.total == pytest.approx(3 * 30 * 12, rel=0.2)
    assert written.low < written.total < written.high


def test_gemini_charges_for_a_pdf_by_the_page():
    assert tokens(attached(pdf(PAGE, PAGE)), "gemini-2.5-flash") == 2 * 258
    assert tokens(attached(pdf(PAGE, PAGE)), "gemini-3-flash") == 2 * 520


def test_openais_range_for_a_pdf_allows_for_an_image_of_each_page():
    breakdown = count(attached(pdf(PAGE, PAGE)), "gpt-4o")
    assert breakdown.high - breakdown.total > 2 * 765


@pytest.mark.parametrize(
    ("block", "model", "why"),
    [
        ({"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}, "gpt-4o", "nothing is fetched"),
        ({"type": "file", "file": {"file_id": "file-1"}}, "gpt-4o", "nothing is fetched"),
        ({"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}, "gpt-4o", "is audio"),
        ({"type": "image_url", "image_url": {"url": "data:image/png;base64,A"}}, "gpt-4o", "base64"),
        (image(b"not a picture"), "claude-sonnet-5", "damaged"),
        (image(picture(8, 8)), "gpt-3.5-turbo", "no known rule"),
        (attached(b"%PDF-1.4 cut"), "claude-sonnet-5", "damaged"),
        (attached(pdf("Secret", password=True)), "gpt-4o", "encrypted"),
    ],
)
def test_what_cannot_be_counted_leaves_the_range_open_and_names_the_field(block, model, why):
    breakdown = count(block, model)
    assert breakdown.high is None
    assert any("messages[0].content[0]" in warning and why in warning for warning in breakdown.warnings)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PIL.Image.DecompressionBombWarning")
def test_a_damaged_file_gives_a_count_or_a_warning():
    rng = random.Random(0)
    originals = [(image, picture(40, 30, kind)) for kind in ("PNG", "JPEG", "GIF", "WEBP", "BMP")]
    for block, original in [*originals, (attached, pdf("One", "Two"))] * 40:
        data = bytearray(original[: rng.choice([None, rng.randrange(1, len(original))])])
        for _ in range(3):
            data[rng.randrange(len(data))] = rng.randrange(256)
        breakdown = count(block(bytes(data)), rng.choice(["gpt-4.1-mini", "gemini-3-flash"]))
        assert breakdown.warnings if breakdown.high is None else breakdown.components["passages"] > 0


def test_a_file_is_read_once_and_what_is_remembered_is_bounded(monkeypatch):
    reads = []
    monkeypatch.setattr(files, "read_pages", lambda data: reads.append(data) or read_pages(data))
    monkeypatch.setattr(files, "_REMEMBERED", 3)
    for number in range(8):
        for _ in range(2):
            count(attached(pdf(f"Invoice {number}")), "gpt-4o")
    assert len(reads) == 8
    assert len(files._pdfs) <= 3


def test_pdfs_can_be_read_from_many_threads_and_scans_are_told_from_short_pages():
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(read_pages, [pdf("The end", "7", PAGE, scanned=(1, 2))] * 20))
    assert {tuple(page.is_scan for page in pages) for pages in results} == {(False, True, False)}


def test_a_pdf_with_too_many_pages_is_refused():
    with pytest.raises(pg.InputError, match="limit is 1"):
        read_pages(pdf("One", "Two"), max_pages=1)
