"""Where the money goes."""

import streamlit as st

from promptgauge.catalog import user_models
from promptgauge.display import percent, plural, usd
from promptgauge.ui.hosting import is_hosted
from promptgauge.ui.usage_page import figures
from promptgauge.ui.usage_page.filters import grouping
from promptgauge.ui.usage_page.tables import Columns, report_table
from promptgauge.ui.usage_page.view import View
from promptgauge.ui.widgets import escape, headline
from promptgauge.usage.reports import cost as reports
from promptgauge.usage.schema import Row

_DOCUMENTS_LISTED = 10_000
_MODELS_NAMED = 5
_TOTALS: Columns = {
    "cost_usd": ("Cost", "usd"),
    "requests": ("Requests", "number"),
    "input_tokens": ("Input tokens", "number"),
    "output_tokens": ("Output tokens", "number"),
}
_UNPRICED: Columns = {"unpriced": ("Unpriced requests", "number")}
_PER_DOCUMENT: Columns = {"documents": ("Documents", "number"), "per_document_mean_usd": ("Per document", "usd")}
_SAVINGS: Columns = {"cache_savings_usd": ("Saved by caching", "usd")}


def show(view: View) -> None:
    """The sentence and the chart are drawn first, because in a large log the figures per document take seconds."""
    answer, key_figures = st.container(), st.container()
    by = grouping(view, "cost_by", ("customer", "feature", "model", "month"))
    spent = view.get(reports.spending, by)
    with answer:
        headline(_sentence(spent, by))
    figures.cost_bars(spent, by)
    (total,) = view.get(reports.cost)
    with key_figures:
        _figures(total)
    _cautions(view, total)
    columns: Columns = {
        by: (by.capitalize(), "label"),
        **_TOTALS,
        **(_PER_DOCUMENT if total["documents"] else {}),
        **(_SAVINGS if total["cache_savings_usd"] else {}),
        **(_UNPRICED if total["unpriced"] else {}),
    }
    report_table(view.get(reports.cost, by), columns, f"cost-by-{by}")
    _documents(view, total)
    _invoice(total)


def _sentence(rows: list[Row], by: str) -> str:
    requests, unpriced, cost = (sum(row[name] or 0 for row in rows) for name in ("requests", "unpriced", "cost_usd"))
    if all(row["cost_usd"] is None for row in rows):
        return f"No cost is known for {plural(requests, 'request')}."
    spent = f"{plural(requests - unpriced, 'priced request' if unpriced else 'request')} cost {usd(cost)}."
    top = max(rows, key=lambda row: row["cost_usd"] or 0)
    if len(rows) == 1 or top[by] is None or not cost:
        return spent
    return f"{spent} The dearest {by} is {top[by][:60]}, with {percent(top['cost_usd'] / cost)}."


def _figures(total: Row) -> None:
    shown = [
        ("Per request", total["per_request_usd"], None),
        ("Per document", total["per_document_mean_usd"], "The mean. A document costs the sum of its requests."),
        ("19 in 20 documents cost at most", total["per_document_p95_usd"], None),
        ("Saved by caching", total["cache_savings_usd"] or None, "Against the same requests with no caching."),
    ]
    known = [figure for figure in shown if figure[1] is not None]
    with st.container(horizontal=True):
        for label, amount, meaning in known:
            st.metric(label, escape(usd(amount)), help=meaning, border=True, width="stretch" if known[2:] else 260)


def _cautions(view: View, total: Row) -> None:
    notes = reports.cautions(total)
    if total["unpriced"] and (models := [row["model"] or "no model" for row in view.get(reports.unpriced_models)]):
        named = ", ".join(name[:60] for name in models[:_MODELS_NAMED])
        more = f" and {len(models) - _MODELS_NAMED:,} more" if len(models) > _MODELS_NAMED else ""
        where = "models.toml" if is_hosted() else user_models.path()
        notes.insert(1, f"No price is known for {named}{more}. You can give your own in {where}.")
    if notes:
        st.warning(escape(" ".join(notes)), icon=":material/warning:")


def _documents(view: View, total: Row) -> None:
    if rows := view.get(reports.dearest, "document", _DOCUMENTS_LISTED):
        st.markdown("#### Cost per document, the dearest first", anchors=False)
        columns: Columns = {"document": ("Document", "label"), **_TOTALS, **(_UNPRICED if total["unpriced"] else {})}
        report_table(rows, columns, "cost-by-document")
        if len(rows) == _DOCUMENTS_LISTED:
            st.caption(f"The dearest {len(rows):,}. `promptgauge usage cost --by document` lists them all.")


def _invoice(total: Row) -> None:
    st.markdown("#### Against the invoice", anchors=False)
    invoice = st.number_input(
        "The invoice's total for the same period, in US dollars",
        min_value=0.01,
        value=None,
        key="invoice",
        persist_state="session",
        width=380,
    )
    if invoice:
        gap = reports.invoice_gap(total["cost_usd"], invoice)
        tell = st.success if gap is not None and abs(gap) <= reports.INVOICE_AIM else st.warning
        tell(escape(reports.describe_invoice(gap)))
    basis = "Every cost here is the provider's reported usage, at the prices of its date."
    st.caption(escape(" ".join([basis, *reports.claims(total)])))
