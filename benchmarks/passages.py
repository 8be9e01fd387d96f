"""Recognising passages takes time in proportion to the text, however often a mark is repeated in it."""

import time

from benchmarks.support import report
from promptgauge.inputs import passages, read_request

LINE = "The night shift logs the tank level hourly, and reports any drop to the duty engineer at once."
REPEATED = {
    "headings": f"## Sources\n{LINE}\n",
    "empty headings": "## Sources\n",
    "headings before fences": f"Context:\n```\n{LINE * 3}\n```\n",
    "tags": f"<document>{LINE}</document>\n",
    "tags and fences": f"<document>{LINE}</document>\n```\n{LINE * 3}\n```\n",
    "unclosed tags": "<document></x>",
    "ruled lines": f"The document:\n---\n{LINE}\n---\nWhy?\n---\n",
    "numbers": f"[1] {LINE}\n",
    "questions": "Why?\n\n",
}
FEW, MANY = 2_000, 20_000


def cpu_seconds(text: str) -> float:
    request = read_request([{"role": "user", "content": text}])
    passages.forget()
    started = time.process_time()
    passages.find_passages(request)
    return time.process_time() - started


if __name__ == "__main__":
    for name, piece in REPEATED.items():
        few, many = (min(cpu_seconds(piece * times) for _ in range(3)) for times in (FEW, MANY))
        report(f"Ten times as many {name}, in times as long", many / few, 20, detail=f"{MANY:,} take {many:.2f} s")
