"""What a model's local counts depend on, so that a calibration is used only with counts like those it was fitted on."""

import json
import zlib
from functools import cache

from promptgauge import framing
from promptgauge.apis import read_body
from promptgauge.catalog import Model, shipped
from promptgauge.core.paths import DATA
from promptgauge.core.request import Request
from promptgauge.vocab import load_vocabulary

_FRAMING = ", framing "


def counting_version(model: Model) -> str:
    """Name the model's tokenizer, and its framing if that is not the first one that it was shipped with."""
    tokenizer = load_vocabulary(model.vocabulary).version
    if not model.row or _first_framings().get(model.row) == framing_digest(model.row):
        return tokenizer
    return f"{tokenizer}{_FRAMING}{framing_digest(model.row)}"


def what_changed(before: str, after: str) -> str:
    """Name the cause of the difference between two versions."""
    same_tokenizer = before.partition(_FRAMING)[0] == after.partition(_FRAMING)[0]
    return "promptgauge's framing" if same_tokenizer else "the tokenizer"


@cache
def framing_digest(row: str) -> str:
    """Digest how a shipped model frames the probes, so that a change to its traits or to the code shows by itself."""
    model = shipped.find(row)
    assert model is not None
    pieces = [piece for probe in _probes() for piece in framing.render(probe, model).pieces]
    shown = "".join(text if tokens is None else "\0" * tokens for text, _, tokens in pieces)
    return f"{zlib.crc32(shown.encode()):08x}"


def _probes() -> list[Request]:
    """Read the requests that meet the rules that ordinary ones do. A change to them sets every calibration aside."""
    bodies = json.loads((DATA / "framing_probes.json").read_bytes())
    return [read_body(body, api) for api, body in bodies.items()]


@cache
def _first_framings() -> dict[str, str]:
    """Give the digest that a stored version with no framing in it stands for, by model. The file never changes."""
    digests: dict[str, list[str]] = json.loads((DATA / "first_framings.json").read_bytes())
    return {row: digest for digest, rows in digests.items() for row in rows}
