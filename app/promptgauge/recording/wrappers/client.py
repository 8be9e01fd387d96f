"""Logging every call that a client makes to a model."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from promptgauge.core.errors import InputError
from promptgauge.recording import rows
from promptgauge.recording.recorder import Recorder, warning
from promptgauge.recording.wrappers import google, stainless
from promptgauge.recording.wrappers.call import LogSettings
from promptgauge.recording.wrappers.fitter import fit_keywords

Client = TypeVar("Client")


def logged(
    client: Client,
    log: Recorder | None = None,
    *,
    feature: str | None = None,
    customer: str | None = None,
    document: str | None = None,
    run: str | None = None,
    labels: Mapping[str, str] | None = None,
    app_estimate: int | None = None,
    passages: Sequence[str] | None = None,
    provider: str | None = None,
    capture: str | os.PathLike[str] | None = None,
    fit: bool | Mapping[str, Any] | None = None,
) -> Client:
    """Copy an Anthropic, OpenAI or google-genai client, so that its calls to a model are logged.

    The copy shares the client's connections. Given a client that is already logged, it keeps that one's log and labels
    and adds these, which is how to label one call: `logged(client, customer="acme").messages.create(...)`.

    Args:
        capture: A file to append each whole request to, prompt text included, with its response's usage.
        fit: True, or `fit`'s keywords, to fit each request before it is sent. One that is rejected for its length is
            fitted to the error's figures and sent once more. A request that cannot be fitted raises InputError.

    The other arguments are those of `UsageLog.record`.
    """
    sdk = next((sdk for sdk in (stainless, google) if sdk.recognises(client)), None)
    if sdk is None:
        raise InputError(
            f"logged() takes a google-genai, Anthropic or OpenAI client, not {type(client).__name__}. "
            "Log other calls with UsageLog.record."
        )
    if not isinstance(log, Recorder | None):
        raise InputError(f"logged() takes a UsageLog after the client, not {type(log).__name__}.")
    if not isinstance(labels, Mapping | None):
        raise InputError(f'labels should be a mapping such as {{"release": "2.1"}}, not {type(labels).__name__}.')
    if not isinstance(capture, str | os.PathLike | None) or (capture is not None and Path(capture).is_dir()):
        raise InputError(f'capture should name a file, such as "run.jsonl", not {capture!r}.')
    before = vars(client).get("promptgauge_settings") or LogSettings(log or Recorder(), sdk.host_columns(client))
    given = {
        "feature": feature,
        "customer": customer,
        "document": document,
        "run": run,
        "labels": None if labels is None else {**before.columns.get("labels", {}), **labels},
        "app_estimate": app_estimate,
        "provider": provider,
    }
    settings = LogSettings(
        log or before.log,
        before.columns | {name: value for name, value in given.items() if value is not None},
        before.passages if passages is None else passages,
        before.capture if capture is None else Path(capture).expanduser().absolute(),
        before.fit if fit is None else fit_keywords(fit),
    )
    with warning("The client's host is not known"):
        rows.host_at(sdk.address(client))  # its first use loads the price list, for which no call should wait
    return cast(Client, sdk.logged_copy(client, settings))
