import re

import pytest

from promptgauge.core.errors import InputError
from promptgauge.core.text import decode


def sheet(customer, rows=0):
    return "date;model;customer;input\r\n" + "2026-03-13;gpt-4o;Acme;12\r\n" * rows + f"2026-03-14;o3;{customer};9\r\n"


@pytest.mark.parametrize("rows", [0, 300])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("customer", ["Müller", "José García", "Søren", "O’Neil", "€5", "Françoise", "Smith"])
def test_a_sheet_reads_the_same_however_it_was_saved(customer, encoding, rows):
    notices = []
    assert decode(sheet(customer, rows).encode(encoding), notices) == sheet(customer, rows)
    assert notices == []


@pytest.mark.parametrize("rows", [0, 300])
@pytest.mark.parametrize("customer", ["Müller", "José García", "Søren", "O’Neil", "€5", "Françoise"])
def test_a_code_page_is_named_once_as_it_was_read(customer, rows):
    saved, notices = sheet(customer, rows).encode("cp1252"), []
    text = decode(saved, notices)
    decode(saved, notices)
    (notice,) = notices
    assert text == saved.decode(re.search(r"cp\d+", notice.text)[0])
    # Where one sign is all there is to go by, the library may take it for another script's.
    assert text == sheet(customer, rows) or customer in ("O’Neil", "€5")


@pytest.mark.parametrize(
    "text", ["Müller;5", "Café Rouge,2", "Plain words. " * 900 + "A café. " + "Plain words. " * 70]
)
def test_a_few_accents_are_western(text):
    assert decode(text.encode("cp1252"), []) == text


def test_a_code_page_is_logged_for_a_caller_that_takes_no_notices(caplog):
    assert decode("Don’t guess. It’s the firm’s rule.".encode("cp1252")) == "Don’t guess. It’s the firm’s rule."
    assert "Western text (cp1252)" in caplog.text


@pytest.mark.parametrize("text", ["", "Ã©", "x²±µ", "ÃÂ ±§¶ ┌─┐", "\x1b[0m\x1b[31mé", "😀👍🏽", "coding: cp1251 é"])
def test_valid_utf8_is_read_as_utf8_however_odd(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1251", "Договор вступает в силу с момента подписания.\n"), ("cp932", "この契約は署名の日から有効です。\n")],
)
def test_other_scripts_are_not_taken_for_western_text(encoding, text):
    assert decode((text * 5).encode(encoding)) == text * 5


def test_bytes_that_are_no_text_are_refused():
    with pytest.raises(InputError, match="Save it as UTF-8"):
        decode(bytes(range(128, 256)))
