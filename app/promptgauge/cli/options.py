"""Arguments that several commands share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.errors import InputError, UnreadableRequestError
from promptgauge.core.request import Request
from promptgauge.inputs import read_request
from promptgauge.inputs.pasted import as_plain_text

_FILE = typer.Argument(metavar="FILE", help="A request in any form, or - for standard input.")
RequestFile = Annotated[str, _FILE]
OptionalRequestFile = Annotated[str | None, _FILE]
Limit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Override the model's window.")]
InputLimit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Override the model's input cap.")]
MaxOutput = Annotated[int | None, typer.Option(min=0, metavar="N", help="Tokens to reserve for the answer.")]
PlainText = Annotated[bool, typer.Option("--plain-text", help="Take the file as one message, whatever it looks like.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print a JSON list of objects.")]


def read_request_file(file: str, *, plain_text: bool) -> Request:
    """Read the request in a file or on standard input, for a command that has --plain-text."""
    content = read_input(file)
    try:
        return read_request(as_plain_text(content) if plain_text else content)
    except UnreadableRequestError as error:
        raise InputError(f"{error.cause} To take it as plain text, add --plain-text.") from None


def read_input(file: str) -> bytes:
    """Read a file or standard input, no further than shows that it is too large."""
    if file == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    try:
        with Path(file).open("rb") as opened:
            return opened.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file[:200]} cannot be read: {error.strerror}.") from None
