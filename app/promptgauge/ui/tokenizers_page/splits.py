"""The text as each tokenizer cuts it, and the stretches where they differ most."""

import html
from collections.abc import Sequence

import pandas as pd
import streamlit as st

from promptgauge.catalog.user_models import LOADABLE
from promptgauge.core.display import number, plural, token_range, usd
from promptgauge.tokenizers.disagreement import Disagreement, disagreements
from promptgauge.tokenizers.spans import spans, windows
from promptgauge.tokenizers.tally import TextCount, Tokenizer, records
from promptgauge.ui.session import TabState, memo
from promptgauge.ui.tokenizers_page.colouring import STYLE, coloured
from promptgauge.ui.widgets import download_csv, escape

_white_space = TabState("white_space", bool)


def side_by_side(text: str, tallies: Sequence[TextCount]) -> None:
    st.html(STYLE)
    by_name = {each.tokenizer.name: each for each in tallies}
    is_exact = [each.tokenizer.vocabulary.method == "exact" and not each.unknown for each in tallies]
    exact = is_exact.index(True) if any(is_exact) else 0
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        st.subheader("Token by token", anchor=False)
        st.toggle("Show white space", key=_white_space.key, persist_state="session")
        baseline = by_name[st.selectbox("Baseline", list(by_name), exact, key="baseline", width=220)]
    _window(text, windows(text), tallies, baseline)
    st.caption("Each colour is a token: point at it for its id. A small number marks a character that takes several.")
    download_csv(pd.DataFrame(records(tallies, baseline)), "tokenizers")


def widest_gaps(text: str, tokenizers: Sequence[Tokenizer]) -> None:
    rivals = [tokenizer for tokenizer in tokenizers if tokenizer.has_boundaries]
    if len(rivals) < 2:
        return
    st.subheader("Where they disagree most", anchor=False)
    key = (text, [rival.name for rival in rivals])
    if not (found := memo("gaps", key, lambda: disagreements(text, rivals), spinner="Searching the text")):
        st.caption("They need the same number of tokens for every stretch of this text.")
        return
    st.caption("The stretches with the widest gap. In brackets: the tokens beyond the fewest in that row.")
    header = "".join(map(_gap_heading, rivals))
    rows = "".join(f"<tr>{''.join(_gap_cell(stretch, rival) for rival in rivals)}</tr>" for stretch in found)
    st.html(f'<div class="gaps"><table><tr>{header}</tr>{rows}</table></div>')


@st.fragment
def _window(text: str, every: list[slice], tallies: Sequence[TextCount], baseline: TextCount) -> None:
    """A fragment, so that turning a page redraws nothing else."""
    shown = every[0]
    if len(every) > 1:
        with st.container(horizontal=True, vertical_alignment="center"):
            shown = every[st.pagination(len(every), key=f"window_{hash(text)}") - 1]
            st.caption(
                f"Characters {shown.start + 1:,} to {shown.stop:,} of {len(text):,}. Figures are for the whole text."
            )
    columns = len(tallies) if len(tallies) <= 4 else 3 if len(tallies) <= 6 else 4
    cards = st.grid(columns, min_column_width=280, border=True)
    for each in tallies:
        with cards.container(gap="xsmall"):
            _card(text[shown], each, baseline)


def _card(text: str, each: TextCount, baseline: TextCount) -> None:
    tokenizer = each.tokenizer
    tokens = spans(text, tokenizer.vocabulary)
    badge = ":violet-badge[Reconstruction]" if tokenizer.is_reconstruction else ""
    if not tokenizer.has_boundaries:
        badge = ":orange-badge[Estimate]"
    if each.unknown:
        badge = f":red-badge[{plural(each.unknown, 'character')} unknown]"
    st.markdown(f"**{escape(tokenizer.name)}** {badge}")
    ratio = each.ratio_to(baseline)
    compared = "not compared" if ratio is None else f"{ratio:.2f}× {escape(baseline.tokenizer.name)}"
    count = ("" if tokenizer.has_boundaries else "≈ ") + plural(each.tokens, "token")
    st.subheader(f"{count} :gray-badge[{'baseline' if each is baseline else compared}]", anchor=False)
    costs = {charge.model: charge.usd for charge in each.charges()}
    lines = [] if each.unknown else [f"{each.characters_per_token or 0:.2f} characters a token"]
    lines += [
        f"{usd(costs[model.name])} on {model.name}" if model.name in costs else _unpriced(model.name)
        for model in tokenizer.models
    ]
    st.caption("  \n".join(map(escape, dict.fromkeys(lines))))
    if tokens is None:
        st.markdown(
            f":gray[Its tokens cannot be shown, because its vocabulary is not available here. "
            f"The count is likely to be {token_range(each.low, each.high)}.]"
        )
    else:
        st.html(coloured(tokens, tokenizer.vocabulary, white_space=_white_space.get()))
    if tokenizer.is_reconstruction:
        st.caption(
            "Anthropic publishes no tokenizer. The count is close to its own, but these cuts are a reconstruction, "
            "in which a capital or the edge of a word can be a token too."
        )
    if tokenizer.vocabulary.note:
        st.caption(escape(tokenizer.vocabulary.note))


def _unpriced(model: str) -> str:
    return "No price is known" if model.startswith(LOADABLE) else f"No price is known for {model}"


def _gap_heading(rival: Tokenizer) -> str:
    notes = [rival.known_as] if rival.known_as != rival.name else []
    notes += ["a reconstruction"] if rival.is_reconstruction else []
    return f"<th>{html.escape(rival.name)}<br><small>{html.escape(', '.join(notes))}</small></th>"


def _gap_cell(stretch: Disagreement, rival: Tokenizer) -> str:
    tokens, fewest = stretch.tokens[rival.name], min(stretch.tokens.values())
    extra = f" (+{number(tokens - fewest)})" if tokens > fewest else ""
    emphasis = ' class="most"' if tokens - fewest == stretch.gap else ""
    cut = coloured(spans(stretch.text, rival.vocabulary) or [], rival.vocabulary, white_space=_white_space.get())
    return f"<td>{cut}<small{emphasis}>{plural(tokens, 'token')}{extra}</small></td>"
