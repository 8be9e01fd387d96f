"""Ids for records that have none, which are the same each time that a file is imported."""

import tempfile
from collections import Counter
from hashlib import blake2b
from types import TracebackType
from typing import Self

import numpy as np

from promptgauge.usage.schema import Row

_BLOCK_BYTES = 4 * 1024 * 1024


def digest(content: str) -> bytes:
    return blake2b(content.encode("utf-8", "surrogatepass"), digest_size=8).digest()


class Numbering:
    """Equal records in one file are separate requests, so each digest is numbered. Those seen are kept on disk."""

    def __enter__(self) -> Self:
        self._seen = tempfile.TemporaryFile()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._seen.close()

    def name(self, rows: list[Row]) -> None:
        """Turn each id that is a digest into text."""
        unnamed = [row for row in rows if type(row["id"]) is bytes]
        digests = b"".join([row["id"] for row in unnamed])
        times = self._times_seen(digests) if digests else Counter()
        for row in unnamed:
            times[row["id"]] += 1
            row["id"] = f"{row['id'].hex()}-{times[row['id']]}"
        self._seen.write(digests)

    def _times_seen(self, digests: bytes) -> Counter[bytes]:
        wanted = np.unique(np.frombuffer(digests, np.uint64))
        counts = np.zeros(len(wanted), np.int64)
        self._seen.seek(0)
        while block := self._seen.read(_BLOCK_BYTES):
            seen = np.sort(np.frombuffer(block, np.uint64))
            counts += np.searchsorted(seen, wanted, "right") - np.searchsorted(seen, wanted, "left")
        return Counter({wanted[place].tobytes(): int(counts[place]) for place in np.flatnonzero(counts)})
