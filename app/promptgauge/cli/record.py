"""`promptgauge record`"""

import shlex
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Annotated

import typer

from promptgauge.cli.output import print_text, say
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.proxy.recordings import Recording
from promptgauge.proxy.running import exit_as, run_command, wait_for_stop

app = typer.Typer()

_NOT_FOUND, _NOT_EXECUTABLE = 127, 126  # as a shell has them
_LISTED_FINDINGS = 3


@app.command()
def record(
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND...]", show_default=False)] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The log to add to. Default: a new one in the state folder.")
    ] = None,
    feature: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also add the calls to the usage log, without their text.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: any free one.", show_default=False)] = 0,
) -> None:
    """Run a program and record its calls to Anthropic, OpenAI and Gemini, prompts included.

    With no command, prints the variables to set and records until Ctrl+C. The exit status is the command's.

    \b
    promptgauge record -- claude
    promptgauge record --out run.jsonl -- node app.js
    """
    recording = Recording(command or [], out, feature=feature, port=port)
    for note in recording.launch.notes:
        say(f"Note: {note}")
    with recording.started():
        say(f"Recording calls, with their prompts, to {recording.out}")
        try:
            status = _run(recording)
        except OSError as error:
            say(f"Error: {recording.launch.command[0]} cannot be run: {error.strerror}.")
            raise typer.Exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE) from None
    try:
        with redirect_stdout(sys.stderr):  # standard output is the command's
            _conclude(recording)
    except KeyboardInterrupt:
        pass
    except Exception as error:  # whatever goes wrong in counting, the status is the command's
        with suppress(OSError):
            say(f"The recording could not be summed up: {error}")
    exit_as(status)


def _run(recording: Recording) -> int:
    launch = recording.launch
    if launch.command:
        return run_command(launch.command, launch.variables)
    say("Set these where your program starts, and press Ctrl+C here when it is done:")
    for name, value in launch.variables.items():
        print_text(f"export {name}={shlex.quote(value)}")
    sys.stdout.flush()
    wait_for_stop()
    return 0


def _conclude(recording: Recording) -> None:
    print_text()
    for problem, times in recording.problems.items():
        print_text(f"Warning: {problem}" + (f" ({times:,} times)" if times > 1 else ""))
    if log := recording.written():
        _print_runs(recording, log)
    elif recording.calls:
        print_text(f"Nothing was recorded of {plural(recording.calls, 'call')}.")
    elif recording.requests:
        print_text(
            f"Nothing was recorded: {plural(recording.requests, 'request')} passed through, but none to a model."
        )
    else:
        print_text(
            "Nothing was recorded, since no request came. The program may name an address in its code or settings, "
            "run in a container, or use Bedrock, Vertex or Azure. It must take its base URL from one of "
            f"{', '.join(name for name in recording.launch.variables if 'proxy' not in name.lower())}."
        )


def _print_runs(recording: Recording, log: Path | bytes) -> None:
    from promptgauge.cli.count import count_request
    from promptgauge.runs import reports, summarise

    summary = summarise(log)
    if summary.runs[1:]:
        conclusion, advice = reports.headline(summary), reports.top_changes(summary)
    else:
        run = summary.open(summary.runs[0].name)
        conclusion, advice = run.summary, run.findings[:_LISTED_FINDINGS]
    print_text("\n- ".join([conclusion, *advice]))
    print_text(f"For more: promptgauge run {shlex.quote(str(recording.out))}")
    for name, number in summary.rejected[-1:]:
        last = summary.open(name).calls[number - 1]
        file = recording.save_rejected(last.exchange.whole_body(), str(last.failure))
        print_text(f"\n{plural(len(summary.rejected), 'call')} went over a limit. The last:\n")
        try:
            count_request(str(file))
        except InputError as error:
            print_text(str(error))
        except typer.Exit:
            pass
        print_text(f"\nTo make it fit: promptgauge fit {shlex.quote(str(file))}")
