"""The documents, the task and the plan."""

from dataclasses import dataclass, field
from itertools import starmap
from pathlib import Path

import streamlit as st

from promptgauge.catalog import resolve
from promptgauge.core.display import plural
from promptgauge.documents import File, Task, Workload, find_files, presets
from promptgauge.documents.files import MAX_FILES, distinct, with_uploads
from promptgauge.documents.reading import MAX_BYTES
from promptgauge.documents.tasks import own_task, task_like
from promptgauge.ui import state
from promptgauge.ui.inputs import Files, Input, InputBoxes, Upload, file_list
from promptgauge.ui.session import TabState
from promptgauge.ui.widgets import clear_errors, escape

_OWN, _REQUEST = "My own instructions", "The request on the Request page"


@dataclass
class Documents:
    """The uploads and the folder, which are priced together."""

    uploads: Input = field(default_factory=Input)
    folder: Input = field(default_factory=Input)
    left_out: set[Path] = field(default_factory=set)  # of the folder's files

    def use_uploads(self, new: Input) -> None:
        self.uploads = new

    def use_folder(self, new: Input) -> None:
        self.folder, self.left_out = new, set()

    def remove(self, file: File) -> None:
        if isinstance(file.content, Path):  # it stays in its folder
            self.left_out.add(file.content)
        else:
            self.uploads = Input(files={name: data for name, data in self.uploads.files.items() if name != file.name})


_shown = TabState("documents", Documents)


def files() -> list[File]:
    """Draw the uploader, the folder's box and the list of files, and return the files."""
    shown = _shown.get()
    about = f"PDF, Word, slides, workbooks, e-mail (.eml), HTML or any plain text. Up to {MAX_FILES:,} files."
    uploader = InputBoxes("documents", shown.uploads, shown.use_uploads)
    uploader.upload("Drop in files or a folder", MAX_BYTES, merge=_with_uploads, help=about)
    InputBoxes("folder", shown.folder, shown.use_folder).path("Or a folder on this computer", "~/contracts")
    found = distinct([*starmap(File, shown.uploads.files.items()), *_in_folder(shown)])
    if found:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/description: {plural(len(found), 'file')}")
            st.button("Remove all", on_click=_shown.reset, type="tertiary", icon=":material/close:")
        by_name = {file.name: file for file in found}
        file_list("documents", list(by_name), lambda name: shown.remove(by_name[name]))
    return found


def _with_uploads(held: Files, uploads: list[Upload]) -> Files:
    return {file.name: file.read() for file in with_uploads(list(starmap(File, held.items())), starmap(File, uploads))}


def _in_folder(shown: Documents) -> list[File]:
    if path := shown.folder.path:
        with clear_errors():
            found = find_files([path])
            kept = [file for file in found if file.content not in shown.left_out]
            if len(kept) < len(found):
                st.caption(f"Leaving out {len(found) - len(kept):,} of the folder's {plural(len(found), 'file')}.")
            return kept
    return []


def task() -> Task | None:
    """Draw the choice of task. Return None if what was typed cannot be used, which is shown."""
    by_title = {preset.title: preset for preset in presets().values()}
    chosen = st.selectbox("Task for each document", [*by_title, _OWN, _REQUEST], key="task", persist_state="session")
    with clear_errors():
        if chosen == _REQUEST:
            st.caption(escape(f"Uses “{state.shown().title}”, with each document in place of its passages."))
            return task_like(state.breakdown(resolve("gpt-4o")))  # any model finds the same passages
        if chosen == _OWN:
            system = st.text_area("Instructions (the system prompt)", key="own_system", persist_state="session")
            with st.expander("Tools, for developers"):
                tools = st.text_area("The request's tools, as JSON", key="own_tools", persist_state="session")
            return own_task(system, tools)
        return by_title[chosen]
    return None


def plan(chosen: Task | None) -> tuple[Workload, bool]:
    """Draw the plan's settings. Return the plan, and whether PDFs are sent as files."""
    left, right = st.columns(2, vertical_alignment="bottom")
    per_month = left.number_input(
        "Documents a month", 0, 10**9, Workload.per_month, 1000, key="per_month", persist_state="session"
    )
    usual = chosen.answer_words if chosen else Workload.answer_words
    words = right.number_input(
        "Words in an answer", 0, 10**6, usual, 50, key=f"answer_words_{usual}", persist_state="session"
    )
    with st.expander("Discounts, reasoning and PDF pages"):
        batch = _switch("Batch pricing", "batch", "About half the price, for answers that can wait up to a day.")
        cache = _switch(
            "Cache the instructions",
            "cache",
            "Long instructions that come before every document cost less after the first time.",
        )
        as_file = _switch(
            "Send PDFs as files",
            "pdf_as_file",
            "The model sees each page as a picture too, so it can read charts and scans. Each picture is billed.",
        )
        reasoning = st.number_input(
            "Reasoning tokens for each answer",
            0,
            10**6,
            None,
            500,
            placeholder="Typical for each model",
            key="reasoning",
            persist_state="session",
            help="Many models think before they answer, and bill that too. A number here applies to every model.",
        )
    return Workload(
        answer_words=words, reasoning_tokens=reasoning, per_month=per_month, batch=batch, cache=cache
    ), as_file


def _switch(label: str, key: str, meaning: str) -> bool:
    return st.toggle(label, key=key, persist_state="session", help=meaning)
