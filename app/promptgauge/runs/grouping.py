"""Sorting a log's calls into runs: by their label, else by what their prompts share."""

from collections import defaultdict
from functools import cache
from itertools import accumulate

from promptgauge.core.exchange import Exchange
from promptgauge.core.parts import fingerprint
from promptgauge.core.request import Message, Request, Text

_SYSTEM_OPENING = 200  # characters by which one-off calls are known for the same application's


def group(exchanges: list[Exchange]) -> dict[str, list[Exchange]]:
    """Name the runs, in the order in which they begin."""
    conversations = _Conversations()
    numbers = {each: conversations.find(each) for each in exchanges if not each.run}
    keys = {exchange: exchange.run or conversations.key(numbers[exchange], exchange) for exchange in exchanges}
    grouped: defaultdict[object, list[Exchange]] = defaultdict(list)
    for exchange, key in keys.items():
        grouped[key].append(exchange)
    runs = {}
    for number, (key, members) in enumerate(grouped.items(), 1):
        name = key if isinstance(key, str) else f"run {number}"
        while name != key and name in grouped:
            name += " (unlabelled)"
        runs[name] = members
    return runs


def digest(message: Message) -> int:
    """Identify a message by its content, whatever marks it carries."""
    return hash((message.role, *map(fingerprint, message.blocks)))


def opening_message(request: Request) -> Message | None:
    """Find the message that a conversation begins with, after the system prompt."""
    return next((message for message in request.messages if not message.is_system), None)


class _Conversations:
    """Follows conversations through a log in which they may be interleaved, repeated, edited or cut at the front.

    The messages up to each place in a call are known by one hash, so no call is compared with every conversation.
    """

    def __init__(self) -> None:
        self._digest = cache(digest)
        self._latest: list[int] = []  # each conversation's messages at its last call
        self._calls: list[int] = []
        self._used: list[int] = []  # the place of its last call in the log
        self._waiting: defaultdict[int, dict[int, None]] = defaultdict(dict)  # by `_latest`, the most recent last
        self._by_start: dict[int, int] = {}  # the conversation that last sent these messages, with or without more
        self._by_ending: dict[tuple[int, ...], int] = {}
        self._first_calls: set[int] = set()
        self._last_found: int | None = None
        self._failed: set[int] = set()  # the conversations whose last call did
        self._place = 0

    def find(self, exchange: Exchange) -> int:
        """Number the conversation that a call belongs to, which may be a new one."""
        request = exchange.request
        turns = [each for each in request.messages if not each.is_system] if request else []
        messages = list(map(self._digest, turns))
        starts = list(accumulate(messages, lambda start, message: hash((start, message))))
        is_answered = any(each.role == "assistant" for each in turns)
        number = self._continued(messages, starts, is_answered=is_answered) if messages else None
        if number is None and exchange.follows_compaction:
            number = self._last_found
        whole = starts[-1] if starts else 0
        if number is None:
            number = len(self._latest)
            self._latest.append(whole)
            self._calls.append(0)
            self._used.append(0)
            self._first_calls.add(whole)
        self._waiting[self._latest[number]].pop(number, None)
        self._waiting[whole][number] = None
        self._place += 1
        self._latest[number], self._used[number] = whole, self._place
        self._calls[number] += 1
        self._by_start.update(dict.fromkeys(starts, number))
        self._by_ending[tuple(messages[-2:])] = self._last_found = number
        self._failed.discard(number)
        if exchange.response and exchange.response.error:
            self._failed.add(number)
        return number

    def key(self, number: int, exchange: Exchange) -> object:
        """Give what a call's run is known by. Calls that stand alone make one run if their prompts open alike."""
        request = exchange.request
        if request is None:
            return None
        if self._calls[number] > 1:
            return number
        system = [block for message in request.messages if message.is_system for block in message.blocks]
        opening = next((block.text[:_SYSTEM_OPENING] for block in system if type(block) is Text), "")
        return (
            opening,
            frozenset(tool.name for tool in request.tools),
            bool(opening or request.tools) or self._latest[number],
        )

    def _continued(self, messages: list[int], starts: list[int], *, is_answered: bool) -> int | None:
        def waiting_at(start: int) -> int | None:
            return next(reversed(self._waiting.get(start, {})), None)

        repeated = waiting_at(starts[-1])
        if repeated in self._failed:
            return repeated
        if starts[-1] in self._first_calls:  # the same task, started again
            return None
        # The deepest place at which an earlier call ended: with all before it alike, or else the last two messages.
        for at in reversed(range(len(messages) - 1)):
            if (grown := waiting_at(starts[at])) is not None:
                return grown if repeated is None else max(grown, repeated, key=self._used.__getitem__)
            edited = self._by_ending.get((messages[at - 1], messages[at])) if at and is_answered else None
            if edited is not None and repeated is None:
                return edited
        if repeated is not None or not is_answered:
            return repeated
        alike = [self._by_ending.get(tuple(messages[-2:])), *map(self._by_start.get, reversed(starts))]
        return next((number for number in alike if number is not None), None)
