"""`promptgauge stream`: a running count of a response on standard input."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from promptgauge.cli.options import AsJson
from promptgauge.cli.output import BAD_INPUT, OVER, print_json, printable, say
from promptgauge.core.errors import InputError
from promptgauge.core.text import ends_in_half_a_pair
from promptgauge.streaming import StreamCounter, summary, watch
from promptgauge.streaming.models import wait_for

app = typer.Typer()

_MAX_READ = 2**20


@app.command()
def stream(
    model: Annotated[
        str | None, typer.Option("--model", "-m", metavar="MODEL", help="Defaults to the stream's own.")
    ] = None,
    cap: Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop before N output tokens.")] = None,
    cap_usd: Annotated[float | None, typer.Option(metavar="USD", help="Stop before the call costs this.")] = None,
    stop_at: Annotated[float, typer.Option(metavar="SHARE", help="Of the cap, on a real count.")] = 0.95,
    stop_at_estimate: Annotated[float, typer.Option(metavar="SHARE", help="Of the cap, on an estimate.")] = 0.9,
    expected: Annotated[int | None, typer.Option(min=1, metavar="N", help="The likely length, for progress.")] = None,
    input_tokens: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The request's size, for the cost until it is reported.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Count a streamed response on standard input while it arrives, and stop at a cap.

    The answer's text goes to stdout and the count to stderr. Exits 1 if it stopped at the cap or passed it, and 2 if
    the stream ended in an error.

    \b
    curl -N ... | promptgauge stream -m gpt-4o --cap 2000
    promptgauge stream --json < saved.sse
    """
    if sys.stdin.isatty():
        raise InputError("Pipe a stream in: curl -N ... | promptgauge stream, or promptgauge stream < FILE.")
    counter = StreamCounter(
        model,
        cap=cap,
        cap_usd=cap_usd,
        stop_at=stop_at,
        stop_at_estimate=stop_at_estimate,
        expected=expected,
        input_tokens=input_tokens,
    )
    arrivals, seen = counter.transcript.arrivals, 0
    with _display() as show:
        for _ in watch(iter(lambda: sys.stdin.buffer.readline(_MAX_READ), b""), counter):
            if len(arrivals) > seen:
                wait_for(counter.model.vocabulary)  # the pipe holds what comes meanwhile
                answer = [text for block, text in arrivals[seen:] if block.kind == "text" and not block.choice]
                show("" if as_json else "".join(answer), lambda: summary.status(counter))
                seen = len(arrivals)
    counter.transcript.require_events()
    if as_json:
        print_json([summary.to_dict(counter)])
    else:
        for line in filter(None, (summary.outcome(counter), counter.explanation, *counter.warnings)):
            say(line)
    if counter.error and not counter.stopped:
        raise typer.Exit(BAD_INPUT)
    if counter.stopped or counter.within_cap is False:
        raise typer.Exit(OVER)


@contextmanager
def _display() -> Iterator[Callable[[str, Callable[[], str]], None]]:
    """Print text as it comes, above a status line on a terminal. Control-C ends the stream, not the count."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    on_terminal = sys.stderr.isatty()
    shares_screen = on_terminal and sys.stdout.isatty()
    live = Live(console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=10)
    held, is_mid_line = "", False

    def show(text: str, status: Callable[[], str]) -> None:
        nonlocal held, is_mid_line
        text = held + text
        end = len(text)
        if shares_screen:  # the status is redrawn over an unfinished line, so that waits
            end = text.rfind("\n") + 1
        elif ends_in_half_a_pair(text):
            end -= 1
        ready, held = printable(text[:end]), text[end:]
        if ready:
            if shares_screen:
                live.console.out(ready, end="", highlight=False)
            else:
                print(ready, end="", flush=True)
            is_mid_line = not ready.endswith("\n")
        if on_terminal:
            live.update(Text.assemble(printable(held[-1000:] + "\n") if held else "", (status(), "dim")))

    try:
        if on_terminal:
            live.start()
        yield show
    except KeyboardInterrupt:
        pass
    finally:
        live.stop()
        if held or is_mid_line:
            print(printable(held), flush=True)
