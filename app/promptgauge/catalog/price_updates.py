"""genai-prices' list: the installed one, and a later one that the user has downloaded into the state folder."""

import json
from collections.abc import Iterator
from functools import lru_cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from promptgauge.core import paths
from promptgauge.core.errors import InputError, ProviderError

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot

_MAX_BYTES = 32 << 20  # some twenty times today's list
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


class Download(NamedTuple):
    """A saved list. It is a key to whatever is worked out from it."""

    path: Path
    modified: int
    size: int


class Update(NamedTuple):
    """What a download held, against the prices that were in use before it."""

    models: int
    added: list[str]
    changed: list[str]
    path: Path


def path() -> Path:
    """Say where a download is kept, whether or not there is one."""
    return paths.home() / "prices.json"


def saved() -> Download | None:
    """Identify the download that is in the state folder now."""
    file = path()
    try:
        status = file.stat()
    except OSError:
        return None
    return Download(file, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=2)
def digest(download: Download | None) -> str:
    """Give a fingerprint of a download's content, which is the same on every machine."""
    return sha256(download.path.read_bytes()).hexdigest() if download else ""


@lru_cache(maxsize=2)
def snapshots(download: Download | None) -> "tuple[DataSnapshot, ...]":
    """Give the lists to search, the later first. A model that the later one has dropped keeps its price."""
    from genai_prices.data_snapshot import get_snapshot

    if download is None:
        return (get_snapshot(),)
    try:
        file = json.loads(download.path.read_bytes())
        downloaded, is_later = _snapshot(file["list"]), file["genai_prices"] == version("genai-prices")
    except (OSError, *_MALFORMED):
        raise InputError(f"{download.path} cannot be used. Run `promptgauge models update`, or delete it.") from None
    return (downloaded, get_snapshot()) if is_later else (get_snapshot(), downloaded)


def update(url: str | None = None) -> Update:
    """Download the current list and use it from now on. If that fails, nothing changes."""
    from genai_prices import UpdatePrices

    url = url or UpdatePrices().url
    try:
        listed = json.loads(_fetch(url))
        new = _prices_in(_snapshot(listed))
        if not new or any(number < 0 for number in _numbers_in(listed)):
            raise ValueError
    except _MALFORMED:
        raise ProviderError(f"What {url} sent is not a price list. The prices are unchanged.") from None
    try:
        old = _prices_in(*snapshots(saved()))
    except InputError:  # the damaged file is about to be replaced
        old = _prices_in(*snapshots(None))
    try:
        paths.make_home(paths.home())
        paths.write_file(path(), json.dumps({"genai_prices": version("genai-prices"), "list": listed}).encode())
    except OSError as error:
        raise InputError(f"{path()} cannot be written: {error.strerror}. The prices are unchanged.") from None
    changed = [name for name, prices in new.items() if old.get(name, prices) != prices]
    return Update(len(new), [name for name in new if name not in old], changed, path())


def _fetch(url: str) -> bytes:
    import httpx2

    content = bytearray()
    try:
        with httpx2.stream("GET", url, follow_redirects=True, timeout=20) as response:
            if not response.is_success:
                raise ProviderError(f"{url} answered with status {response.status_code}. The prices are unchanged.")
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > _MAX_BYTES:
                    raise ProviderError(f"{url} sent more than {_MAX_BYTES >> 20} MB. The prices are unchanged.")
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise ProviderError(f"{url} cannot be fetched: {str(error).rstrip('.')}. The prices are unchanged.") from None
    return bytes(content)


def _snapshot(listed: Any) -> "DataSnapshot":
    """Read a list as genai-prices' updater does. That keeps nothing on disk, and has no public way to read a file."""
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import _providers_from_raw
    from genai_prices.units import UnitRegistry, _get_registry

    registry = UnitRegistry(listed["units"]) if isinstance(listed, dict) else _get_registry()
    providers = _providers_from_raw(listed["providers"] if isinstance(listed, dict) else listed, registry)
    return DataSnapshot(providers, from_auto_update=True, _registry=registry)


def _numbers_in(listed: Any) -> Iterator[int | float]:
    """Yield every number in a list. genai-prices would take a negative rate."""
    if isinstance(listed, dict | list):
        for inner in listed.values() if isinstance(listed, dict) else listed:
            yield from _numbers_in(inner)
    elif isinstance(listed, int | float):
        yield listed


def _prices_in(*lists: "DataSnapshot") -> dict[str, object]:
    """Give each model's prices as `SELLER/MODEL`, from the first list that has it."""
    sellers = [seller for snapshot in reversed(lists) for seller in snapshot.providers]
    return {
        f"{seller.id}/{each.id}": (each.prices, each.price_variants) for seller in sellers for each in seller.models
    }
