"""`promptgauge tools`"""

from typing import Annotated

import typer

from promptgauge.catalog import DEFAULT_MODELS, resolve
from promptgauge.catalog.calibration import load_calibration
from promptgauge.cli.options import AsJson, read_input
from promptgauge.cli.output import print_json, print_table, print_text, say
from promptgauge.core import display
from promptgauge.diagnosis.tool_costs import OWN_TOOLS, PREAMBLE, ToolCosts, notes, summary_rows, tool_costs
from promptgauge.diagnosis.tool_lists import read_tool_lists

app = typer.Typer()

_FILES_HELP = "An MCP server's tools/list result, or a request; - for standard input."
_MODEL_HELP = "Repeat to compare. Default: the request's own, or one of each main family."


@app.command()
def tools(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=_FILES_HELP)],
    models: Annotated[list[str] | None, typer.Option("--model", "-m", metavar="MODEL", help=_MODEL_HELP)] = None,
    as_json: AsJson = False,
) -> None:
    """Show what tool definitions cost, by server and by tool.

    \b
    promptgauge tools github.json slack.json -m claude-sonnet-4-5 -m gpt-5
    """
    listed = read_tool_lists(("stdin" if file == "-" else file, read_input(file)) for file in dict.fromkeys(files))
    names = models or ([listed.request.model] if listed.request.model else DEFAULT_MODELS)
    calibration = load_calibration()
    costs = [tool_costs(listed, resolve(name), calibration=calibration) for name in dict.fromkeys(names)]
    if as_json:
        print_json([row for each in costs for row in each.to_dicts()])
    else:
        header = [each.model for each in costs]
        print_table(["Tokens by server and tool", *header], _tool_rows(costs))
        print_text()
        print_table(["All the tools", *header], summary_rows(costs))
    for note in notes(costs):
        say(f"Note: {note}")


def _tool_rows(costs: list[ToolCosts]) -> list[list[str]]:
    """List each server and then its tools, the largest on the first model first."""
    tools = sorted(zip(*(each.tools for each in costs), strict=True), key=lambda same: -(same[0].tokens or 0))
    sums = [each.by_server() for each in costs]
    rows = []
    for server in sums[0]:
        rows.append([server or OWN_TOOLS, *(display.number(each[server]) for each in sums)])
        own = [same for same in tools if same[0].server == server]
        rows += [[f"  {same[0].tool}", *(display.number(each.tokens) for each in same)] for same in own]
    return [*rows, [PREAMBLE, *(display.number(each.preamble) for each in costs)]]
