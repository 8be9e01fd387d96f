"""`promptgauge run`: where agents' tokens and money went, as a whole and call by call."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

import typer

from promptgauge.catalog import Model
from promptgauge.cli.options import AsJson
from promptgauge.cli.output import print_json, print_table, print_text, progress, say
from promptgauge.cli.report import print_reports
from promptgauge.core.display import number, plural, usd, usd_total
from promptgauge.core.errors import InputError
from promptgauge.runs import Call, Run, Summary, reports, summarise
from promptgauge.runs.batches import problems_of, read_in_batches
from promptgauge.runs.replays import KEPT_RESULTS, LIMITS_OF_A_REPLAY, RESULT_CAP, Replay, chat_model
from promptgauge.runs.summary import GROUPINGS, Grouping
from promptgauge.runs.waste import ReplayOptions
from promptgauge.runs.wording import CAUSE_TITLES, change

app = typer.Typer()

_MAX_CALLS = 40  # a longer run lists only its notable calls
_MAX_PARTS = _MAX_GROUPS = 5
_MAX_CONVERSATIONS = 10
_MAX_WASTE = 4  # entries under each heading
_MAX_PROBLEMS = 20
_MAX_WORKERS = 4  # each holds a vocabulary and a conversation


@app.command()
def run(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or folders, or - for standard input.")],
    by: Annotated[Grouping | None, typer.Option(help="List only the spend, by this grouping.")] = None,
    conversation: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show one conversation call by call. Its name's start will do.")
    ] = None,
    models: Annotated[
        list[str] | None, typer.Option("--model", "-m", metavar="MODEL", help="Replay on it. Repeat to compare.")
    ] = None,
    keep_results: Annotated[
        int, typer.Option(min=0, metavar="N", help="The tool results that one of the replays keeps.")
    ] = KEPT_RESULTS,
    cap_results: Annotated[
        int, typer.Option(min=0, metavar="TOKENS", help="The size beyond which a tool result is oversized.")
    ] = RESULT_CAP,
    as_json: AsJson = False,
) -> None:
    """Show where agents' tokens and money went, what was wasted, and what would have cost less.

    Reads coding agents' transcripts, exchange logs, HAR files, OpenTelemetry spans, or a run's last request.

    \b
    promptgauge run ~/.claude/projects
    promptgauge run ~/.claude/projects --by project
    promptgauge run run.jsonl -m gpt-5.4 -m claude-sonnet-5
    promptgauge run run.jsonl --json | jq '.[] | select(.cache_miss)'
    """
    if by and conversation:
        raise InputError("Give --by or --conversation, not both.")
    chosen = [chat_model(name) for name in dict.fromkeys(models or [])]
    options, model = ReplayOptions(keep_results, cap_results, chosen), chosen[0] if chosen else None
    source = sys.stdin.buffer.read() if paths == ["-"] else [Path(path) for path in paths]
    workers = min(os.cpu_count() or 1, _MAX_WORKERS)
    if as_json and not (by or conversation):
        with _progress() as advance:
            listing = partial(_listed_calls, models=chosen)
            batches = read_in_batches(source, listing, model, workers=workers, progress=advance)
        _say_problems(problems_of(batches))
        _print_listed([listed for batch in batches for listed in batch.kept])
        return
    with _progress() as advance:
        only_costs = bool(by or conversation)
        summary = summarise(source, model, options=options, only_costs=only_costs, workers=workers, progress=advance)
    _say_problems(summary.problems)
    if by and chosen:
        say("--by lists what was spent, and replays nothing. Leave it out to see the cost on other models.")
    if by and as_json:
        print_json(summary.by(by))
    elif by:
        print_reports(reports.overview(summary), reports.spend_report(summary, by))
    elif conversation and as_json:
        _print_listed([_listed_calls(summary.open(each.name), chosen) for each in summary.find(conversation).runs])
    elif conversation or not summary.runs[1:]:
        found = summary.find(conversation or summary.runs[0].name)
        if conversation:
            print_reports(reports.agents_report(found))
            print_text()
        shown = summary.open(found.runs[0].name)
        _print_run(shown, shown.what_if(keep_results, chosen, cap_results))
        print_text(LIMITS_OF_A_REPLAY)
    else:
        _print_summary(summary)


@contextmanager
def _progress() -> Iterator[Callable[[float], None]]:
    """Show a bar from the first report of progress on. Its thread must not run while the workers are forked."""
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(progress("Reading")))
        yield lambda share: bar()(share) if sys.stderr.isatty() else None


def _say_problems(problems: list[str]) -> None:
    for problem in problems[:_MAX_PROBLEMS]:
        say(problem)
    if problems[_MAX_PROBLEMS:]:
        say(f"There are {plural(len(problems) - _MAX_PROBLEMS, 'more problem')}, which the Run page lists.")


def _print_summary(summary: Summary) -> None:
    others = [each for each in GROUPINGS if each != "conversation" and summary.by(each)[1:]]
    print_reports(
        reports.overview(summary),
        *(reports.spend_report(summary, grouping, _MAX_GROUPS) for grouping in others),
        reports.spend_report(summary, "conversation", _MAX_CONVERSATIONS),
    )
    print_text("To see one call by call, add --conversation NAME.\n")
    print_reports(
        reports.waste_report(summary, _MAX_WASTE), reports.models_report(summary), reports.changes_report(summary)
    )


def _listed_calls(run: Run, models: list[Model]) -> tuple[list[dict[str, Any]], list[str]]:
    """List a run's calls as they were, or as they would be on each model, with the names of those that replayed it."""
    versions = [run.calls if run.replays.are_all_on(model) else run.replays.on_model(model).calls for model in models]
    replayed = [model.name for model, calls in zip(models, versions, strict=True) if calls is not run.calls]
    return [call.to_dict() for calls in versions or [run.calls] for call in calls], replayed


