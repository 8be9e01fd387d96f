"""From a log, or a last request, to runs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, time, timedelta
from functools import cache
from typing import Any, NamedTuple

from promptgauge.caching import Cache
from promptgauge.catalog import Model
from promptgauge.catalog.logged_names import billed_as, known_model, model_name
from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.errors import InputError
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Json, Request
from promptgauge.core.response import Response, Usage
from promptgauge.inputs import read_request
from promptgauge.logs.files import LogFile
from promptgauge.logs.gathering import ExchangeLog, files_of, gather, read_requests
from promptgauge.runs.calls import Call
from promptgauge.runs.grouping import group
from promptgauge.runs.last_request import exchanges_within
from promptgauge.runs.measuring import Measurer, fit_to_usage, read_the_sequence
from promptgauge.runs.misses import find_misses
from promptgauge.runs.replays import chat_model
from promptgauge.runs.run import Run

_LISTED_PROBLEMS = 5


class RunList(list[Run]):
    """The runs of a log, in the order in which they begin. `problems` names each line or call that was not read."""

    def __init__(self, runs: Iterable[Run] = (), problems: Iterable[str] = ()) -> None:
        super().__init__(runs)
        self.problems = list(problems)


def read_runs(
    source: Any, model: str | Model | None = None, *, progress: Callable[[float], None] = lambda share: None
) -> RunList:
    """Read an agent's calls, count each one, and work out what the cache did.

    Args:
        source: A path, text, bytes, or a list of exchanges or of paths. It may hold an exchange log, a HAR file,
            transcripts of Claude Code or Codex, OpenTelemetry spans, or only the last request of a run.
        model: The model of calls that report no usage, or that name none that is known.
        progress: Called with the share of the calls that have been counted.
    """
    files, chosen = files_of(source), chat_model(model) if model else None
    log = gather(files)
    if log.exchanges or log.problems:
        runs = runs_in(log, chosen, progress)
        runs.problems += left_out(log.others)
    else:
        runs = _last_requests(log.others, source, chosen, progress)
    check_some_were_read(map(has_figures, runs), runs.problems)
    return runs


def runs_in(
    log: ExchangeLog, model: Model | None, progress: Callable[[float], None], *, only_costs: bool = False
) -> RunList:
    """Make the runs of a log. With `only_costs`, transcripts whose usage shows all their costs are not counted."""
    needs_counts = not only_costs or any(_needs_counting(exchange) for exchange in log.exchanges)
    unread = read_requests(log.exchanges) if needs_counts else []
    return _runs(log.exchanges, {}, [*log.problems, *unread, *map(str, log.notices)], model, progress)


def _needs_counting(exchange: Exchange) -> bool:
    is_reported = exchange.response is not None and exchange.response.answer_usage.input_tokens is not None
    return exchange.body is not None and not (exchange.history and is_reported)


def left_out(others: Iterable[LogFile]) -> list[str]:
    """Name the files that the user gave beside some logs, and that are no logs themselves."""
    return [f"{file.name} is not a log or a transcript, and was left out." for file in others if not file.was_found]


def has_figures(run: Run) -> bool:
    """Say whether any call of a run has a size."""
    return any(call.prompt or call.is_reported for call in run.calls)


def check_some_were_read(have_figures: Iterable[bool], problems: list[str]) -> None:
    """Refuse an input of which no run has any figure."""
    if not any(have_figures):
        raise InputError(" ".join(["No calls could be read.", *problems[:_LISTED_PROBLEMS]]))


class PlannedCall(NamedTuple):
    """A call that has not been made."""

    body: Json  # in any API's format
    seconds: float  # since the first call
    output_tokens: int  # reasoning included


def planned_run(calls: Iterable[PlannedCall], model: str | Model) -> Run:
    """Count calls on a model, at today's prices. Its `replays.well_cached` and `replays.without_caching` price them."""
    noon = datetime.combine(datetime.now(UTC).date(), time(12), UTC)  # so that no night-time rate comes and goes
    exchanges = [
        Exchange(
            body=body, time=noon + timedelta(seconds=seconds), response=Response(usage=Usage(output_tokens=output))
        )
        for body, seconds, output in calls
    ]
    for exchange in exchanges:
        exchange.run = "plan"
    runs = _runs(exchanges, {}, read_requests(exchanges), chat_model(model), lambda share: None)
    if runs.problems:
        raise InputError(runs.problems[0])
    return runs[0]


