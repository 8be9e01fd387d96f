"""One file's exchanges. Its format is recognised, and each record is counted as a call, as bad or as no call."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import PurePath
from typing import NamedTuple

from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.notices import Notice
from promptgauge.core.request import Json
from promptgauge.logs.base import Found, LeftOut, LogFormat
from promptgauge.logs.batches import BatchInput, batch_request, model_of_result, result_key
from promptgauge.logs.checks import CallTree, CostCheck, usage_of
from promptgauge.logs.exchanges import Exchanges, is_bare_request
from promptgauge.logs.files import SHEETS, Damaged, LogFile
from promptgauge.logs.formats import RecordReader, format_of, is_transcript
from promptgauge.logs.otel import OtelSpans, SpanIndex
from promptgauge.logs.records import read_records
from promptgauge.logs.sessions import Sessions
from promptgauge.logs.tables import reader
from promptgauge.logs.tables.cells import CURES, Ambiguous

MAX_BAD_ROWS = 1000  # are kept with their reasons; all are counted
_TRANSCRIPT_SAMPLE = 8  # records, which are enough to tell one; a table needs more
_SAMPLE_CHARACTERS = 4_000_000
_BEFORE_JSON = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"  # byte-order marks among them
_ROLE_WORDS = re.compile(r"inputs?|outputs?|requests?|results?|responses?|errors?|(?<![a-z])(?:in|out)(?![a-z])|[\W_]")


class BadRow(NamedTuple):
    file: str
    line: int
    reason: str  # it quotes nothing of the record, which may hold a prompt or a key


@dataclass
class FileReport:
    """What became of a file. Its `rows`, `bad` and `left_out` add up to its records."""

    name: str
    format: str = ""  # blank for a file in a folder that is no log
    rows: int = 0
    bad: int = 0
    left_out: int = 0  # sound records that are no calls
    bad_rows: list[BadRow] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)  # of a table: field → heading
    notices: list[Notice] = field(default_factory=list)
    error: str | None = None  # why the file, or the rest of it, was not read

    @property
    def notes(self) -> list[str]:
        return [str(notice) for notice in self.notices]


class RelatedFiles(NamedTuple):
    """What the files that are read together hold for each other."""

    batch_inputs: Sequence[LogFile]  # among which a batch's results may find their requests
    spans: Mapping[str, SpanIndex]  # by file name. A trace's spans and events are often in several files
    sessions: Sessions | None  # None while they are being looked for


class Reading:
    """Looks at a file's first records to see what it is. Raises InputError if it has none."""

    def __init__(self, file: LogFile, related: RelatedFiles | None = None) -> None:
        self.file = file
        self.report = FileReport(file.name)
        self.table: reader.Table | None = None
        self.line = 0  # of the record that is being read
        self._record: Json = {}
        self._related = related or related_files(())
        self._left_out: Counter[str] = Counter()
        self._sample: list[Json] = []
        try:
            self._recognise()
        except InputError as error:
            if isinstance(error, Damaged) or not self._may_be_no_log:
                raise
        if self.table and not self.table.has_usage and self._may_be_no_log and not self.table.unread:
            self.table, self.report = None, FileReport(file.name)

    @property
    def has_calls(self) -> bool:
        """Whether the file is a log, or a table of usage."""
        return self.table.has_usage or bool(self.table.unread) if self.table else bool(self.report.format)

    @property
    def is_traced(self) -> bool:
        """Whether the file holds OpenTelemetry's spans or events."""
        return self.report.format == OtelSpans.TITLE

    def exchanges(self, progress: Callable[[float], None] = lambda share: None) -> Iterator[Exchange]:
        """Yield the calls, and fill in `report`. Raises InputError for a table that needs the user's word."""
        report = self.report
        if not report.format:
            report.notices.append(Notice("It holds no usage, and was passed over."))
            return
        if self.table:
            self.table.check(is_json=self._is_json())
        costs, tree = CostCheck(self.file.options.fill.get("model")), self._tree()
        for found in self._found(progress):
            if tree and type(found) is Exchange:
                found = tree.without_children(found, self._record)
            if type(found) is Exchange:
                report.rows += 1
                costs.add(found)
                yield found
            elif isinstance(found, LeftOut):
                self._left_out[found.why] += 1
                report.left_out += 1
            elif isinstance(found, Notice):
                report.notices.append(found)
            else:
                self._set_aside(str(found))
        report.notices += costs.notices() + (tree.notices() if tree else [])
        report.notices += [Notice(f"Left out {plural(n, 'record')} {why}.") for why, n in self._left_out.items()]

    def refuse(self, error: InputError) -> None:
        """Count the call that was just yielded as a bad record instead."""
        self.report.rows -= 1
        self._set_aside(str(error))

    @property
    def _may_be_no_log(self) -> bool:
        return self.file.was_found and not self.file.name.lower().endswith(SHEETS)

    def _recognise(self) -> None:
        sample = self._sample = _first_records(self.file)
        self.report.notices += self.file.workbook.notices if self.file.workbook else []
        titles = Counter(log_format.TITLE for log_format in map(format_of, sample) if log_format)
        if titles.total() * 10 >= len(sample) and not self._is_table_with_a_stray():
            self.report.format = " and ".join(title for title, _ in titles.most_common())
            return
        table = reader.Table(sample, self.file.options, self._sound_records)
        if not table.has_usage and sum(map(is_bare_request, sample)) > 1:
            self.report.format = Exchanges.TITLE
        else:
            self.table, self.report.format, self.report.columns = table, reader.TITLE, table.columns
            self.report.notices += table.notices()

    def _is_table_with_a_stray(self) -> bool:
        """One error among a few rows of a table does not make it a log."""
        others = [record for record in self._sample if not format_of(record)]
        is_lone = len(others) == len(self._sample) - 1 > 1
        return is_lone and reader.Table(others, self.file.options, lambda: iter(others)).has_usage

    def _is_json(self) -> bool:
        return bool(self.file.records) or self.file.start(64).lstrip(_BEFORE_JSON).startswith((b"{", b"["))

    def _tree(self) -> CallTree | None:
        """Read the file a first time if its records have parents, which may come before or after their children."""
        has_own_rule = is_transcript(self._sample[:_TRANSCRIPT_SAMPLE]) or self.is_traced
        tree = None if has_own_rule else CallTree.of(self._sample)
        if tree:
            first = Reading(self.file)
            for found in first._found(lambda share: None):
                if not isinstance(found, Notice):
                    tree.add(first._record, usage_of(found) if isinstance(found, Exchange) else None)
        return tree

    def _found(self, progress: Callable[[float], None]) -> Iterator[Found]:
        return self._table_rows(self.table, progress) if self.table else self._log_records(progress)

    def _table_rows(self, table: reader.Table, progress: Callable[[float], None]) -> Iterator[Found]:
        if self.file.workbook and self.file.workbook.question:
            raise InputError(self.file.workbook.question)
        for record in self._records(progress):
            try:
                row = table.row(record)
                yield row if isinstance(row, LeftOut) else Exchange(stated=row)
            except Ambiguous as error:
                raise Ambiguous(f"Line {self.line}: {error}. Use {CURES[error.option]}.", error.option) from None
            except (InputError, RecursionError) as error:
                yield InputError(str(error))
        yield from table.closing_notices()

    def _log_records(self, progress: Callable[[float], None]) -> Iterator[Found]:
        requests = self._batch_requests()
        answered = next(filter(None, map(model_of_result, self._sample)), None) if requests else None
        records = RecordReader(self._sound_records, self.file.path, self._related.spans.get(self.file.name))
        held = records.read_all(self._records(progress))
        if (sessions := self._related.sessions) and is_transcript(self._sample[:_TRANSCRIPT_SAMPLE]):
            held = sessions.of_transcript(held)
        elif sessions and self.is_traced:
            held = sessions.of_events(held)
        for found in held:
            if type(found) is Exchange and found.batch_key in requests:
                found.body = requests[found.batch_key]
                found.model = found.body.get("model") or answered  # Gemini's input files name none
            yield found

    def _records(self, progress: Callable[[float], None]) -> Iterator[Json]:
        try:
            for line, record in read_records(self.file, self.report.notices, progress):
                self.line = line
                if isinstance(record, str):
                    self._set_aside(record)
                else:
                    self._record = record
                    yield record
        except Damaged as error:
            self.line += 1
            self._set_aside(str(error))
            self.report.error = str(error)

    def _sound_records(self) -> Iterator[Json]:
        return _sound_records(self.file)

    def _set_aside(self, reason: str) -> None:
        self.report.bad += 1
        if len(self.report.bad_rows) < MAX_BAD_ROWS:
            self.report.bad_rows.append(BadRow(self.file.name, self.line, reason))

    def _batch_requests(self) -> dict[str | None, Json]:
        """Give the requests of the batch whose results this file is, by key. Providers cap a batch's size."""
        is_results = "batch results" in self.report.format
        keys = set(filter(None, map(result_key, self._sample))) if is_results else set()
        if not keys:
            return {}
        found = _input_for(self.file, keys, self._related.batch_inputs)
        if found is None:
            advice = "To get components too, import it together with its own input file and no other."
            self.report.notices.append(Notice(advice))
            return {}
        self.report.notices.append(Notice(f"Joined to the requests in {found.name}."))
        return dict(_requests_in(found))


