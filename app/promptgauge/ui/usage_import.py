"""The Usage page's import: choose files, check how a table is read, import, and undo."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from promptgauge.display import plural
from promptgauge.errors import InputError
from promptgauge.ui import widgets
from promptgauge.ui.hosting import is_hosted
from promptgauge.ui.widgets import escape
from promptgauge.usage import UsageLog, importers
from promptgauge.usage.importers import BadRow, ImportReport, Options, Source
from promptgauge.usage.importers.table.columns import FIELDS, KINDS
from promptgauge.usage.importers.table.reader import Table

_MAIN_FIELDS = 8  # the first of FIELDS; the others show once matched or asked for
_FILES_LISTED = 10
_IMPORTS_LISTED = 10
_QUESTIONS = {
    "dates": ("Which comes first in its dates?", {"day-first": "The day", "month-first": "The month"}),
    "decimal": ("Which is its decimal mark?", {"point": "A point, as in 1,234.5", "comma": "A comma, as in 1.234,5"}),
}


def show_import(log: UsageLog) -> None:
    with widgets.clear_errors():
        if sources := _chosen_sources():
            _offer_import(log, sources)
    with widgets.clear_errors():
        if report := st.session_state.get("import_report"):
            _show_report(report)
        _show_history(log)


def _chosen_sources() -> list[Source]:
    key = widgets.upload_key("import")
    files = st.file_uploader(
        "A CSV table with a column of input or output tokens, or your logs as they are",
        accept_multiple_files=True,
        key=key,
        help="A CSV, Parquet or JSON Lines table; exchange logs; provider responses; batch results with their input "
        "file; LiteLLM logs; OpenTelemetry spans. The format is recognised, and importing again adds nothing.",
    )
    if files or is_hosted():
        return [importers.uploaded(file.name, file.getvalue()) for file in files]
    path = st.text_input("Or a file or folder on this computer", key=f"{key}_path").strip().strip("\"'")
    typed = os.path.expanduser(path)  # noqa: PTH111 - Path's raises for an unknown user
    return importers.find_sources([Path(os.environ.get("PROMPTGAUGE_STARTED_IN", ""), typed)]) if path else []


def _offer_import(log: UsageLog, sources: list[Source]) -> None:
    """Tables with the same header are matched once, together."""
    headers: list[tuple[str, ...] | None] = []
    tables: dict[tuple[str, ...], tuple[Source, Table]] = {}
    readable = False
    for place, source in enumerate(sources):
        try:
            layout = importers.layout_of(source)
            found, readable = layout.format, True
        except InputError as error:
            layout, found = None, str(error)
        headers.append(header := tuple(layout.table.header) if layout and layout.table else None)
        if header and layout and layout.table:
            tables.setdefault(header, (source, layout.table))
        elif place < _FILES_LISTED:
            (st.caption if layout else st.error)(escape(f"{source.name}: {found}"))
    options = {header: _match_columns(source, table) for header, (source, table) in tables.items()}
    is_ready = readable and None not in options.values()
    if st.button(f"Import {plural(len(sources), 'file')}", type="primary", disabled=not is_ready):
        chosen = [
            replace(source, options=options[header] or Options()) if header else source
            for source, header in zip(sources, headers, strict=True)
        ]
        with widgets.progress("Importing") as advance:
            st.session_state["import_report"] = importers.import_sources(log.home, chosen, advance)
        widgets.empty_upload("import")
        st.rerun()


def _match_columns(source: Source, guessed: Table) -> Options | None:
    """How the user wants this table read. None while something is missing."""
    key = f"{widgets.upload_key('import')}_{hash(tuple(guessed.header))}"
    with st.container(border=True):
        st.markdown(f"**{escape(source.name)}** is a table. Check which column holds what.")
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
        options = Options(columns=columns)
        if not columns["model"] and (model := st.text_input("The model of all rows", key=f"{key}_fill").strip()):
            options = replace(options, fill={"model": model})
        table = _read_as(source, options)
        if not table.has_usage:
            st.warning("Choose the columns that hold the input and output tokens.")
            return None
        answers = {option: _ask(option, why, key) for option, why in table.questions().items()}
        if None in answers.values():
            return None
        options = replace(options, **answers)
        _preview(_read_as(source, options))
        return options


def _read_as(source: Source, options: Options) -> Table:
    table = importers.layout_of(replace(source, options=options)).table
    assert table is not None  # options never change the format
    return table


def _ask(option: str, why: str, key: str) -> Any:
    question, choices = _QUESTIONS[option]
    label = escape(f"{why}. {question}")
    return st.radio(label, list(choices), None, choices.__getitem__, key=f"{key}_{option}", horizontal=True)


def _preview(table: Table) -> None:
    first = pd.DataFrame(table.preview(3))
    shown = {name: field.title for name, field in FIELDS.items() if name in first and name != "status"}
    notes = ["The first rows as they will be imported, with times in UTC.", *table.notes()]
    if unused := [heading for heading in table.header if heading not in table.columns.values()]:
        notes.append(f"Not imported: {', '.join(unused)[:300]}.")
    st.caption(escape(" ".join(notes)))
    numbers = {shown[name]: st.column_config.NumberColumn(format="%,d") for name in shown if KINDS[name] == "BIGINT"}
    st.dataframe(
        first[list(shown)].rename(columns=shown), hide_index=True, placeholder="unknown", column_config=numbers
    )


def _show_report(report: ImportReport) -> None:
    (st.success if report.id and not report.bad else st.warning if report.bad else st.info)(escape(report.summary))
    for file in [file for file in report.files if file.error][:_FILES_LISTED]:
        st.error(escape(f"{file.name}: {file.error}"))
    for file in [file for file in report.files if file.notes and file.rows][:_FILES_LISTED]:
        st.caption(escape(f"{file.name}: {' '.join(file.notes)}"))
    if report.bad:
        _show_bad_rows(report.bad_rows, report.bad, "bad_rows")


def _show_bad_rows(rows: list[BadRow], count: int, name: str) -> None:
    if count > len(rows):
        st.caption(f"The first {len(rows):,} of {count:,} bad rows.")
    widgets.table(pd.DataFrame(rows, columns=["File", "Line", "Reason"]), name)


def _show_history(log: UsageLog) -> None:
    if not (past := importers.past_imports(log.home)):
        return
    st.markdown("**Past imports**")
    is_cut = len(past) > _IMPORTS_LISTED and not st.toggle(f"Show all {len(past):,}", key="import_history_all")
    for one in past[:_IMPORTS_LISTED] if is_cut else past:
        with st.container(horizontal=True, vertical_alignment="center"):
            facts = f"Import {one.id} · {plural(one.added + one.updated, 'row')} · {one.time:%Y-%m-%d %H:%M} UTC"
            st.markdown(f"{escape(one.title)} :gray[{escape(facts)}]", width="stretch")
            shows_bad = one.bad and st.toggle(plural(one.bad, "bad row"), key=f"import_bad_{one.id}")
            undoing = st.popover("Undo", icon=":material/undo:", key=f"import_undoing_{one.id}")
            if undoing.button(f"Remove the rows of import {one.id}", key=f"import_undo_{one.id}", type="primary"):
                importers.undo(log.home, one.id)
                st.session_state.pop("import_report", None)
                st.rerun()
        if shows_bad:
            _show_bad_rows(importers.bad_rows(log.home, one.id), one.bad, f"bad_rows_{one.id}")
