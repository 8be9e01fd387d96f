"""`promptgauge dashboard`"""

import gc
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from promptgauge.core import paths

app = typer.Typer()


@app.command()
def dashboard(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")] = None,
    address: Annotated[str | None, typer.Option(help="Listen here and not only on this machine.")] = None,
    allow_host: Annotated[list[str] | None, typer.Option(help="A host name that browsers use to reach it.")] = None,
    read_only: Annotated[
        bool, typer.Option("--read-only", envvar="PROMPTGAUGE_READ_ONLY", help="Let nobody change what is stored.")
    ] = False,
    browser: Annotated[bool, typer.Option(help="Open it in a browser.")] = True,
) -> None:
    """Open the dashboard."""
    _favour_the_browser()
    from streamlit.web.cli import main as streamlit

    flags = [f"--server.allowedHosts={host}" for host in allow_host or []]
    settings = {"port": port, "address": address, "headless": None if browser else "true"}
    flags += [f"--server.{name}={value}" for name, value in settings.items() if value is not None]
    # Streamlit reads .streamlit/ from the working directory, so relative paths must be settled first.
    os.environ["PROMPTGAUGE_HOME"] = str(paths.home())
    os.environ["PROMPTGAUGE_STARTED_IN"] = str(Path.cwd())
    os.chdir(paths.ROOT)
    os.environ["PROMPTGAUGE_READ_ONLY"] = "1" if read_only else "0"
    for stop in (signal.SIGINT, signal.SIGTERM):  # passed on once the server has stopped; exiting removes the demo log
        signal.signal(stop, lambda *_: sys.exit(0))
    streamlit(["run", str(Path(__file__).parents[1] / "ui" / "server.py"), *flags], prog_name="streamlit")


def _favour_the_browser() -> None:
    """Tune a process that is all ours, which brings the first chart a second or so sooner."""
    gc.set_threshold(20_000)  # loading a vocabulary makes a great many objects and no garbage
    sys.setswitchinterval(0.0005)  # the server sends the page's scripts between turns of the counting thread