def _runs(
    exchanges: list[Exchange],
    last_requests: dict[Exchange, Request],
    problems: list[str],
    chosen: Model | None,
    progress: Callable[[float], None],
) -> RunList:
    grouped = group(exchanges)
    counter = _CallCounter(chosen, problems, lambda done: progress(done / len(exchanges)))
    runs = [Run(name, counter.calls(name, members), last_requests.get(members[0])) for name, members in grouped.items()]
    places = {exchange: place for place, exchange in enumerate(exchanges)}
    _predict(runs, places)
    for run in runs:
        read_the_sequence(run.calls)
        for call in run.calls:
            call.cost = call.price()
        find_misses(run.calls)
    return RunList(runs, problems)


def _last_requests(
    files: Sequence[LogFile], source: Any, model: Model | None, progress: Callable[[float], None]
) -> RunList:
    """Make a run of each file that holds a request."""
    exchanges, last_requests, problems = [], {}, []
    for number, file in enumerate(files, 1):
        try:
            request = read_request(source if file.records else file.start(MAX_BYTES + 1))
            if request.model is None and len(request.messages) < 2:  # as any plain text is read
                raise InputError("This is not a log, a transcript or a request with a conversation in it.")
        except InputError as error:
            if len(files) == 1:
                raise InputError(f"{file.name}: {error}") if file.name else error from None
            problems.append(f"{file.name}: {error}")
            continue
        within = exchanges_within(request, f"run {number}")
        last_requests[within[0]] = request
        exchanges += within
    return _runs(exchanges, last_requests, problems, model, progress)


class _CallCounter:
    def __init__(self, chosen: Model | None, problems: list[str], progress: Callable[[int], None]) -> None:
        self._chosen, self._problems, self._progress = chosen, problems, progress
        self._known = cache(known_model)
        self._model_name = cache(model_name)
        self._billed_as = cache(billed_as)
        self._done = 0

    def calls(self, run: str, exchanges: list[Exchange]) -> list[Call]:
        measurer, calls = Measurer(), []
        for number, exchange in enumerate(exchanges, 1):
            call = self._call(run, number, exchange)
            model = self._chosen if self._chosen and call.model == self._chosen.name else self._known(call.model)
            call.counted_as = model
            if exchange.request and model:
                try:
                    call.prompt = measurer.lay_out(exchange.request, model)
                    call.sizes = measurer.sizes(call.prompt)
                except InputError as error:
                    self._problems.append(f"Call {number} of {run} is not counted: {error}")
                    measurer = Measurer()
            elif exchange.request or (exchange.history and not model):
                named = f"name the unknown model {call.model}" if call.model else "name no model"
                problem = f"Calls that {named} are not counted. Choose a model for them."
                if problem not in self._problems:
                    self._problems.append(problem)
            calls.append(call)
            self._done += 1
            self._progress(self._done)
        return calls

    def _call(self, run: str, number: int, exchange: Exchange) -> Call:
        name = self._model_name(exchange.model, exchange.response.model if exchange.response else None)
        call = Call(run=run, call=number, model=name, exchange=exchange, follows_compaction=exchange.follows_compaction)
        if self._chosen and not (call.is_reported and self._known(name)):
            call.model, call.priced_as = self._chosen.name, self._chosen
        elif name:
            provider = exchange.provider or (exchange.response.provider if exchange.response else None)
            billed, call.provider = self._billed_as(name, exchange.model, provider)
            call.priced_as = self._known(billed) or exchange.model
        return call


def _predict(runs: list[Run], places: dict[Exchange, int]) -> None:
    """Send every run's prompts to one cache in the order of time, as they were counted and as they were reported."""
    calls = [call for run in runs for call in run.calls if call.prompt and not call.failure]
    is_timed = all(call.time for call in calls)
    calls.sort(key=lambda call: ((call.seconds or 0) if is_timed else 0, places[call.exchange]))
    as_counted = Cache()
    for call in calls:
        if call.prompt and not call.exchange.is_partial:
            call.expected = as_counted.send(call.prompt, call.seconds)
    for run in runs:
        fit_to_usage(run.calls)
    # Transcripts hide their system prompts, so nothing says that two of them share one.
    caches: defaultdict[str | None, Cache] = defaultdict(Cache)
    for call in calls:
        assert call.prompt
        is_partial = call.exchange.is_partial
        call.predicted = caches[call.run if is_partial else None].send(call.prompt, call.seconds)
        if is_partial:
            call.expected = call.predicted
