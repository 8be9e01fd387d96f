"""Where a log sends its rows: the address, the token, and the folder in which they wait."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from promptgauge.core.errors import InputError
from promptgauge.recording import inbox

LINES_PATH = "/v1/usage"
TOKEN_VARIABLE = "PROMPTGAUGE_TOKEN"
FOLDER_PREFIX = "to-"


@dataclass(frozen=True)
class SendingRoute:
    """From a state folder to a collector."""

    home: Path
    address: str
    token: str | None = field(repr=False)

    @property
    def subfolder(self) -> str:
        """Each address has its own, so that rows go neither into a local report nor to another collector."""
        return FOLDER_PREFIX + re.sub(r"[^\w.]+", "-", self.address.partition("://")[2])[:200]

    @property
    def spool(self) -> Path:
        return inbox.folder(self.home) / self.subfolder

    def has_files(self) -> bool:
        """Say whether the spool holds anything."""
        with suppress(OSError):
            return any(self.spool.glob("*.jsonl"))
        return False


def token() -> str | None:
    """Read the collector's token from the environment."""
    value = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{TOKEN_VARIABLE} goes into an HTTP header, so it may hold only printable ASCII characters.")
    return value or None


def route(home: Path, send_to: str | None) -> SendingRoute | None:
    """Check where a log is to send its rows. None if it keeps them."""
    address = (os.environ.get("PROMPTGAUGE_SEND_TO", "") if send_to is None else send_to).strip()
    if not address:
        return None
    if not _is_plain_address(address):  # which is not quoted, as it may hold a secret
        raise InputError(
            "send_to (or PROMPTGAUGE_SEND_TO) should be a collector's address, such as http://collector:4318, "
            f"with no password or query. A token goes in {TOKEN_VARIABLE}."
        )
    return SendingRoute(home, re.sub(r"(/v1/(usage|traces))?/*$", "", address), token())


def _is_plain_address(address: str) -> bool:
    try:
        parts = urlsplit(address)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and has_host and not re.search(r"[@?#\s]", address)
