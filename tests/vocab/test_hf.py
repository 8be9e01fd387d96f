import json
import shutil
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants

from promptgauge import InputError
from promptgauge.vocab import load_vocabulary
from tests.support.hub import hub_model
from tests.support.tiny_tokenizer import tiny_tokenizer


@pytest.fixture
def hub_at(monkeypatch, tmp_path):
    """Points the Hub client at a local port, with an empty cache and no token."""

    def point(port):
        url = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")

    monkeypatch.setattr("transformers.utils.hub._hf_api", None)  # or the client that it keeps would outlive the port
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    return point


@contextmanager
def refusing_hub(status, code):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture
def no_hub(hub_at):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        hub_at(unanswered.getsockname()[1])
        yield


def test_a_folder_and_its_tokenizer_json_are_the_same(tmp_path, capsys):
    name = tiny_tokenizer(tmp_path / "model", "{{ messages[0].content }}")
    shutil.copy(tmp_path / "model/tokenizer.json", tmp_path / "renamed.json")
    folder, inside, alone = map(load_vocabulary, [name, f"{name}/tokenizer.json", f"hf:{tmp_path}/renamed.json"])
    assert folder.count(" is the weather today") == inside.count(" is the weather today") == 4
    assert alone.count(" is the weather today") == 4
    assert (folder.has_template, inside.has_template, alone.has_template) == (True, True, False)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("sentencepiece_style", [False, True])
def test_any_text_is_split_into_whole_characters(tmp_path, sentencepiece_style):
    vocabulary = load_vocabulary(tiny_tokenizer(tmp_path, sentencepiece_style=sentencepiece_style))
    text = " the 🦜é  <|end|>\n\ud83d "
    tokens = vocabulary.split(text)
    assert "".join(token.text for token in tokens) == text.replace("\ud83d", "\ufffd")
    assert sum(token.size for token in tokens) == vocabulary.count(text)
    assert vocabulary.count("<|end|>") > 1


def test_a_folders_own_code_is_never_run(tmp_path):
    config = {"tokenizer_class": "Own", "auto_map": {"AutoTokenizer": ["own.Own", None]}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(InputError, match="code of its own"):
        load_vocabulary(f"hf:{tmp_path}")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "files",
    [{}, {"tokenizer.json": '{"model": '}, {"tokenizer_config.json": '{"tokenizer_class": "GPT2Tokenizer"}'}],
    ids=["empty", "broken", "no vocabulary"],
)
def test_a_folder_without_a_usable_tokenizer_is_refused(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match="cannot be loaded"):
        load_vocabulary(f"hf:{tmp_path}")


@pytest.mark.parametrize("name", ["./missing", "missing/tokenizer.json", "", "a b", "a/b/c", "a\0"])
def test_a_name_that_is_neither_a_path_nor_an_id_is_refused(no_hub, name):
    with pytest.raises(InputError, match=r"no such file|neither a folder nor a Hub id"):
        load_vocabulary(f"hf:{name}")


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [(401, "GatedRepo", "is gated. Accept"), (404, "RepoNotFound", "Check the spelling"), (503, "", "again later")],
)
def test_the_hubs_refusal_says_what_to_do(hub_at, status, code, message):
    with refusing_hub(status, code) as port, pytest.raises(InputError, match=message):
        hub_at(port)
        load_vocabulary("hf:owner/model")


def test_an_unreachable_hub_says_what_to_do(no_hub):
    with pytest.raises(InputError, match="cannot be reached"):
        load_vocabulary("hf:owner/model")


def test_a_cached_copy_serves_while_the_hub_is_unreachable(no_hub, tmp_path):
    repository, commit = tmp_path / "cache/models--owner--cached", "a" * 40
    tiny_tokenizer(repository / "snapshots" / commit)
    (repository / "snapshots" / commit / "config.json").write_text("{}")
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    assert load_vocabulary("hf:owner/cached").count(" is the weather today") == 4


@pytest.mark.slow
@pytest.mark.hub
def test_a_hub_tokenizer_counts_awkward_text():
    vocabulary = load_vocabulary(hub_model())
    assert [token.text for token in vocabulary.split("Hello world 🦜")][:2] == ["Hello", " world"]
    assert vocabulary.count("<|im_end|>") > 1
    assert vocabulary.count(" " * 1_000_000) == 15_625
