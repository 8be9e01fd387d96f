"""Recording exchanges from a live service."""

import logging
import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from promptgauge.apis.responses.reading import read_response
from promptgauge.catalog import user_models
from promptgauge.catalog.calibration import load_calibration
from promptgauge.core import lifecycle, paths
from promptgauge.core.identity import call_key, is_placeholder
from promptgauge.core.response import Response
from promptgauge.core.schema import Row
from promptgauge.core.values import checked, now
from promptgauge.recording import rows
from promptgauge.recording.process import this_process
from promptgauge.recording.sending import routes

_logger = logging.getLogger("promptgauge")
_OWN_COLUMNS = ("feature", "customer", "document", "run")

CountColumns = Callable[[Any], Row]  # gives a request's columns, where the usual count would not


class Recorder:
    """Writes calls to the usage log in `home`, by default the state folder. Threads and processes may share it.

    With `send_to`, a collector's address, rows only wait in `home` until a background thread has sent them there. It
    defaults to PROMPTGAUGE_SEND_TO, which "" overrides. The collector's token comes from PROMPTGAUGE_TOKEN.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None, *, send_to: str | None = None) -> None:
        self.home = paths.home() if home is None else Path(home).expanduser().absolute()
        self._route = routes.route(self.home, send_to)
        if self._route and self._route.has_files():  # which an earlier process left
            this_process().sender(self._route).wake()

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
        with lifecycle.no_fork():  # not around the write, whose file lock waits for a fork
            row = outcome(request, read_or_warn(response), given | facts)
        return write(self, row | counted(self, request, row.get("model"), passages))

    def flush(self, timeout: float | None = None) -> bool:
        """Wait until every call that this process has logged is counted and on disk, and say whether it is.

        A normal exit does this. Call it where a process is frozen without one, as a serverless function is.
        With `send_to` it waits until the collector has them: for `timeout` seconds, or without one for a single try.
        Once a call has been lost, or the collector has rejected one, it is never true again.
        """
        return this_process().flush(self.home, self._route, timeout)


def read_or_warn(answer: Any) -> Response:
    """Read what came back, with a warning if its usage is missing or unreadable."""
    with warning("The response could not be read, so its usage is not logged"):
        response = read_response(answer)
        if not (response is answer or response.usage.reported() or response.error or response.is_pending):
            _logger.warning("No usage was found in this %s, so the call has no cost.", type(answer).__name__)
        return response
    return Response()


def outcome(request: Any, response: Response, given: Row) -> Row:
    """Give the columns that need no counting. What the caller gave goes before what the response says."""
    reported: Row = {"status": "ok", "unreported": True}
    with warning("The response could not be read, so its usage is not logged"):
        reported = rows.response_columns(response, request.get("model") if isinstance(request, dict) else None)
    row: Row = {}
    for name, value in [*reported.items(), *_with_own_columns(given).items()]:
        if value is not None:
            try:
                row |= checked({name: value})
            except Exception as error:
                _logger.warning("A field is left out of the usage log: %s", error)
    if is_placeholder(row.get("id", "none")):
        row["id"] = uuid.uuid4().hex
    time = now()
    if response.is_pending or response.is_background:  # its creation and its result share nothing but the id
        key = call_key({"id": row["id"]})
    else:  # with no time of its own, an id that is recorded again that day is still one call
        key = call_key({"time": datetime.combine(time, datetime.min.time())} | row)
    return {"time": time, "row_key": key} | row


def _with_own_columns(given: Row) -> Row:
    """A label that has a column goes into it, or reports by that column would miss it."""
    labels = given.get("labels")
    if not isinstance(labels, Mapping):
        return given
    own = {name: labels[name] for name in _OWN_COLUMNS if name in labels and given.get(name) is None}
    return given | own | {"labels": {name: label for name, label in labels.items() if name not in _OWN_COLUMNS}}


def counted(
    log: Recorder,
    request: Any,
    model: str | None,
    passages: Sequence[str] | None,
    count: CountColumns | None = None,
) -> Row:
    """Give the columns of a request that `model` answered, by `count` if that is given."""
    if request is None or not lifecycle.is_safe():
        return {}
    with lifecycle.no_fork(), warning("The request could not be counted, so only its usage is logged"):
        if count:
            return checked(count(request))
        calibration = None
        with warning("The calibration is not applied"):
            calibration = load_calibration(log.home)
        columns = checked(rows.request_columns(request, model, passages=passages, calibration=calibration))
        if "method" not in columns and (name := columns.get("model")):
            advice = f"Say what it is like in {user_models.path()}."
            message = f"The model {name!r} is unknown, so its calls are logged with no components. {advice}"
            this_process().warn_once((log.home, name), message)
        return columns
    return {}


def write(log: Recorder, row: Row) -> bool:
    """Append a checked row to the log's inbox, and say whether it is on disk."""
    with warning("The usage log cannot be written; the record waits for the next one"):
        this_process().append(log.home, log._route, row)
        return True
    return False


@contextmanager
def warning(consequence: str) -> Iterator[None]:
    """Logging must never break the request that it logs, whatever goes wrong."""
    try:
        yield
    except Exception as error:
        _logger.warning("%s: %s", consequence, error)
