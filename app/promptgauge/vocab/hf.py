"""A Hugging Face tokenizer and its chat template: a Hub id, a folder or a tokenizer.json. Its code is never run."""

import logging
import os
import re
import threading
import zlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

import httpx2

from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.core.text import decode, well_formed
from promptgauge.vocab.base import Token, Vocabulary, by_offsets

_CONFIG = "tokenizer_config.json"
_HUB_SECONDS = 8
_MAX_FILE = 128 * 2**20
_SAMPLE = "The quick brown fox"

# Only tokenizers are used, so transformers' advice to install PyTorch would mislead.
logging.getLogger("transformers").addFilter(lambda record: "PyTorch was not found" not in str(record.msg))


class TemplateError(Exception):
    """The chat template refused a conversation, or is broken."""


class _Encoder(Vocabulary):
    """Encodes with `file`, a tokenizer.json, or else with what transformers has built from a model's other files."""

    def __init__(self, tokenizer: Any, file: Any, lock: threading.Lock, *, plain: bool) -> None:
        super().__init__()
        self._tokenizer, self._file = tokenizer, file
        self._lock = lock  # each call's options are applied by changing the tokenizer
        self._plain = plain

    def measure(self, text: str) -> int:
        text = well_formed(text)
        if self._file:
            return len(self._encode(text))
        with self._lock:
            options = {"add_special_tokens": False, "split_special_tokens": self._plain, "verbose": False}
            return len(self._tokenizer(text, **options)["input_ids"])

    def _encode(self, text: str) -> Any:
        with self._lock:
            self._file.encode_special_tokens = self._plain
            return self._file.encode(text, add_special_tokens=False)


class HuggingFace(_Encoder):
    def __init__(self, name: str, tokenizer: Any, file: Any) -> None:
        super().__init__(tokenizer, file, threading.Lock(), plain=True)
        self.name = name
        template = zlib.crc32(well_formed(str(tokenizer.chat_template)).encode())
        self.version = f"{name} template {template:08x} tokenizers {version('tokenizers')}"
        self.has_template = bool(tokenizer.chat_template)
        self.of_template: Vocabulary = _Encoder(tokenizer, file, self._lock, plain=False)  # reads special tokens
        added = file.get_added_tokens_decoder() if file else tokenizer.added_tokens_decoder
        special = [token for token in added.values() if token.special and token.content]
        self.special = _any_of(special)
        # The text on one side of these never affects the tokens on the other.
        self.dividers = _any_of([token for token in special if not (token.normalized or token.single_word)])
        self.strips_left = {token.content for token in special if token.lstrip}

    def split(self, text: str) -> list[Token] | None:
        if not self._file:
            return None
        text = well_formed(text)
        encoded = self._encode(text)
        return by_offsets(text, encoded.ids, encoded.offsets)

    def apply_template(self, messages: list[Json], tools: list[Json], **options: Any) -> str:
        try:
            rendered: str = self._tokenizer.apply_chat_template(
                messages, tools=tools or None, tokenize=False, **{"add_generation_prompt": True, **options}
            )
        except Exception as error:  # a template is a program, and can fail in any way
            raise TemplateError(_first_line(error)) from None
        return rendered

    def forget(self) -> None:
        super().forget()
        self.of_template.forget()


def load(argument: str) -> HuggingFace:
    """Load a tokenizer from the Hub, a folder or a file."""
    path = os.path.expanduser(argument)  # noqa: PTH111 - unlike pathlib's, these accept any string
    is_local = os.path.exists(path)  # noqa: PTH110
    if not is_local and (argument.startswith((".", "/", "~")) or argument.endswith(".json")):
        raise InputError(f"hf:{argument}: there is no such file or folder. Check the path.")
    offline = is_local or not _is_served(argument)
    try:
        tokenizer, file = _from_disk(Path(path)) if is_local else _pretrained(argument, offline=offline)
        # Given a configuration and no vocabulary, transformers builds a tokenizer that knows only special tokens.
        if len(tokenizer) <= len(tokenizer.added_tokens_decoder) or not tokenizer.tokenize(_SAMPLE):
            raise ValueError("its vocabulary is empty")
    except Exception as error:  # the tokenizers library raises bare Exceptions
        cause = "it needs code of its own, which is never run" if "trust_remote_code" in str(error) else None
        raise InputError(
            f"hf:{argument} cannot be loaded: {cause or _first_line(error)}. Name a model or folder that has a "
            f"tokenizer.json and a {_CONFIG}, or the tokenizer.json itself."
        ) from None
    if file:  # a file may be set to cut or pad every text
        file.no_truncation()
        file.no_padding()
    return HuggingFace(argument, tokenizer, file)


