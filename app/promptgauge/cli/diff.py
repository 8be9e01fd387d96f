"""`promptgauge diff`"""

from typing import Annotated

import typer

from promptgauge.catalog.calibration import load_calibration
from promptgauge.cli.options import AsJson, InputLimit, Limit, MaxOutput, PlainText, read_request_file
from promptgauge.cli.output import print_json, print_table, print_text, say
from promptgauge.core.display import COMPONENT_TITLES
from promptgauge.core.errors import InputError
from promptgauge.counting.wording import method
from promptgauge.diffing import Diff, diff, wording
from promptgauge.diffing.words import as_text

app = typer.Typer()

_LISTED_CHANGES = 40
_SHOWN_CHARACTERS = 600


@app.command()
def compare(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help="A request in any form, or - for standard input.")],
    after: Annotated[str, typer.Argument(metavar="AFTER", help="The request that is sent after it.")],
    models: Annotated[
        list[str] | None, typer.Option("--model", "-m", metavar="MODEL", help="Repeat to compare. Default: their own.")
    ] = None,
    limit: Limit = None,
    input_limit: InputLimit = None,
    max_output: MaxOutput = None,
    plain_text: PlainText = False,
    as_json: AsJson = False,
) -> None:
    """Show what changed between two requests, and where the change breaks the prompt cache.

    \b
    promptgauge diff monday.json tuesday.json
    promptgauge diff old.json new.json -m claude-sonnet-5 -m gpt-5.4 --json
    """
    if before == after == "-":
        raise InputError("Only one of the two requests can come from standard input.")
    requests = []
    for file in (before, after):
        try:
            requests.append(read_request_file(file, plain_text=plain_text))
        except InputError as error:
            raise InputError(str(error) if str(error).startswith(file[:200]) else f"{file}: {error}") from None
    limits = {"limit": limit, "input_limit": input_limit, "max_output": max_output}
    names: list[str | None] = [*models] if models else [None]
    diffs = [diff(requests[0], requests[1], name, calibration=load_calibration(), **limits) for name in names]
    if as_json:
        print_json([compared.to_dict() for compared in diffs])
    else:
        _print_sizes(diffs)
        _print_changes(diffs[0])
        _print_cache(diffs)
    for compared in diffs:
        for warning in compared.warnings:
            say(f"Note on {compared.model}: {warning}")


def _print_sizes(diffs: list[Diff]) -> None:
    rows = [
        ["Before", *(f"{each.before.total:,}" for each in diffs)],
        *([title, *(f"{each.components[name]:+,}" for each in diffs)] for name, title in COMPONENT_TITLES.items()),
        ["After", *(f"{each.after.total:,}" for each in diffs)],
        ["Method", *(method(each.after) for each in diffs)],
    ]
    print_table(["Tokens", *(each.model for each in diffs)], rows)


def _print_changes(compared: Diff) -> None:
    print_text(f"\n{wording.size_change(compared)}")
    for change in compared.changes[:_LISTED_CHANGES]:
        print_text(f"  {change.kind:8}{change.label} at {change.path} ({change.tokens:+,})")
        words = " ".join(as_text(change.words).split())
        if words:
            print_text(f"          {words[:_SHOWN_CHARACTERS]}{'…' if len(words) > _SHOWN_CHARACTERS else ''}")
    if len(compared.changes) > _LISTED_CHANGES:
        print_text(f"  and {len(compared.changes) - _LISTED_CHANGES:,} more, which --json lists")


def _print_cache(diffs: list[Diff]) -> None:
    for compared in diffs:
        print_text(f"\n{compared.model}: {wording.cache_outcome(compared)}")
        if compared.cache_breaks[1:]:
            print_text(wording.EACH_ALONE)
        for number, found in enumerate(compared.cache_breaks, 1):
            if compared.cache_breaks[1:]:
                print_text(f"{number}. {wording.describe(found, compared)}")
            for line in filter(None, [" ".join(found.excerpt.split()), wording.advice(found)]):
                print_text(f"   {line}")
