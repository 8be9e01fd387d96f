"""The dashboard's entry script. Beside pages/ it would be bypassed by a deep link."""

import streamlit as st

from promptgauge.core.paths import DATA, ROOT
from promptgauge.ui.charts import start_plotly
from promptgauge.ui.session import memo, note_run
from promptgauge.ui.state import carried_to
from promptgauge.ui.style import add_style
from promptgauge.ui.widgets import clear_errors

# One group for each kind of user: engineers, product managers, and those who compare tokenizers.
PAGES = {
    "Debug a prompt": {
        "request": ("data_object", "Where a request's tokens go, and why it was rejected"),
        "fit": ("content_cut", "Cut a request down to a budget"),
        "compare": ("difference", "What changed between two requests, and where the cache breaks"),
        "run": ("timeline", "Where an agent's tokens and money went, call by call"),
        "stream": ("stream", "Count a response while it arrives"),
    },
    "Track costs": {
        "documents": ("description", "What each document costs on each model"),
        "plan": ("calculate", "What a chat or an agent will cost, before it has any traffic"),
        "usage": ("monitoring", "Where logged tokens and money go"),
    },
    "Study tokenizers": {
        "tokenizers": ("match_word", "One text, split by several tokenizers"),
        "calibration": ("tune", "Correct estimates with the provider's counts"),
    },
}


def _page(name: str, icon: str, about: str) -> st.Page:
    file = ROOT / "pages" / f"{name}.py"
    return st.Page(file, title=name.capitalize(), icon=f":material/{icon}:", help=about, default=name == "request")


note_run()
st.set_page_config(page_icon=str(DATA / "icon.svg"), layout="wide")
st.logo(str(DATA / "logo.svg"))
groups = {group: [_page(name, *facts) for name, facts in pages.items()] for group, pages in PAGES.items()}
page = st.navigation(groups, position="top")
st.set_page_config(page_title=f"{page.title} · promptgauge")
add_style()
body, foot = st.container(), st.empty()
with foot:
    memo("plotly", None, start_plotly)  # once in a tab
with body, carried_to(page.title), clear_errors():
    page.run()
foot.empty()
