"""Small pieces that every page uses."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import streamlit as st

from promptgauge.catalog.limits import Verdict
from promptgauge.core.errors import InputError, ProviderError
from promptgauge.core.spreadsheet import to_csv
from promptgauge.core.text import well_formed

if TYPE_CHECKING:
    import pandas as pd

VERDICT_BADGES: dict[Verdict, str] = {
    "fits": ":green-badge[:material/check: Fits]",
    "tight": ":orange-badge[:material/warning: Tight]",
    "over": ":red-badge[:material/close: Over]",
    "unknown": ":gray-badge[:material/help: Unknown]",
}


def escape(text: str) -> str:
    """Text for anything that Streamlit reads as Markdown, which includes labels, captions and dollar signs."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(well_formed(text).split()))
    # Emoji codes and bare links are found after escapes are read. A word joiner, which is invisible, stops them.
    return re.sub(r"\\:(?=\\/|[\w\\/+-]+\\:)|[wW](?=[wW]{2}\\\.)|\\@", "\\g<0>\u2060", escaped)


def page_header(title: str, purpose: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="small"):
        st.title(title, anchor=False, width="content")
        st.caption(purpose)


def headline(sentence: str) -> None:
    """The page's answer. It is escaped here."""
    st.subheader(escape(sentence), anchor=False)


def example_note(text: str, *, badge: str = "Example") -> None:
    """Marks made-up data, and says how to bring your own. It is escaped here."""
    st.markdown(f":violet-badge[{badge}] :gray[{escape(text)}]")


@contextmanager
def clear_errors() -> Iterator[None]:
    """Show bad input as a message in place of what the block would have drawn."""
    try:
        yield
    except (InputError, ProviderError) as error:
        st.error(escape(str(error)), icon=":material/error:")


@contextmanager
def progress(text: str) -> Iterator[Callable[[float], None]]:
    """A bar that is gone when the block ends. Call what it yields with the share done."""
    bar = st.progress(0.0, escape(text))

    def advance(share: float) -> None:
        bar.progress(min(max(share, 0.0), 1.0), escape(text))

    try:
        yield advance
    finally:
        bar.empty()


def scroll_to_top() -> None:
    """Bring the page's title into view, after a click far below it has changed what is at the top."""
    _run_script("document.querySelector('h1').scrollIntoView({block: 'end'})")


def start_download(content: str, name: str, mime: str) -> None:
    """Save a file now. A download button would start before the page had heard what was just typed beside it."""
    key = f"download_{uuid4().hex}"
    st.download_button(
        f"Save {escape(name)} again", lambda: content, name, mime, key=key, on_click="ignore", type="tertiary"
    )
    button = f"document.querySelector('.st-key-{key} button')"
    _run_script(f"const wait = setInterval(() => {{ if ({button}) {{ clearInterval(wait); {button}.click() }} }}, 50)")


def _run_script(script: str) -> None:
    # The browser runs it only if it is new.
    st.html(f"<script>{{ {script} }} // {uuid4()}</script>", width="content", unsafe_allow_javascript=True)


def table(frame: "pd.DataFrame", name: str, **dataframe_options: Any) -> Any:
    """A table with its download. `name` is the file's, and must be the only one of its kind on the page."""
    shown = st.dataframe(frame, **{"hide_index": True, "placeholder": "unknown", **dataframe_options})
    download_csv(frame, name)
    return shown


def download_csv(frame: "pd.DataFrame", name: str, label: str = "Download CSV") -> None:
    def content() -> bytes:
        return to_csv(list(frame.columns), frame.astype(object).where(frame.notna(), None).itertuples(index=False))

    st.download_button(
        label,
        content,
        f"{name}.csv",
        "text/csv",
        key=f"download_{name}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )
