"""A request on the dashboard. It owns its error, its limits and its counts, so that none of them outlives it."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple
from uuid import uuid4

from promptgauge.catalog import Model
from promptgauge.core.errors import InputError
from promptgauge.core.examples import Example
from promptgauge.core.parts import Component
from promptgauge.core.request import Request
from promptgauge.counting import Breakdown, model_for
from promptgauge.diagnosis import limits_from
from promptgauge.fitting.confirmed import KnownCount
from promptgauge.inputs import read_request
from promptgauge.inputs.rejections import Rejection, read_rejection
from promptgauge.ui.inputs import Input
from promptgauge.ui.session import Memo

MAX_MODELS = 8
# An edit keeps these shares of the words of the shorter text and of the longer. The second tells a request that was
# cut down from a short one that only has the same field names.
_KEPT_OF_SHORTER, _KEPT_OF_LONGER = 0.8, 0.05


class Settings(NamedTuple):
    """What the user entered beside a request: the provider's error, and limits as keywords for `count`."""

    error: str
    limits: dict[str, int]

    def __bool__(self) -> bool:
        return bool(self.error.strip() or self.limits)


@dataclass(eq=False)
class ShownRequest:
    """A request as it came, what the user entered beside it, and what has been worked out for it."""

    content: Any
    title: str
    input: Input = field(default_factory=Input)  # what the boxes show
    example: Example | None = None
    passages: list[str] | None = None
    error: str = ""  # what the Error box shows
    error_model: str | None = None  # the name of the model that gave the error
    is_error_inherited: bool = False  # it was given for an earlier request, so its limit holds but not its counts
    limits: dict[str, int] = field(default_factory=dict)
    offered: Settings | None = None  # an earlier request's, which one click applies to this one
    moves: dict[str, Component] = field(default_factory=dict)
    confirmed: dict[str, KnownCount] = field(default_factory=dict)  # by the model's name
    counts: Memo[Breakdown] = field(default_factory=lambda: Memo(MAX_MODELS + 1))
    fit_model: str | None = None
    id: str = field(default_factory=lambda: uuid4().hex)  # for the keys of widgets that must not outlive it

    @classmethod
    def from_input(cls, new: Input) -> "ShownRequest":
        """Make one from a paste or an upload."""
        return cls(new.content, new.title("Pasted request"), new)

    @classmethod
    def from_example(cls, example: Example) -> "ShownRequest":
        """Make one from an example, with its made-up limit."""
        return cls(example.request, example.title, example=example, limits=_limits_of(example))

    @cached_property
    def request(self) -> Request:
        """The request as it is read. Raises `InputError` if it cannot be."""
        return read_request(self.content)

    @cached_property
    def own_model(self) -> str | None:
        """The name of the model that the request names, if there is one that can be used."""
        try:
            return model_for(self.request, None).name
        except InputError:  # the page says so when it counts
            return None

    @property
    def settings(self) -> Settings:
        """The error and the limits, without those that an example came with."""
        made_up = _limits_of(self.example) if self.example else {}
        return Settings(self.error, {key: value for key, value in self.limits.items() if value != made_up.get(key)})

    @property
    def error_text(self) -> str:
        """The provider's error as pasted, or the one in the request's own record, or the example's."""
        recorded = self.request.error if self._is_readable() else ""
        return self.error.strip() or recorded or (self.example.error if self.example else "")

    @property
    def rejection(self) -> Rejection | None:
        """What the error says of this request, if it is about length."""
        rejection = read_rejection(self.error_text) if self.error_text else None
        if rejection is None or not self.is_error_inherited:
            return rejection
        # Where the request sets no reserve, the one in the error is the server's own.
        reserve = None if self.request.max_output else rejection.max_output
        return replace(rejection, input_tokens=None, at_least=False, max_output=reserve)

    def rejection_by(self, model: Model) -> Rejection | None:
        """Return the rejection, if this is the model that gave it."""
        return self.rejection if model.name == self.error_model else None

    def limits_on(self, model: Model) -> dict[str, int]:
        """Give keywords for `count`: the limits in this model's error, and over them those that the user set."""
        return {**limits_from(self.rejection_by(model), model), **self.limits}

    def origin_of_limit(self, breakdown: Breakdown) -> str:
        """Say in a few words where the limit that binds a count came from."""
        model, binding = breakdown.basis.model, breakdown.basis.limits.binding
        if binding is None:
            return "not known"
        key, listed = ("limit", model.window) if binding.name == "window" else ("input_limit", model.input_cap)
        if key in self.limits:
            return "set by you" if key in self.settings.limits else "the example's"
        if key in self.limits_on(model):
            return "from the error"
        return "the model's own" if binding.tokens == listed else "set in the request"

    def follow(self, previous: "ShownRequest") -> None:
        """Take the place of another request.

        Settings entered beside an example, or beside text that could not be read, were meant for the request to come.
        An edit inherits them. Any other request is only offered them, until newer ones take their place.
        """
        settings, self.offered = previous.settings, previous.offered
        if not previous.is_error_inherited and (previous.example or not previous._is_readable()):
            self.error, self.limits = settings
        elif settings and _is_edit(previous.content, self.content):
            self.error, self.limits = settings
            if self.error:
                self.error_model, self.is_error_inherited = previous.error_model, True
        elif settings:
            self.offered = settings
        self.moves |= previous._moves_that_hold_in(self)

    def apply_offered(self) -> None:
        """Apply an earlier request's error and limits to this one, where it has none of its own."""
        if self.offered:
            if not self.error.strip():
                self.error, self.is_error_inherited = self.offered.error, bool(self.offered.error)
            self.limits = self.offered.limits | self.limits
            self.offered = None

    def _is_readable(self) -> bool:
        try:
            return self.request is not None
        except InputError:
            return False

    def _moves_that_hold_in(self, other: "ShownRequest") -> dict[str, Component]:
        """Find the moves of parts that `other` has unchanged. A move decides what may be cut."""
        places = {part.path: part.node.path for breakdown in self.counts for part in breakdown.parts}
        held = {}
        for path, component in self.moves.items():
            with suppress(InputError, LookupError, TypeError):
                if other.request.at(places[path]) == self.request.at(places[path]):
                    held[path] = component
        return held


def _limits_of(example: Example) -> dict[str, int]:
    return {"limit": example.limit} if example.limit else {}


def _is_edit(before: Any, after: Any) -> bool:
    texts = (each.decode(errors="ignore") if isinstance(each, bytes) else str(each) for each in (before, after))
    shorter, longer = sorted((Counter(re.findall(r"\w+", text)) for text in texts), key=Counter.total)
    return (shorter & longer).total() >= max(_KEPT_OF_SHORTER * shorter.total(), _KEPT_OF_LONGER * longer.total())
