import py3langid
import pytest
from py3langid.langid import LanguageIdentifier

from promptgauge.vocab import language_model

TEXTS = ["Der Hafen öffnet um sieben Uhr.", "Порт открывается в семь часов.", "El puerto abre a las siete.", "", "12"]


@pytest.fixture
def new_process(tmp_path, monkeypatch):
    """Gives the languages that a new process finds, and how often it unpacked the model."""
    unpacked, unpackings = py3langid.langid._get_identifier(), []
    monkeypatch.setattr(language_model, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(LanguageIdentifier, "from_model_file", lambda file: unpackings.append(file) or unpacked)

    def run():
        language_model._identifier.cache_clear()
        unpackings.clear()
        return list(map(language_model.classify, TEXTS)), len(unpackings)

    yield run
    language_model._identifier.cache_clear()


def expected():
    return [py3langid.classify(text)[0] for text in TEXTS]


def test_the_model_is_unpacked_once_and_again_only_if_its_files_are_cut_short(new_process, tmp_path):
    assert [new_process(), new_process()] == [(expected(), 1), (expected(), 0)]
    assert language_model._identifier().rank(TEXTS[0]) == py3langid.rank(TEXTS[0])
    language_model._identifier.cache_clear()
    [table] = tmp_path.glob("cache/*/nb_ptc.npy")
    table.write_bytes(table.read_bytes()[:1000])
    assert [new_process(), new_process()] == [(expected(), 1), (expected(), 0)]


def test_a_cache_folder_that_cannot_be_made_only_costs_time(new_process, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert [new_process(), new_process()] == [(expected(), 1)] * 2
