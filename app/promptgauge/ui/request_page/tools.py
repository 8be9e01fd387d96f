"""What the request's tools, or those of uploaded MCP servers, cost on each model."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from promptgauge.catalog.calibration import load_calibration
from promptgauge.core import display
from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.errors import InputError
from promptgauge.counting import Breakdown
from promptgauge.diagnosis.tool_costs import CALLS, OWN_TOOLS, PREAMBLE, ToolCosts, notes, summary_rows, tool_costs
from promptgauge.diagnosis.tool_lists import read_tool_lists, tools_of
from promptgauge.inputs.tools import read_tool_file
from promptgauge.ui import charts
from promptgauge.ui.inputs import Files, Input, InputBoxes, add_files
from promptgauge.ui.session import TabState
from promptgauge.ui.widgets import clear_errors, escape, table

_uploaded = TabState("tool_lists", Input)


def show_tools(breakdowns: Sequence[Breakdown]) -> None:
    """Draw the view for the models of these counts, which are all of one request."""
    files = _server_files()
    request = breakdowns[0].basis.request
    models = [each.basis.model for each in breakdowns if each.basis.model.purpose == "chat"]
    if not models or not (files or request.tools):
        st.info("This request defines no tools." if models else "None of the chosen models takes tools.")
        return
    with clear_errors():
        listed = read_tool_lists(files.items()) if files else tools_of(request)
        calibration = load_calibration()
        costs = [tool_costs(listed, model, calibration=calibration) for model in models]
        st.markdown(f"**{escape(_answer(costs[0], is_uploaded=bool(files)))}**")
        _draw_servers(costs)
        _show_tables(costs)
        for note in notes(costs):
            st.caption(escape(note))


def _server_files() -> Files:
    """Draw the uploader, name each file that is no list of tools, and return the others."""
    boxes = InputBoxes("tool_lists", _uploaded.get(), _uploaded.set)
    label = "To see what MCP servers would cost, add the result of each one's tools/list, in a file named after it"
    boxes.upload(label, MAX_BYTES, merge=add_files)
    boxes.files()
    readable = {}
    for name, content in _uploaded.get().files.items():
        try:
            read_tool_file(content)
            readable[name] = content
        except InputError as error:
            st.error(escape(f"{name} is left out: {error}"), icon=":material/error:")
    if readable:
        st.caption("These are shown in place of the request's tools.")
    return readable


def _answer(costs: ToolCosts, *, is_uploaded: bool) -> str:
    tools = display.plural(len(costs.tools), "uploaded tool" if is_uploaded else "tool")
    tokens = f"{costs.tokens.likely:,} tokens{' or more' if costs.tokens.high is None else ''}"
    share = "" if costs.window_share is None else f", {display.percent(costs.window_share)} of its window"
    sentence = f"On {costs.model}, every call carries {tokens} for {tools}{share}."
    if costs.uncached_usd is None:
        return sentence
    sentence += f" {CALLS:,} calls cost {display.usd_total(costs.uncached_usd)}"
    is_cheaper = costs.cached_usd is not None and costs.cached_usd < costs.uncached_usd - 0.005
    return sentence + (f", or {display.usd_total(costs.cached_usd)} with caching." if is_cheaper else ".")


def _draw_servers(costs: list[ToolCosts]) -> None:
    sums = [each.by_server() for each in costs]
    *colours, rest_colour = display.SERIES_COLOURS
    servers = list(sums[0])
    series = [
        (server or OWN_TOOLS, [each[server] or 0 for each in sums], colour)
        for server, colour in zip(servers, colours, strict=False)
    ]
    if rest := servers[len(colours) :]:
        tokens = [sum(each[server] or 0 for server in rest) for each in sums]
        series.append((display.plural(len(rest), "other server"), tokens, rest_colour))
    series.append((PREAMBLE, [each.preamble for each in costs], display.COMPONENT_COLOURS["tools"]))
    figure = go.Figure(layout={"barmode": "stack", "yaxis": {"autorange": "reversed"}, "xaxis": {"title": "Tokens"}})
    for name, tokens, colour in series:
        figure.add_bar(
            x=tokens,
            y=[charts.label(each.model) for each in costs],
            name=charts.label(name),
            orientation="h",
            marker_color=colour,
            hovertemplate="%{fullData.name}: %{x:,} tokens<extra></extra>",
        )
    charts.show(figure, alt="Tokens of tool definitions on each model, by server", height=110 + 40 * len(costs))


def _show_tables(costs: list[ToolCosts]) -> None:
    models = [each.model for each in costs]
    right = {model: st.column_config.TextColumn(alignment="right") for model in models}
    table(pd.DataFrame(summary_rows(costs), columns=["All the tools", *models]), "tool_costs", column_config=right)
    rows = [
        [same[0].server or OWN_TOOLS, same[0].tool, *(each.tokens for each in same)]
        for same in zip(*(each.tools for each in costs), strict=True)
    ]
    rows.append(["", PREAMBLE, *(each.preamble for each in costs)])
    frame = pd.DataFrame(rows, columns=["Server", "Tool", *models]).astype(dict.fromkeys(models, "Int64"))
    numbers = {model: st.column_config.NumberColumn(format="localized") for model in models}
    sums = [each.by_server() for each in costs]
    if any(sums[0]):
        totals = [[server or OWN_TOOLS, *(each[server] for each in sums)] for server in sums[0]]
        by_server = pd.DataFrame(totals, columns=["Server", *models]).astype(dict.fromkeys(models, "Int64"))
        table(by_server, "server_tokens", column_config=numbers)
    table(frame.sort_values(models[0], ascending=False, kind="stable"), "tool_tokens", column_config=numbers)
