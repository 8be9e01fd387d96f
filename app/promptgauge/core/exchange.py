"""One call to a model as a log holds it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from promptgauge.core.request import Json, Request
from promptgauge.core.response import Response


@dataclass(slots=True, eq=False)
class History:
    """A conversation up to some point. A transcript's calls share these, so it takes no more room than its text."""

    earlier: "History | None"
    added: list[Json]  # the messages that follow those of `earlier`

    def messages(self) -> list[Json]:
        """List all the messages, oldest first."""
        steps = [self]
        while earlier := steps[-1].earlier:
            steps.append(earlier)
        return [message for step in reversed(steps) for message in step.added]


@dataclass(slots=True, kw_only=True, eq=False)
class Exchange:
    """A request and what came back, either of which a log may lack. A table's row has only what it has `stated`."""

    body: Any = None  # the request as it was logged. In a transcript, its list of messages is left empty for `history`
    history: History | None = None
    request: Request | None = None  # the body, once read. A log's requests share the nodes that they have in common
    response: Response | None = None
    id: str | None = None  # the log's own, which goes before the response's
    digest: bytes | None = None  # of the record, where the call has no id
    batch_key: str | None = None  # finds the request in a batch's input file
    model: str | None = None  # as it was asked for
    provider: str | None = None
    time: datetime | None = None  # when the request was sent, in UTC
    run: str | None = None
    conversation: str | None = None  # the run that a person began: this one, or the one that started this sub-agent
    project: str | None = None  # the name of the folder in which an agent worked
    project_parents: tuple[str, ...] = ()  # the folders above that, which tell two projects of one name apart
    first_prompt: str | None = None  # of the run, for a title. It is the user's text, so no usage log keeps it
    labels: Mapping[str, str] = field(default_factory=dict)  # feature, customer and document among them
    stated: Mapping[str, Any] = field(default_factory=dict)  # what else the log says, by the usage table's names
    is_partial: bool = False  # the log may leave out some of the prompt, such as the system prompt and the tools
    is_share: bool = False  # of a session's total. It gives way to the figures that another file has for the calls
    follows_compaction: bool = False  # the log says that the history was replaced just before this call

    @property
    def requests(self) -> int | None:
        """How many calls this sums: 1, unless it is a total. None for a total that does not say."""
        requests: int | None = self.stated.get("requests", 1)
        return requests

    def whole_body(self) -> Any:
        """Give the request with its history, in a time that grows with that history. None if it has no messages."""
        if self.history is None:
            return self.body
        messages = self.history.messages()
        return {key: messages if value == [] else value for key, value in self.body.items()} if messages else None
