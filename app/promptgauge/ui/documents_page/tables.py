"""The detail below the answer."""

from collections.abc import Callable
from math import ceil
from typing import Any

import pandas as pd
import streamlit as st

from promptgauge.core.display import number, percent, plural, usd, usd_total
from promptgauge.core.ranges import Range
from promptgauge.counting.wording import method_beside_range
from promptgauge.documents import Quotation, wording
from promptgauge.documents.costs import Quote, Summary
from promptgauge.documents.rates import rates_used
from promptgauge.documents.ratios import ratios
from promptgauge.documents.ways_out import WaysOut, ways_out
from promptgauge.ui.documents_page import figures
from promptgauge.ui.inputs import short_names
from promptgauge.ui.widgets import download_csv, escape

_CAUSES, _NAMES = 5, 2
_ROWS = 10
_NO_BREAK = "\xa0"
_ORDERS = ("Longest first", "By name")
_FITS = {
    "fits": "gray[fits]",
    "tight": "orange[may not fit]",
    "over": "red[too long]",
    "unknown": "gray[limit unknown]",
}
_METHOD_MEANINGS = {
    "exact": "The **maker's template** is the model's own rules, which the companies that host it may alter.",
    "modelled": "A **modelled** count uses rules checked against the maker's counts.",
    "estimated": "An **estimated** count uses a stand-in for the model's tokenizer, so it is the least sure.",
}
_WRAP_NAMES = "<style>.st-key-each_document tr > :first-child p {overflow-wrap: anywhere; min-width: 9rem}</style>"
_WAY_ICONS = ("content_cut", "account_tree", "open_in_full")


def problems(estimate: Quotation) -> None:
    failed = len({failure.document for failure in estimate.failures})
    _notice(st.warning, f"{plural(failed, 'file')} left out", wording.failures(estimate))
    _notice(st.info, "Priced, but worth checking", wording.warnings(estimate))


@st.fragment
def by_document(estimate: Quotation) -> None:
    """Not a data grid, which cuts off the names that tell documents apart. A fragment, so that paging is quick."""
    rows: dict[str, dict[str, Quote]] = {}
    for each in estimate.quotes:
        rows.setdefault(each.document, {})[each.model] = each
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Each document", anchor=False)
        order = st.segmented_control("Order", _ORDERS, default=_ORDERS[0], required=True, label_visibility="collapsed")
    st.caption(
        "Models read and bill text in tokens, which are pieces of words. Each cost includes the answer, "
        "and its likely range is in grey."
    )
    names = sorted(rows, key=str.casefold)
    if order == _ORDERS[0]:
        names.sort(key=lambda name: -max(each.input.likely for each in rows[name].values()))
    st.html(_WRAP_NAMES)
    table = st.container(key="each_document")
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        download_csv(pd.DataFrame(estimate.records()).convert_dtypes(), "documents")
        pages = ceil(len(names) / _ROWS)
        page = st.pagination(pages, key=f"documents_{pages}_{order}") if pages > 1 else 1
    models = [summary.model for summary in estimate.summaries]
    shown = pd.DataFrame(
        [
            [escape(name), *(_cell(rows[name].get(model)) for model in models)]
            for name in names[(page - 1) * _ROWS : page * _ROWS]
        ],
        columns=["Document", *map(escape, models)],
    )
    table.table(shown, hide_index=True, border="horizontal", alt="Cost, tokens and fit of each document on each model.")


def by_model(estimate: Quotation) -> None:
    st.subheader("All together", anchor=False)
    st.caption(
        "Tokens are for all the calls of the average document. Nineteen documents in twenty cost no more than the p95. "
        "Grey figures are the likely range."
    )
    shown = [
        {
            "Model": escape(each.model),
            "Count": method_beside_range(each.method),
            "Tokens read": number(each.mean_input),
            **({"Of them cached": number(each.mean_cached)} if estimate.workload.cache else {}),
            "Tokens written": number(each.mean_output),
            **{title: _money(money, usd) for title, money in (("Mean", each.mean), ("p95", each.p95))},
            "These documents": _money(each.total, usd_total),
            "A month": _money(each.month, usd_total),
        }
        for each in estimate.summaries
    ]
    st.table(pd.DataFrame(shown), hide_index=True, border="horizontal", alt="Mean, p95, total and monthly cost.")
    methods = {each.method for each in estimate.summaries}
    st.caption(" ".join(meaning for method, meaning in _METHOD_MEANINGS.items() if method in methods))
    download_csv(pd.DataFrame(map(_summary_record, estimate.summaries)), "totals")


