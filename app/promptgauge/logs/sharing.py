"""Reading a log's requests so that what they have in common is read, and kept, once."""

from bisect import bisect_left
from collections import defaultdict, deque
from dataclasses import replace
from itertools import accumulate
from operator import is_
from typing import Any, NamedTuple, TypeVar, cast

from promptgauge.core.exchange import Exchange, History
from promptgauge.core.notices import Notice, Path
from promptgauge.core.request import FirstMessages, Json, Message, Request, Tool, walk
from promptgauge.inputs import read_request

Shared = TypeVar("Shared", Message, Tool)

_CONVERSATION_KEYS = ("messages", "input", "contents")
_CANDIDATES = 16  # versions of one place in a request, as runs that take turns in a log have


class _Transcribed(NamedTuple):
    """A transcript's request, with what it takes to cut the earlier ones from it."""

    settings: Json  # its body, without the messages and the model
    request: Request
    lengths: dict[History, int]  # the messages in each history that leads up to its own


class SharingReader:
    """Give it a log's bodies last first: most are then the start of one that it has read."""

    def __init__(self) -> None:
        self._longest: dict[str | None, Request] = {}  # by run
        self._transcribed: dict[str | None, _Transcribed] = {}  # by run
        self._seen: defaultdict[tuple[str, Path], deque[tuple[Any, Any]]] = defaultdict(
            lambda: deque(maxlen=_CANDIDATES)
        )

    def request_of(self, exchange: Exchange) -> Request | None:
        """Read a call's request. A transcript's earlier calls are cut from its later ones, and keep an empty body."""
        history, later = exchange.history, self._transcribed.get(exchange.run)
        settings = {**exchange.body, "model": None} if history else {}
        if history and later and later.lengths.get(history) and later.settings == settings:
            key = next(key for key, value in settings.items() if value == [])
            return _cut(later.request, key, later.lengths[history], exchange.body, exchange.body.get("model"))
        body = exchange.whole_body()
        request = None if body is None else self.read(body, exchange.run)
        if history and request and not request.cache_marks:
            self._transcribed[exchange.run] = _Transcribed(settings, request, _lengths(history))
        return request

    def read(self, body: Any, run: str | None) -> Request:
        """Read a body, with the nodes of earlier ones wherever it has the same content in the same place."""
        longest = self._longest.get(run)
        request = _as_start_of(longest, body) if longest and isinstance(body, dict) else None
        if request is None:
            request = self._longest[run] = read_request(body)
            self._share(request)
        return request

    def _share(self, request: Request) -> None:
        request.messages = [self._shared(request, message) for message in request.messages]
        request.tools = [self._shared(request, tool) for tool in request.tools]
        if request.cache_marks:
            blocks = [block for message in request.messages for block in walk(message.blocks)]
            nodes: dict[Any, Any] = {(type(node), node.path): node for node in (*request.tools, *blocks)}
            for mark in request.cache_marks:
                if mark.after is not None:
                    mark.after = nodes.get((type(mark.after), mark.after.path), mark.after)

    def _shared(self, request: Request, node: Shared) -> Shared:
        sent, seen = request.at(node.path), self._seen[request.format, node.path]
        for earlier_sent, earlier in seen:
            if type(earlier) is type(node) and _is_same(sent, earlier_sent):
                return earlier
        seen.appendleft((sent, node))
        return node


def _as_start_of(longer: Request, body: Json) -> Request | None:
    """Cut a request down to `body`, if that is the same request with fewer messages."""
    key = next((key for key in _CONVERSATION_KEYS if isinstance(body.get(key), list)), None)
    if key is None or longer.cache_marks or body.keys() != longer.body.keys():
        return None
    length, whole = len(body[key]), longer.body[key]
    shortened = {**longer.body, key: whole[:length]} if isinstance(whole, list) else None
    if shortened is None or not _is_same(shortened, body):
        return None
    return _cut(longer, key, length, shortened, longer.model)


def _cut(longer: Request, key: str, length: int, body: Json, model: str | None) -> Request:
    """Keep the first `length` entries of the conversation under `key`."""

    def is_cut(node: Message | Notice) -> bool:
        return node.path[:1] == (key,) and (len(node.path) == 1 or int(node.path[1]) >= length)

    whole = longer.messages.whole if isinstance(longer.messages, FirstMessages) else longer.messages
    messages = FirstMessages(whole, bisect_left(longer.messages, True, key=is_cut))
    notices = [notice for notice in longer.notices if not is_cut(notice)]
    return replace(longer, body=body, model=model, messages=cast(list[Message], messages), notices=notices)


def _lengths(history: History) -> dict[History, int]:
    steps = [history]
    while earlier := steps[-1].earlier:
        steps.append(earlier)
    steps.reverse()
    return dict(zip(steps, accumulate(len(step.added) for step in steps), strict=True))


def _is_same(one: Any, other: Any) -> bool:
    """Compare JSON values with their keys' order, which changes what a provider caches."""
    if one is other:
        return True
    return bool(one == other) and _has_same_order(one, other)


def _has_same_order(one: Any, other: Any) -> bool:
    if type(one) is dict:
        return list(one) == list(other) and _has_same_order(list(one.values()), list(other.values()))
    if type(one) is list and not all(map(is_, one, other)):
        return all(a is b or type(a) is str or _has_same_order(a, b) for a, b in zip(one, other, strict=True))
    return True
