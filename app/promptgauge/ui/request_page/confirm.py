"""Asking the provider for its own count."""

import streamlit as st

from promptgauge.counting import Breakdown
from promptgauge.counting.wording import confirmation
from promptgauge.fitting.confirmed import KnownCount
from promptgauge.ui import state
from promptgauge.ui.keys import counter_fields
from promptgauge.ui.widgets import clear_errors, escape


def show_confirm(breakdown: Breakdown) -> None:
    if said := confirmation(breakdown):
        st.success(escape(said), icon=":material/verified:")
    model = breakdown.basis.model
    counter = counter_fields(model)
    if counter and st.button("Confirm with the provider", type="primary", icon=":material/cloud_upload:"):
        confirmed = state.shown().confirmed  # first, as after a click the script ends at its next use of Streamlit
        with clear_errors():
            with st.spinner("Asking the provider"):
                # Only the answer is kept, so that later clicks send nothing.
                confirmed[model.name] = KnownCount(counter(breakdown.basis.request, model))
            st.rerun()
