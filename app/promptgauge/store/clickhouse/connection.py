"""Connecting to ClickHouse, and saying plainly what failed."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa
from filelock import FileLock

from promptgauge.core.errors import InputError
from promptgauge.core.install import missing_extra
from promptgauge.store.clickhouse.address import StoreAddress

if TYPE_CHECKING:
    from clickhouse_connect.driver import client as driver

Client: TypeAlias = "driver.Client"

OLDEST_SERVER = "24.10"

_CONNECT_SECONDS = 5
_GREETING_SECONDS = 10
_SILENT_SECONDS = 120  # a query that is at work reports its progress more often
_NATIVE_PORTS = (9000, 9440)


@contextmanager
def client_for(
    address: StoreAddress, *, settings: Mapping[str, Any], seconds: float = _SILENT_SECONDS
) -> Iterator[Client]:
    """Connect, with those settings that the account may change. The embedded engine lets one process in at a time."""
    with ExitStack() as held:
        try:
            import clickhouse_connect

            # It would log what the server said, which may repeat the password. The error says as much.
            logging.getLogger("clickhouse_connect").setLevel(logging.CRITICAL)
            with plain_errors(address):
                if address.folder:
                    address.folder.mkdir(0o700, parents=True, exist_ok=True)
                    held.enter_context(FileLock(address.folder / "promptgauge.lock", poll_interval=0.01))
                    place: dict[str, Any] = {
                        "interface": "chdb",
                        "path": str(address.folder),
                        "settings": dict(settings),
                    }
                else:
                    place = _server(address)
                client = held.enter_context(closing(clickhouse_connect.get_client(**place)))
                if not address.folder:
                    _set_up(client, address, settings)
                    wait_for_answers(client, seconds)
        except ImportError:
            raise missing_extra("This store", "chdb" if address.folder else "clickhouse") from None
        yield client


def wait_for_answers(client: Client, seconds: float) -> None:
    """Set how long a server may be silent."""
    from urllib3 import Timeout

    client.timeout = Timeout(connect=_CONNECT_SECONDS, read=seconds)  # type: ignore[attr-defined]


def server_setting(client: Client, name: str) -> str | None:
    """Give the value that a setting has in the account's profile."""
    return setting.value if (setting := client.server_settings.get(name)) else None


def _set_up(client: Client, address: StoreAddress, settings: Mapping[str, Any]) -> None:
    if not client.min_version(OLDEST_SERVER):
        raise InputError(
            f"{address} runs ClickHouse {client.server_version}, and the log needs {OLDEST_SERVER} or later."
        )
    if server_setting(client, "readonly") != "1":
        for name, value in settings.items():
            client.set_client_setting(name, value)


def cause_of(error: Exception, address: StoreAddress) -> str:
    """Give the part of the client's error that a person can use."""
    message = address.without_password(str(error))
    if "is for clickhouse-client program" in message or (
        "DB::Exception" not in message and address.port in _NATIVE_PORTS
    ):
        return f"{address.port} is the port of ClickHouse's native protocol. Give its HTTP port, 8123, or 8443 for TLS"
    if "CERTIFICATE_VERIFY_FAILED" in message:
        return "its certificate is not trusted for this name. For a private CA, add ?ca=/PATH/TO/ca.pem to the URL"
    if refused := re.search(r"\[Errno -?\d+\] ([^'\"(\n]+)|(timed out)", message):
        return (refused[1] or refused[2]).strip(" :").lower()
    if "DB::Exception" not in message and "response" in message:
        # Something else answered. Its words are cut short by the client, perhaps in the middle of the password.
        status = re.search(r"HTTP status \d+", message)
        return f"it answered with {status[0]}" if status else "its answer is not ClickHouse's"
    message = re.sub(r"\s*\((version|for url) .*", "", message.rpartition("DB::Exception: ")[2], flags=re.DOTALL)
    return " ".join(message.split())[:400].rstrip(".")


def _server(address: StoreAddress) -> dict[str, Any]:
    return {
        "host": address.host,
        "port": address.port,
        "secure": address.is_secure,
        "username": address.user,
        "password": address.password,
        "ca_cert": str(address.ca) if address.ca else None,
        "autogenerate_session_id": False,
        "connect_timeout": _CONNECT_SECONDS,
        "send_receive_timeout": _GREETING_SECONDS,
    }


@contextmanager
def plain_errors(address: StoreAddress) -> Iterator[None]:
    from clickhouse_connect.driver.exceptions import ClickHouseError
    from urllib3.exceptions import HTTPError

    try:
        yield
    except (ClickHouseError, HTTPError, OSError, pa.ArrowInvalid) as error:
        raise InputError(
            f"The ClickHouse store at {address} cannot be used: {cause_of(error, address)}. Check that it is running, "
            "and that its address and account are right. Recorded rows wait in the inbox meanwhile."
        ) from None
