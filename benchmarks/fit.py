"""Halving a long conversation, against counting it. Both start with nothing cached."""

import promptgauge as pg
from benchmarks.support import conversation, forget, report, seconds


def halve(model: str) -> None:
    request = {**conversation(), "model": model}
    total = pg.count(request).total
    fitted = pg.fit(request, limit=total // 2)
    counting = seconds(lambda: pg.count(request), repeat=5, before=lambda: forget(model))
    fitting = seconds(lambda: pg.fit(request, limit=total // 2), repeat=5, before=lambda: forget(model))
    detail = (
        f"{len(request['messages']):,} messages, {total:,} to {fitted.breakdown.total:,} tokens, "
        f"count {counting:.3f} s, fit {fitting:.3f} s"
    )
    report(f"Halving a conversation for {model}, in counts of it", fitting / counting, 3, detail=detail)


if __name__ == "__main__":
    halve("gpt-4o")
    halve("claude-sonnet-4-6")
