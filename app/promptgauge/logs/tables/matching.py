"""Which of a table's headings holds which field, and which hold counts that no field took."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.core.schema import TYPES
from promptgauge.logs.base import known
from promptgauge.logs.checks import looks_like_usage, packed_figures
from promptgauge.logs.files import ReadOptions
from promptgauge.logs.tables.cells import Cells, is_nothing
from promptgauge.logs.tables.columns import KINDS, LABEL, kind_of, match_columns, match_labels

_TOTAL_TOKENS = re.compile(
    r"(.*\.)?((total|all)[_ ]?)?tokens?([_ .]?(total|count|used))?|.*usage\.total", re.IGNORECASE
)
_OWN_PRICE = re.compile(r"audio|image|video", re.IGNORECASE)
_EXPORTED = frozenset({"id", "stored_at", "tokenizer_version", "price_source", "input_tokens"})
_MAX_COLUMNS = 1000


class Matching:
    """The columns that a sample of flat records shows. `columns` gives each field's heading."""

    def __init__(self, sample: list[Json], options: ReadOptions) -> None:
        self.sample = sample
        self.header = list(dict.fromkeys(heading for record in sample for heading in record))[:_MAX_COLUMNS]
        self.is_export = _EXPORTED.issubset(self.header)  # of this log, whose rows need no guessing
        self.lenient = Cells(replace(options, dates=None, decimal="point"), lambda kind: iter(["13/1/2026"]))
        self.columns: dict[str, str] = {}
        self._options = options
        self._filled = Counter(heading for record in sample for heading in record)
        self._match()

    def extend(self, record: Json) -> bool:
        """Match the headings that a record is the first to have, as JSON may bring one late. Say if it had any."""
        if record.keys() <= self.seen or len(self.header) >= _MAX_COLUMNS:
            return False
        self.header += [heading for heading in record if heading not in self.seen]
        self.sample.append(record)
        self._match()
        return True

    def _match(self) -> None:
        """Columns that are matched already stay so: one that comes late must not change how the others are read."""
        if self.is_export:
            self.columns = {name: name for name in KINDS if name in TYPES and name in self.header}
            matched = self.columns | {heading: heading for heading in self.header if heading.startswith(LABEL)}
        else:
            matched = self.columns
            # Nor may a key that only a few JSON records have take the place of one that most have.
            for least in (len(self.sample) / 2, 0):
                free = [one for one in self.header if one not in matched.values() and self._filled[one] >= least]
                found = match_columns(free, self._fits)
                if "uncached_input_tokens" in matched:
                    found.pop("input_tokens", None)
                matched = found | matched
            matched = {name: matched[name] for name in (*KINDS, *matched) if name in matched}
            free = [one for one in self.header if one not in matched.values() and self._fits(LABEL, one)]
            matched |= match_labels(free)
        chosen = {name: heading and self._heading(heading) for name, heading in self._options.columns.items()}
        matched = {name: heading for name, heading in matched.items() if heading not in chosen.values()}
        self.use(known(matched | chosen))

    def use(self, columns: dict[str, str]) -> None:
        """Take these as the headings of the fields, and see what the other headings hold."""
        self.columns = columns
        self.seen = set(self.header)
        self.labels = [name for name in columns if name.startswith(LABEL)]
        free = [] if self.is_export else [heading for heading in self.header if heading not in columns.values()]
        counts = [one for one in free if looks_like_usage(one) and any(self.count(row.get(one)) for row in self.sample)]
        self.total = next((one for one in counts if _TOTAL_TOKENS.fullmatch(one)), None)
        # The headings that look like counts of tokens, and that no field took.
        self.unread = [one for one in counts if one != self.total and not self._repeats_a_column(one)]
        # Those that hold counts in a list, or in JSON as text.
        cells = ((one, row.get(one)) for one in free for row in self.sample)
        self.packed = sorted({one for one, cell in cells if _may_hold_counts(cell) and packed_figures({one: cell})})
        self.model, self.time = columns.get("model", ""), columns.get("time", "")
        thinking, output = (columns.get(name, "").lower() for name in ("reasoning_tokens", "output_tokens"))
        self.thoughts_apart = "thoughts" in thinking or ("candidates" in output and not self.total)  # as in Gemini's
        self.has_loose_fields = bool(thinking) or "service_tier" in columns or not columns.keys() <= TYPES.keys()

    def count(self, cell: Any) -> int | None:
        count: int | None = self.lenient.glance("BIGINT", cell)
        return count

    def _repeats_a_column(self, heading: str) -> bool:
        filled = [row for row in self.sample if self.count(row.get(heading))]
        taken = [other for name, other in self.columns.items() if name.endswith("_tokens")]
        taken = list(filter(_OWN_PRICE.search, taken)) if _OWN_PRICE.search(heading) else taken
        return any(all(row.get(other) == row[heading] for row in filled) for other in taken)

    def _heading(self, wanted: str) -> str:
        found = [heading for heading in self.header if heading.casefold() == wanted.strip().casefold()]
        if not found:
            raise InputError(f"There is no column “{wanted}”. The columns are {', '.join(self.header)[:400]}.")
        return wanted if wanted in found else found[0]

    def _fits(self, name: str, heading: str) -> bool:
        filled = [record[heading] for record in self.sample if not is_nothing(record.get(heading))][:50]
        if kind_of(name) == "VARCHAR":
            return not any(isinstance(cell, list | dict | bytes) for cell in filled)
        return sum(self.lenient.glance(KINDS[name], cell) is not None for cell in filled) * 2 >= len(filled)


def _may_hold_counts(cell: Any) -> bool:
    return isinstance(cell, list) or (isinstance(cell, str) and cell.startswith(("{", "[")))
