"""Results go to stdout; messages and progress go to stderr. Users' text is never markup or a terminal code."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from promptgauge.core.text import well_formed

OVER = 1
BAD_INPUT = 2

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Replace the characters that a terminal would act on."""
    return _CONTROL.sub("\ufffd", well_formed(text))


def say(message: str) -> None:
    """Write a message to standard error."""
    print(printable(message), file=sys.stderr)


def print_text(text: str = "") -> None:
    """Write a line of the result."""
    print(printable(text))


def print_json(value: Any) -> None:
    """Write the result as JSON, with amounts as numbers and times in ISO 8601."""

    def plain(item: Any) -> Any:
        if isinstance(item, Decimal):
            return float(item)
        return item.isoformat() if hasattr(item, "isoformat") else str(item)

    print(json.dumps(value, indent=2, default=plain))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, text_columns: int = 1) -> None:
    """Print cells that are formatted already. The first `text_columns` align left, and nothing is cut to fit."""
    from rich.cells import cell_len

    lines = [[printable(cell).replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [cell + gaps[i] if i < text_columns else gaps[i] + cell for i, cell in enumerate(line)]
        print("  ".join(cells).rstrip())


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal. Call what it yields with the share done."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(escape(printable(label)), total=1)
        yield lambda share: bar.update(task, completed=share)
