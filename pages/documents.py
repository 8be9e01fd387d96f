"""What each document costs on each model, and what a month of them will cost."""

import streamlit as st

from promptgauge.catalog.calibration import load_calibration
from promptgauge.core.display import plural
from promptgauge.documents import Corpus, estimate, wording
from promptgauge.documents.files import example_files
from promptgauge.documents.report import as_html
from promptgauge.ui import state
from promptgauge.ui.documents_page import figures, inputs, tables
from promptgauge.ui.session import TabState
from promptgauge.ui.widgets import escape, example_note, headline, page_header, progress

page_header("Documents", "What each document costs on each model, and what a month of them will cost.")
controls, answer = st.container(key="answer_first").columns([1, 2], gap="medium")

with controls:
    own_files = inputs.files()
    state.model_picker(wrap=True)
    task = inputs.task()
    plan, pdf_as_file = inputs.plan(task)

with answer:
    files, models = own_files or example_files(), state.models()
    if not models:
        st.info("Choose at least one model.")
    if not (models and task):
        st.stop()
    if not own_files:
        example_note(f"{plural(len(files), 'short, made-up document')}. Drop in your own to replace them.")
    corpus = TabState("corpus", Corpus).get()
    calibration = load_calibration()
    with progress(f"Reading and counting {plural(len(files), 'document')}") as advance:
        measured = corpus.measure(files, models, pdf_as_file=pdf_as_file, calibration=calibration, progress=advance)
        result = estimate(measured, models, task, plan, calibration=calibration)
    headline(wording.headline(result))
    figures.monthly_cost(result)
    for caution in wording.cautions(result):
        st.warning(escape(caution), icon=":material/warning:")
    tables.problems(result)
    if not result.quotes:
        st.stop()
    st.caption(escape(" ".join(wording.assumptions(result))))
    st.download_button(
        "Download the quote",
        lambda: as_html(result, is_example=not own_files),
        "quote.html",
        "text/html",
        on_click="ignore",
        icon=":material/download:",
        help="One HTML file to send round or print. It holds the documents' names, and none of their text.",
    )

tables.by_document(result)
tables.by_model(result)
tables.rates(result)
tables.too_long(result)
tables.rules_of_thumb(result)
