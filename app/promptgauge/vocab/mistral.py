"""Mistral's vocabularies, read straight from mistral-common's wheel: importing the package itself takes seconds."""

import json
import re
from binascii import a2b_base64
from importlib.metadata import distribution
from pathlib import Path

import tiktoken

from promptgauge.core.text import well_formed
from promptgauge.vocab.base import Token, Vocabulary, by_offsets
from promptgauge.vocab.tiktoken import Tiktoken

_TEKKEN = "tekken_240718.json"  # later files differ only in their special tokens
_SENTENCEPIECE = {
    "v1": "tokenizer.model.v1",
    "v2": "mistral_instruct_tokenizer_240216.model.v2",
    "v3": "mistral_instruct_tokenizer_240323.model.v3",
    "v7": "mistral_instruct_tokenizer_241114.model.v7",
}


class SentencePiece(Vocabulary):
    def __init__(self, path: Path) -> None:
        import sentencepiece

        super().__init__()
        self._processor = sentencepiece.SentencePieceProcessor(model_file=str(path))

    def measure(self, text: str) -> int:
        return len(self._processor.encode(well_formed(text)))

    def split(self, text: str) -> list[Token]:
        text = well_formed(text)
        encoded = self._processor.encode(text, out_type="offset_mapping")
        return by_offsets(text, encoded["ids"], encoded["offsets"])


def load(argument: str) -> Vocabulary:
    """Load a vocabulary. `argument` is "tekken", or the version of a SentencePiece vocabulary."""
    wheel = distribution("mistral-common")
    data = Path(str(wheel.locate_file("mistral_common/data")))
    vocabulary = _tekken(data / _TEKKEN) if argument == "tekken" else SentencePiece(data / _SENTENCEPIECE[argument])
    vocabulary.name = "Tekken" if argument == "tekken" else f"Mistral {argument}"
    vocabulary.version = f"{argument} mistral-common {wheel.version}"
    return vocabulary


def _tekken(path: Path) -> Vocabulary:
    """Load Tekken.

    Picking the tokens out by pattern takes half the time and a fraction of the memory of parsing the file.
    """
    content = path.read_bytes()
    config = json.loads(content[: content.index(b'"vocab"')].rstrip(b", \n") + b"}")["config"]
    specials = config["default_num_special_tokens"]
    tokens = re.findall(rb'"token_bytes": "([^"]+)"', content)[: config["default_vocab_size"] - specials]
    ranks = {token: rank for rank, token in enumerate(map(a2b_base64, tokens))}
    encoding = tiktoken.Encoding("tekken", pat_str=config["pattern"], mergeable_ranks=ranks, special_tokens={})
    return Tiktoken(encoding, first_id=specials)
