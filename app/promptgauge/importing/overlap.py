"""Comparing an import's rows with the log. Where they may be usage that it has under other keys, the user decides."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cache
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from promptgauge.catalog.logged_names import known_model
from promptgauge.core.errors import InputError
from promptgauge.core.identity import (
    BY_VALUES,
    KEY_COLUMNS,
    TOTAL,
    fullness,
    id_kind,
    is_derived,
    names_of,
    period_of,
    total_keys,
)
from promptgauge.core.schema import Row
from promptgauge.core.text import well_formed
from promptgauge.core.values import MAX_TEXT
from promptgauge.importing.keys import OWN_LABELS
from promptgauge.importing.pairing import pairs_at_same_time, pairs_near_in_time, unpaired
from promptgauge.store.filters import midnight
from promptgauge.store.merging import REMOVE, REPLACE
from promptgauge.store.protocol import Store
from promptgauge.store.tables import column, joined, to_arrow, to_rows, with_column, without_keys

Choice = Literal["replace", "label", "add"]
Origin = Literal["log", "table", "export"]

_COMPARED = ("row_key", "import_id", *KEY_COLUMNS)
_IS_TOTAL = f"row_key LIKE '{TOTAL}%'"
_MIXER = 4099  # makes one number of the input and the output, since a long list of pairs is slow to parse
_DAY = timedelta(days=1)


@dataclass(frozen=True, kw_only=True)
class Answers:
    """What the user has said about rows that overlap the log."""

    replace: bool = False  # they take the place of the log's
    labels: Mapping[str, str] = field(default_factory=dict)  # they are other usage than rows without these labels
    add: bool = True  # calls are added beside others of their day and model, with a warning

    @staticmethod
    def read_labels(pairs: Iterable[str]) -> dict[str, str]:
        """Read labels that are written as NAME=VALUE."""
        labels = {}
        for name, _, label in (well_formed(pair).partition("=") for pair in pairs):
            if not (name.strip() and label.strip()):
                raise InputError("Give a label as NAME=VALUE, such as account=eu.")
            labels[name.strip().removeprefix("labels.")[:MAX_TEXT]] = label.strip()[:MAX_TEXT]
        return labels


class Step(NamedTuple):
    """Rows that are compared and stored together. Totals come a whole file at a time."""

    rows: pa.Table
    name: str  # of the first one's file
    origin: Origin
    are_totals: bool = False
    are_traced: bool = False  # they are from spans or events, which other logs may have under other ids


class Overlap(InputError):
    """Rows that cannot be stored until the user has made one of the `choices`."""

    def __init__(self, message: str, *choices: Choice) -> None:
        super().__init__(message)
        self.choices = choices


class Comparison:
    """Gives a step's `rows` as they are to be stored, how many totals are `replaced`, and any `warning`.

    Raises Overlap. `own` is the import that they belong to, if its rows need not be compared with.
    """

    def __init__(self, store: Store, step: Step, answers: Answers, own: int | None) -> None:
        self._store, self._step, self._answers = store, step, answers
        self._parameters: Row = {"own": own or 0}
        self._rivals = "coalesce(import_id, -1) <> $own"  # the stored rows that could be the same usage
        for place, (name, label) in enumerate(answers.labels.items()):
            self._rivals += f" AND {name if name in OWN_LABELS else f'label_named($name_{place})'} = $label_{place}"
            self._parameters |= {f"name_{place}": name, f"label_{place}": label}
        self.rows, self.warning, self.replaced = step.rows, "", 0
        if step.are_totals:
            self.rows = with_column(self.rows, "row_key", total_keys(to_rows(self.rows, KEY_COLUMNS)))
        known = store.find("usage", self.rows, ["row_key", "import_id"])
        self._known = known["row_key"]
        if new := without_keys(self.rows, self._known):
            covered = self._covered(new)
            self._check_coverage(without_keys(new, pa.array(self._find_copies(new, covered), pa.string())), covered)
        if step.are_totals:
            self._check_totals()
        elif step.origin != "export":
            self._check_undated(known)

    def _check_undated(self, known: pa.Table) -> None:
        """Equal rows with no time and no id may be one call in two files, or two calls. Nothing shows which."""
        rows = self._step.rows.filter(pc.is_null(column(self._step.rows, "time")))
        keys = rows["row_key"].filter(pa.array(map(is_derived, rows["id"].to_pylist()), pa.bool_()))
        met = known.filter(pc.is_in(known["row_key"], keys))
        if not (met or len(keys.unique()) < len(keys)):
            return
        how = "rows with no time and no id that equal rows of {}, and are taken as the same calls"
        doubt = self._sentence(how, met.group_by("import_id").aggregate([]).to_pylist())
        doubt += " If they are other calls, import the file by itself with a label."
        self.warning = f"{self.warning} {doubt}".lstrip()
        if not self._answers.add and len(met) < len(keys):
            raise Overlap(doubt, "add", "label")

    def _during(self, rows: pa.Table) -> tuple[str, Row]:
        """Give the condition for the rival rows of these rows' days, and for undated ones."""
        first, last = pc.min_max(column(rows, "time")).as_py().values()
        if first is None:
            return f"{self._rivals} AND time IS NULL", self._parameters
        end = datetime.combine(last.date(), datetime.max.time()) + timedelta(30 * self._are_months)
        period = {"first": midnight(first.date()), "last": end}
        return f"{self._rivals} AND (time IS NULL OR time BETWEEN $first AND $last)", self._parameters | period

    @property
    def _are_months(self) -> bool:
        times = self._step.rows["time"].unique().to_pylist() if self._step.are_totals else [None]
        return all(time and _starts_month(time) and time.year < date.max.year for time in times)

    def _covered(self, new: pa.Table) -> list[Row]:
        """Sum up what the log holds for each day, model and customer of these rows' period."""
        during, parameters = self._during(new)
        return self._store.query(
            f"""SELECT day_of(time) AS day, model, customer, feature, import_id, {_IS_TOTAL} AS is_total,
                    row_key LIKE '{BY_VALUES}%' AS is_unnamed, min(time) AS "first", max(time) AS "last", count(*) AS n
                FROM usage WHERE {during} AND time IS NOT NULL AND input_tokens IS NOT NULL GROUP BY ALL""",
            parameters,
        )

    def _find_copies(self, new: pa.Table, covered: list[Row]) -> list[str]:
        """Give each row that the log has under another key that key, and list the keys that they had.

        That is certain where the ids agree too, as for a row that an older release read without its labels.
        Most of a table's rows agreeing without ids is a sign of a copy, as when a spreadsheet drops the seconds.
        So is most calls' agreeing under another kind of id, as an agent's transcript does with its events.
        """
        during, parameters = self._during(new)
        size = f"coalesce(input_tokens, 0) * {_MIXER} + coalesce(output_tokens, 0)"
        sizes = {"sizes": _sizes(new).unique()}
        stored = self._store.read("usage", f"{during} AND {size} is_among($sizes)", parameters | sizes, _COMPARED)
        stored = without_keys(stored, self._known)
        rows = to_rows(new.filter(pc.is_in(_sizes(new), _sizes(stored))), _COMPARED)
        others = to_rows(stored, _COMPARED)
        certain, likely = pairs_at_same_time(rows, others, by_id=True), {}
        if self._step.origin != "export" and not self._step.are_totals:
            rows, others = unpaired([row for row in rows if row["time"]], others, certain)
            if self._step.origin == "table":
                likely = pairs_at_same_time(
                    [row for row in rows if row["row_key"].startswith(BY_VALUES)], others, by_id=False
                )
            kinds = {id_kind(call_id) for call_id in self.rows["id"].to_pylist()} if others else set()
            others = [row for row in others if id_kind(row["id"]) not in kinds]  # or the file would have that id
            likely |= pairs_near_in_time(*unpaired(rows, others, likely))
        if likely:
            days = {row["time"].date() for row in likely.values()}
            arriving = pc.sum(pc.is_in(new["time"].cast(pa.date32()), pa.array(days))).as_py()
            if 2 * len(likely) > min(arriving, sum(group["n"] for group in covered if group["day"] in days)):
                if not self._answers.replace:
                    how = "rows with the same model and tokens as {}, at nearly the same times, so it may be a copy"
                    raise Overlap(self._sentence(how, likely.values()), "replace", "label")
                certain |= likely
        if certain:
            keys = [certain[key]["row_key"] if key in certain else key for key in self.rows["row_key"].to_pylist()]
            self.rows = with_column(self.rows, "row_key", keys)
        return list(certain)

    def _check_coverage(self, new: pa.Table, covered: list[Row]) -> None:
        """Totals, and rows without ids, cannot be told from other rows of their model, customer and time."""
        if not (new and covered):
            return
        are_totals, are_months = self._step.are_totals, self._are_months
        by_day = defaultdict(list)
        for group in covered:
            day = group["day"].replace(day=1) if are_months else group["day"]
            if not (are_totals and group["is_total"]):
                for customer in {(group["customer"] or "").lower(), "*"}:
                    by_day[day, _model_id(group["model"]), customer].append(group)
        for row in _groups(new):
            customers = [row["customer"].lower(), ""] if row["customer"] else ["*"]
            for group in (
                one for whose in customers for one in by_day.get((row["day"], _model_id(row["model"]), whose), ())
            ):
                if not _may_be_same(row, group, are_totals=are_totals):
                    continue
                which = f"{row['model'] or 'an unnamed model'} on {group['day']}".replace("{", "{{").replace("}", "}}")
                if are_totals and self._step.origin == "table":
                    how = f"totals for {which}, for which {{}} has the calls, so they would be counted twice"
                    compare = " To compare them instead, run `promptgauge usage reconcile` on it."
                    raise Overlap(self._sentence(how, [group]) + compare, "label")
                how = f"new rows for {which}, which {{}} covers too. If that is the same usage, it is counted twice"
                self.warning = self._sentence(how, [group])
                if not self._answers.add:
                    raise Overlap(self.warning, "add", "label")
                return

    def _check_totals(self) -> None:
        """A total takes another's place only if the file evidently continues the other's, or the user says so."""
        store, new = self._store, {row["row_key"]: row for row in to_rows(self.rows, _COMPARED)}
        stored = {row["row_key"]: row for row in store.find("usage", self.rows, _COMPARED).to_pylist()}
        seen = {(row["row_key"], fullness(row)) for row in store.find("row_sources", self.rows, _COMPARED).to_pylist()}
        differing = [key for key in stored if fullness(new[key]) != fullness(stored[key])]
        # A smaller figure that the log has had before is an old file that has come again, and changes nothing.
        changed = [
            key
            for key in differing
            if (key, fullness(new[key])) not in seen or fullness(new[key]) > fullness(stored[key])
        ]
        during, parameters = self._during(self.rows)
        others = without_keys(
            store.read("usage", f"{during} AND {_IS_TOTAL}", parameters, _COMPARED), self.rows["row_key"]
        )
        displaced = _displaced(others.to_pylist(), [new[key] for key in [*changed, *(new.keys() - stored.keys())]])
        self.replaced = len(differing if self._answers.replace else changed)
        if self._answers.replace:
            removals = [
                {name: row[name] for name in ("id", "row_key", "time")} | {"action": REMOVE} for row in displaced
            ]
            self.rows = with_column(self.rows, "action", REPLACE)
            self.rows = joined([self.rows, to_arrow(removals, "row_sources")]) if removals else self.rows
        elif (
            displaced
            or any((key, fullness(new[key])) in seen for key in changed)
            or not self._continues(new, stored, changed)
        ):
            rivals = displaced or [stored[key] for key in changed]
            how = (
                f"other totals for {min(row['time'] for row in rivals):%Y-%m-%d} than {{}}, which it does not continue"
            )
            raise Overlap(self._sentence(how, rivals), "replace", "label")

    def _continues(self, new: dict[str, Row], stored: dict[str, Row], changed: list[str]) -> bool:
        """Say whether totals have only grown, while others that are equal show the same source."""
        figures = {key: (fullness(row), fullness(new[key])) for key, row in stored.items()}
        if any(now < then for key in changed for then, now in zip(*figures[key], strict=True)):
            return False
        equal = sum(then == now and any(now) for then, now in figures.values())
        if equal > len(changed) or not changed:
            return True
        ends = self._store.query(f'SELECT import_id, max(time) AS "last" FROM usage WHERE {_IS_TOTAL} GROUP BY ALL')
        last = {end["import_id"]: _naive(end["last"]) for end in ends}
        if any(stored[key]["time"] != last.get(stored[key]["import_id"]) for key in changed):
            return False
        # A month's first export has no finished day to agree on.
        start = min(row["time"] for row in stored.values())
        goes_on = any(row["time"] == start + _DAY for row in new.values())
        return bool(equal) or (
            _starts_month(start) and goes_on and all(row["time"] == start for row in stored.values())
        )

    def _sentence(self, how: str, rivals: Iterable[Row]) -> str:
        number = min(((row["import_id"] or 0) for row in rivals), default=-1)
        is_listed = self._store.query(f"SELECT name FROM imports WHERE finished AND id = {number:d}")
        source = f"import {number} ({is_listed[0]['name']})" if is_listed else "another file" if number else "the log"
        return f"{self._step.name} has {how.format(source)}."


