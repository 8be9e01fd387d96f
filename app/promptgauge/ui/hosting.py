"""A dashboard that others can reach takes no server paths or addresses, and uses none of the server's keys."""

import os
from pathlib import Path

import streamlit as st

from promptgauge.catalog import Model, resolve
from promptgauge.catalog.user_models import LOADABLE
from promptgauge.errors import InputError

_LOOPBACK = {"127.0.0.1", "localhost", "::1", "[::1]"}


def is_hosted() -> bool:
    """Behind a proxy on the same machine it still listens on loopback, but answers to another host name."""
    hosts = st.get_option("server.allowedHosts")
    return st.get_option("server.address") not in _LOOPBACK or not hosts or not set(hosts) <= _LOOPBACK


def chosen_model(name: str) -> Model:
    """Resolve a name that was typed on a page."""
    if not name.startswith(LOADABLE):
        return resolve(name)
    if is_hosted():
        raise InputError(f"A shared dashboard loads no tokenizers by name. Ask its owner to add {name} to models.toml.")
    backend, _, location = name.partition(":")
    local = Path(os.environ.get("PROMPTGAUGE_STARTED_IN", ""), os.path.expanduser(location))  # noqa: PTH111
    return resolve(f"{backend}:{local}" if location and os.path.exists(local) else name)  # noqa: PTH110
