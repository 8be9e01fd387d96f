"""`promptgauge run`: where an agent's tokens and money went, call by call."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from promptgauge.catalog import Model
from promptgauge.cli.options import AsJson
from promptgauge.cli.output import print_json, print_table, print_text, say
from promptgauge.core.display import number, plural, usd, usd_total
from promptgauge.runs import Call, Run, read_runs
from promptgauge.runs.replays import KEPT_RESULTS, LIMITS_OF_A_REPLAY, RESULT_CAP, Replay, chat_model
from promptgauge.runs.wording import CAUSE_TITLES, change

app = typer.Typer()

_MAX_CALLS = 40  # a longer run lists only its notable calls
_MAX_RUNS = 5  # are shown in full
_MAX_PARTS = 5


@app.command()
def run(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or folders, or - for standard input.")],
    models: Annotated[
        list[str] | None,
        typer.Option("--model", "-m", metavar="MODEL", help="Replay on this model. Repeat to compare."),
    ] = None,
    keep_results: Annotated[
        int, typer.Option(min=0, metavar="N", help="The tool results that one of the replays keeps.")
    ] = KEPT_RESULTS,
    cap_results: Annotated[
        int, typer.Option(min=0, metavar="TOKENS", help="The size to which one of the replays cuts each tool result.")
    ] = RESULT_CAP,
    as_json: AsJson = False,
) -> None:
    """Show where an agent's tokens and money went, what the cache did, and what would have cost less.

    Reads exchange logs, HAR files, Claude Code and Codex transcripts, OpenTelemetry spans, or a run's last request.

    \b
    promptgauge run run.jsonl
    promptgauge run ~/.claude/projects/shop -m gpt-5.4
    promptgauge run run.jsonl --json | jq '.[] | select(.cache_miss)'
    """
    chosen = [chat_model(name) for name in dict.fromkeys(models or [])]
    source = sys.stdin.buffer.read() if paths == ["-"] else [Path(path) for path in paths]
    runs = read_runs(source, chosen[0] if chosen else None)
    for problem in runs.problems:
        say(problem)
    if as_json:
        print_json([call.to_dict() for each in runs for call in _calls_on(each, chosen)])
        return
    dearest = sorted(runs, key=lambda each: -(each.cost_usd or 0))[:_MAX_RUNS]
    if len(runs) > 1:
        rows = [[each.name, number(len(each.calls)), usd_total(each.cost_usd)] for each in runs]
        print_table(["Run", "Calls", "Cost"], rows)
        print_text(f"\nThe {_MAX_RUNS} dearest follow.\n" if len(runs) > _MAX_RUNS else "")
    for each in runs:
        if each in dearest:
            _print_run(each, each.what_if(keep_results, chosen, cap_results))
    print_text(LIMITS_OF_A_REPLAY)


def _calls_on(run: Run, models: list[Model]) -> Iterator[Call]:
    """Yield the run's calls as they would be on each model, or as they were."""
    if not models:
        yield from run.calls
    for model in models:
        if run.replays.are_all_on(model):
            yield from run.calls
        else:
            say(f"{run.name} is replayed on {model.name}, so it has no reported figures.")
            yield from run.replays.on_model(model).calls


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
    print_table(
        ["Call", "Input", "Unseen", "Cache read", "Cache write", "Output", "Cost", "Miss"], rows, text_columns=0
    )
    if len(shown) < len(calls):
        print_text(f"{plural(len(calls) - len(shown), 'more call')} can be listed with --json.")
