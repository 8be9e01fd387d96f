"""`promptgauge plan`"""

from pathlib import Path
from typing import Annotated

import typer

from promptgauge import planning
from promptgauge.cli.options import AsJson, read_input
from promptgauge.cli.output import OVER, print_json, say
from promptgauge.cli.report import print_reports
from promptgauge.core.errors import InputError
from promptgauge.planning import TEMPLATES, Shape, Volume
from promptgauge.planning.report import as_html, reports

app = typer.Typer()


@app.command()
def plan(
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="A request, a run's log, - for standard input, or a template's name."),
    ],
    models: Annotated[list[str] | None, typer.Option("--model", "-m", metavar="MODEL", help="May be repeated.")] = None,
    turns: Annotated[int, typer.Option(metavar="N", help="Questions in a conversation.")] = Shape.turns,
    pause: Annotated[float, typer.Option(metavar="SECONDS", help="The time between turns.")] = Shape.pause,
    per_month: Annotated[int, typer.Option(metavar="N", help="Conversations a month, in all.")] = Volume.per_month,
    users: Annotated[int | None, typer.Option(metavar="N", help="The users who have those conversations.")] = None,
    price: Annotated[float | None, typer.Option(metavar="USD", help="What each user pays a month.")] = None,
    answer_words: Annotated[
        int | None, typer.Option(metavar="N", help="The answer's length. Defaults to the sample's.")
    ] = None,
    reasoning: Annotated[
        int | None,
        typer.Option(metavar="N", help="Tokens of reasoning for each call. Defaults to each model's typical amount."),
    ] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Give the main figures without caching.")] = False,
    drop_passages: Annotated[
        bool, typer.Option("--drop-passages", help="Keep earlier questions without their passages.")
    ] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the plan as one HTML file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Estimate what a chat or an agent will cost for a conversation, a user and a month.

    Grows a sample turn by turn, under each model's tokenizer, cache rules and limit. The templates are chat,
    retrieval and agent. The exit status is 1 if a model cannot hold the conversation even with trimming.

    \b
    promptgauge plan retrieval --per-month 50000 --users 4000 --price 12
    promptgauge plan request.json -m gpt-5.4 -m claude-sonnet-5 --turns 20
    """
    if html and html.resolve() == Path(file).resolve():
        raise InputError(f"{html} is the sample, and would be overwritten. Write the plan elsewhere.")
    result = planning.plan(
        _source(file),
        models,
        turns=turns,
        pause=pause,
        per_month=per_month,
        users=users,
        price=price,
        cache=not no_cache,
        answer_words=answer_words,
        reasoning_tokens=reasoning,
        keep_passages=not drop_passages,
    )
    parts = reports(result)
    if as_json:
        print_json([row.to_dict() for row in result])
        for notice in (notice for part in parts for notice in part.notices):
            say(str(notice))
    else:
        print_reports(*parts)
    if html:
        try:
            html.write_text(as_html(result), encoding="utf-8")
        except OSError as error:
            raise InputError(f"{html} cannot be written: {error.strerror}.") from None
        say(f"Wrote the plan to {html}.")
    if any(row.error for row in result):
        raise typer.Exit(OVER)


def _source(file: str) -> str | bytes | Path:
    if file == "-":
        return read_input(file)
    if file in TEMPLATES and not Path(file).is_file():
        return file
    if not Path(file).exists():
        raise InputError(f"{file[:200]} is neither a file nor a template. The templates are {', '.join(TEMPLATES)}.")
    return Path(file)
