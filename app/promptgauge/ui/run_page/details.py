"""The tables below the charts."""

import json
from typing import Any

import pandas as pd
import streamlit as st

from promptgauge.catalog.calibration import load_calibration
from promptgauge.core.text import well_formed
from promptgauge.diffing.misses import diff_of_miss
from promptgauge.runs import Run
from promptgauge.runs.costs import ToolTotal, unseen_usd
from promptgauge.runs.wording import CAUSE_TITLES, UNSEEN, explain
from promptgauge.ui.compare_page.inputs import open_comparison
from promptgauge.ui.run_page.inputs import browser_zone
from promptgauge.ui.run_page.timeline import open_call
from promptgauge.ui.widgets import escape, start_download, table

_CHARACTER_WIDTH, _WIDEST_NAME = 7, 620  # pixels


def show_costliest(run: Run) -> None:
    """List the parts, the tools' results, the unused tools and the repeated reads.

    Cost comes first, since on a phone a long name takes the whole width.
    """
    is_priced = run.cost_usd is not None
    st.caption("Each part's cost as input, over all the calls that carried it, at the rate that each call paid for it.")
    rows: list[dict[str, Any]] = [
        {
            "Cost": part.cost_usd if is_priced else None,
            "Part": part.label,
            "Tokens": part.tokens,
            "From call": part.first_call,
            "Calls": part.calls,
        }
        for part in run.parts
    ]
    unseen = [call for call in run.calls if call.unseen_tokens]
    if unseen:
        tokens = sum(call.unseen_tokens or 0 for call in unseen) // len(unseen)
        figures = {"Tokens": tokens, "From call": unseen[0].call, "Calls": len(unseen)}
        cost = unseen_usd(run.calls, run.parts) if is_priced else None
        rows.append({"Cost": cost, "Part": f"{UNSEEN} (on average)", **figures})
    _table(sorted(rows, key=lambda row: -(row["Cost"] or 0)), "parts")

    by_tool, unused = st.columns(2)
    with by_tool:
        st.markdown("**Results by tool**")
        _table(
            _totals(run.results_by_tool, "Tool", "Results", is_priced), "results_by_tool", "No tool returned a result."
        )
    with unused:
        st.markdown("**Defined and never called**")
        rows = [
            {
                "Cost": part.cost_usd if is_priced else None,
                "Tokens": part.tokens,
                "Tool": part.label.removeprefix("Tool: "),
            }
            for part in run.unused_tools
        ]
        defines_tools = any(part.kind == "tool" for part in run.parts)
        _table(rows, "unused_tools", "None was found." if defines_tools else "The log shows no tool's definition.")
    st.markdown("**Read more than once**", help="The tokens and the cost are those of the repeats.")
    _table(_totals(run.repeated_reads, "Call", "Times", is_priced), "repeated_reads", "Nothing was read twice.")


def show_misses(run: Run) -> None:
    """List each miss with its cause and its cost."""
    rows = [
        {
            "Call": call.call,
            "Cause": CAUSE_TITLES[call.miss.cause],
            "Tokens": call.miss.tokens,
            "Cost": call.miss.cost_usd,
            "Why": explain(call.miss),
        }
        for call in run.calls
        if call.miss
    ]
    if rows:
        st.caption("Tokens that an earlier call had sent and that were not read, and what that added to the cost.")
    is_cached = any(any(call.cache_use) for call in run.calls)
    _table(rows, "cache_misses", "No call missed the cache." if is_cached else "No call used a cache.")
    _offer_comparison(run)


def _offer_comparison(run: Run) -> None:
    """Open a miss on the Compare page, beside the call whose cache it could have read."""
    numbered = {call.call: call for call in run.calls if call.prompt}
    earlier = {
        number: numbered[call.miss.earlier_call]
        for number, call in numbered.items()
        if call.miss and call.miss.earlier_call in numbered
    }
    if not earlier:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        number = st.selectbox("Miss", list(earlier), format_func=lambda number: f"Call {number}", width=140)
        if st.button(f"Compare with call {earlier[number].call}", icon=":material/difference:"):
            calls = earlier[number], numbered[number]
            before, after = (f"Call {call.call} of {call.run}" for call in calls)
            miss = diff_of_miss(run, calls[1], calibration=load_calibration())
            open_comparison(run.body_of(calls[0]), run.body_of(calls[1]), (before, after), calls[1].model, miss)


def show_calls(run: Run) -> None:
    """List the calls, and offer to open one."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        number = st.number_input("Call", 1, len(run.calls), len(run.calls), width=140)
        if st.button("Open on the Request page", icon=":material/open_in_new:"):
            open_call(run, number)
        chosen = run.calls[number - 1]
        about = "As far as the log holds it. `promptgauge check` can watch such a file in CI."
        if st.button("Download its request", help=about, icon=":material/download:"):
            if body := run.body_of(chosen):
                content = json.dumps({**body, "model": chosen.model}, indent=2)
                start_download(content, f"call-{number}.json", "application/json")
            else:
                st.info(f"The log does not hold the request of call {number}.", icon=":material/info:")
    zone = browser_zone()
    rows = [
        {
            "Call": call.call,
            "Time": call.time.astimezone(zone).strftime("%Y-%m-%d %H:%M:%S %Z") if call.time else None,
            "Model": call.model,
            "Input": call.tokens or None,
            UNSEEN: call.unseen_tokens,
            "Cache read": call.cache_read_tokens,
            "Cache write": call.cache_write_tokens,
            "Output": call.output_tokens,
            "Expected read": call.expected_cache_read_tokens,
            "Expected write": call.expected_cache_write_tokens,
            "Cost": call.cost_usd,
            "Note": call.failure or (CAUSE_TITLES[call.miss.cause] if call.miss else ""),
        }
        for call in run.calls
    ]
    _table(rows, "calls")


def _totals(totals: list[ToolTotal], label: str, times: str, is_priced: bool) -> list[dict[str, Any]]:
    return [
        {"Cost": each.cost_usd if is_priced else None, "Tokens": each.tokens, times: each.results, label: each.label}
        for each in totals
    ]


def _table(rows: list[dict[str, Any]], name: str, if_empty: str = "The log shows no prompts.") -> None:
    if not rows:
        st.caption(escape(if_empty))
        return
    frame = pd.DataFrame(
        [{key: well_formed(cell) if isinstance(cell, str) else cell for key, cell in row.items()} for row in rows]
    )
    formats = {column: st.column_config.NumberColumn(format="localized") for column in frame.select_dtypes("number")}
    for column in {"Part", "Call", "Tool"} & set(frame.select_dtypes(exclude="number")):  # else long names are cut
        longest = int(frame[column].str.len().max())
        formats[column] = st.column_config.TextColumn(width=min(_CHARACTER_WIDTH * (longest + 4), _WIDEST_NAME))
    table(
        frame.dropna(axis="columns", how="all"),
        name,
        column_config={**formats, "Cost": st.column_config.NumberColumn(format="$%.4f")},
    )
