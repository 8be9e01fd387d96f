"""Where a ClickHouse store is. No message repeats the URL, since it holds a password."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from promptgauge.core.errors import InputError

STORE = "PROMPTGAUGE_STORE"
SQL_STORE = "PROMPTGAUGE_SQL_STORE"

_FORMS = (
    "clickhouse://USER:PASSWORD@HOST:PORT/DATABASE (clickhouses:// for TLS, which takes ?ca=FILE) or "
    "chdb:///FOLDER. In a password, write / as %2F, ? as %3F, # as %23 and % as %25"
)
_DATABASE = re.compile(r"[\w-]+", re.ASCII)


@dataclass(frozen=True)
class StoreAddress:
    """A server's HTTP interface, or with `folder` the embedded engine."""

    database: str
    folder: Path | None = None
    host: str = ""
    port: int = 0
    is_secure: bool = False
    ca: Path | None = None  # the certificates that vouch for the server, in place of the system's
    user: str = "default"
    password: str = field(default="", repr=False)

    @classmethod
    def read(cls, url: str, setting: str) -> Self:
        """Read a URL. `setting` names where it came from."""
        refusal = InputError(f"{setting} should be {_FORMS}.")
        try:
            parts = urlsplit(url.strip())
            port, options = parts.port, dict(parse_qsl(parts.query, keep_blank_values=True))
        except ValueError:
            raise refusal from None
        if parts.scheme == "chdb" and not parts.netloc and Path(parts.path).is_absolute():
            address = cls(options.pop("database", "promptgauge"), Path(unquote(parts.path)))
        elif parts.scheme in ("clickhouse", "clickhouses") and parts.hostname:
            is_secure = parts.scheme == "clickhouses"
            ca = Path(os.path.expanduser(options.pop("ca"))) if is_secure and "ca" in options else None  # noqa: PTH111
            if ca and not os.path.isfile(ca):  # noqa: PTH113 - Path's raises for a name that is too long
                raise InputError(f"The file that ?ca= names in {setting} does not exist.")
            address = cls(
                database=parts.path.strip("/") or "promptgauge",
                host=parts.hostname,
                port=port or (8443 if is_secure else 8123),
                is_secure=is_secure,
                ca=ca,
                user=unquote(parts.username or "default"),
                password=unquote(parts.password or ""),
            )
        else:
            raise refusal
        if options or parts.fragment or not _DATABASE.fullmatch(address.database):
            raise refusal
        return address

    @classmethod
    def from_environment(cls, setting: str) -> Self | None:
        """Read an environment variable, if it is set."""
        url = os.environ.get(setting, "").strip()
        return cls.read(url, setting) if url else None

    def __str__(self) -> str:
        return str(self.folder or f"{self.host}:{self.port}/{self.database}")

    def without_password(self, message: str) -> str:
        """Take the password out of what a server, a proxy or the client library said."""
        if not self.password:
            return message
        header = b64encode(f"{self.user}:{self.password}".encode()).decode()
        for form in (header, quote(self.password, safe=""), self.password):
            message = message.replace(form, "***")
        return message
