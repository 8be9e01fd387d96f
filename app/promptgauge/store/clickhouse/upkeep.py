"""Keeping ClickHouse up to date with a machine's inbox, and with prices."""

import json
import logging
from contextlib import suppress
from functools import cache
from pathlib import Path

from promptgauge.recording import inbox
from promptgauge.store import pricing
from promptgauge.store.clickhouse import scopes
from promptgauge.store.clickhouse.connection import ClickHouse
from promptgauge.store.clickhouse.excerpts import excerpt, holding
from promptgauge.store.duckdb import database
from promptgauge.store.duckdb.taking_in import InboxBatch, Progress, take_in

_logger = logging.getLogger("promptgauge")


def empty_inbox(clickhouse: ClickHouse, home: Path) -> None:
    """Store the inbox's new lines. The caller holds the state folder's lock.

    How far each file was read is noted after its rows are stored. If that note is lost, they are only read again.
    """
    note, place = home / "inbox-read.json", repr(clickhouse.address)

    def remember(read: Progress) -> None:
        with suppress(OSError):
            note.write_text(json.dumps({place: read}), encoding="utf-8")

    def keep(batch: InboxBatch, read: Progress) -> None:
        with excerpt(clickhouse, scopes.of_inbox(*batch)) as copy, database.change(copy):
            batch.apply(copy)
        remember(read)

    known: Progress = {}
    with suppress(OSError, ValueError, KeyError):
        known = {name: (size, bad) for name, (size, bad) in json.loads(note.read_bytes())[place].items()}
    read = take_in(inbox.folder(home), known, keep)
    if read != known:
        remember(read)


def reprice(clickhouse: ClickHouse, condition: str) -> None:
    """Price the rows that meet a condition with this machine's prices, which are then the store's."""
    for rows in clickhouse.stretches(condition):
        with holding(clickhouse, {"usage": rows}) as copy, database.change(copy):
            pricing.reprice(copy, range(len(rows)))
    clickhouse.note(prices=pricing.edition())


def warn_of_other_prices(clickhouse: ClickHouse) -> None:
    """Warn if this machine's prices are not the store's. Machines that each repriced it would take turns for ever."""
    if clickhouse.about()["prices"] != pricing.edition():
        _warn_once(str(clickhouse.address), pricing.edition())


@cache
def _warn_once(place: str, _edition: str) -> None:
    _logger.warning(
        "The rows in %s were priced by another release or another models.toml than this machine's. "
        "To apply this machine's prices, run `promptgauge usage reprice`.",
        place,
    )