def related_files(files: Sequence[LogFile]) -> RelatedFiles:
    """Pick out, by their first records, the files that bear on others."""
    by_format: defaultdict[type[LogFormat] | None, list[LogFile]] = defaultdict(list)
    for file in files if len(files) > 1 else ():
        with suppress(InputError):
            for record in islice(_sound_records(replace(file)), 1):  # a copy, so that a workbook is let go
                by_format[format_of(record)].append(file)
    exports = by_format[OtelSpans]
    index = SpanIndex(lambda: chain.from_iterable(map(_sound_records, exports)))
    related = RelatedFiles(by_format[BatchInput], dict.fromkeys((file.name for file in exports), index), None)
    has_both = bool(exports) and len(exports) < len(files) and any(map(_is_agents, files))
    sessions = Sessions(lambda: _calls_in(files if len(files) > 1 else (), related), has_both=has_both)
    return related._replace(sessions=sessions)


def _is_agents(file: LogFile) -> bool:
    with suppress(InputError):
        return is_transcript(islice(_sound_records(replace(file)), _TRANSCRIPT_SAMPLE))
    return False


def _calls_in(files: Sequence[LogFile], related: RelatedFiles) -> Iterator[tuple[Exchange, bool]]:
    for file in files:
        with suppress(InputError):
            if not (reading := Reading(replace(file), related)).table:
                yield from ((call, reading.is_traced) for call in reading.exchanges())


