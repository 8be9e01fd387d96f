"""One call to a model as a log holds it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from promptgauge.core.request import Request
from promptgauge.core.response import Response


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Exchange:
    """A request and what came back, either of which a log may lack."""

    body: Any = None  # the request as it was logged
    request: Request | None = None  # the same, once read. A log's requests share the nodes that they have in common
    response: Response | None = None
    id: str | None = None  # the log's own, which goes before the response's
    batch_key: str | None = None  # finds the request in a batch's input file
    model: str | None = None  # as it was asked for
    provider: str | None = None
    time: datetime | None = None  # when the request was sent, in UTC
    run: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)  # feature, customer and document among them
    stated: Mapping[str, Any] = field(default_factory=dict)  # what else the log says, by the usage table's names
    is_partial: bool = False  # the log may leave out some of the prompt, such as the system prompt and the tools
    follows_compaction: bool = False  # the log says that the history was replaced just before this call
