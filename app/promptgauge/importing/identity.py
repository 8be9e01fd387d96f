"""Ids for records that have none, which are the same each time that a file is imported."""

import tempfile
from contextlib import suppress
from hashlib import blake2b
from types import TracebackType
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from promptgauge.core.request import Json
from promptgauge.core.schema import Row
from promptgauge.importing.rows import RECORD
from promptgauge.logs.files import ReadOptions
from promptgauge.store.duckdb.tables import to_arrow

_BLOCK_BYTES = 4 * 1024 * 1024
# A table's row is known by its values, so that saving the table another way changes nothing.
_VALUES = ("time", "model", "feature", "customer", "document", "input_tokens", "cache_read_tokens", "output_tokens")
# These fields don't make it another reading, or no table that version 1 imported could be imported again.
_SINCE_VERSION_2 = (
    *("run", "labels", "speed", "tier", "region", "requested_model", "tool_result_", "cache_write_12h_"),
    *(f"{side}_{kind}_" for side in ("input", "cache", "output") for kind in ("audio", "image", "video")),
)


def digest(content: str) -> bytes:
    return blake2b(content.encode("utf-8", "surrogatepass"), digest_size=8).digest()


def table_digests(sample: list[Json], columns: dict[str, str], options: ReadOptions) -> tuple[str, str]:
    """Digest a table's first records, and the way of reading it that its rows' ids depend on."""
    matched = sorted((name, heading) for name, heading in columns.items() if not name.startswith(_SINCE_VERSION_2))
    return digest(repr(sample)).hex(), digest(repr((matched, sorted(options.fill.items()), options.dates))).hex()


class Naming:
    """Equal records in one file are separate requests, so each digest is numbered. Those seen are kept on disk."""

    def __enter__(self) -> Self:
        self._seen = tempfile.TemporaryFile()
        self._opening: str | None = None
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with suppress(OSError):  # what a full disk left unwritten is not needed any more
            self._seen.close()

    def named(self, rows: list[Row]) -> pa.Table:
        """The file's next rows, each with an id."""
        table = to_arrow(rows)
        unnamed = [place for place, row in enumerate(rows) if "id" not in row]
        if not unnamed:
            return table
        if RECORD in rows[unnamed[0]]:
            digests = [rows[place][RECORD] for place in unnamed]
        else:
            digests = list(map(digest, self._values(table.take(unnamed))))
        joined = b"".join(digests)
        times, ids = self._times_seen(joined), [row.get("id") for row in rows]
        for place, key in zip(unnamed, digests, strict=True):
            times[key] = number = times.get(key, 0) + 1
            ids[place] = f"{key.hex()}-{number}"
        self._seen.write(joined)
        return table.select([name for name in table.column_names if name != "id"]).append_column("id", [ids])

    def _values(self, table: pa.Table) -> list[str]:
        absent = pa.nulls(len(table), pa.string())
        texts = [table[name].cast(pa.string()) if name in table.column_names else absent for name in _VALUES]
        values = pc.utf8_lower(pc.binary_join_element_wise(*texts, "|", null_handling="replace")).to_pylist()
        # With no time, two files may well share a row: the first row then tells them apart.
        opening = self._opening = self._opening or values[0]
        return [opening + text if text[0] == "|" else text for text in values]

    def _times_seen(self, digests: bytes) -> dict[bytes, int]:
        wanted = np.sort(np.frombuffer(digests, np.uint64))
        counts = np.zeros(len(wanted), np.int64)
        self._seen.seek(0)
        while block := self._seen.read(_BLOCK_BYTES):
            seen = np.sort(np.frombuffer(block, np.uint64))
            counts += np.searchsorted(seen, wanted, "right") - np.searchsorted(seen, wanted, "left")
        return {wanted[place].tobytes(): int(counts[place]) for place in np.flatnonzero(counts)}
