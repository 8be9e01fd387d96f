"""`promptgauge count`"""

from typing import Annotated, Any

import typer

from promptgauge.catalog import Model, resolve
from promptgauge.catalog.calibration import load_calibration
from promptgauge.cli.options import (
    AsJson,
    InputLimit,
    Limit,
    MaxOutput,
    OptionalRequestFile,
    PlainText,
    read_request_file,
)
from promptgauge.cli.output import OVER, print_json, print_table, print_text, say
from promptgauge.core import display
from promptgauge.core.errors import InputError
from promptgauge.counting import Breakdown, ProviderCounter, count, model_for
from promptgauge.counting.rejected import limits_from, rejection_of
from promptgauge.counting.wording import confirmation, method, shared_warnings
from promptgauge.inputs.rejections import read_rejection

app = typer.Typer()


@app.command()
def count_request(
    file: OptionalRequestFile = None,
    models: Annotated[
        list[str] | None, typer.Option("--model", "-m", metavar="MODEL", help="Repeat to compare. Default: its own.")
    ] = None,
    limit: Limit = None,
    input_limit: InputLimit = None,
    max_output: MaxOutput = None,
    error: Annotated[str | None, typer.Option(metavar="TEXT", help="The first model's error. Needs no FILE.")] = None,
    confirm: Annotated[bool, typer.Option("--confirm", help="Send the request to the count endpoint.")] = False,
    address: Annotated[str | None, typer.Option(metavar="URL", help="With --confirm: your server or proxy.")] = None,
    parts: Annotated[bool, typer.Option("--parts", help="List each message, tool and passage.")] = False,
    plain_text: PlainText = False,
    as_json: AsJson = False,
) -> None:
    """Count a request's tokens on one model or several.

    \b
    promptgauge count request.json -m gpt-4o -m claude-sonnet-4-5
    pbpaste | promptgauge count - --error "prompt is too long: 8247 tokens > 8192 maximum"
    promptgauge count --error "Input length (7000) exceeds model's maximum context length (4096)."
    """
    if file is None:
        if error is None:
            raise InputError("Give a FILE with the request, or - for standard input, or an --error to explain.")
        from promptgauge.cli.diagnosis import print_error_alone

        print_error_alone(error, resolve(models[0]) if models else None, as_json=as_json)
        return
    request = read_request_file(file, plain_text=plain_text)
    chosen = [model_for(request, name) for name in models] if models else [model_for(request, None)]
    given = {"limit": limit, "input_limit": input_limit, "max_output": max_output}
    limits: list[dict[str, Any]] = [{name: value for name, value in given.items() if value is not None}] * len(chosen)
    if rejection := read_rejection(error or ""):
        request.error = ""  # this one takes the place of any in the record
        limits[0] = {**limits_from(rejection, chosen[0]), **limits[0]}
    elif error is not None:
        say("That error is not about length, so it was not used.")
    counters = _counters(chosen, address) if confirm else [None] * len(chosen)
    calibration = load_calibration()
    breakdowns = [
        count(request, model, calibration=calibration, counter=counter, **own)
        for model, counter, own in zip(chosen, counters, limits, strict=True)
    ]
    if as_json:
        print_json([breakdown.to_dict() for breakdown in breakdowns])
    else:
        _print_breakdowns(breakdowns, with_parts=parts)
        for breakdown in breakdowns:
            if found := rejection or rejection_of(request, breakdown.basis.model):
                from promptgauge.cli.diagnosis import print_diagnosis

                print_diagnosis(breakdown, found)
                break
    warnings = shared_warnings(breakdowns)
    if request.cache_marks:
        from promptgauge.diagnosis.cache_use import mark_warnings

        warnings += [warning for breakdown in breakdowns for warning in mark_warnings(breakdown)]
    for warning in warnings:
        say(f"Note: {warning}")
    if any(breakdown.verdict == "over" for breakdown in breakdowns):
        raise typer.Exit(OVER)


def _counters(models: list[Model], address: str | None) -> list[ProviderCounter | None]:
    from promptgauge.clients.counters import counter_for

    return [counter_for(model, address=address) for model in models]


def _print_breakdowns(breakdowns: list[Breakdown], *, with_parts: bool) -> None:
    rows = [
        *(
            [title, *(f"{b.components[name]:,}" for b in breakdowns)]
            for name, title in display.COMPONENT_TITLES.items()
        ),
        ["Total", *(f"{b.total:,}" for b in breakdowns)],
        ["Range", *(display.token_range(b.low, b.high) for b in breakdowns)],
        ["Method", *(method(b) for b in breakdowns)],
        ["Output reserve", *(f"{b.basis.limits.reserve:,}" for b in breakdowns)],
        ["Room for input", *(display.number(b.room) for b in breakdowns)],
        ["Input cost", *(display.usd(b.cost_usd) for b in breakdowns)],
        ["Verdict", *(b.verdict for b in breakdowns)],
    ]
    print_table(["Tokens", *(b.model for b in breakdowns)], rows)
    print_text()
    for breakdown in breakdowns:
        print_text(f"{breakdown.model}: {breakdown.reason} {confirmation(breakdown)}".rstrip())
    for breakdown in breakdowns if with_parts else []:
        print_text()
        lines = [[p.label, display.COMPONENT_TITLES[p.component], p.path, f"{p.tokens:,}"] for p in breakdown.parts]
        print_table([breakdown.model, "Component", "Path", "Tokens"], lines, text_columns=3)
