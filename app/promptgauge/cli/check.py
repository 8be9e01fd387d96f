"""`promptgauge check`"""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from promptgauge.cli.options import AsJson, InputLimit, Limit, MaxOutput
from promptgauge.cli.output import BAD_INPUT, OVER, print_json, print_table, print_text, say
from promptgauge.core.errors import InputError
from promptgauge.diffing import gate_report
from promptgauge.diffing.gate import SUFFIXES, GateRules, check

app = typer.Typer()


@app.command()
def check_requests(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Request files, or folders of them.")],
    baseline: Annotated[Path, typer.Option(metavar="FILE", help="The counts to compare with. Commit this file.")],
    max_growth: Annotated[str, typer.Option(metavar="PERCENT", help="How much one request may grow.")] = "10%",
    stable_prefix: Annotated[bool, typer.Option("--stable-prefix", help="Fail if a cached prefix changes.")] = False,
    update: Annotated[bool, typer.Option("--update", help="Accept the changes, and write the baseline.")] = False,
    models: Annotated[
        list[str] | None, typer.Option("--model", "-m", metavar="MODEL", help="Repeatable. Default: each one's own.")
    ] = None,
    limit: Limit = None,
    input_limit: InputLimit = None,
    max_output: MaxOutput = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print a table for a pull request.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check requests against a baseline. Exits 1 if one has grown too much or is over its limit.

    \b
    promptgauge check prompts --baseline prompts/baseline.json --update
    promptgauge check prompts --baseline prompts/baseline.json --max-growth 5% --stable-prefix --markdown
    """
    rules = GateRules(
        max_growth=_share(max_growth),
        stable_prefix=stable_prefix,
        models=models or (),
        limits={"limit": limit, "input_limit": input_limit, "max_output": max_output},
    )
    results = check(paths, baseline, rules, update=update)
    if not results:
        raise InputError(f"No requests were found. In a folder, they are the files that end in {', '.join(SUFFIXES)}.")
    if as_json:
        print_json([asdict(result) for result in results])
    elif markdown:
        print_text(gate_report.markdown(results))
    else:
        print_table(gate_report.HEADER, map(gate_report.cells, results), text_columns=3)
        print_text()
        for result in results:
            for sentence in result.failures + result.notes:
                print_text(f"{result.file}: {sentence}")
        print_text(gate_report.verdict(results))
    is_unreadable = any(result.status == "unreadable" for result in results)
    if update:
        say(f"{baseline} was not written, as a file cannot be read." if is_unreadable else f"Wrote {baseline}.")
    if any(result.failures for result in results):
        raise typer.Exit(BAD_INPUT if is_unreadable else OVER)


def _share(text: str) -> float:
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?%|0", text.strip())
    if found is None:
        raise InputError(f"--max-growth should be a percentage with its sign, such as 10%, not {text[:40]!r}.")
    return float(found[1] or 0) / 100
