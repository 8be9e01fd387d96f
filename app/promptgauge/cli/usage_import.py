"""`promptgauge usage import`, `imports` and `undo`."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from promptgauge.cli.options import AsJson
from promptgauge.cli.output import BAD_INPUT, print_json, print_table, print_text, progress, say
from promptgauge.core import paths
from promptgauge.core.display import number, plural
from promptgauge.core.errors import InputError

if TYPE_CHECKING:
    from promptgauge.importing import ImportReport
    from promptgauge.logs.reading import FileReport

app = typer.Typer()

_BAD_ROWS_SHOWN = 20
_FILES_DESCRIBED = 3
_CHOICES = {
    "replace": "If it is a newer or corrected copy, add --replace to put its rows in their place.",
    "label": "If it is other usage, such as another account's, import it by itself with --label NAME=VALUE.",
}

ImportId = typer.Argument(metavar="ID", help="An import's number, from `usage imports`.")


@app.command("import")
def import_files(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files or folders; gzip and xz are unpacked.")],
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=HEADING",
            help="Match a table's column. FIELD= leaves it out, and labels.NAME= keeps a free label.",
        ),
    ] = None,
    dates: Annotated[
        Literal["day-first", "month-first"] | None, typer.Option(help="For dates like 01/02/2026.")
    ] = None,
    decimal: Annotated[Literal["point", "comma"] | None, typer.Option(help="For numbers like 1.000.")] = None,
    rows: Annotated[
        Literal["requests", "totals"] | None, typer.Option(help="Whether a table's row is one request or sums many.")
    ] = None,
    cache: Annotated[
        Literal["included", "apart"] | None, typer.Option(help="Whether a table's input includes the cached input.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook to read.")] = None,
    model: Annotated[str | None, typer.Option(help="For the rows that name no model.")] = None,
    feature: Annotated[str | None, typer.Option(help="For the rows that have no feature.")] = None,
    customer: Annotated[str | None, typer.Option(help="For the rows that have no customer.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Put these totals in place of the log's for the same periods.")
    ] = False,
    label: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Label the rows, and so keep them apart from others.")
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Describe each file, however many.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add logs and tables to the usage log. The format is recognised, and importing again adds nothing.

    Reads exchange logs, provider responses, OpenAI and Anthropic batch results (give the input file too), LiteLLM
    logs, OpenTelemetry spans, inbox files, and any table: CSV, Excel, OpenDocument, Parquet or JSON Lines.

    Example: promptgauge usage import november.csv --column customer=Account
    """
    from promptgauge import importing
    from promptgauge.logs.files import ReadOptions, find_files

    given = {"model": model, "feature": feature, "customer": customer}
    fill = {name: value for name, value in given.items() if value}
    options = ReadOptions(
        columns=_columns(column or []), dates=dates, decimal=decimal, rows=rows, cache=cache, sheet=sheet, fill=fill
    )
    answers = importing.Answers(replace=replace, labels=importing.Answers.read_labels(label or []))
    sources = find_files(files, options)
    with progress("Importing") as advance:
        report = importing.import_sources(paths.home(), sources, advance, answers)
    if verbose or len(sources) <= _FILES_DESCRIBED:
        for file in report.files:
            _describe(file)
    else:
        _sum_up(report.files)
    for note in report.cost_notes:
        say(note)
    _list_bad_rows(report)
    if report.choices:
        say(" ".join([f"Error: {report.overlap}", *(_CHOICES[choice] for choice in report.choices)]))
    elif report.overlap:
        say(report.overlap)
    if as_json:
        print_json([report.to_dict()])
    else:
        undoing = f" To take it back: promptgauge usage undo {report.id}"
        print_text(report.summary + undoing * report.has_changes)
    is_fruitless = not any(file.rows or file.left_out for file in report.files)
    if is_fruitless or report.choices or any(file.error for file in report.files):
        raise typer.Exit(BAD_INPUT)


@app.command()
def imports(import_id: Annotated[int | None, ImportId] = None, as_json: AsJson = False) -> None:
    """List past imports, or one import's bad rows."""
    from promptgauge import importing

    if import_id is not None:
        bad = importing.bad_rows(paths.home(), import_id)
        if as_json:
            return print_json([row._asdict() for row in bad])
        return print_table(["File", "Line", "Reason"], [[r.file, str(r.line), r.reason] for r in bad], text_columns=3)
    past = importing.past_imports(paths.home())
    if as_json:
        return print_json([one._asdict() for one in past])
    rows = [
        [str(one.id), f"{one.time:%Y-%m-%d %H:%M}", one.title, number(one.added), number(one.updated), number(one.bad)]
        for one in past
    ]
    return print_table(["Import", "Time (UTC)", "Files", "Added", "Completed", "Bad"], rows, text_columns=3)


@app.command()
def undo(
    import_id: Annotated[int, ImportId],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would remove.")] = False,
) -> None:
    """Leave the log as if an import had never happened. Rows that also came from elsewhere stay."""
    from promptgauge import importing

    print_text(importing.undo(paths.home(), import_id, dry_run=dry_run).describe(is_done=not dry_run))


def _columns(pairs: list[str]) -> dict[str, str | None]:
    from promptgauge.logs.tables.columns import FIELDS, is_field

    columns: dict[str, str | None] = {}
    for pair in pairs:
        name, equals, heading = pair.partition("=")
        if not equals or not is_field(name):
            raise InputError(f"--column takes FIELD=HEADING, not {pair!r}. The fields are {', '.join(FIELDS)}.")
        columns[name] = heading or None
    return columns


def _sum_up(files: list["FileReport"]) -> None:
    """Name the formats and each failure, and give one example of each notice that matters."""
    formats = Counter(file.format for file in files if file.rows)
    if formats:
        read = ", ".join(f"{title} ({plural(n, 'file')})" for title, n in formats.most_common())
        others = sum(not (file.format or file.error) for file in files)
        read += f", and passed over {plural(others, 'file')} with no usage" if others else ""
        say(f"Read {read}. --verbose describes each file.")
    alike = defaultdict(list)
    for file in files:
        if file.error:
            _describe(file)
        for notice in file.notices if file.rows else ():
            if notice.kind != "note":
                alike[re.sub(r"[\d,.]+ \w+|[\d,.]+", "", str(notice))].append(f"{file.name}: {notice}")
    for first, *rest in alike.values():
        say(first + (f" Likewise in {plural(len(rest), 'other file')}." if rest else ""))


def _describe(file: "FileReport") -> None:
    if file.error:
        say(f"Error: {file.name}: {file.error}")
    else:
        say(f"{file.name}: {file.format or 'no log'}" + (f", {plural(file.rows, 'row')}" if file.rows else ""))
    if file.columns and (file.rows or file.bad):
        say(f"  Columns: {', '.join(f'{name}={heading}' for name, heading in file.columns.items())}")
    for note in file.notes if file.rows or not file.error else [n for n in file.notices if n.kind == "alert"]:
        say(f"  {note}")


def _list_bad_rows(report: "ImportReport") -> None:
    for row in report.bad_rows[:_BAD_ROWS_SHOWN]:
        say(f"{row.file}, line {row.line}: {row.reason}")
    if report.bad > _BAD_ROWS_SHOWN:
        where = f" See promptgauge usage imports {report.id}" if report.id else ""
        say(f"And {plural(report.bad - _BAD_ROWS_SHOWN, 'more bad row')}.{where}")
