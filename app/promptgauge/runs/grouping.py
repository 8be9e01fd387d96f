"""Sorting a log's calls into runs: by their label, else by what their prompts share."""

from collections import defaultdict
from functools import cache
from itertools import pairwise, takewhile
from operator import eq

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
    """Follows conversations through a log in which they may be interleaved, edited or cut at the front."""

    def __init__(self) -> None:
        self._digest = cache(digest)
        self._latest: list[list[int]] = []  # each conversation's messages at its last call
        self._calls: list[int] = []
        self._by_opening: defaultdict[int, list[int]] = defaultdict(list)
        self._by_ending: dict[tuple[int, ...], int] = {}
        self._last_found: int | None = None

    def find(self, exchange: Exchange) -> int:
        """Number the conversation that a call belongs to, which may be a new one."""
        request = exchange.request
        messages = [self._digest(each) for each in request.messages if not each.is_system] if request else []
        number = self._continued(messages) if messages else None
        if number is None and exchange.follows_compaction:
            number = self._last_found
        if number is None:
            number = len(self._latest)
            self._latest.append([])
            self._calls.append(0)
        if messages and self._latest[number][:1] != messages[:1]:
            self._by_opening[messages[0]].append(number)
        self._latest[number] = messages
        self._calls[number] += 1
        self._by_ending[tuple(messages[-2:])] = self._last_found = number
        return number

    def key(self, number: int, exchange: Exchange) -> object:
        """Give what a call's run is known by. Calls that stand alone make one run if their prompts open alike."""
        request = exchange.request
        if request is None:
            return None
        system = [block for message in request.messages if message.is_system for block in message.blocks]
        opening = next((block.text[:_SYSTEM_OPENING] for block in system if type(block) is Text), "")
        if self._calls[number] > 1 or not (opening or request.tools):
            return number
        return opening, frozenset(tool.name for tool in request.tools)

    def _continued(self, messages: list[int]) -> int | None:
        def agreement(number: int) -> tuple[bool, int]:
            shared = sum(takewhile(bool, map(eq, self._latest[number], messages)))
            return shared == len(self._latest[number]), shared

        alike = self._by_opening.get(messages[0])
        if not alike:
            endings = (self._by_ending.get(pair) for pair in reversed(list(pairwise(messages))))
            return next((number for number in endings if number is not None), None)
        best = max(reversed(alike), key=agreement)
        starts_again = len(messages) == 1 and len(self._latest[best]) > 1
        return None if starts_again else best
