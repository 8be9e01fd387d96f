"""The boxes in which every page takes a paste, an upload or a path."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.ui.hosting import is_hosted
from promptgauge.ui.session import TabState, bound
from promptgauge.ui.widgets import escape

Files = dict[str, bytes]  # by name
Upload = tuple[str, bytes]
Merge = Callable[[Files, list[Upload]], Files]  # from the files held and those just uploaded

_MAX_FILE_BUTTONS = 4
_NAME_END = 18  # characters that are kept of each end of a long name: names often differ only in a date or a version


@dataclass(frozen=True, eq=False)
class Input:
    """Pasted text, uploaded files or a typed path, or nothing. Each change makes a new one, so it can key a memo."""

    text: str = ""
    files: Files = field(default_factory=dict)
    typed_path: str = ""

    def __bool__(self) -> bool:
        return bool(self.text.strip() or self.files or self.path)

    @property
    def path(self) -> Path | None:
        """The typed path, from the folder that the dashboard was started in. A shared dashboard takes none."""
        typed = self.typed_path.strip().strip("\"'")  # Windows copies a path in quotes
        if not typed or is_hosted():
            return None
        # Unlike pathlib's, this expanduser accepts a name that only begins with a tilde.
        return Path(os.environ.get("PROMPTGAUGE_STARTED_IN", ""), os.path.expanduser(typed))  # noqa: PTH111

    @property
    def content(self) -> str | bytes:
        """The text, or the only file's bytes."""
        return next(iter(self.files.values()), self.text)

    def title(self, if_pasted: str) -> str:
        """Name the input for a caption."""
        if len(self.files) > 1:
            return plural(len(self.files), "file")
        return next(iter(self.files), self.typed_path.strip() or if_pasted)


def replace_files(held: Files, uploads: list[Upload]) -> Files:
    """Keep only the latest upload."""
    return dict(uploads[-1:])


def add_files(held: Files, uploads: list[Upload]) -> Files:
    """Add uploads. A name that is taken gets a number, unless the upload is that file again, or that file grown."""
    files = dict(held)
    for name, content in uploads:
        stem, suffix = os.path.splitext(name)  # noqa: PTH122
        names = (name if copy == 1 else f"{stem} ({copy}){suffix}" for copy in count(1))
        files[next(each for each in names if each not in files or content.startswith(files[each]))] = content
    return files


class InputBoxes:
    """Draws boxes that show `current`. Using one passes a new `Input` to `on_change`, and so empties the others.

    `name` begins the widgets' keys.
    """

    def __init__(self, name: str, current: Input, on_change: Callable[[Input], None]) -> None:
        self._name, self._current, self._on_change = name, current, on_change

    def paste(self, label: str, placeholder: str = "", *, height: int = 122) -> None:
        """Draw a box for text."""

        def take(text: str) -> None:
            if text.strip() or not (self._current.files or self._current.path):  # a stray space removes no upload
                self._on_change(Input(text))

        shown = bound(f"{self._name}_text", self._current.text, take)
        st.text_area(label, height=height, placeholder=placeholder, **shown)

    def upload(
        self,
        label: str,
        max_bytes: int | None = None,
        *,
        merge: Merge = replace_files,
        help: str | None = None,
        is_labelled: bool = True,
    ) -> None:
        """Draw an uploader for one file, or with another `merge` for several. `merge` may raise `InputError`.

        Files are moved out of the widget, which would forget them on another page. `file_list` shows them.
        """
        uploads_taken = TabState(f"{self._name}_uploads_taken", int)
        refusal, replaced = TabState(f"{self._name}_refusal", str), TabState(f"{self._name}_replaced", list[str])
        key = f"{self._name}_upload_{uploads_taken.get()}"  # only a new key empties an uploader
        held = self._current.files

        def take() -> None:
            if not (uploads := _take_uploads(key)):
                return
            uploads_taken.set(uploads_taken.get() + 1)
            try:
                files = merge(held, uploads)
            except InputError as error:
                refusal.set(f"These files were not added. {error}")
            else:
                replaced.set([name for name, content in held.items() if files.get(name, content) != content])
                self._on_change(Input(files=files))

        is_single = merge is replace_files
        st.file_uploader(
            label,
            accept_multiple_files=not is_single,
            key=key,
            help=help,
            on_change=take,
            max_upload_size=max_bytes and max_bytes >> 20,
            label_visibility="visible" if is_labelled else "collapsed",
        )
        if message := refusal.take():
            st.error(escape(message), icon=":material/error:")
        if (names := replaced.take()) and not is_single:
            others = f" and {plural(len(names) - 1, 'other file')}" if names[1:] else ""
            st.info(escape(f"Replaced {names[0]}{others} with the new upload of that name."), icon=":material/sync:")

    def path(self, label: str, placeholder: str = "") -> None:
        """Draw a box for a path on this computer, and a button that reads it again. A shared dashboard has neither."""
        if is_hosted():
            return

        def read(typed: str) -> None:
            self._on_change(Input(typed_path=typed))

        typed = self._current.typed_path
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            st.text_input(label, placeholder=placeholder, **bound(f"{self._name}_path", typed, read))
            if self._current.path:
                st.button("Read again", f"{self._name}_again", icon=":material/refresh:", on_click=read, args=(typed,))

    def files(self) -> None:
        """List the uploaded files, each of which can be removed."""
        held = self._current.files

        def remove(name: str) -> None:
            self._on_change(Input(files={each: content for each, content in held.items() if each != name}))

        file_list(self._name, list(held), remove)

    def clear_button(self, help: str | None = None) -> None:
        """Draw a button that empties all the boxes."""
        st.button(
            "Clear",
            f"{self._name}_clear",
            help,
            icon=":material/close:",
            disabled=not self._current,
            on_click=lambda: self._on_change(Input()),
        )


def file_list(key: str, names: Sequence[str], remove: Callable[[str], None]) -> None:
    """Draw a button that removes each file, or a list to pick from if they are many."""
    labels = short_names(names)
    if len(names) > _MAX_FILE_BUTTONS:
        st.selectbox(
            "Remove one file",
            list(labels),
            index=None,
            format_func=lambda name: labels.get(name, name),
            placeholder="Remove one file",
            label_visibility="collapsed",
            **bound(f"{key}_remove", None, remove),
        )
    elif names:
        with st.container(horizontal=True, gap="xsmall"):
            for name, label in labels.items():
                about, icon = "Remove this file", ":material/close:"
                st.button(escape(label), f"{key}_remove_{name}", about, remove, (name,), icon=icon)


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Put an ellipsis in the middle of each long name. Those that then read alike are numbered."""
    labels = {}
    seen: Counter[str] = Counter()
    for name in names:
        label = name if len(name) <= 2 * _NAME_END + 1 else f"{name[:_NAME_END]}…{name[-_NAME_END:]}"
        seen[label] += 1
        labels[name] = label if seen[label] == 1 else f"{label} ({seen[label]})"
    return labels


def _take_uploads(key: str) -> list[Upload]:
    """Read an uploader's files, and free Streamlit's copies, which it would hold until the tab closes."""
    held = st.session_state.get(key)
    # A file that was removed while another arrived leaves a stand-in.
    files = [file for file in (held if isinstance(held, list) else [held]) if isinstance(file, UploadedFile)]
    if (context := get_script_run_ctx()) and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        for file in files:
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)
    return [(file.name, file.getvalue()) for file in files]
