"""Accounting for every field of a body: each is read, or known not to affect the count, or reported.

Each API's folder describes its bodies in `known.py` with the two types here. The check is a pass of its own, so the
readers take only what they understand, and a field that nobody has classified can never vanish.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from promptgauge.core.notices import Notice, Path, show_path
from promptgauge.core.request import Json, Request

STORED = "brings in content that the provider holds"
NOT_COUNTED = "is not counted"

_UNKNOWN = "is not a field that promptgauge knows, and is not counted"
_LISTED_SETTINGS = 5


class Fields:
    """The keys of one kind of object. Names are given as one string, with spaces between them.

    Args:
        read: Keys that the reader takes whole.
        ignored: Keys that do not affect the count, whatever they hold.
        inside: Keys whose object, or list of objects, has fields of its own to account for.
        opens: Keys that leave the range open when they are set, each with the rest of the sentence that says why.
    """

    def __init__(
        self,
        read: str = "",
        *,
        ignored: str = "",
        inside: Mapping[str, "Known"] | None = None,
        opens: Mapping[str, str] | None = None,
    ) -> None:
        self.inside, self.opens = dict(inside or {}), dict(opens or {})
        self.settled = frozenset(f"{read} {ignored}".split()) - self.inside.keys() - self.opens.keys()
        self.read = self.settled.intersection(read.split())

    def __or__(self, more: "Fields") -> "Fields":
        read, settled = " ".join(self.read | more.read), " ".join(self.settled | more.settled)
        return Fields(read, ignored=settled, inside=self.inside | more.inside, opens=self.opens | more.opens)


def _type_of(item: Json) -> str:
    return str(item.get("type") or "")


@dataclass
class Variants:
    """Objects of several kinds, told apart by `kind_of`. The reader reports as a whole any kind that is not listed."""

    kinds: dict[str, Fields]
    reported: str = ""  # patterns for the kinds that are known to be reported, so that a test can tell new ones
    kind_of: Callable[[Json], str] = _type_of


Known = Fields | Variants
# Why an unread field opens the range, or None for a mere number or switch, by its holder's id and its key.
_Reasons = dict[tuple[int, str], str | None]


def account_for(request: Request, known: Known, path: Path = ()) -> None:
    """Report each field of the body, or of its part at `path`, that was not read and may affect the count."""
    root = request.at(path)
    reasons: _Reasons = {}
    _check([root], known, reasons)
    if not reasons:
        return
    unread = list(_located(root, path, reasons))
    reported_whole = {notice.path for notice in request.unseen}
    unread = [(path, why) for path, why in unread if len(path) == 1 or path[:-1] not in reported_whole]
    request.notices += [Notice(why, "unseen", path) for path, why in unread if why]
    if settings := [show_path(path) for path, why in unread if not why]:
        more = f" and {len(settings) - _LISTED_SETTINGS:,} more" if len(settings) > _LISTED_SETTINGS else ""
        listed = ", ".join(settings[:_LISTED_SETTINGS]) + more
        request.notices.append(Notice(f"These unknown settings hold no text, and are taken to cost nothing: {listed}."))


def _check(values: list[Any], known: Known, reasons: _Reasons) -> None:
    """Check all the objects of one kind at once, which for a long conversation is far quicker than one by one."""
    if set(map(type, values)) <= {str, type(None)}:
        return
    if lists := [value for value in values if type(value) is list]:
        _check(list(chain.from_iterable(lists)), known, reasons)
    holders = [value for value in values if type(value) is dict]
    if isinstance(known, Variants):
        by_kind = defaultdict(list)
        for holder in holders:
            by_kind[known.kind_of(holder)].append(holder)
        for kind in by_kind.keys() & known.kinds.keys():
            _check(by_kind[kind], known.kinds[kind], reasons)
        return
    keys = set(chain.from_iterable(holders)) - known.settled
    for key in keys & known.inside.keys():
        _check([holder.get(key) for holder in holders], known.inside[key], reasons)
    if unread := keys - known.inside.keys():
        for holder in holders:
            for key in unread & holder.keys():
                if holder[key]:
                    is_setting = isinstance(holder[key], int | float)
                    reasons[id(holder), key] = known.opens.get(key, None if is_setting else _UNKNOWN)


def _located(value: Any, path: Path, reasons: _Reasons) -> Iterator[tuple[Path, str | None]]:
    """Find the path of each unread field, in the body's order."""
    if type(value) is list:
        for index, item in enumerate(value):
            yield from _located(item, (*path, index), reasons)
    elif type(value) is dict:
        for key, inner in value.items():
            if (id(value), key) in reasons:
                yield (*path, key[:60]), reasons[id(value), key]
            elif type(inner) is not str:
                yield from _located(inner, (*path, key), reasons)


# What an SDK's or a gateway's call takes beside the body, and which pasted code therefore holds.
CALL_OPTIONS = Fields(
    ignored="""extra_headers extra_query timeout max_retries num_retries api_key api_base base_url api_version
    headers custom_llm_provider drop_params litellm_call_id litellm_trace_id litellm_metadata caching tags"""
)