def _from_disk(path: Path) -> tuple[Any, Any]:
    if path.is_dir():
        if (path / _CONFIG).exists() or not (path / "tokenizer.json").exists():
            return _pretrained(str(path), offline=True)
        path /= "tokenizer.json"
    if path.name == "tokenizer.json" and path.with_name(_CONFIG).exists():  # which holds the template
        return _pretrained(str(path.parent), offline=True)
    from transformers import PreTrainedTokenizerFast

    bare: Any = PreTrainedTokenizerFast
    file = _read_file(path)
    return bare(tokenizer_object=file), file  # transformers works on a copy


def _pretrained(source: str, *, offline: bool) -> tuple[Any, Any]:
    """Load a model's tokenizer, for its template, and its tokenizer.json, which transformers may rebuild in part."""
    from transformers import AutoTokenizer
    from transformers.utils.hub import cached_file

    tokenizer: Any = AutoTokenizer.from_pretrained(
        source, trust_remote_code=False, local_files_only=offline, mistral_format=False
    )
    try:
        path = cached_file(source, "tokenizer.json", local_files_only=True)
    except OSError:
        path = None
    if path is None:
        return tokenizer, getattr(tokenizer, "backend_tokenizer", None)
    file = _read_file(Path(path))
    known = {token.content for token in file.get_added_tokens_decoder().values()}
    # The configuration may name more tokens than the file.
    file.add_tokens([token for token in tokenizer.added_tokens_decoder.values() if token.content not in known])
    return tokenizer, file


def _read_file(path: Path) -> Any:
    from tokenizers import Tokenizer

    if not path.is_file() or path.stat().st_size > _MAX_FILE:
        raise ValueError(f"it is not a file of at most {_MAX_FILE >> 20} MB")
    return Tokenizer.from_str(decode(path.read_bytes()))


def _is_served(model_id: str) -> bool:
    """Ask once, since transformers retries for long and then blurs the causes. False where a cached copy must do."""
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    log_in = "run `hf auth login` or set HF_TOKEN"
    try:
        get_hf_file_metadata(hf_hub_url(model_id, _CONFIG), timeout=_HUB_SECONDS)
    except errors.HFValidationError:
        raise InputError(f"hf:{model_id} is neither a folder nor a Hub id. Write hf:OWNER/MODEL.") from None
    except errors.RemoteEntryNotFoundError:
        return True  # older models keep their settings in config.json
    except errors.GatedRepoError:
        fault = f"is gated. Accept its licence on its Hugging Face page, then {log_in}"
    except errors.RepositoryNotFoundError:
        fault = f"is neither a folder nor a model on the Hub. Check the spelling; if it is private, {log_in}"
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        cure = f"Check the name and {log_in}" if status < 429 else "Try again later"
        fault = f"was refused by the Hub with status {status}. {cure}, or use hf:FOLDER with a copy of its tokenizer"
    except (OSError, httpx2.HTTPError):
        fault = "is not cached, and the Hub cannot be reached. Check the network and HF_HUB_OFFLINE, or use hf:FOLDER"
    else:
        return True
    if isinstance(try_to_load_from_cache(model_id, _CONFIG), str):
        return False
    raise InputError(f"hf:{model_id} {fault}.")


def _any_of(tokens: list[Any]) -> re.Pattern[str]:
    longest_first = sorted((token.content for token in tokens), key=len, reverse=True)
    return re.compile("|".join(map(re.escape, longest_first)) or "(?!)")


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200].rstrip(".: ") or type(error).__name__