def _print_listed(runs: list[tuple[list[dict[str, Any]], list[str]]]) -> None:
    for name, times in Counter(name for _, replayed in runs for name in replayed).items():
        say(f"{plural(times, 'run is', 'runs are')} replayed on {name}, and so without reported figures.")
    if all(calls[0]["time"] for calls, _ in runs):
        runs.sort(key=lambda run: run[0][0]["time"])
    print_json([call for calls, _ in runs for call in calls])


def _print_run(run: Run, replays: list[Replay]) -> None:
    print_text(f"{run.name}: {run.summary}")
    for sentence in run.findings:
        print_text(f"- {sentence}")
    print_text()
    _print_calls(run.calls)
    if run.parts:
        rows = [
            [each.label, number(each.tokens), number(each.calls), usd_total(each.cost_usd if run.cost_usd else None)]
            for each in run.parts[:_MAX_PARTS]
        ]
        print_text()
        print_table(["What cost most", "Tokens", "Calls", "Cost"], rows)
    if replays:
        rows = [["Actual", usd_total(run.cost_usd), "", number(max(call.tokens for call in run.calls))]]
        rows += [[each.title, usd_total(each.cost_usd), change(each), number(each.peak_tokens)] for each in replays]
        print_text()
        print_table(["What if", "Cost", "Change", "Largest call"], rows)
    print_text()
    for each in replays:
        print_text(f"{each.title}: {each.note}")
    for note in run.notes:
        print_text(note)
    print_text()


def _print_calls(calls: list[Call]) -> None:
    notable = [call for call in calls[1:-1] if call.miss or call.follows_compaction or call.failure]
    shown = calls if len(calls) <= _MAX_CALLS else [calls[0], *notable[: _MAX_CALLS - 2], calls[-1]]
    rows = []
    for call in shown:
        read, written, _ = call.cache_use
        figures = [call.tokens or None, call.unseen_tokens, read, written, call.output_tokens or call.answer_tokens]
        event = "Failed" if call.failure else ""
        if call.miss:
            event = CAUSE_TITLES[call.miss.cause]
        rows.append([str(call.call), *map(number, figures), usd(call.cost_usd), event])
    header = ["Call", "Input", "Unseen", "Cache read", "Cache write", "Output", "Cost", "Miss"]
    if all(call.unseen_tokens is None for call in shown):
        for row in (header, *rows):
            del row[2]
    print_table(header, rows, text_columns=0)
    if len(shown) < len(calls):
        print_text(f"{plural(len(calls) - len(shown), 'more call')} can be listed with --json.")
