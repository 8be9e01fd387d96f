"""Checking a folder of request files against its baseline."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from promptgauge.core.bounds import check_size
from promptgauge.core.display import percent
from promptgauge.core.errors import InputError
from promptgauge.counting import Breakdown, count, model_for
from promptgauge.diffing.baseline import Baseline, BaselineEntry, PrefixLink, entry_for, read_baseline, write_baseline
from promptgauge.diffing.changes import Change, changes_between
from promptgauge.inputs import read_request

Status = Literal["unchanged", "changed", "recounted", "new", "removed", "unreadable"]

SUFFIXES = (".json", ".yaml", ".yml", ".txt")  # of the files in a folder that are taken as requests


@dataclass(frozen=True, kw_only=True)
class GateRules:
    max_growth: float  # as a share of the baseline
    stable_prefix: bool = False
    models: Sequence[str] = ()  # by default each request's own
    limits: dict[str, Any] = field(default_factory=dict)  # keywords of `count`


@dataclass(kw_only=True)
class CheckedRequest:
    """One file on one model."""

    file: str  # relative to the baseline's folder
    model: str | None
    status: Status
    before: int | None = None
    after: int | None = None
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check(paths: Sequence[Path], baseline_path: Path, rules: GateRules, *, update: bool) -> list[CheckedRequest]:
    """Count each request and judge it. With `update`, growth is accepted and the baseline is written anew.

    No calibration is applied, so that every machine gets the same figures.
    """
    if not (update or baseline_path.exists()):
        raise InputError(f"{baseline_path} does not exist. Run with --update to create it, and commit it.")
    old = read_baseline(baseline_path) if baseline_path.exists() else {}
    folder = baseline_path.absolute().parent
    files = {_name(file, folder): file for file in _request_files(paths, baseline_path)}
    new: Baseline = {}
    results: list[CheckedRequest] = []
    for name, file in sorted(files.items()):
        try:
            breakdowns = _counted(file, rules)
        except InputError as error:
            cause = str(getattr(error, "cause", error))
            results.append(CheckedRequest(file=name, model=None, status="unreadable", failures=[cause]))
            continue
        new[name] = {}
        for breakdown in breakdowns:
            new[name][breakdown.model], links = entry_for(breakdown)
            earlier = _earlier(old.get(name, {}), breakdown.model, is_own_model=not rules.models)
            results.append(_judged(name, breakdown, earlier, new[name][breakdown.model], links, rules, update=update))
    roots = [Path(os.path.normpath(path.absolute())) for path in paths]
    for name in sorted(old.keys() - files.keys()):
        if any(Path(os.path.normpath(folder / name)).is_relative_to(root) for root in roots):
            results += [
                CheckedRequest(file=name, model=m, status="removed", before=it.total) for m, it in old[name].items()
            ]
        else:  # outside the paths that were asked for
            new[name] = old[name]
    if update and all(result.status != "unreadable" for result in results):
        write_baseline(baseline_path, new)
    return results


def _request_files(paths: Sequence[Path], baseline: Path) -> Iterator[Path]:
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        inside = (file for file in path.rglob("*") if file.suffix.lower() in SUFFIXES and file.is_file())
        shown = (file for file in inside if not any(part.startswith(".") for part in file.relative_to(path).parts))
        yield from (file for file in (shown if path.is_dir() else [path]) if file.resolve() != baseline.resolve())


def _name(file: Path, folder: Path) -> str:
    return Path(os.path.relpath(file, folder)).as_posix()


def _counted(file: Path, rules: GateRules) -> list[Breakdown]:
    try:
        check_size(file.stat().st_size)
        request = read_request(file.read_bytes())
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror}.") from None
    names: Sequence[str | None] = list(dict.fromkeys(rules.models)) or [None]
    return [count(request, model_for(request, name), **rules.limits) for name in names]


def _earlier(entries: dict[str, BaselineEntry], model: str, *, is_own_model: bool) -> tuple[str, BaselineEntry] | None:
    """Find what a count is compared with. A request that now names another model is still the same request."""
    if model in entries:
        return model, entries[model]
    return next(iter(entries.items())) if is_own_model and len(entries) == 1 else None


def _judged(
    name: str,
    breakdown: Breakdown,
    earlier: tuple[str, BaselineEntry] | None,
    now: BaselineEntry,
    links: list[PrefixLink],
    rules: GateRules,
    *,
    update: bool,
) -> CheckedRequest:
    result = CheckedRequest(file=name, model=breakdown.model, status="new", after=now.total)
    if breakdown.verdict == "over":
        largest = max(breakdown.parts, key=lambda part: part.tokens)
        result.failures.append(
            f"{breakdown.reason} The largest part is {largest.label}, with {largest.tokens:,} tokens."
        )
    elif breakdown.verdict != "fits":
        result.notes.append(breakdown.reason)
    if rules.stable_prefix and len(now.cached_prefix) < 2:  # the first link is the model
        result.notes.append("It has no cache mark, tools or system prompt, so there is no prefix to keep stable.")
    if earlier is None:
        return result
    old_model, then = earlier
    result.before = then.total
    if then.content == now.content:
        result.status = "unchanged" if then.total == now.total else "recounted"
        if then.total != now.total:
            cause = f"tokenizer, {then.tokenizer} to {now.tokenizer}" if then.tokenizer != now.tokenizer else "rules"
            result.notes.append(f"The request is the same. It counts differently because of the new {cause}.")
        return result
    result.status = "changed"
    changes = changes_between(then.parts, now.parts)
    expected: float = then.total
    if old_model != breakdown.model:
        result.notes.append(f"The baseline was counted on {old_model}.")
    elif then.tokenizer != now.tokenizer:
        expected *= _recount_ratio(then, now)
        result.notes.append(f"The tokenizer changed too, which alone would give about {round(expected):,} tokens.")
    objections = result.notes if update else result.failures
    growth = now.total / max(expected, 1) - 1
    if growth > rules.max_growth + 1e-9:
        objections.append(f"It grew by {percent(growth)}, past {percent(rules.max_growth)}. {_largest(changes)}")
    elif changes:
        result.notes.append(_largest(changes))
    broken = _first_changed(then.cached_prefix, links)
    if broken:
        (objections if rules.stable_prefix else result.notes).append(f"The cached prefix changed at {broken}.")
    return result


def _recount_ratio(then: BaselineEntry, now: BaselineEntry) -> float:
    """Measure what a new tokenizer does to the parts that stayed the same."""
    old = {part.fingerprint: part.tokens for part in then.parts}
    same = [(old[part.fingerprint], part.tokens) for part in now.parts if part.fingerprint in old]
    old_tokens = sum(tokens for tokens, _ in same)
    return sum(tokens for _, tokens in same) / old_tokens if old_tokens else 1.0


def _largest(changes: list[Change]) -> str:
    if not changes:
        return "No part changed, so the cause is a setting or the model."
    change = max(changes, key=lambda change: (change.tokens > 0, abs(change.tokens)))
    others = f" {len(changes) - 1:,} more changed." if len(changes) > 1 else ""
    return f"{change.label} was {change.kind} ({change.path}, {change.tokens:+,} tokens).{others}"


def _first_changed(cached: list[PrefixLink], prompt: list[PrefixLink]) -> str | None:
    for place, link in enumerate(cached):
        if place >= len(prompt) or prompt[place].digest != link.digest:
            return link.path
    return None
