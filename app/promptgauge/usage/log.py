"""Recording exchanges from a live service."""

import logging
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from promptgauge import paths
from promptgauge.catalog.calibration import load_calibration
from promptgauge.usage import inbox, rows
from promptgauge.usage.reports import Reports
from promptgauge.usage.schema import Row
from promptgauge.usage.values import checked, now

_logger = logging.getLogger("promptgauge")


class UsageLog(Reports):
    """The usage log in `home`, by default the state folder. Any number of threads and processes may share it."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self.home = paths.home() if home is None else Path(home).expanduser().absolute()

    def __repr__(self) -> str:
        return f"UsageLog({str(self.home)!r})"

    def record(
        self,
        request: Any,
        response: Any,
        *,
        feature: str | None = None,
        customer: str | None = None,
        document: str | None = None,
        passages: Sequence[str] | None = None,
        app_estimate: int | None = None,
        id: str | None = None,
        time: datetime | str | float | None = None,
        model: str | None = None,
        provider: str | None = None,
    ) -> bool:
        """Log one exchange, keeping counts and no text. Never raises: it warns, and says whether the row is on disk.

        Args:
            request: The body as sent, or a fit's result. None logs the usage alone.
            response: A dict or an SDK object, just its usage, or the error of a failed request.
            passages: The texts in the request that are passages, in place of recognising them.
            app_estimate: The application's own estimate of the input tokens.
            id: Defaults to the response's. An id that is logged again is still one request.
            time: Defaults to the response's, else now.
            model: For APIs that name the model only in the address.
            provider: Who served the request, where that is not the model's maker. It decides the price.
        """
        labels = {"feature": feature, "customer": customer, "document": document, "app_estimate": app_estimate}
        given = {**labels, "id": id, "time": time, "model": model, "provider": provider}
        return write(self.home, request, outcome(response, given), passages)

    def flush(self, timeout: float | None = None) -> bool:
        """Wait until every call that this process has logged is on disk, and say whether it is.

        A normal exit does this. Call it where a process is frozen or ended without one, as a serverless function is.
        """
        from promptgauge.usage import background

        return background.flush(timeout) and inbox.catch_up()


def outcome(response: Any, given: Row) -> Row:
    """The columns that need no counting. What the caller gave goes before what the response says."""
    said: Row = {"status": "ok", "unreported": True}
    with warning("The response could not be read, so its usage is not logged"):
        said = rows.response_columns(response)
    row: Row = {"id": uuid.uuid4().hex, "time": now()}
    for name, value in [*said.items(), *given.items()]:
        if value is not None:
            with warning("A field is left out of the usage log"):
                row |= checked({name: value})
    return row


def write(home: Path, request: Any, row: Row, passages: Sequence[str] | None = None) -> bool:
    """Count the request, if there is one, and append the row."""
    if "model" not in row and isinstance(request, dict):
        with warning("A field is left out of the usage log"):
            row = row | checked({"model": request.get("model")})
    if request is not None:
        calibration = None
        with warning("The calibration is not applied"):
            calibration = load_calibration(home)
        with warning("The request could not be counted, so only its usage is logged"):
            counted = rows.request_columns(request, row.get("model"), passages=passages, calibration=calibration)
            row = row | checked(counted)
    with warning("The usage log cannot be written; the record waits for the next one"):
        inbox.append(home, row)
        return True
    return False


@contextmanager
def warning(consequence: str) -> Iterator[None]:
    """Logging must never break the request that it logs, whatever goes wrong."""
    try:
        yield
    except Exception as error:
        _logger.warning("%s: %s", consequence, error)
