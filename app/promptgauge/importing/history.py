"""The list of imports: storing one a step at a time, and undoing one."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from promptgauge.core.display import plural, usd_total
from promptgauge.core.errors import InputError
from promptgauge.core.text import well_formed
from promptgauge.core.values import now
from promptgauge.logs.reading import BadRow
from promptgauge.store import merging
from promptgauge.store.opening import open_store
from promptgauge.store.protocol import Change, Store
from promptgauge.store.tables import ROWS_AT_ONCE, to_arrow


class PastImport(NamedTuple):
    id: int
    time: datetime
    name: str
    added: int
    updated: int
    bad: int
    finished: bool  # if not, importing the same files again adds the rest

    @property
    def title(self) -> str:
        return self.name if self.finished else f"{self.name} (unfinished)"


class TableReading(NamedTuple):
    """Digests of a table's first records and of how they were read."""

    fingerprint: str
    reading: str
    totals: bool | None  # None before version 2


class Undone(NamedTuple):
    removed: int = 0
    removed_usd: float = 0
    restored: int = 0  # rows that go back to how they were before the import
    kept: int = 0  # rows that stay as they are, because another import or the recorder brought them too

    def describe(self, *, is_done: bool) -> str:
        """Say what an undo has done, or would do."""
        worth = f", which cost {usd_total(self.removed_usd)}" if self.removed_usd else ""
        facts = {
            f"{'Removed' if is_done else 'This removes'} {plural(self.removed, 'row')}{worth}.": True,
            f"{'Put' if is_done else 'It puts'} {plural(self.restored, 'row')} back as before.": self.restored,
            f"{'Kept' if is_done else 'It keeps'} {plural(self.kept, 'row')} that also came from elsewhere.": self.kept,
        }
        return " ".join(fact for fact, applies in facts.items() if applies)


def past_imports(home: Path) -> list[PastImport]:
    """List the imports, the newest first."""
    with open_store(home) as store:
        return sorted((PastImport(**row) for row in store.read("imports", "true").to_pylist()), reverse=True)


def bad_rows(home: Path, import_id: int) -> list[BadRow]:
    """List the rows that an import left out, with the reasons."""
    with open_store(home) as store:
        _source(store, import_id)
        query = f"SELECT file, line, reason FROM bad_rows WHERE import_id = {import_id:d} ORDER BY file, line"
        return [BadRow(*row.values()) for row in store.query(query)]


def tables_read(home: Path) -> list[tuple[int, TableReading]]:
    """List how each past import read its tables."""
    with open_store(home) as store:
        found = store.query("SELECT * FROM import_tables ORDER BY import_id")
    return [(row.pop("import_id"), TableReading(**row)) for row in found]


def undo(home: Path, import_id: int, *, dry_run: bool = False) -> Undone:
    """Leave the log as if this import had never happened, or with `dry_run` only say what that would change."""
    with open_store(home) as store:
        return take_back(store, import_id, dry_run=dry_run)


def take_back(store: Store, import_id: int, *, dry_run: bool = False) -> Undone:
    """Undo an import in a store that is open. It is unlisted last, so an undo that is stopped can be done again."""
    source, undone = _source(store, import_id), Undone()
    if not dry_run:
        store.write(_listing(store, import_id, finished=False))
    keys = merging.keys_of(store, source)
    for start in range(0, len(keys), ROWS_AT_ONCE):
        part = keys.slice(start, ROWS_AT_ONCE)
        merged = merging.remove(store, part, source)
        if not dry_run:
            store.write(*merged.changes)
        undone = Undone(
            removed=undone.removed + merged.removed,
            removed_usd=undone.removed_usd + merged.removed_usd,
            restored=undone.restored + merged.added + merged.updated,
            kept=undone.kept + merged.kept,
        )
    if not dry_run:
        lists = {"bad_rows": "import_id", "import_tables": "import_id", "imports": "id"}
        store.write(*(Change(table, store.read(table, f"{key} = {import_id:d}")) for table, key in lists.items()))
    return undone


def start(store: Store, name: str) -> int:
    """List a new import, before any of its rows is stored, so that even a killed one can be undone."""
    past = PastImport(store.claim_import(), now(), well_formed(name), 0, 0, 0, finished=False)
    store.write(Change("imports", new=to_arrow([past._asdict()], "imports")))
    return past.id


def add(store: Store, import_id: int, rows: pa.Table) -> merging.Merged:
    """Store a step of an import."""
    merged = merging.add(store, rows, _source(store, import_id))
    store.write(*merged.changes, _listing(store, import_id, added=merged.added, updated=merged.updated))
    return merged


def finish(store: Store, import_id: int, bad: int, kept: Sequence[BadRow], tables: Sequence[TableReading]) -> None:
    """Mark an import as finished, with its bad rows and how it read its tables."""
    own = {"import_id": import_id}
    reasons = [own | {"file": well_formed(file), "line": line, "reason": well_formed(why)} for file, line, why in kept]
    store.write(
        Change("bad_rows", new=to_arrow(reasons, "bad_rows") if reasons else None),
        Change(
            "import_tables", new=to_arrow([own | it._asdict() for it in tables], "import_tables") if tables else None
        ),
        _listing(store, import_id, bad=bad, finished=True),
    )


def _listing(store: Store, import_id: int, *, finished: bool = False, **more: int) -> Change:
    old = store.read("imports", f"id = {import_id:d}")
    new = [row | {name: row[name] + more[name] for name in more} | {"finished": finished} for row in old.to_pylist()]
    return Change("imports", old, to_arrow(new, "imports") if new else None)


def _source(store: Store, import_id: int) -> merging.Source:
    """The imports that begin with the same file are a series."""
    first_files = {row["id"]: row["name"].split(" and ")[0] for row in store.query("SELECT id, name FROM imports")}
    if import_id not in first_files:
        raise InputError(f"There is no import {import_id}. `promptgauge usage imports` lists them.")
    return merging.Source(import_id, [other for other, file in first_files.items() if file == first_files[import_id]])
