"""`promptgauge collect`"""

import logging
import os
import signal
import sys
from typing import Annotated

import typer

from promptgauge.cli.output import say
from promptgauge.core import paths

app = typer.Typer()


@app.command()
def collect(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 4318,
    address: Annotated[
        str, typer.Option(metavar="HOST", help="Where to listen. Beyond this machine, PROMPTGAUGE_TOKEN must be set.")
    ] = "127.0.0.1",
) -> None:
    """Take usage from services, as OpenTelemetry spans, log events or lines."""
    from promptgauge.collector import server
    from promptgauge.collector.intake import Intake
    from promptgauge.recording.sending import routes

    logging.basicConfig(format="%(asctime)s %(message)s")
    for stop in (signal.SIGINT, signal.SIGTERM):  # passed on once the server has stopped
        signal.signal(stop, lambda *_: sys.exit(0))
    token = routes.token()
    with server.listen(address, port, token) as listener:
        intake = Intake(paths.home())
        host = f"[{address}]" if ":" in address else address
        say(f"Collecting at http://{host}:{listener.getsockname()[1]} into {paths.home()}. Press Ctrl+C to stop.")
        try:
            server.serve(listener, intake, token)
        finally:
            if not intake.close():
                say("Stopped before the store took every row. The rest are in the inbox, for the next report.")
                os._exit(0)  # a normal exit aborts while a thread is inside DuckDB