def rates(estimate: Quotation) -> None:
    if not (found := rates_used(estimate)):
        return
    st.subheader("Rates", anchor=False)
    st.caption(escape(wording.about_rates(estimate)))
    header, *rows = wording.rates_table(estimate, found)
    shown = pd.DataFrame([map(escape, row) for row in rows], columns=header)
    st.table(shown, hide_index=True, border="horizontal", alt="Dollars for a million tokens on each model.")
    download_csv(
        pd.DataFrame({"model": each.model, "calls": each.calls, **each.rates._asdict()} for each in found), "rates"
    )


def too_long(estimate: Quotation) -> None:
    every = ways_out(estimate)
    if not every:
        return
    st.subheader("Three ways out for a document that is too long", anchor=False)
    labels = short_names(list(dict.fromkeys(ways.stuck.document for ways in every)))
    by_name = {f"{ways.stuck.model}: {labels[ways.stuck.document]}": ways for ways in every}
    ways = by_name[st.selectbox("Model and document", list(by_name))]
    st.caption(escape(f"{ways.stuck.reason} A model's window is the most that it can read and write in one call."))
    cards = zip(st.columns(3, border=True), _WAY_ICONS, wording.describe_ways(ways), strict=True)
    for card, icon, (title, outcome, cost) in cards:
        card.metric(title, escape(usd(cost.likely)) if cost else None, icon=f":material/{icon}:")
        card.markdown(escape(outcome))
        if spread := wording.spread(cost):
            card.caption(escape(f"Range: {spread}"))
    st.caption(
        "In chunks, each part is summarised in a call of its own, and the summaries are merged. "
        "Every call pays for the instructions and for a whole answer."
    )
    download_csv(pd.DataFrame(map(_ways_record, every)).convert_dtypes(), "ways_out")


def rules_of_thumb(estimate: Quotation) -> None:
    if not (found := ratios(estimate)):
        return
    st.subheader("Rules of thumb for these documents", anchor=False)
    st.caption(
        "People often assume four characters a token. Where that rule's error is negative, it counts too few. "
        + wording.NOT_FOR_ENFORCEMENT
    )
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


def _notice(box: Callable[..., object], title: str, causes: list[tuple[str, str]]) -> None:
    """A line for each cause. What does not fit in a few lines is folded away."""
    by_cause: dict[str, list[str]] = {}
    for document, cause in causes:
        by_cause.setdefault(cause, []).append(document)
    lines, named = [], 0
    for cause, documents in list(by_cause.items())[:_CAUSES]:
        names = [f"**{escape(document)}**" for document in documents[:_NAMES]]
        others = f" and {len(documents) - _NAMES:,} more" if documents[_NAMES:] else ""
        lines.append(f"- {', '.join(names)}{others}: {escape(cause)}")
        named += len(names)
    if lines:
        box("\n".join(lines), title=title, icon=":material/draft:")
    if named < len(causes):
        with st.expander("The whole list"):
            st.dataframe(pd.DataFrame(causes, columns=["Document", "Cause"]), hide_index=True, alt=title)


def _cell(each: Quote | None) -> str:
    if each is None:
        return ":gray[not priced]"
    billed = each.billed
    tokens = f"{'≈' + _NO_BREAK if each.method == 'estimated' else ''}{number(billed.input.likely)}{_NO_BREAK}tokens"
    tokens += f" ({number(billed.cached)}{_NO_BREAK}cached)" if billed.cached else ""
    fit = f"red[too long: {plural(each.chunked.calls, 'call')}]" if each.chunked else _FITS[each.verdict]
    cost = usd(each.cost.likely if each.cost else None)
    return f"**{escape(cost)}**{_range(each.cost)}  \n:small[:gray[{tokens},] :{fit}]"


def _money(money: Range[float] | None, write: wording.MoneyFormat) -> str:
    return escape(write(money.likely if money else None)) + _range(money, write)


def _range(money: Range[float] | None, write: wording.MoneyFormat = usd) -> str:
    """A word joiner after the dash keeps it on one line."""
    spread = escape(wording.spread(money, write)).replace("–", "–\u2060")
    return f" :gray[:small[{spread}]]" if spread else ""


def _dollars(name: str, money: Range[float] | None) -> dict[str, float | None]:
    exact = (money.likely, money.low, money.high) if money else (None, None, None)
    figures = [None if figure is None else round(figure, 10) for figure in exact]
    return dict(zip((f"{name}_usd", f"{name}_low_usd", f"{name}_high_usd"), figures, strict=True))


def _summary_record(summary: Summary) -> dict[str, Any]:
    record = {
        name: getattr(summary, name)
        for name in ("model", "method", "over", "mean_input", "p95_input", "mean_cached", "mean_output")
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
