"""Replacing old tool results with a stub, while their calls stay."""

from promptgauge.core.request import Request, Text, ToolResult

STUB = "[old result removed to save room]"


def older_results(request: Request, keep: int) -> list[ToolResult]:
    """List the tool results before the last `keep`, oldest first, without those that a stub would not shorten."""
    results = [block for message in request.messages for block in message.blocks if isinstance(block, ToolResult)]
    return [result for result in results[: max(len(results) - keep, 0)] if is_worth_a_stub(result)]


def is_worth_a_stub(result: ToolResult) -> bool:
    """Whether the result holds a file, or clearly more text than the stub does."""
    texts = [block.text for block in result.blocks if isinstance(block, Text)]
    return len(texts) < len(result.blocks) or sum(map(len, texts)) > 2 * len(STUB)
