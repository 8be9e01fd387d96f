"""A comparison's answer, its charts and its list of changes."""

import html

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from promptgauge.catalog import Model
from promptgauge.core.display import COMPONENT_COLOURS, COMPONENT_TITLES
from promptgauge.core.text import well_formed
from promptgauge.counting.wording import method
from promptgauge.diffing import Diff, wording
from promptgauge.diffing.changes import Change
from promptgauge.diffing.words import as_text
from promptgauge.ui import charts
from promptgauge.ui.compare_page.inputs import RequestPair
from promptgauge.ui.hosting import chosen_model
from promptgauge.ui.widgets import escape, headline, table

_SHOWN_EDITS = 12
_SHOWN_CHARACTERS = 3000
_TAGS = {
    "kept": "<span>{}</span>",
    "removed": f'<del style="background:{charts.LIMIT_COLOUR}44">{{}}</del>',
    "added": f'<ins style="background:{COMPONENT_COLOURS["passages"]}44">{{}}</ins>',
}


def first_diff(pair: RequestPair, models: list[Model]) -> Diff:
    """Compare the requests as they were sent: on the models that they name, else on the first chosen one."""
    if pair.miss:
        return pair.miss
    if pair.model:
        return pair.on(chosen_model(pair.model))
    named = [request.own_model for request in pair.sides.values() if request.own_model]
    if len(named) == len(pair.sides) or not (named or models):
        return pair.on(None)
    return pair.on(chosen_model(named[0]) if named else models[0])


def show_answer(compared: Diff) -> None:
    """Say where the cache breaks, and show the text there."""
    headline(wording.cache_outcome(compared))
    worst = compared.worst_break
    st.markdown(escape(f"{wording.advice(worst)} Counted on {compared.model}. {wording.size_change(compared)}"))
    if worst and worst.excerpt:
        st.code(well_formed(" ".join(worst.excerpt.split())), language=None, wrap_lines=True)
    if compared.cache_breaks[1:]:
        sentences = [f"{wording.describe(each, compared)} {wording.advice(each)}" for each in compared.cache_breaks]
        st.caption(wording.EACH_ALONE)
        st.markdown("\n".join(f"1. {escape(sentence)}" for sentence in sentences))
    for warning in compared.warnings:
        st.caption(f":material/info: {escape(warning)}")


def show_charts(diffs: list[Diff]) -> None:
    """Draw each model's use of the cache, beside the change of its components."""
    height = 90 + 44 * len(diffs)
    cache, components = st.columns(2, gap="medium")
    with cache:
        st.markdown("**The second request and the cache**")
        charts.show(_cache_figure(diffs), alt="Tokens reused, lost and not cached, on each model", height=height)
        for warning in dict.fromkeys(w for compared in diffs for w in compared.warnings if w not in diffs[0].warnings):
            names = ", ".join(compared.model for compared in diffs if warning in compared.warnings)
            st.caption(f":material/info: {escape(f'{names}: {warning}')}")
    with components:
        st.markdown("**Change of each component**")
        if any(any(compared.components.values()) for compared in diffs):
            charts.show(_components_figure(diffs), alt="The change of each component on each model", height=height)
        else:
            st.caption("No component changed in size on any of these models.")


def show_changes(compared: Diff) -> None:
    """List the changed parts, and mark the words of the edited ones."""
    if not compared.changes:
        return
    st.markdown("**Changed parts**")
    edits = [change for change in compared.changes if change.words]
    for change in edits[:_SHOWN_EDITS]:
        st.caption(escape(f"{change.label}, at {change.path} ({change.tokens:+,} tokens)"))
        st.html(_marked(change))
    if len(edits) > _SHOWN_EDITS:
        st.caption(f"The table has the words of {len(edits) - _SHOWN_EDITS:,} more edits.")
    rows = [
        (
            c.kind,
            well_formed(c.label),
            c.path,
            c.before.path if c.before else "",
            c.tokens,
            well_formed(as_text(c.words)),
        )
        for c in compared.changes
    ]
    frame = pd.DataFrame(rows, columns=["Change", "Part", "Path", "Path before", "Tokens", "Words"])
    table(frame, "changes", column_config={"Tokens": st.column_config.NumberColumn(format="localized")})


def show_models(diffs: list[Diff]) -> None:
    """Give the figures of the charts as a table."""
    st.markdown("**On each model**")
    rows = [
        {
            "Model": compared.model,
            "Before": compared.before.total,
            "After": compared.after.total,
            **{COMPONENT_TITLES[name]: tokens for name, tokens in compared.components.items()},
            "Reused": compared.reusable_tokens,
            "Lost": compared.worst_break.lost_tokens if compared.worst_break else 0,
            "Cost each time": compared.worst_break.usd if compared.worst_break else 0.0,
            "Method": method(compared.after),
            "Note": " ".join(compared.warnings),
        }
        for compared in diffs
    ]
    formats = {name: st.column_config.NumberColumn(format="localized") for name in list(rows[0])[1:-3]}
    formats["Cost each time"] = st.column_config.NumberColumn(format="$%.4f")
    table(pd.DataFrame(rows), "comparison", column_config=formats)


def show_gate() -> None:
    """Say how to catch such a change before it is deployed."""
    st.markdown("**Catch such a change in CI**")
    st.caption("Keep sample requests in a folder. Write a baseline once and commit it, then check each pull request.")
    check = "promptgauge check prompts --baseline prompts/baseline.json"
    st.code(f"{check} --update\n{check} --max-growth 5% --stable-prefix", language="sh")


def _marked(change: Change) -> str:
    pieces, room = [], _SHOWN_CHARACTERS
    for state, text in change.words:
        pieces.append(_TAGS[state].format(html.escape(well_formed(text[:room]))))
        room -= len(text)
        if room < 0:
            pieces.append("…")
            break
    return f'<div style="white-space:pre-wrap;overflow-wrap:anywhere">{"".join(pieces)}</div>'


def _cache_figure(diffs: list[Diff]) -> go.Figure:
    reused = [compared.reusable_tokens for compared in diffs]
    lost = [max((each.lost_tokens for each in compared.cache_breaks), default=0) for compared in diffs]
    rest = [max(compared.after.total - a - b, 0) for compared, a, b in zip(diffs, reused, lost, strict=True)]
    series = [
        ("Reused", reused, charts.ACCENT_COLOUR),
        ("Lost to the change", lost, charts.LIMIT_COLOUR),
        ("Not in the cache", rest, charts.NEUTRAL_COLOUR),
    ]
    return _stacked(diffs, series, "%{x:,}")


def _components_figure(diffs: list[Diff]) -> go.Figure:
    series = [
        (title, [compared.components[name] for compared in diffs], COMPONENT_COLOURS[name])
        for name, title in COMPONENT_TITLES.items()
    ]
    return _stacked(diffs, series, "%{x:+,}")


def _stacked(diffs: list[Diff], series: list[tuple[str, list[int], str]], figure_format: str) -> go.Figure:
    figure, models = go.Figure(), [charts.label(compared.model, 28) for compared in diffs]
    for name, tokens, colour in series:
        if any(tokens):
            hover = f"{name}: {figure_format} tokens<extra></extra>"
            figure.add_bar(x=tokens, y=models, name=name, orientation="h", marker_color=colour, hovertemplate=hover)
    layout = {"xaxis": {"title_text": "Tokens"}, "yaxis": {"autorange": "reversed", "type": "category"}}
    return figure.update_layout(barmode="relative", showlegend=True, **layout)
