"""The file that a gate compares requests with. It holds no prompt text, and each part has a line of its own."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from promptgauge.caching import lay_out
from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.core.text import decode
from promptgauge.counting import Breakdown
from promptgauge.diffing.changes import PartOutline, outlines
from promptgauge.vocab import load_vocabulary

VERSION = 1

_MARK = "promptgauge_baseline"
_BETWEEN = " | "


class PrefixLink(NamedTuple):
    """A tool, a block or a setting, in the provider's cache order."""

    digest: str
    path: str


@dataclass(frozen=True, kw_only=True)
class BaselineEntry:
    """One request file on one model."""

    total: int
    tokenizer: str
    content: str  # a digest of the whole request
    parts: list[PartOutline]
    cached_prefix: list[PrefixLink]


Baseline = dict[str, dict[str, BaselineEntry]]  # by file, then by model


def entry_for(breakdown: Breakdown) -> tuple[BaselineEntry, list[PrefixLink]]:
    """Describe a request for the baseline, and give its whole prompt as links too.

    The cached prefix ends at the request's last cache mark. Without one it is the tools and the system prompt.
    """
    prompt = lay_out(breakdown)
    links = [
        PrefixLink(_digest(segment.identity), segment.path)
        for segment in reversed([prefix.last for prefix in prompt.end.backwards()])
    ]
    cached = max((mark.prefix.length for mark in prompt.checkpoints if mark.path), default=prompt.head.length)
    entry = BaselineEntry(
        total=breakdown.total,
        tokenizer=load_vocabulary(breakdown.basis.model.vocabulary).version,
        content=_digest(json.dumps(breakdown.basis.request.body)),
        parts=outlines(breakdown),
        cached_prefix=links[:cached],
    )
    return entry, links


def read_baseline(path: Path) -> Baseline:
    """Read a baseline file. Raises InputError for one that is damaged, or is some other file."""
    try:
        stored = json.loads(decode(path.read_bytes()))
        version = stored[_MARK]
        if version == VERSION:
            return {
                file: {model: _read_entry(entry) for model, entry in models.items()}
                for file, models in stored["requests"].items()
            }
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f"{path} is not a baseline, or is damaged, as after a merge conflict. Restore it, or delete it and "
            "run with --update."
        ) from None
    raise InputError(f"{path} has version {version}, and this promptgauge reads {VERSION}. Upgrade it.")


def write_baseline(path: Path, baseline: Baseline) -> None:
    """Write a baseline whole or not at all, in an order that depends only on its content."""
    requests = {
        file: {model: _written(baseline[file][model]) for model in sorted(baseline[file])} for file in sorted(baseline)
    }
    draft = path.with_name(f".{path.name}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(json.dumps({_MARK: VERSION, "requests": requests}, indent=2).encode() + b"\n")
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def _written(entry: BaselineEntry) -> Json:
    return {
        "total": entry.total,
        "tokenizer": entry.tokenizer,
        "content": entry.content,
        "parts": [_line(part) for part in entry.parts],
        "cached_prefix": [_BETWEEN.join(link) for link in entry.cached_prefix],
    }


def _line(part: PartOutline) -> str:
    return _BETWEEN.join((str(part.tokens), part.component, part.kind, part.fingerprint, part.path, part.label))


def _read_entry(stored: Json) -> BaselineEntry:
    parts = []
    for line in stored["parts"]:
        tokens, component, kind, fingerprint, path, label = line.split(_BETWEEN, 5)
        parts.append(PartOutline(int(tokens), component, kind, fingerprint, path, label))
    return BaselineEntry(
        total=int(stored["total"]),
        tokenizer=str(stored["tokenizer"]),
        content=str(stored["content"]),
        parts=parts,
        cached_prefix=[PrefixLink(*line.split(_BETWEEN, 1)) for line in stored["cached_prefix"]],
    )


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()