def _first_records(file: LogFile) -> list[Json]:
    sample: list[Json] = []
    fault, size = "The file has a header and no rows.", 0
    try:
        for line, record in islice(read_records(file), reader.SAMPLE_RECORDS):
            if isinstance(record, str):
                fault = fault if size else f"Line {line}: {record}"
            else:
                sample.append(record)
            if len(sample) == _TRANSCRIPT_SAMPLE and is_transcript(sample):
                break
            if (size := size + len(repr(record))) > _SAMPLE_CHARACTERS and sample:
                break
    except Damaged:
        if not sample:
            raise
    if not sample:
        raise InputError(fault)
    return sample


def _sound_records(file: LogFile) -> Iterator[Json]:
    with suppress(Damaged):
        yield from (record for _, record in read_records(file) if not isinstance(record, str))


def _input_for(results: LogFile, keys: set[str], inputs: Sequence[LogFile]) -> LogFile | None:
    """Find the one input that has these keys: among those of the same name, else in the same folder, else among all.

    A key is unique only within its batch, so files are paired before their records are.
    """
    tests: list[Callable[[str], object]] = [_bare, lambda name: PurePath(name).parent, lambda name: True]
    for test in tests:
        alike = [file for file in inputs if test(file.name) == test(results.name)]
        if len(found := [file for file in alike if keys <= {key for key, _ in _requests_in(file)}]) == 1:
            return found[0]
    return None


def _requests_in(file: LogFile) -> Iterable[tuple[str, Json]]:
    return filter(None, map(batch_request, _sound_records(file)))


def _bare(name: str) -> str:
    return _ROLE_WORDS.sub("", name.lower().removesuffix(".gz").rpartition(".")[0])
