"""The Usage page's import: choose files, check how a table is read, import, and undo."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from promptgauge import importing
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.importing import Answers, ImportReport
from promptgauge.logs.files import LogFile, ReadOptions, find_files, uploaded
from promptgauge.logs.reading import BadRow, Reading
from promptgauge.logs.tables.columns import FIELDS, KINDS, LABEL, label_field
from promptgauge.logs.tables.reader import Table
from promptgauge.ui import widgets
from promptgauge.ui.hosting import READ_ONLY, is_read_only
from promptgauge.ui.inputs import Input, InputBoxes, add_files
from promptgauge.ui.job import Job
from promptgauge.ui.session import TabState
from promptgauge.ui.widgets import escape
from promptgauge.usage_log import UsageLog

_MAIN_FIELDS = 8  # the first of FIELDS; the others show once matched or asked for
_FILES_LISTED = 10
_IMPORTS_LISTED = 10
_QUESTIONS = {
    "dates": ("Which comes first in its dates?", {"day-first": "The day", "month-first": "The month"}),
    "decimal": ("Which is its decimal mark?", {"point": "A point, as in 1,234.5", "comma": "A comma, as in 1.234,5"}),
    "rows": ("What is each row?", {"totals": "The total of many requests", "requests": "One request"}),
    "cache": ("Does the input include the cache?", {"included": "Yes", "apart": "No, add the cache to it"}),
}


class _ImportJob(Job[ImportReport]):
    """An import that starts at once, runs beside the page, and outlives a reload."""

    def __init__(self, home: Path, sources: list[LogFile], answers: Answers) -> None:
        self.home, self.answers = home, answers
        self.waiting: list[LogFile] = []  # kept only if they need an answer, as an upload is held in memory

        def work(advance: Callable[[float], None]) -> ImportReport:
            report = importing.import_sources(home, sources, advance, answers)
            self.waiting = sources if report.choices else []
            return report

        super().__init__(work)
        _unreported[home] = self

    def mark_reported(self) -> None:
        if _unreported.get(self.home) is self:
            _unreported.pop(self.home, None)


_unreported: dict[Path, _ImportJob] = {}  # by log, for whoever opens the page next, as after a reload
_JOB = TabState[_ImportJob | None]("import_job", lambda: None)
_INPUT = TabState("import_input", Input)
_STARTED = TabState("imports_started", int)  # in the widgets' keys, so that each import begins afresh
_UNDONE = TabState("import_undone", str)


def show_import(log: UsageLog) -> None:
    """Offer files to import, and past imports to undo, in a panel that closes to make room for what was imported."""
    key = f"import_panel_{_STARTED.get()}"
    with st.expander("Imports" if is_read_only() else "Import your usage", icon=":material/upload:", key=key):
        with widgets.clear_errors():
            if is_read_only():
                st.caption(f"{READ_ONLY} Its owner can import with `promptgauge usage import`.")
            elif sources := _chosen_sources():
                _offer_import(log, sources)
        with widgets.clear_errors():
            _show_history(log)


def show_import_status(log: UsageLog) -> None:
    """Show the running import's progress, or how the last one ended."""
    if undone := _UNDONE.take():
        st.success(escape(undone), icon=":material/undo:")
    job = _job(log)
    if job is None:
        return
    if job.is_running():
        job.show_progress("Importing.")
        return
    if job.result is None:
        st.error(escape(job.error), icon=":material/error:")
    elif job.result.choices:
        _ask_about_overlap(job, job.result)
        return
    else:
        _show_report(job.result)
    job.mark_reported()


def _job(log: UsageLog) -> _ImportJob | None:
    _JOB.set(_JOB.get() or _unreported.get(log.home))
    return _JOB.get()


def _forget_job() -> None:
    if job := _JOB.take():
        job.mark_reported()


