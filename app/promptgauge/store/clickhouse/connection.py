"""Connecting to ClickHouse, and saying plainly what failed."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa
from filelock import FileLock

from promptgauge.core import paths
from promptgauge.core.errors import InputError
from promptgauge.core.install import missing_extra
from promptgauge.store.clickhouse.address import StoreAddress

if TYPE_CHECKING:
    from clickhouse_connect.driver import client as driver

Client: TypeAlias = "driver.Client"

_CONNECT_SECONDS = 5
_ANSWER_SECONDS = 3600


@contextmanager
def client_for(
    address: StoreAddress, *, settings: Mapping[str, Any], seconds: float = _ANSWER_SECONDS
) -> Iterator[Client]:
    """Connect. The embedded engine lets one process in at a time, so others wait until this one leaves."""
    with ExitStack() as held:
        try:
            import clickhouse_connect

            # It would log what the server said, which may repeat the password. The error says as much.
            logging.getLogger("clickhouse_connect").setLevel(logging.CRITICAL)
            with plain_errors(address):
                if address.folder:
                    address.folder.mkdir(0o700, parents=True, exist_ok=True)
                    if (address.folder / "promptgauge.lock").exists():  # so the folder is a store's
                        paths.restrict(address.folder)
                    held.enter_context(FileLock(address.folder / "promptgauge.lock", poll_interval=0.01))
                    place: dict[str, Any] = {"interface": "chdb", "path": str(address.folder)}
                else:
                    place = _server(address) | {"connect_timeout": _CONNECT_SECONDS, "send_receive_timeout": seconds}
                client = held.enter_context(closing(clickhouse_connect.get_client(settings=dict(settings), **place)))
        except ImportError:
            raise missing_extra("This store", "chdb" if address.folder else "clickhouse") from None
        yield client


def cause_of(error: Exception, address: StoreAddress) -> str:
    """Give the part of the client's error that a person can use."""
    message = address.without_password(str(error))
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
        "autogenerate_session_id": False,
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
