"""Any tiktoken encoding by name, or a rank file."""

import hashlib
import os
import re
from binascii import a2b_base64
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

import tiktoken

from promptgauge.core.errors import InputError
from promptgauge.core.text import decode
from promptgauge.vocab import load_vocabulary
from promptgauge.vocab.base import Token, Vocabulary, whole_characters
from promptgauge.vocab.bundled import ENCODINGS

_MAX_FILE = 64 * 2**20
_PUBLISHED = {  # OpenAI's own rank files, by SHA-256, whose patterns are known
    "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d": "o200k_base",
    "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7": "cl100k_base",
}
# How cl100k, Llama 3 and most published rank files divide text before merging.
_USUAL_PATTERN = "|".join(
    [
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)",
        r"[^\r\n\p{L}\p{N}]?\p{L}+",
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]+[\r\n]*",
        r"\s*[\r\n]+",
        r"\s+(?!\S)",
        r"\s+",
    ]
)
_PATTERN_SHARE = 0.02
# tiktoken's pattern matcher panics on about a million spaces. A power of two keeps whole tokens on both sides of a cut.
_LONGEST_RUN = 2**16
_ALL_SPACE = re.compile(rf"\s{{{_LONGEST_RUN}}}")


class Tiktoken(Vocabulary):
    def __init__(self, encoding: tiktoken.Encoding, *, first_id: int = 0) -> None:
        """Wrap an encoding. `first_id` is the id of rank 0, where a vocabulary numbers its special tokens first."""
        super().__init__()
        self.name = encoding.name.removesuffix("_base")
        self.version = f"{encoding.name} tiktoken {version('tiktoken')}"
        self._encoding = encoding
        self._first_id = first_id

    def measure(self, text: str) -> int:
        return sum(len(self._encoding.encode_ordinary(stretch)) for stretch in _stretches(text))

    def split(self, text: str) -> list[Token]:
        ranks = [rank for stretch in _stretches(text) for rank in self._encoding.encode_ordinary(stretch)]
        ids = [rank + self._first_id for rank in ranks]
        return whole_characters(zip(ids, self._encoding.decode_tokens_bytes(ranks), strict=True))


class RankFile(Tiktoken):
    method = "modelled"
    note = "A rank file does not say how text is divided into words, so cl100k's rule is assumed."

    def __init__(self, path: Path, content: bytes) -> None:
        ranks = _ranks(path, content)
        super().__init__(tiktoken.Encoding(path.name, pat_str=_USUAL_PATTERN, mergeable_ranks=ranks, special_tokens={}))
        self.version += f" {hashlib.sha256(content).hexdigest()[:12]}"

    def uncertainty(self, texts: Iterable[str]) -> float:
        return _PATTERN_SHARE * sum(map(self.count, texts))


def load(argument: str) -> Vocabulary:
    """Load an encoding by its name, or a rank file by its path."""
    if argument in ENCODINGS:
        return load_vocabulary(f"bundled:{argument}")
    if argument in tiktoken.list_encoding_names():
        return _downloaded(argument)
    path = Path(os.path.expanduser(argument))  # noqa: PTH111 - unlike pathlib's, it accepts an unknown user
    try:
        if not path.is_file():
            names = ", ".join(sorted({*ENCODINGS, *tiktoken.list_encoding_names()}))
            raise InputError(f"tiktoken:{argument} is neither a file nor an encoding. The encodings are {names}.")
        if path.stat().st_size > _MAX_FILE:
            raise InputError(f"{path} is over {_MAX_FILE >> 20} MB, which is too large for a rank file.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{argument[:200]} cannot be read: {error.strerror}.") from None
    known = _PUBLISHED.get(hashlib.sha256(content).hexdigest())
    return load(known) if known else RankFile(path, content)


def _downloaded(name: str) -> Vocabulary:
    try:
        return Tiktoken(tiktoken.get_encoding(name))
    except (OSError, ValueError) as error:
        raise InputError(
            f"tiktoken could not download {name} ({type(error).__name__}). Check the network, or use "
            f"tiktoken:FILE with a copy of its rank file. {', '.join(ENCODINGS)} need no download."
        ) from None


def _ranks(path: Path, content: bytes) -> dict[bytes, int]:
    """Read and check a rank file, since tiktoken panics on a table that repeats a rank or lacks a byte."""
    ranks = {}
    for number, line in enumerate(decode(content).splitlines(), 1):
        try:
            if line.strip():
                token, rank = line.split()
                ranks[a2b_base64(token, strict_mode=True)] = int(rank)
        except ValueError:
            raise InputError(
                f"{path} is not a tiktoken rank file: line {number:,} should be a token in base64 and its rank. "
                "For a tokenizer.json, use hf:FILE."
            ) from None
    if len({rank for rank in ranks.values() if 0 <= rank < 2**31}) < len(ranks):
        raise InputError(f"{path} has ranks that are repeated or out of range. Download it again.")
    if any(bytes([byte]) not in ranks for byte in range(256)):
        raise InputError(f"{path} lacks some of the 256 single bytes, so it cannot encode text. Was it cut short?")
    return ranks


def _stretches(text: str) -> Iterator[str]:
    """Yield the text, cut only inside runs of white space that are too long for tiktoken."""
    start = 0
    for at in range(0, len(text) - _LONGEST_RUN, _LONGEST_RUN):
        if _ALL_SPACE.match(text, at):
            run_start = start + len(text[start:at].rstrip())
            end = run_start + _LONGEST_RUN
            yield text[start:end]
            start = end
    yield text[start:]
