"""One text, split by several tokenizers side by side."""

import streamlit as st

from promptgauge.core.display import plural
from promptgauge.tokenizers import wording
from promptgauge.tokenizers.tally import tally, tokenizers_of
from promptgauge.ui import state
from promptgauge.ui.session import memo
from promptgauge.ui.tokenizers_page import figures, heat_map, inputs, splits
from promptgauge.ui.widgets import escape, example_note, headline, page_header

page_header("Tokenizers", "Models read and bill text in pieces called tokens, and each cuts it in its own way.")
controls, answer = st.columns([4, 6], gap="large")

with controls:
    text, sample = inputs.text()
    state.model_picker(wrap=True)
    inputs.add_tokenizer()

with answer:
    if sample:
        example_note(f"The sample “{sample.title}”. Type or paste your own text over it.")
    with st.spinner(f"Counting {plural(len(text), 'character')}"):
        tokenizers, errors = tokenizers_of(state.models())
        tallies = memo("tallies", (text, repr(tokenizers)), lambda: [tally(text, each) for each in tokenizers])
    for error in errors:
        st.error(escape(error), icon=":material/error:")
    if not tokenizers:
        st.info("Choose at least one model.")
        st.stop()
    if text:
        headline(wording.headline(tallies))
        st.markdown(escape(wording.why_cheapest(tallies)))
        for sentence in wording.left_out(tallies):
            st.warning(escape(sentence), icon=":material/warning:")
        figures.tokens_and_cost(tallies)
        notes = wording.price_notes([model for tokenizer in tokenizers for model in tokenizer.models])
        st.caption(escape(" ".join([wording.doubts(tallies), *notes])))
    else:
        st.info("Type or paste a text, or pick a sample.")

if text:
    splits.side_by_side(text, tallies)
    splits.widest_gaps(text, [each.tokenizer for each in tallies if not each.unknown])
heat_map.section(tokenizers)
