"""Giving a file's rows their ids and keys, which are the same each time that it is imported."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from promptgauge.core.identity import TOTAL, call_key, derived_id, digest, is_unique, part_shared_ids
from promptgauge.core.schema import Row
from promptgauge.importing.rows import RECORD
from promptgauge.logs.tables.reader import Table
from promptgauge.store.tables import ROWS_AT_ONCE, column, to_arrow, with_column

OWN_LABELS = ("feature", "customer", "document", "run")  # which have columns

_ROWS_AS_OBJECTS = ROWS_AT_ONCE // 6
_BLOCK_BYTES = 4 * 1024 * 1024
# A table's row is known by its values, so that saving the table another way changes nothing.
_VALUES = ("time", "model", "feature", "customer", "document", "input_tokens", "cache_read_tokens", "output_tokens")


def keyed(rows: Iterator[Row], table: Table | None, labels: Mapping[str, str]) -> Iterator[pa.Table]:
    """Yield a file's rows in chunks, with labels, ids and keys. A total's key is only TOTAL, until all are read."""
    opening, seen = None, tempfile.TemporaryFile()  # noqa: SIM115
    try:
        while chunk := list(islice(rows, _ROWS_AS_OBJECTS)):
            for row in chunk if labels else ():
                add_labels(row, labels)
            arrow = to_arrow(chunk)
            if places := [place for place, row in enumerate(chunk) if "id" not in row]:
                if table:
                    values = _values(arrow.take(places))
                    # With no time, two files may well share a row: the first row then tells them apart.
                    opening = opening or values[0]
                    digests = [digest(opening + text if text[0] == "|" else text) for text in values]
                else:
                    digests = [chunk[place][RECORD] for place in places]
                for place, row_id in zip(places, _numbered(digests, seen), strict=True):
                    chunk[place]["id"] = row_id
                arrow = with_column(arrow, "id", [row["id"] for row in chunk])
            keys = [_key(row, table) for row in chunk]
            if table and len(set(keys)) < len(keys):
                part_shared_ids(chunk, keys, is_export=table.is_export)
            yield with_column(arrow, "row_key", keys)
    finally:
        with suppress(OSError):  # what a full disk left unwritten is not needed any more
            seen.close()


def add_labels(row: Row, labels: Mapping[str, str]) -> None:
    """Give a row the labels that it lacks. A key that it brought is dropped, if labels may be part of it."""
    for name, label in labels.items():
        if name in OWN_LABELS:
            row[name] = row.get(name) or label
        else:
            row["labels"] = dict(sorted({name: label, **dict(row.get("labels") or ())}.items()))
    if "row_key" in row and not (row["row_key"].startswith(TOTAL) or is_unique(row["id"])):
        del row["row_key"]


def _key(row: Row, table: Table | None) -> str:
    if table and not table.is_export:
        return TOTAL if table.holds_totals and "time" in row else call_key(row)
    if "row_key" in row:
        return str(row["row_key"])
    return TOTAL if table and row.get("requests") != 1 and "time" in row else call_key(row)


def _values(rows: pa.Table) -> list[str]:
    texts = [column(rows, name).cast(pa.string()) for name in _VALUES]
    return list(pc.utf8_lower(pc.binary_join_element_wise(*texts, "|", null_handling="replace")).to_pylist())


def _numbered(digests: list[bytes], seen: IO[bytes]) -> list[str]:
    """Give each digest its number among the file's equal ones. Those seen are kept on disk, so memory stays flat."""
    wanted = np.sort(np.frombuffer(joined := b"".join(digests), np.uint64))
    counts = np.zeros(len(wanted), np.int64)
    seen.seek(0)
    while block := seen.read(_BLOCK_BYTES):
        earlier = np.sort(np.frombuffer(block, np.uint64))
        counts += np.searchsorted(earlier, wanted, "right") - np.searchsorted(earlier, wanted, "left")
    seen.write(joined)
    times = {wanted[place].tobytes(): int(counts[place]) for place in np.flatnonzero(counts)}
    ids = []
    for one in digests:
        times[one] = number = times.get(one, 0) + 1
        ids.append(derived_id(one, number))
    return ids
