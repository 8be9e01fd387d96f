"""What a result says about itself besides its figures."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Path = tuple[str | int, ...]

NoticeKind = Literal[
    "note",  # worth knowing
    "unseen",  # the provider counts something that we cannot, so a range has no upper bound
    "cost",  # a cost may be incomplete, or rests on an assumption
    "alert",  # needs action
]


@dataclass(frozen=True, slots=True)
class Notice:
    """A sentence for the user. Code goes by its `kind` and `path`, never by its words."""

    text: str  # with a path, it continues the sentence that the path begins
    kind: NoticeKind = "note"
    path: Path = ()

    def __str__(self) -> str:
        return f"{show_path(self.path)} {self.text}" if self.path else self.text


def of_kind(notices: Iterable[Notice], kind: NoticeKind) -> list[Notice]:
    """Pick the notices of one kind."""
    return [notice for notice in notices if notice.kind == kind]


def show_path(path: Path) -> str:
    """Write `("messages", 1, "content")` as `messages[1].content`."""
    return "".join([f"[{step}]" if isinstance(step, int) else f".{step}" for step in path])[1:]
