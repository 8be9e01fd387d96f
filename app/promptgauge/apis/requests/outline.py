"""What tells the APIs' bodies apart, gathered once for all of them. A wrong type is not yet an error."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.core.request import Json


@dataclass
class BodyOutline:
    body: Json

    def has(self, keys: str) -> bool:
        """Whether the body sets any of these keys, given with spaces between them."""
        return any(self.body[key] is not None for key in self.body.keys() & keys.split())

    @cached_property
    def model(self) -> str:
        return str(self.body.get("model") or "").lower()

    @cached_property
    def messages(self) -> list[Json]:
        return dicts_in(self.body.get("messages"))

    @cached_property
    def message_keys(self) -> set[str]:
        return set(chain.from_iterable(self.messages))

    @cached_property
    def blocks(self) -> list[Json]:
        lists = [message["content"] for message in self.messages if type(message.get("content")) is list]
        return dicts_in(list(chain.from_iterable(lists)))

    @cached_property
    def block_types(self) -> set[str]:
        return {str(block.get("type")) for block in self.blocks}

    @cached_property
    def block_keys(self) -> set[str]:
        return set(chain.from_iterable(self.blocks))
