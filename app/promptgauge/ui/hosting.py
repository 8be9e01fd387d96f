"""A dashboard that others can reach takes no server paths or addresses, and uses none of the server's keys.

A read-only one changes nothing that is stored, either.
"""

import os
from pathlib import Path
from typing import Any

import streamlit as st

from promptgauge.catalog import Model, resolve
from promptgauge.catalog.names import from_hub_address
from promptgauge.catalog.user_models import LOADABLE
from promptgauge.core.errors import InputError

READ_ONLY = "This dashboard is read-only."

_LOOPBACK = {"127.0.0.1", "localhost", "::1", "[::1]"}


def is_hosted() -> bool:
    """Behind a proxy on the same machine it still listens on loopback, but answers to another host name."""
    if is_read_only():  # paths on the server are no business of people who may only look
        return True
    hosts = st.get_option("server.allowedHosts")
    return st.get_option("server.address") not in _LOOPBACK or not hosts or not set(hosts) <= _LOOPBACK


def is_read_only() -> bool:
    """Say whether the dashboard was started with --read-only."""
    return os.environ.get("PROMPTGAUGE_READ_ONLY") == "1"


def change_button(label: str, **options: Any) -> bool:
    """Show a button that changes what is stored. When read-only it is disabled, and never counts as pressed."""
    if is_read_only():
        options |= {"disabled": True, "help": READ_ONLY}
        st.button(label, **options)
        return False
    return st.button(label, **options)


def chosen_model(name: str) -> Model:
    """Resolve a name that was typed on a page."""
    name = from_hub_address(name)
    if not name.startswith(LOADABLE):
        return resolve(name)
    if is_hosted():
        raise InputError(f"A shared dashboard loads no tokenizers by name. Ask its owner to add {name} to models.toml.")
    backend, _, location = name.partition(":")
    local = Path(os.environ.get("PROMPTGAUGE_STARTED_IN", ""), os.path.expanduser(location))  # noqa: PTH111
    return resolve(f"{backend}:{local}" if location and os.path.exists(local) else name)  # noqa: PTH110
