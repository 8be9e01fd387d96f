"""Recording exchanges from a live service."""

import logging
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from time import monotonic
from typing import Any

from promptgauge.apis import read_response
from promptgauge.catalog.calibration import load_calibration
from promptgauge.core import forks, paths
from promptgauge.core.response import Response
from promptgauge.core.schema import Row
from promptgauge.core.values import checked, now
from promptgauge.recording import inbox, rows, sending, worker

_logger = logging.getLogger("promptgauge")
_OWN_COLUMNS = ("feature", "customer", "document", "run")


class Recorder:
    """Writes calls to the usage log in `home`, by default the state folder. Threads and processes may share it.

    With `send_to`, a collector's address, rows only wait in `home` until a background thread has sent them there. It
    defaults to PROMPTGAUGE_SEND_TO, which "" overrides. The collector's token comes from PROMPTGAUGE_TOKEN.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None, *, send_to: str | None = None) -> None:
        self.home = paths.home() if home is None else Path(home).expanduser().absolute()
        self._route = sending.route(self.home, send_to)
        if self._route:
            sending.resume(self._route)

    def __repr__(self) -> str:
        send_to = f", send_to={self._route.address!r}" if self._route else ""
        return f"{type(self).__name__}({str(self.home)!r}{send_to})"

    def record(
        self,
        request: Any,
        response: Any,
        *,
        feature: str | None = None,
        customer: str | None = None,
        document: str | None = None,
        run: str | None = None,
        labels: Mapping[str, str] | None = None,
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
            response: A dict, an SDK's object, a result of LangChain or pydantic-ai, just the usage, or an error.
            run: Names the task or conversation that the call is a step of.
            labels: Any others to filter and group by, such as {"release": "2.1"}.
            passages: The texts in the request that are passages, in place of recognising them.
            app_estimate: The application's own estimate of the input tokens.
            id: Defaults to the response's. An id that is logged again is still one request.
            time: Defaults to the response's, else now.
            model: For APIs that name the model only in the address.
            provider: Who served the request, where that is not the model's maker. It decides the price.
        """
        given = {"feature": feature, "customer": customer, "document": document, "run": run, "labels": labels}
        facts = {"app_estimate": app_estimate, "id": id, "time": time, "model": model, "provider": provider}
        with forks.no_fork():
            return write(self, request, outcome(request, read_or_warn(response), given | facts), passages)

    def flush(self, timeout: float | None = None) -> bool:
        """Wait until every call that this process has logged is on disk, and say whether it is.

        A normal exit does this. Call it where a process is frozen or ended without one, as a serverless function is.
        With `send_to` it waits until the collector has them: for `timeout` seconds, or without one for a single try.
        """
        start = monotonic()
        if not (worker.flush(timeout) and inbox.catch_up()):
            return False
        left = None if timeout is None else timeout - (monotonic() - start)
        return self._route is None or sending.flush(self._route, left)


def read_or_warn(answer: Any) -> Response:
    """Read what came back, with a warning if its usage is missing or unreadable."""
    with warning("The response could not be read, so its usage is not logged"):
        response = read_response(answer)
        if not (response.usage.reported() or response.error or response.is_pending):
            _logger.warning("No usage was found in this %s, so the call has no cost.", type(answer).__name__)
        return response
    return Response()


def outcome(request: Any, response: Response, given: Row) -> Row:
    """Give the columns that need no counting. What the caller gave goes before what the response says."""
    said: Row = {"status": "ok", "unreported": True}
    with warning("The response could not be read, so its usage is not logged"):
        said = rows.response_columns(response, request.get("model") if isinstance(request, dict) else None)
    row: Row = {"id": uuid.uuid4().hex, "time": now()}
    for name, value in [*said.items(), *_with_own_columns(given).items()]:
        if value is not None:
            with warning("A field is left out of the usage log"):
                row |= checked({name: value})
    return row


def _with_own_columns(given: Row) -> Row:
    """A label that has a column goes into it, or reports by that column would miss it."""
    labels = given.get("labels")
    if not isinstance(labels, Mapping):
        return given
    own = {name: labels[name] for name in _OWN_COLUMNS if name in labels and given.get(name) is None}
    return given | own | {"labels": {name: label for name, label in labels.items() if name not in _OWN_COLUMNS}}


def write(log: Recorder, request: Any, row: Row, passages: Sequence[str] | None = None) -> bool:
    """Count the request, if there is one, and append the row."""
    if request is not None and forks.is_safe():
        calibration = None
        with warning("The calibration is not applied"):
            calibration = load_calibration(log.home)
        with warning("The request could not be counted, so only its usage is logged"):
            counted = rows.request_columns(request, row.get("model"), passages=passages, calibration=calibration)
            row = row | checked(counted)
    with warning("The usage log cannot be written; the record waits for the next one"):
        if log._route:
            sending.append(log._route, row)
        else:
            inbox.append(log.home, row)
        return True
    return False


@contextmanager
def warning(consequence: str) -> Iterator[None]:
    """Logging must never break the request that it logs, whatever goes wrong."""
    try:
        yield
    except Exception as error:
        _logger.warning("%s: %s", consequence, error)
