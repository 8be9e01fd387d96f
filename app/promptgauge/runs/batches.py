"""Reading many files a few at a time, so that memory follows the largest conversation and not the folder."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from promptgauge.catalog import Model
from promptgauge.core.exchange import Exchange
from promptgauge.logs.files import LogFile
from promptgauge.logs.gathering import files_of, gather
from promptgauge.logs.sessions import is_total
from promptgauge.runs.reading import RunList, check_some_were_read, has_figures, left_out, read_runs, runs_in
from promptgauge.runs.run import Run

T = TypeVar("T")

_WORTH_WORKERS = 2 * 2**20 if sys.platform == "linux" else 50 * 2**20  # bytes. Elsewhere each one starts afresh
_FILES_A_TASK = 4


@dataclass
class Batch(Generic[T]):
    """What was kept of each run of some files, which share no call and no run with any others."""

    files: list[LogFile]
    kept: list[T] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    runs: RunList | None = None  # where this is the only batch
    has_figures: bool = False
    is_log: bool = True
    links: set[object] = field(default_factory=set)  # files that share one of these are read together
    sessions: set[str | None] = field(default_factory=set)  # that its calls belong to, sub-agents' included
    reported: set[str | None] = field(default_factory=set)  # the sessions whose totals or events it has


def read_in_batches(
    source: Any,
    keep: Callable[[Run], T],
    model: Model | None = None,
    *,
    keep_lone: Callable[[Run], T] | None = None,
    only_costs: bool = False,
    workers: int = 1,
    progress: Callable[[float], None] = lambda share: None,
) -> list[Batch[T]]:
    """Read the runs that `read_runs` would, and hold on to only what `keep` makes of each.

    Each file is read alone first. Those that prove to share calls or runs, as a resumed conversation's do, are then
    read again together. `keep_lone` is for one file's only run, which stays open and so may need less.
    """
    files = files_of(source)
    batches: list[Batch[T]] = []
    others: list[LogFile] = []
    if files[1:] or (only_costs and not files[0].records):
        read = partial(_read, keep=keep, model=model, only_costs=only_costs)
        size, done = sum(file.size for file in files) or 1, 0
        alone = []
        with _mapper(workers if size > _WORTH_WORKERS and files[1:] else 1) as mapped:
            for batch in mapped(partial(read, is_trial=len(files) > 1), [[file] for file in files]):
                alone.append(batch)
                done += batch.files[0].size
                progress(done / size)
            others = [batch.files[0] for batch in alone if not batch.is_log]
            groups = _linked([batch for batch in alone if batch.is_log])
            batches = [group[0] for group in groups if not _is_unfinished(group)]
            batches += mapped(read, [[each.files[0] for each in group] for group in groups if _is_unfinished(group)])
    if not batches:
        runs = read_runs(source, model, progress=progress)
        return [Batch(files, list(map(keep if runs[1:] else keep_lone or keep, runs)), runs.problems, runs)]
    batches[0].problems += left_out(others)
    check_some_were_read((batch.has_figures for batch in batches), problems_of(batches))
    return batches


def problems_of(batches: Iterable[Batch[T]]) -> list[str]:
    """List the problems of all the batches, each once."""
    return list(dict.fromkeys(problem for batch in batches for problem in batch.problems))


def reopen(batch: Batch[T], model: Model | None) -> list[Run]:
    """Give a batch's runs whole, which reads its files again unless it was the only one."""
    return batch.runs or runs_in(gather(batch.files), model, lambda share: None)


_SHARED_CACHE = "one cache"  # links the files whose calls are grouped, or whose cache is predicted, across files


def _read(
    files: list[LogFile],
    keep: Callable[[Run], T],
    model: Model | None,
    only_costs: bool,
    is_trial: bool = False,
) -> Batch[T]:
    log = gather(files)
    if not (log.exchanges or log.problems) and log.others:
        return Batch(files, is_log=False)
    links: set[object] = {*log.keys, *(("run", each.run) for each in log.exchanges)} if is_trial else set()
    batch: Batch[T] = Batch(files, links=links)
    for each in log.exchanges if is_trial else ():
        is_report = is_total(each) or each.is_share or not each.conversation
        (batch.reported if is_report else batch.sessions).add(each.conversation or each.run)
    if is_trial and not all(map(_stands_alone, log.exchanges)):
        batch.links.add(_SHARED_CACHE)
        return batch
    runs = runs_in(log, model, lambda share: None, only_costs=only_costs)
    batch.kept, batch.problems, batch.has_figures = list(map(keep, runs)), runs.problems, any(map(has_figures, runs))
    return batch


def _stands_alone(exchange: Exchange) -> bool:
    """Whether a call's run and cost are known whatever other files hold."""
    response = exchange.response
    is_known = response is not None and (response.usage.input_tokens is not None or response.error is not None)
    return bool(exchange.run) and (exchange.is_partial or is_known)


def _is_unfinished(group: list[Batch[T]]) -> bool:
    return len(group) > 1 or _SHARED_CACHE in group[0].links


def _linked(batches: Sequence[Batch[T]]) -> list[list[Batch[T]]]:
    """Group the batches that share a link, directly or through others."""
    leaders = list(range(len(batches)))

    def leader(place: int) -> int:
        while leaders[place] != place:
            leaders[place] = leaders[leaders[place]]
            place = leaders[place]
        return place

    first_with: dict[object, int] = {}
    reported = {session for batch in batches for session in batch.reported if session}
    for place, batch in enumerate(batches):
        for link in batch.links | {("run", session) for session in (batch.sessions | batch.reported) & reported}:
            leaders[leader(place)] = leader(first_with.setdefault(link, place))
        batch.links &= {_SHARED_CACHE}
    groups = defaultdict(list)
    for place, batch in enumerate(batches):
        groups[leader(place)].append(batch)
    return list(groups.values())


@contextmanager
def _mapper(workers: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Give `map`, or one that works in several processes."""
    if workers < 2:
        yield map
        return
    import signal
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    context = get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_DFL))
    try:
        yield lambda work, items: pool.map(work, items, chunksize=_FILES_A_TASK if len(items) > 8 * workers else 1)
    finally:
        pool.shutdown(cancel_futures=True)
