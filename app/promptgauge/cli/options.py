"""Arguments that several commands share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from promptgauge.errors import InputError
from promptgauge.formats.bounds import MAX_BYTES

RequestFile = Annotated[str, typer.Argument(metavar="FILE", help="A request in any form, or - for standard input.")]
Limit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Override the model's window.")]
InputLimit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Override the model's input cap.")]
MaxOutput = Annotated[int | None, typer.Option(min=0, metavar="N", help="Tokens to reserve for the answer.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print a JSON list of objects.")]


def read_input(file: str) -> bytes:
    """A file or standard input, read no further than shows that it is too large."""
    if file == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    try:
        with Path(file).open("rb") as opened:
            return opened.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file[:200]} cannot be read: {error.strerror}.") from None
