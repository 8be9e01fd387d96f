"""`promptgauge documents`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from promptgauge.catalog import DEFAULT_MODELS, resolve
from promptgauge.catalog.calibration import load_calibration
from promptgauge.cli.options import AsJson, read_input
from promptgauge.cli.output import BAD_INPUT, OVER, print_json, print_table, print_text, printable, progress, say
from promptgauge.core.display import percent
from promptgauge.core.errors import InputError
from promptgauge.core.spreadsheet import to_csv
from promptgauge.core.text import decode
from promptgauge.counting import count
from promptgauge.documents import Corpus, Quotation, Task, Workload, estimate, find_files, presets, wording
from promptgauge.documents.rates import rates_used
from promptgauge.documents.ratios import ratios
from promptgauge.documents.report import as_html
from promptgauge.documents.tasks import own_task, task_like
from promptgauge.documents.ways_out import ways_out

app = typer.Typer()


@app.command()
def documents(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, or folders of them.")],
    names: Annotated[list[str] | None, typer.Option("--model", "-m", metavar="MODEL", help="May be repeated.")] = None,
    preset: Annotated[
        str | None, typer.Option("--task", metavar="NAME", help="summarise (the default), extract or question.")
    ] = None,
    system: Annotated[str | None, typer.Option(metavar="FILE", help="Your own system prompt.")] = None,
    tools: Annotated[str | None, typer.Option(metavar="FILE", help="Your own tools, as JSON.")] = None,
    request: Annotated[
        str | None, typer.Option(metavar="FILE", help="A request, whose passages give way to the document.")
    ] = None,
    answer_words: Annotated[int | None, typer.Option(min=0, metavar="N", help="The answer's length.")] = None,
    reasoning: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="Tokens of reasoning for each answer. Defaults to each model's typical amount."
        ),
    ] = None,
    per_month: Annotated[int, typer.Option(min=0, metavar="N", help="Documents a month.")] = Workload.per_month,
    batch: Annotated[bool, typer.Option("--batch", help="Use batch prices.")] = False,
    cache: Annotated[bool, typer.Option("--cache", help="Cache what comes before the document.")] = False,
    pdf_as_file: Annotated[bool, typer.Option("--pdf-as-file", help="Send PDFs as files, not as their text.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the quote as one HTML file.")] = None,
    as_json: AsJson = False,
) -> None:
    """What each document costs on each model, and what a month of them will cost.

    Reads PDF, Word, slides, workbooks, e-mail, HTML and plain text of any kind. A file that cannot be read is
    named, the rest are priced, and the exit status is 2.

    Example: promptgauge documents contracts/ -m gpt-5.4 -m claude-sonnet-5 --per-month 20000 --batch
    """
    models = [resolve(name) for name in names or DEFAULT_MODELS]
    task = _task(preset, system, tools, request)
    words = task.answer_words if answer_words is None else answer_words
    plan = Workload(answer_words=words, reasoning_tokens=reasoning, per_month=per_month, batch=batch, cache=cache)
    files, calibration = find_files(paths), load_calibration()
    if html and html.resolve() in {file.content.resolve() for file in files if isinstance(file.content, Path)}:
        raise InputError(f"{html} is one of the documents, and would be overwritten. Write the quote elsewhere.")
    with progress("Counting") as advance:
        measured = Corpus().measure(files, models, pdf_as_file=pdf_as_file, calibration=calibration, progress=advance)
    result = estimate(measured, models, task, plan, calibration=calibration)
    if as_json:
        print_json(result.records())
    elif as_csv:
        records = result.records()
        rows = [[printable(cell) if isinstance(cell, str) else cell for cell in each.values()] for each in records]
        sys.stdout.buffer.write(to_csv(list(records[0]), rows))
    elif result.quotes:
        _print_report(result)
    for note in [*wording.cautions(result), *wording.assumptions(result)]:
        say(note)
    for document, problem in [*wording.failures(result), *wording.warnings(result)]:
        say(f"{document}: {problem}")
    if html:
        _write(html, as_html(result))
    if result.failures:
        raise typer.Exit(BAD_INPUT)
    if any(each.verdict == "over" for each in result.quotes):
        raise typer.Exit(OVER)


def _task(preset: str | None, system: str | None, tools: str | None, request: str | None) -> Task:
    if sum(map(bool, (preset, system or tools, request))) > 1:
        raise InputError("Choose one of --task, --request, or --system with --tools.")
    if request:
        return task_like(count(read_input(request), "gpt-4o"))  # any model finds the same passages
    if system or tools:
        return own_task(*(decode(read_input(file)) if file else "" for file in (system, tools)))
    name = (preset or "summarise").replace("summarize", "summarise")
    if name not in presets():
        raise InputError(f"There is no task {name!r}. Choose {', '.join(presets())}, or give your own with --system.")
    return presets()[name]


def _write(file: Path, page: str) -> None:
    try:
        file.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}.") from None
    say(f"Wrote the quote to {file}.")


def _print_rows(rows: list[list[str]], text_columns: int) -> None:
    print_text()
    print_table(rows[0], rows[1:], text_columns=text_columns)


def _print_report(result: Quotation) -> None:
    print_text(wording.headline(result))
    _print_rows(wording.documents_table(result), text_columns=3)
    _print_rows(wording.totals_table(result), text_columns=2)
    if rates := rates_used(result):
        _print_rows(wording.rates_table(result, rates), text_columns=2)
        print_text(wording.about_rates(result))
    for ways in ways_out(result):
        print_text(f"\n{ways.stuck.document} on {ways.stuck.model}. {ways.stuck.reason}")
        for title, outcome, cost in wording.describe_ways(ways):
            print_text(f"  {title}: {outcome} {wording.with_range(cost) if cost else ''}".rstrip())
    print_text(f"\n{wording.NOT_FOR_ENFORCEMENT}")
    print_table(
        ["Content", "Model", "Characters a token", "Words a token", "Error of 4 characters a token"],
        [
            [
                ratio.title,
                ratio.model,
                f"{ratio.characters_per_token:.2f}",
                "-" if ratio.words_per_token is None else f"{ratio.words_per_token:.2f}",
                percent(ratio.rule_error, signed=True),
            ]
            for ratio in ratios(result)
        ],
        text_columns=2,
    )
