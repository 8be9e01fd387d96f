"""The documents, the task and the plan."""

import os
from pathlib import Path

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx

from promptgauge.catalog import resolve
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.documents import File, Task, Workload, find_files, presets
from promptgauge.documents.files import MAX_FILES, distinct, with_uploads
from promptgauge.documents.reading import MAX_BYTES
from promptgauge.documents.tasks import own_task, task_like
from promptgauge.ui import state
from promptgauge.ui.documents_page.names import shortened
from promptgauge.ui.hosting import is_hosted
from promptgauge.ui.widgets import clear_errors, empty_upload, escape, upload_key, uploads_in

_OWN, _REQUEST = "My own instructions", "The request on the Request page"


def files() -> list[File]:
    """Uploads are moved out of the widget, which would list hundreds of them and forget them on another page."""
    key = upload_key("documents")
    st.file_uploader(
        "Drop in files or a folder",
        accept_multiple_files=True,
        key=key,
        on_change=_keep_uploads,
        args=(key,),
        max_upload_size=MAX_BYTES >> 20,
        help=f"PDF, Word (.docx), HTML, Markdown, CSV or any other plain text. Up to {MAX_FILES:,} files.",
    )
    if refusal := st.session_state.pop("upload_refusal", None):
        st.error(escape(f"These files were not added. {refusal}"), icon=":material/error:")
    if replaced := st.session_state.pop("replaced", None):
        others = f" and {plural(len(replaced) - 1, 'other file')}" if replaced[1:] else ""
        st.info(escape(f"Replaced {replaced[0]}{others} with the new upload of that name."), icon=":material/sync:")
    found = distinct([*st.session_state.get("documents", []), *([] if is_hosted() else _in_folder())])
    if found:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/description: {plural(len(found), 'file')}")
            st.button("Remove all", on_click=_remove_all, type="tertiary", icon=":material/close:")
        labels = shortened([file.name for file in found])
        st.selectbox(
            "Remove one file",
            list(labels),
            format_func=lambda name: labels.get(name, name),
            index=None,
            key="file_to_remove",
            on_change=_remove_one,
            args=(found,),
            placeholder="Remove one file",
            label_visibility="collapsed",
        )
    return found


def _in_folder() -> list[File]:
    folder = st.text_input(
        "Folder on this computer",
        key="folder",
        persist_state="session",
        on_change=lambda: st.session_state.pop("left_out", None),
        placeholder="Or type a folder's path",
        label_visibility="collapsed",
        icon=":material/folder_open:",
    ).strip(" \"'")  # Windows copies a path in quotes
    if not folder:
        return []
    with clear_errors():
        found = find_files([Path(os.environ.get("PROMPTGAUGE_STARTED_IN", ""), os.path.expanduser(folder))])  # noqa: PTH111
        kept = [file for file in found if file.content not in st.session_state.get("left_out", ())]
        if len(kept) < len(found):
            st.caption(f"Leaving out {len(found) - len(kept):,} of the folder's {plural(len(found), 'file')}.")
        return kept
    return []


def task() -> Task | None:
    """None where what was typed cannot be used, which is shown."""
    by_title = {preset.title: preset for preset in presets().values()}
    chosen = st.selectbox("Task for each document", [*by_title, _OWN, _REQUEST], key="task", persist_state="session")
    with clear_errors():
        if chosen == _REQUEST:
            st.caption(escape(f"Uses “{state.source().title}”, with each document in place of its passages."))
            return task_like(state.breakdown(resolve("gpt-4o")))  # any model finds the same passages
        if chosen == _OWN:
            system = st.text_area("Instructions (the system prompt)", key="own_system", persist_state="session")
            with st.expander("Tools, for developers"):
                tools = st.text_area("The request's tools, as JSON", key="own_tools", persist_state="session")
            return own_task(system, tools)
        return by_title[chosen]
    return None


def plan(chosen: Task | None) -> tuple[Workload, bool]:
    """The plan, and whether PDFs are sent as files."""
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
            0,
            500,
            key="reasoning",
            persist_state="session",
            help="Many models think before they answer, and bill that too. For those, allow 1,000 (some 750 words).",
        )
    return Workload(
        answer_words=words, reasoning_tokens=reasoning, per_month=per_month, batch=batch, cache=cache
    ), as_file


def _switch(label: str, key: str, meaning: str) -> bool:
    return st.toggle(label, key=key, persist_state="session", help=meaning)


def _keep_uploads(key: str) -> None:
    uploads = uploads_in(key)
    try:
        added = (File(upload.name, upload.getvalue()) for upload in uploads)
        held = st.session_state.get("documents", [])
        kept = st.session_state["documents"] = with_uploads(held, added)
        st.session_state["replaced"] = [old.name for old, new in zip(held, kept, strict=False) if old != new]
    except InputError as error:
        st.session_state["upload_refusal"] = str(error)
    empty_upload("documents")
    # Streamlit would hold every upload until the tab closes, even one that was refused or removed.
    if (context := get_script_run_ctx()) and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        for upload in uploads:
            context.uploaded_file_mgr.remove_file(context.session_id, upload.file_id)


def _remove_all() -> None:
    st.session_state.update(documents=[], folder="", left_out=set())


def _remove_one(shown: list[File]) -> None:
    for file in shown:
        if file.name != st.session_state["file_to_remove"]:
            continue
        if isinstance(file.content, Path):  # it stays in its folder
            st.session_state.setdefault("left_out", set()).add(file.content)
        else:
            st.session_state["documents"].remove(file)
    st.session_state["file_to_remove"] = None
