import multiprocessing
import subprocess
import sys

import pytest

from promptgauge.catalog import resolve
from promptgauge.documents import Corpus, File, corpus

MANY = [File(f"{size}.txt", b"the " * size) for size in range(1, 25)]


@pytest.fixture
def counted(monkeypatch):
    """The (file, model) pairs that get counted."""
    pairs, measure = [], corpus.measure

    def watched(file, models, *options):
        pairs.extend((file.name, model.name) for model in models)
        return measure(file, models, *options)

    monkeypatch.setattr(corpus, "measure", watched)
    return pairs


def test_only_new_files_and_new_models_are_counted(counted, tmp_path):
    (tmp_path / "a.txt").write_text("one")
    files, kept = [File("a.txt", tmp_path / "a.txt"), MANY[0]], Corpus()
    kept.measure(files, [resolve("gpt-4o")])
    counted.clear()
    (tmp_path / "a.txt").write_text("one two three")
    changed, _ = kept.measure(files, [resolve("gpt-4o"), resolve("gpt-4")], pdf_as_file=True)
    assert counted == [("a.txt", "gpt-4o"), ("a.txt", "gpt-4"), ("1.txt", "gpt-4")]
    assert changed.counts["gpt-4o"].text_tokens == 3


def test_an_interrupted_count_goes_on_where_it_stopped(counted):
    def interrupt(share):
        if share == 0.5:
            raise KeyboardInterrupt

    kept, seen = Corpus(), []
    with pytest.raises(KeyboardInterrupt):
        kept.measure(MANY[:4], [resolve("gpt-4o")], progress=interrupt)
    kept.measure(MANY[:4], [resolve("gpt-4o")], progress=seen.append)
    assert len(counted) == 4
    assert seen == [0.5, 1]


@pytest.mark.slow
def test_processes_give_the_same_counts_even_if_one_dies():
    others = set(multiprocessing.active_children())

    def kill_a_worker(share):
        if share == 1 / len(MANY):
            next(iter(set(multiprocessing.active_children()) - others)).terminate()

    models = [resolve("gpt-4o")]
    files = [File(file.name, file.content * 4000) for file in MANY]
    measured = Corpus().measure(files, models, progress=kill_a_worker)
    assert measured == [corpus.measure(file, models, False, None) for file in files]


@pytest.mark.slow
def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "from promptgauge.catalog import resolve\n"
        "from promptgauge.documents import Corpus, File\n"
        "print('started')\n"
        "print(len(Corpus().measure([File(f'{n}.txt', b'text') for n in range(24)], [resolve('gpt-4o')])))\n"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("started\n24\n", "")