def _displaced(stored: list[Row], totals: list[Row]) -> list[Row]:
    """Pick the stored totals that one of these has the period of, and contradicts in no label."""
    kinds = defaultdict(list)
    for total in totals if stored else ():
        names = names_of(total)
        kinds[frozenset(names)].append((period_of(total), names))

    @cache
    def known(kind: frozenset[str], shared: frozenset[str]) -> set[object]:
        return {(period, *map(names.get, sorted(shared))) for period, names in kinds[kind]}

    def is_displaced(total: Row) -> bool:
        names = names_of(total)
        shared = {kind: kind.intersection(names) for kind in kinds}
        return any(
            (period_of(total), *map(names.get, sorted(shared[kind]))) in known(kind, shared[kind]) for kind in kinds
        )

    return list(filter(is_displaced, stored))


def _groups(rows: pa.Table) -> list[Row]:
    """Sum up dated rows as `Comparison._covered` does."""
    named = {name: column(rows, name) for name in ("model", "customer", "feature", "time")}
    named |= {"day": named["time"].cast(pa.date32()), "is_unnamed": pc.starts_with(rows["row_key"], BY_VALUES)}
    groups = (
        pa.table(named).filter(pc.is_valid(named["time"])).group_by(list(named.keys() - {"time"}), use_threads=False)
    )
    return list(groups.aggregate([("time", "min"), ("time", "max")]).to_pylist())


def _may_be_same(row: Row, group: Row, *, are_totals: bool) -> bool:
    if row["feature"] and group["feature"] and row["feature"] != group["feature"]:
        return False
    first, last = _naive(group["first"]), _naive(group["last"])
    is_whole_day = midnight(group["day"]) in (first, row["time_min"])
    meet = is_whole_day or (row["time_min"] <= last and first <= row["time_max"])
    return are_totals or bool(meet and (row["is_unnamed"] or group["is_unnamed"] or group["is_total"]))


def _sizes(rows: pa.Table) -> pa.ChunkedArray:
    sent, written = (column(rows, name).fill_null(0) for name in ("input_tokens", "output_tokens"))
    return pc.add(pc.multiply(sent, _MIXER), written)


@cache
def _model_id(name: str | None) -> str:
    return model.id if (model := known_model(name)) else (name or "").lower()


def _starts_month(time: datetime) -> bool:
    return time == datetime(time.year, time.month, 1)


def _naive(time: datetime) -> datetime:
    return time.replace(tzinfo=None)
