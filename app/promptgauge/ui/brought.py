"""A request that was brought to the dashboard. It owns all that is said of it, so that nothing outlives it."""

from contextlib import suppress
from dataclasses import dataclass, field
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


class Circumstances(NamedTuple):
    """What the user said about a request: the provider's error, and limits as keywords for `count`."""

    error: str
    limits: dict[str, int]


@dataclass(eq=False)
class Brought:
    """The request as it came, what the user said about it, and what has been worked out for it."""

    content: Any
    title: str
    pasted: str = ""  # what the Request box shows
    example: Example | None = None
    passages: list[str] | None = None
    error: str = ""  # what the Error box shows
    error_model: str | None = None  # the name of the model that gave the error
    limits: dict[str, int] = field(default_factory=dict)
    set_aside: Circumstances | None = None  # the previous request's, which one click applies to this one
    moves: dict[str, Component] = field(default_factory=dict)
    confirmed: dict[str, KnownCount] = field(default_factory=dict)  # by the model's name
    counted: dict[str, tuple[str, Breakdown]] = field(default_factory=dict)
    fit_model: str | None = None
    id: str = field(default_factory=lambda: uuid4().hex)  # for the keys of widgets that must not outlive it

    @classmethod
    def from_example(cls, example: Example) -> "Brought":
        """An example, with its made-up limit."""
        return cls(example.request, example.title, example=example, limits=_limits_of(example))

    @cached_property
    def request(self) -> Request:
        """Raises `InputError` if what was brought cannot be read."""
        return read_request(self.content)

    @cached_property
    def own_model(self) -> str | None:
        """The name of the model that the request names, if there is one that can be used."""
        try:
            return model_for(self.request, None).name
        except InputError:  # the page says so when it counts
            return None

    @property
    def error_text(self) -> str:
        """The provider's error as pasted, or the example's."""
        return self.error.strip() or (self.example.error if self.example else "")

    @property
    def rejection(self) -> Rejection | None:
        """What the error says, if it is about length."""
        return read_rejection(self.error_text) if self.error_text else None

    def rejection_by(self, model: Model) -> Rejection | None:
        """The rejection, if this is the model that gave it."""
        return self.rejection if model.name == self.error_model else None

    def limits_on(self, model: Model) -> dict[str, int]:
        """Keywords for `count`: the limits in this model's error, and over them those that the user set."""
        return {**limits_from(self.rejection_by(model), model), **self.limits}

    def origin_of_limit(self, breakdown: Breakdown) -> str:
        """Where the limit that binds a count came from, in a few words."""
        model, binding = breakdown.basis.model, breakdown.basis.limits.binding
        if binding is None:
            return "not known"
        key, listed = ("limit", model.window) if binding.name == "window" else ("input_limit", model.input_cap)
        if key in self.limits:
            return "set by you" if key in self._said().limits else "the example's"
        if key in self.limits_on(model):
            return "from the error"
        return "the model's own" if binding.tokens == listed else "set in the request"

    def follow(self, previous: "Brought") -> None:
        """Take the place of another request.

        What was said beside an example, or beside text that could not be read, was meant for the request to come.
        What was said of a real request is only offered, since it would misjudge, say, that request once fitted.
        """
        said = previous._said()
        if previous.example or not previous._is_readable():
            self.error, self.limits = said
            self.set_aside = previous.set_aside
        elif said.error or said.limits:
            self.set_aside = said
        self.moves |= previous._moves_that_hold_in(self)

    def take_back(self) -> None:
        """Apply the previous request's error and limits to this one."""
        if self.set_aside:
            self.error = self.error or self.set_aside.error
            self.limits = self.set_aside.limits | self.limits
            self.set_aside = None

    def _said(self) -> Circumstances:
        made_up = _limits_of(self.example) if self.example else {}
        return Circumstances(
            self.error, {key: value for key, value in self.limits.items() if value != made_up.get(key)}
        )

    def _is_readable(self) -> bool:
        try:
            return self.request is not None
        except InputError:
            return False

    def _moves_that_hold_in(self, other: "Brought") -> dict[str, Component]:
        """Those of parts that `other` has unchanged, as after an edit elsewhere. A move decides what may be cut."""
        places = {part.path: part.node.path for _, counted in self.counted.values() for part in counted.parts}
        held = {}
        for path, component in self.moves.items():
            with suppress(InputError, LookupError, TypeError):
                if other.request.at(places[path]) == self.request.at(places[path]):
                    held[path] = component
        return held


def _limits_of(example: Example) -> dict[str, int]:
    return {"limit": example.limit} if example.limit else {}
