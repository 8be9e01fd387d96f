"""All the conversations as a whole, and the ways to open one."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from promptgauge.core.display import plural, usd_total
from promptgauge.core.report import Report
from promptgauge.core.text import well_formed
from promptgauge.runs import Summary, reports
from promptgauge.runs.calls import total_usd
from promptgauge.runs.summary import GROUPINGS, Conversation, Grouping
from promptgauge.ui import charts
from promptgauge.ui.report import show_chart, show_table
from promptgauge.ui.run_page.inputs import ShownLog
from promptgauge.ui.run_page.timeline import open_call
from promptgauge.ui.session import TabState, bound
from promptgauge.ui.widgets import escape, headline, scroll_to_top

_was_opened = TabState("run_was_opened", bool)  # from the list of conversations, which is a screen down


def show_rejected(log: ShownLog, summary: Summary) -> None:
    """Offer the last call that went over a limit."""
    if not summary.rejected:
        return
    name, number = summary.rejected[-1]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.error(f"{plural(len(summary.rejected), 'call')} went over a limit.", icon=":material/error:")
        label = f"Open {'the last' if summary.rejected[1:] else 'it'} on the Request page"
        if st.button(label, icon=":material/open_in_new:"):
            open_call(log.run(name), number)


def chosen_run(log: ShownLog, summary: Summary) -> str | None:
    """Name the run that is open, under the boxes that choose another. None while the whole is shown."""
    if not summary.runs[1:]:
        return summary.runs[0].name
    conversation = summary.conversations.get(log.conversation or "")
    if conversation is None:
        return None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.button("All conversations", icon=":material/arrow_back:", on_click=_opener(log), args=(None,))
        _conversation_box(log, summary, "Conversation")
        if not conversation.runs[1:]:
            return conversation.runs[0].name
        titles = {
            run.name: f"{'Main agent' if run.name == conversation.name else 'Sub-agent'}, {usd_total(run.cost_usd)}"
            + (f": {well_formed(run.title)}" if run.title and run.name != conversation.name else "")
            for run in conversation.runs
        }
        return st.selectbox("Agent", list(titles), format_func=titles.__getitem__)


def scroll_to_opened() -> None:
    """Scroll up to a conversation that has just been opened. Call it last, so that nothing moves when it is gone."""
    if _was_opened.take():
        scroll_to_top()


def show_summary(log: ShownLog, summary: Summary) -> None:
    """Draw the spend, the waste and the changes that would save most."""
    overview, waste, changes = reports.overview(summary), reports.waste_report(summary), reports.changes_report(summary)
    headline(overview.headline)
    for doubt in overview.sentences("cost"):
        st.warning(escape(doubt), icon=":material/warning:")
    spend_column, waste_column = st.columns(2, gap="medium")
    if overview.chart:
        with spend_column:
            st.markdown(f"**{overview.chart.title}**")
            names = list(summary.conversations)
            clicks = charts.on_click("run_dearest", lambda point: _opener(log)(names[int(point["y"])]))
            show_chart(overview.chart, **(clicks if overview.chart.names else {}))
    with waste_column:
        if waste and waste.chart:
            st.markdown("**Waste**")
            show_chart(waste.chart)
        if changes:
            st.markdown(f"**{changes.title}**")
            st.markdown("\n".join(escape(line).replace("\\.", ".", 1) for line in changes.details))
    _show_notes(overview, changes)

    titles = {f"By {grouping}": grouping for grouping in GROUPINGS}
    tabs = st.tabs([*titles, *(["Waste"] if waste else [])], key="run_summary_tab", on_change="rerun")
    for tab, grouping in zip(tabs, titles.values(), strict=False):
        if tab.open:
            with tab:
                _show_spend(log, summary, grouping)
    if waste and waste.table and tabs[-1].open:
        with tabs[-1]:
            show_table(waste.table)
            _show_notes(waste)


def _show_spend(log: ShownLog, summary: Summary, grouping: Grouping) -> None:
    report = reports.spend_report(summary, grouping)
    assert report.table
    options: dict[str, Any] = {}
    if grouping == "conversation":
        _conversation_box(log, summary, "Click a conversation to open it, or search for one")
        options = _on_click(list(summary.conversations), _opener(log))
    show_table(report.table, **options)
    _show_notes(report)


def _on_click(names: list[str], open_named: Callable[[str], None]) -> dict[str, Any]:
    """Give the keywords for a table in which any cell opens its row. A new key then drops the selection."""
    clicks = TabState("run_table_clicks", int)
    key = f"run_table_{clicks.get()}"

    def clicked() -> None:
        clicks.set(clicks.get() + 1)
        for row, _ in st.session_state[key]["selection"]["cells"][:1]:
            open_named(names[row])

    return {"key": key, "on_select": clicked, "selection_mode": "single-cell"}


def _conversation_box(log: ShownLog, summary: Summary, label: str) -> None:
    conversations = summary.conversations
    st.selectbox(
        label,
        list(conversations),
        None,
        format_func=lambda name: _described(conversations[name]),
        placeholder="Type any part of its first prompt",
        **bound("run_conversation", log.conversation if log.conversation in conversations else None, _opener(log)),
    )


def _described(conversation: Conversation) -> str:
    time, cost = conversation.time, total_usd(run.cost_usd for run in conversation.runs)
    facts = filter(None, [conversation.project, f"{time:%Y-%m-%d %H:%M}" if time else None, usd_total(cost)])
    return well_formed(f"{conversation.label} ({', '.join(facts)})")


def _opener(log: ShownLog) -> Callable[[str | None], None]:
    def open_named(name: str | None) -> None:
        _was_opened.set(log.conversation is None)
        log.conversation = name

    return open_named


def _show_notes(*shown: Report | None) -> None:
    if notes := [note for report in shown if report for note in report.sentences("note")]:
        st.caption(escape(" ".join(notes)))
