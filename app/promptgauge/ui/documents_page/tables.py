"""The detail below the answer."""

from typing import Any

import pandas as pd
import streamlit as st

from promptgauge.display import number, percent, plural, usd
from promptgauge.documents import Estimate, wording
from promptgauge.documents.costs import Summary
from promptgauge.documents.quoting import Money
from promptgauge.documents.ratios import ratios
from promptgauge.documents.ways_out import WaysOut, ways_out
from promptgauge.ui import charts
from promptgauge.ui.documents_page import figures
from promptgauge.ui.widgets import download_csv, escape

_LISTED = 3
_WAY_ICONS = ("content_cut", "account_tree", "open_in_full")


def problems(estimate: Estimate) -> None:
    listed = wording.problems(estimate)
    if not listed:
        return
    failed = len({failure.document for failure in estimate.failures})
    title = f"{plural(failed, 'file')} left out" if failed else "Worth checking"
    lines = [f"- **{escape(document)}**: {escape(problem)}" for document, problem in listed[:_LISTED]]
    st.warning("\n".join(lines), title=title, icon=":material/draft:")
    if len(listed) > _LISTED:
        with st.expander(f"{len(listed) - _LISTED:,} more"):
            st.dataframe(pd.DataFrame(listed[_LISTED:], columns=["Document", "Cause"]), hide_index=True)


def by_document(estimate: Estimate) -> None:
    st.subheader("Each document", anchor=False)
    st.caption("Models read and bill text in tokens, which are pieces of words. Each cost includes the answer.")
    ranged = {each.model for each in estimate.quotes if wording.spread(each.cost)}
    columns: dict[tuple[str, str], dict[str, Any]] = {}
    for model in (summary.model for summary in estimate.summaries):
        own = {each.document: each for each in estimate.quotes if each.model == model}
        columns[model, "Tokens"] = {name: each.input.total for name, each in own.items()}
        columns[model, "Cost"] = {name: each.cost.usd if each.cost else None for name, each in own.items()}
        if model in ranged:
            columns[model, "Range"] = {name: _either_way(each.cost) for name, each in own.items()}
        columns[model, "Fits"] = {name: wording.fit(each) for name, each in own.items()}
    frame = pd.DataFrame(columns).rename_axis("Document")
    formats = {column: {"Tokens": number, "Cost": usd}.get(column[1], str) for column in columns}
    styled = frame.style.format(formats, na_rep="unknown").map(
        lambda fit: "" if fit == "Yes" else f"color: {charts.LIMIT_COLOUR}",
        subset=[column for column in columns if column[1] == "Fits"],
    )
    st.dataframe(styled, placeholder="unknown", alt="Tokens, cost and fit of each document on each model.")
    download_csv(pd.DataFrame(estimate.records()).convert_dtypes(), "documents")


def by_model(estimate: Estimate) -> None:
    st.subheader("All together", anchor=False)
    st.caption(
        "Tokens are means. Nineteen documents in twenty cost no more than the p95. Brackets hold the likely range."
    )
    shown = [
        {
            "Model": escape(each.model),
            "Count": each.method,
            "Tokens read": number(each.mean_input),
            "Tokens written": number(each.mean_output),
            **{title: _money(money) for title, money in _sums(each).items()},
        }
        for each in estimate.summaries
    ]
    st.table(pd.DataFrame(shown), hide_index=True, border="horizontal", alt="Mean, p95, total and monthly cost.")
    st.caption(
        "An **exact** count uses the maker's own rules, a **modelled** one uses rules checked against the maker's "
        "counts, and an **estimated** one uses a stand-in, so it is the least sure."
    )
    download_csv(pd.DataFrame(map(_summary_record, estimate.summaries)), "totals")


def too_long(estimate: Estimate) -> None:
    every = ways_out(estimate)
    if not every:
        return
    st.subheader("Three ways out for a document that is too long", anchor=False)
    by_name = {f"{ways.stuck.document} on {ways.stuck.model}": ways for ways in every}
    ways = by_name[st.selectbox("Document and model", list(by_name), width=560)]
    st.caption(escape(ways.stuck.reason))
    cards = zip(st.columns(3, border=True), _WAY_ICONS, wording.describe_ways(ways), strict=True)
    for card, icon, (title, outcome, cost) in cards:
        card.metric(title, escape(usd(cost.usd)) if cost else None, icon=f":material/{icon}:")
        card.markdown(escape(outcome))
        if spread := wording.spread(cost):
            card.caption(escape(f"Range: {spread}"))
    st.caption("Every call pays for the instructions and for a whole answer.")
    download_csv(pd.DataFrame(map(_ways_record, every)).convert_dtypes(), "ways_out")


def rules_of_thumb(estimate: Estimate) -> None:
    if not (found := ratios(estimate)):
        return
    st.subheader("Rules of thumb for these documents", anchor=False)
    st.caption(f"People often assume four characters a token. {wording.NOT_FOR_ENFORCEMENT}")
    frame = pd.DataFrame(
        [
            (each.title, each.model, each.documents, each.characters_per_token, each.words_per_token, each.rule_error)
            for each in found
        ],
        columns=["Content", "Model", "Files", "Characters a token", "Words a token", "Error of the rule"],
    )
    halves = st.grid(2, min_column_width=520, gap="large")
    with halves.container():
        figures.characters_per_token(found)
    styled = frame.style.format(precision=2, na_rep="–").format(
        lambda error: percent(error, signed=True), "Error of the rule"
    )
    with halves.container():
        st.dataframe(styled, hide_index=True, placeholder="–", alt="Characters and words a token.")
        download_csv(frame, "rules_of_thumb")


def _either_way(money: Money | None) -> str:
    """Short enough for a column. The download has the range in dollars."""
    if money is None or not money.usd:
        return ""
    if money.high is None:
        return "or more"
    return f"±{percent(max(money.high - money.usd, money.usd - money.low) / money.usd)}"


def _money(money: Money | None) -> str:
    spread = wording.spread(money)
    return escape(usd(money and money.usd)) + (f" :gray[:small[{escape(f'({spread})')}]]" if spread else "")


def _sums(summary: Summary) -> dict[str, Money | None]:
    return {"Mean": summary.mean, "p95": summary.p95, "These documents": summary.total, "A month": summary.month}


def _dollars(name: str, money: Money | None) -> dict[str, float | None]:
    figures = [None if figure is None else round(figure, 10) for figure in money or (None, None, None)]
    return dict(zip((f"{name}_usd", f"{name}_low_usd", f"{name}_high_usd"), figures, strict=True))


def _summary_record(summary: Summary) -> dict[str, Any]:
    record = {
        name: getattr(summary, name) for name in ("model", "method", "over", "mean_input", "p95_input", "mean_output")
    }
    for name in ("mean", "p95", "total", "month"):
        record |= _dollars(name, getattr(summary, name))
    return record


def _ways_record(ways: WaysOut) -> dict[str, Any]:
    stuck, trimmed, chunked, larger = ways
    return {
        "document": stuck.document,
        "model": stuck.model,
        "trimmed_share_kept": trimmed and round(trimmed.kept, 4),
        **_dollars("trimmed", trimmed and trimmed.cost),
        "chunked_calls": chunked and chunked.calls,
        "chunked_levels": chunked and len(chunked.levels),
        **_dollars("chunked", chunked and chunked.cost),
        "larger_model": larger and larger.model,
        **_dollars("larger", larger.cost if larger else None),
    }
