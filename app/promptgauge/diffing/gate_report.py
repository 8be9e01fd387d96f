"""A gate's results as rows, and as Markdown for a pull request."""

import html
import re

from promptgauge.core.display import percent, plural
from promptgauge.diffing.gate import CheckedRequest

HEADER = ("Request", "Model", "Result", "Before", "After", "Change")

_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
# Mentions, issue numbers, emoji codes and addresses become links even when escaped. An invisible joiner stops that.
_LINK_START = re.compile(r"@|(?<!&)#(?=\d)|:(?=//|[\w+-]+:)|[wW](?=[wW]{2}\.)")


def verdict(results: list[CheckedRequest]) -> str:
    """Say in one sentence whether the check passed."""
    failed = sum(bool(result.failures) for result in results)
    checked = plural(sum(result.status != "removed" for result in results), "request")
    return f"{failed:,} of {checked} failed the check." if failed else f"{checked} passed the check."


def cells(result: CheckedRequest) -> list[str]:
    """Give a result's cells under `HEADER`."""
    before, after = result.before, result.after
    change = f"{after - before:+,} ({percent(after / before - 1, signed=True)})" if before and after else ""
    sizes = ["" if tokens is None else f"{tokens:,}" for tokens in (before, after)]
    status = f"FAILED, {result.status}" if result.failures else result.status
    return [result.file, result.model or "", status, *sizes, "" if before == after else change]


def markdown(results: list[CheckedRequest]) -> str:
    """Write a table of all that is not simply unchanged, failures first."""
    worth_a_row = [result for result in results if result.status != "unchanged" or result.failures or result.notes]
    lines = [f"**{verdict(results)}**", ""]
    if worth_a_row:
        lines += [f"| {' | '.join(HEADER)} | Why |", "| --- | --- | --- | --: | --: | --: | --- |"]
    for result in sorted(worth_a_row, key=lambda result: not result.failures):
        row = [*cells(result), " ".join(result.failures + result.notes)]
        lines.append(f"| {' | '.join(map(_as_text, row))} |")
    if len(worth_a_row) < len(results):
        lines += ["", f"Unchanged: {len(results) - len(worth_a_row):,}."]
    return "\n".join(lines)


def _as_text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", html.escape(" ".join(text.split()), quote=False))
    return _LINK_START.sub("\\g<0>\u2060", escaped)
