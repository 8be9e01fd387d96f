"""Two made-up requests that differ as they might after a careless deploy."""

import json

from promptgauge.core.examples import examples
from promptgauge.core.request import Json

STORY = "Two made-up calls of a coding agent, after a deploy that put the time into its system prompt."


def example_pair() -> tuple[Json, Json]:
    """Give the agent's request as it was two messages ago, and as it is."""
    text, role = examples()["agent"].request, "You are a coding agent"
    first, second = (
        json.loads(text.replace(role, f"It is 2026-03-02 {at}. {role}")) for at in ("09:14:02", "09:14:37")
    )
    return first | {"messages": first["messages"][:-2]}, second
