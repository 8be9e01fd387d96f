"""Whatever came back from a call, in any API."""
