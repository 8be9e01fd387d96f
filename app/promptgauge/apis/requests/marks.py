"""Cache marks, which gateways accept in any API's body."""

import re

from promptgauge.apis.requests.accounting import Fields
from promptgauge.apis.requests.fields import MARK_KEYS, mapping, string
from promptgauge.core.notices import Path
from promptgauge.core.request import Block, CacheMark, Json, Request, Tool

KNOWN = Fields(" ".join(MARK_KEYS))

_DURATION = re.compile(r"(\d{1,6})([smh])")
_SECONDS = {"s": 1, "m": 60, "h": 3600}


def note(
    request: Request, holder: Json, path: Path, after: Tool | Block | None, keys: tuple[str, ...] = MARK_KEYS
) -> None:
    """Record the mark that `holder` carries, if it has one."""
    for key in keys:
        if holder.get(key) is not None:
            at = (*path, key)
            request.cache_marks.append(CacheMark(at, after, _seconds(string(mapping(holder, key, path), "ttl", at))))


def read_options(request: Request) -> None:
    """Read the settings with which OpenAI's two APIs steer the cache."""
    body, at = request.body, ("prompt_cache_options",)
    options = mapping(body, "prompt_cache_options", ())
    request.automatic_caching = options.get("mode") != "explicit"
    request.cache_lifetime = _seconds(string(options, "ttl", at))
    request.caches_in_memory = string(body, "prompt_cache_retention", ()) in ("in_memory", "in-memory")
    note(request, body, (), None)


def _seconds(duration: str) -> int | None:
    found = _DURATION.fullmatch(duration)
    return int(found[1]) * _SECONDS[found[2]] if found else None
