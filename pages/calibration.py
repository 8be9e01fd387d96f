"""Correct local counts with the provider's."""

import streamlit as st

from promptgauge.calibration import fit_log
from promptgauge.calibration.saved import current_version
from promptgauge.core import paths
from promptgauge.reports import demo
from promptgauge.reports.selection import extent
from promptgauge.ui.calibration_page import show_fits, show_in_use, show_samples
from promptgauge.ui.usage_page.view import CALIBRATION_PREFIX, LogView, filtered
from promptgauge.ui.widgets import clear_errors, example_note, page_header

page_header("Calibration", "Correct local counts with your provider's own.")
with st.container(), clear_errors():
    show_in_use()

from_log, from_samples = st.tabs(["From the log", "From documents"], key="from", on_change="rerun", bind="query-params")

if from_log.open:
    with from_log, clear_errors():
        view = LogView.of(paths.home())
        if not view.get(extent)["with_components"]:
            example_note(
                "Your log has no requests with prompts, so these figures are generated. Import some on the Usage page.",
                badge="Demo",
            )
            view = LogView.demo()
        view = filtered(view, CALIBRATION_PREFIX)
        version_of = (lambda model: demo.TOKENIZER_VERSION) if view.is_demo else current_version
        fits = view.remember("fits", lambda: fit_log(view.home, view.filters, version_of=version_of))
        show_fits(fits, "log", can_apply=not view.is_demo)

if from_samples.open:
    with from_samples, clear_errors():
        show_samples()