def _ask_about_overlap(job: _ImportJob, report: ImportReport) -> None:
    def answer(**more: Any) -> None:
        if _JOB.get() is job:  # not on a second click
            _JOB.set(_ImportJob(job.home, job.waiting, replace(job.answers, **more)))

    st.warning(escape(f"Nothing is added yet. {report.overlap}"), icon=":material/warning:")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if "add" in report.choices:
            st.button("Go on with the import", type="primary", on_click=lambda: answer(add=True))
        if "replace" in report.choices:
            about = "For a newer or corrected copy. Undoing this import brings the earlier rows back."
            st.button("Replace the earlier rows", help=about, on_click=lambda: answer(replace=True))
        st.button("Cancel", on_click=_forget_job)
    if len(job.waiting) > 1:
        st.caption("A label goes on all of these files. To keep two of them apart, cancel and import each by itself.")
    with st.form("import_label", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input("Or, if it is other usage, give it a label", placeholder="account=us", width=320)
        is_given = st.form_submit_button("Add with this label")
    if is_given:
        with widgets.clear_errors():
            answer(labels={**job.answers.labels, **Answers.read_labels([typed])})
            st.rerun()


def _chosen_sources() -> list[LogFile]:
    boxes = InputBoxes("import", chosen := _INPUT.get(), _INPUT.set)
    boxes.upload(
        "A spreadsheet or CSV with a column of input or output tokens, or your logs as they are",
        merge=add_files,
        help="An Excel, OpenDocument, CSV, Parquet or JSON Lines table, or a log from a provider, a gateway or a "
        "tracing tool. The format is recognised, and importing again adds nothing.",
    )
    boxes.files()
    boxes.path("Or a file or folder on this computer")
    return find_files([chosen.path]) if chosen.path else [uploaded(*file) for file in chosen.files.items()]


def _offer_import(log: UsageLog, sources: list[LogFile]) -> None:
    """Tables with the same header are matched once, together."""
    headers: list[tuple[str, ...] | None] = []
    tables: dict[tuple[str, ...], tuple[LogFile, Table]] = {}
    readable = False
    for place, source in enumerate(sources):
        try:
            layout = Reading(source)
            found, readable = layout.report.format or "no log", True
        except InputError as error:
            layout, found = None, str(error)
        headers.append(header := tuple(layout.table.header) if layout and layout.table else None)
        if header and layout and layout.table:
            tables.setdefault(header, (source, layout.table))
        elif place < _FILES_LISTED:
            (st.caption if layout else st.error)(escape(f"{source.name}: {found}"))
    options = {header: _match_columns(source, table) for header, (source, table) in tables.items()}
    job = _job(log)
    is_ready = readable and None not in options.values() and not (job and job.is_running())
    if st.button(f"Import {plural(len(sources), 'file')}", type="primary", disabled=not is_ready):
        chosen = [
            replace(source, options=options[header] or ReadOptions()) if header else source
            for source, header in zip(sources, headers, strict=True)
        ]
        _JOB.set(_ImportJob(log.home, chosen, Answers(add=False)))
        _INPUT.reset()
        _STARTED.set(_STARTED.get() + 1)
        st.rerun()


def _match_columns(source: LogFile, guessed: Table) -> ReadOptions | None:
    """How the user wants this table read. None while something is missing."""
    key = f"import_{_STARTED.get()}_{hash(tuple(guessed.header))}"
    with st.container(border=True):
        st.markdown(f"**{escape(source.name)}** is a table. Check which column holds what.")
        sheet = _choose_sheet(source, key)
        if sheet:
            source = replace(source, options=ReadOptions(sheet=sheet))
            table = Reading(source).table
            if table is None:
                return source.options
            guessed, key = table, f"{key}_{sheet}"
        boxes = st.container(horizontal=True)
        show_all = st.toggle("Show all fields", key=f"{key}_all")
        columns: dict[str, str | None] = {}
        for place, (name, field) in enumerate(FIELDS.items()):
            box = f"{key}_{name}"
            if place < _MAIN_FIELDS or show_all or name in guessed.columns or st.session_state.get(box):
                index = guessed.header.index(guessed.columns[name]) if name in guessed.columns else 0
                columns[name] = boxes.selectbox(
                    field.title,
                    [None, *guessed.header],
                    index + (name in guessed.columns),
                    format_func=lambda heading: heading or "(none)",
                    key=box,
                    width=190,
                )
        options = ReadOptions(columns=columns | _choose_labels(guessed, columns, key), sheet=sheet)
        if not columns["model"] and (model := st.text_input("The model of all rows", key=f"{key}_fill").strip()):
            options = replace(options, fill={"model": model})
        table = _read_as(source, options)
        if not table.has_usage:
            st.warning("Choose the columns that hold the input and output tokens.")
            return None
        answers = {option: _ask(option, why, key) for option, why in table.questions().items()}
        if None in answers.values():
            return None
        if "rows" not in answers:
            sums = st.toggle("Each row is the total of many requests", table.holds_totals, key=f"{key}_totals")
            if sums != table.holds_totals:
                answers["rows"] = "totals" if sums else "requests"
        options = replace(options, **answers)
        _preview(_read_as(source, options))
        return options


def _choose_sheet(source: LogFile, key: str) -> str | None:
    if source.workbook is None or len(source.workbook.sheet_names) < 2:
        return None
    return st.selectbox(
        "Sheet",
        [None, *source.workbook.sheet_names],
        format_func=lambda name: name or " ".join(map(str, source.workbook.notices if source.workbook else [])),
        key=f"{key}_sheet",
    )


def _choose_labels(guessed: Table, columns: dict[str, str | None], key: str) -> dict[str, str | None]:
    suggested = {name: heading for name, heading in guessed.columns.items() if name.startswith(LABEL)}
    offered = [heading for heading in guessed.header if heading not in columns.values()]
    default = [heading for heading in suggested.values() if heading in offered]
    chosen = st.multiselect("Keep as free labels", offered, default, key=f"{key}_free") if offered else []
    return dict.fromkeys(suggested) | {label_field(heading): heading for heading in chosen}


def _read_as(source: LogFile, options: ReadOptions) -> Table:
    table = Reading(replace(source, options=options)).table
    assert table is not None  # options never change the format
    return table


def _ask(option: str, why: str, key: str) -> Any:
    question, choices = _QUESTIONS[option]
    label = escape(f"{why}. {question}")
    return st.radio(label, list(choices), None, choices.__getitem__, key=f"{key}_{option}", horizontal=True)


def _preview(table: Table) -> None:
    first = pd.DataFrame(table.preview(3))
    shown = {name: field.title for name, field in FIELDS.items() if name in first and name not in ("status", "labels")}
    notes = ["The first rows as they will be imported, with times in UTC.", *map(str, table.notices())]
    if unused := [heading for heading in table.header if heading not in table.columns.values()]:
        notes.append(f"Not imported: {', '.join(unused)[:300]}.")
    st.caption(escape(" ".join(notes)))
    numbers = {shown[name]: st.column_config.NumberColumn(format="%,d") for name in shown if KINDS[name] == "BIGINT"}
    st.dataframe(
        first[list(shown)].rename(columns=shown), hide_index=True, placeholder="unknown", column_config=numbers
    )


def _show_report(report: ImportReport) -> None:
    if report.bad or any(file.error for file in report.files):
        st.warning(escape(report.summary))
    else:
        (st.success if report.has_changes else st.info)(escape(report.summary))
    for note in filter(None, [report.overlap, *report.cost_notes]):
        st.caption(escape(note))
    for file in [file for file in report.files if file.error][:_FILES_LISTED]:
        st.error(escape(f"{file.name}: {file.error}"))
    noted = [file for file in report.files if file.notes and (file.rows or not file.error)]
    for file in sorted(noted, key=lambda file: all(notice.kind == "note" for notice in file.notices))[:_FILES_LISTED]:
        st.caption(escape(f"{file.name}: {' '.join(file.notes)}"))
    if report.bad:
        _show_bad_rows(report.bad_rows, report.bad, "bad_rows")


def _show_bad_rows(rows: list[BadRow], count: int, name: str) -> None:
    if count > len(rows):
        st.caption(f"The first {len(rows):,} of {count:,} bad rows.")
    widgets.table(pd.DataFrame(rows, columns=["File", "Line", "Reason"]), name)


def _show_history(log: UsageLog) -> None:
    if not (past := importing.past_imports(log.home)):
        return
    st.markdown("**Past imports**")
    is_cut = len(past) > _IMPORTS_LISTED and not st.toggle(f"Show all {len(past):,}", key="import_history_all")
    for one in past[:_IMPORTS_LISTED] if is_cut else past:
        with st.container(horizontal=True, vertical_alignment="center"):
            facts = f"Import {one.id} · {plural(one.added + one.updated, 'row')} · {one.time:%Y-%m-%d %H:%M} UTC"
            st.markdown(f"{escape(one.title)} :gray[{escape(facts)}]", width="stretch")
            shows_bad = one.bad and st.toggle(plural(one.bad, "bad row"), key=f"import_bad_{one.id}")
            if not is_read_only():
                _offer_undo(log, one.id)
        if shows_bad:
            _show_bad_rows(importing.bad_rows(log.home, one.id), one.bad, f"bad_rows_{one.id}")


def _offer_undo(log: UsageLog, import_id: int) -> None:
    undoing = st.popover("Undo", icon=":material/undo:", key=f"import_undoing_{import_id}", on_change="rerun")
    if not undoing.open:
        return
    undoing.markdown(escape(importing.undo(log.home, import_id, dry_run=True).describe(is_done=False)))
    if undoing.button(f"Remove the rows of import {import_id}", key=f"import_undo_{import_id}", type="primary"):
        _UNDONE.set(f"Undid import {import_id}. {importing.undo(log.home, import_id).describe(is_done=True)}")
        _forget_job()
        st.rerun()
