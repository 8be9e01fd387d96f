"""What each document costs on each model, and what they come to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean, quantiles
from typing import Any, NamedTuple

from promptgauge.catalog import Model
from promptgauge.catalog.calibration import Calibration
from promptgauge.catalog.limits import Verdict
from promptgauge.core.notices import Notice
from promptgauge.core.parts import Method, least_sure
from promptgauge.core.ranges import Range, added
from promptgauge.documents.chunking import Chunked, in_chunks
from promptgauge.documents.measure import Count, Measured, Profile
from promptgauge.documents.quoting import CallPricer, Workload
from promptgauge.documents.tasks import Task

_VAGUE = 5  # times the likely cost. A range that reaches higher says too little to rank a model by


@dataclass(frozen=True, kw_only=True)
class Quote:
    """One document on one model."""

    document: str
    profile: Profile
    counted: Count
    pricer: CallPricer = field(repr=False)
    input: Range[int]  # of one request with the whole document
    answer: int
    output: int  # the answer and the reasoning
    verdict: Verdict
    reason: str
    cost: Range[float] | None  # of its chunks if it is over; None if there is no price, or no way to send it
    chunked: Chunked | None

    @property
    def model(self) -> str:
        return self.pricer.model.name

    @property
    def method(self) -> Method:
        return least_sure(self.counted.method, self.pricer.method)

    @property
    def calls(self) -> int | None:
        """The calls that the document takes. None where there is no way to send it."""
        if self.chunked:
            return self.chunked.calls
        return None if self.verdict == "over" else 1

    @property
    def call_sizes(self) -> list[int]:
        """The likely input tokens of each call."""
        return [request.likely for request in self.chunked.requests] if self.chunked else [self.input.likely]

    @property
    def billed(self) -> "Billed":
        """The tokens of all its calls together, which come to its cost."""
        return self.billed_for(self.chunked.requests if self.chunked else [self.input])

    def billed_for(self, requests: list[Range[int]]) -> "Billed":
        return Billed(added(requests), self.pricer.cached * len(requests), self.output * len(requests))

    @property
    def notices(self) -> list[Notice]:
        """Those of this document, without those that the model gives for any."""
        return [notice for notice in self.counted.notices if notice not in self.pricer.notices]


class Billed(NamedTuple):
    input: Range[int]
    cached: int  # of the input
    output: int


class Failure(NamedTuple):
    document: str
    model: str | None  # None where the file could not be read at all
    error: str


@dataclass(frozen=True, kw_only=True)
class Summary:
    """All the documents on one model. The money is None unless every one of them has a cost."""

    model: str
    method: Method
    over: int  # how many documents do not fit
    mean_input: float
    p95_input: float
    mean_cached: float
    mean_output: float
    mean: Range[float] | None = None
    p95: Range[float] | None = None
    total: Range[float] | None = None
    month: Range[float] | None = None
    output_share: float = 0  # of the cost

    @property
    def is_ranked(self) -> bool:
        """Whether its cost is known well enough to be called the cheapest or the dearest."""
        return self.mean is not None and self.mean.high is not None and self.mean.high <= self.mean.likely * _VAGUE


@dataclass(frozen=True, kw_only=True)
class Quotation:
    task: Task
    workload: Workload
    calibration: Calibration | None
    documents: list[Measured]
    pricers: list[CallPricer]
    quotes: list[Quote]
    failures: list[Failure]
    summaries: list[Summary]  # cheapest first, then those that are not ranked

    @property
    def priced(self) -> int:
        """How many documents have a cost on some model."""
        return len({quote.document for quote in self.quotes if quote.cost})

    def records(self) -> list[dict[str, Any]]:
        """Give a row for each document and model. What is not known is None."""
        quotes = {(quote.document, quote.model): quote for quote in self.quotes}
        errors = {(failure.document, failure.model): failure.error for failure in self.failures}
        pairs = [(document, pricer.model.name) for document in self.documents for pricer in self.pricers]
        return [
            {
                "document": document.name,
                "model": model,
                **_figures(quotes.get((document.name, model))),
                "error": document.error or errors.get((document.name, model)),
            }
            for document, model in pairs
        ]


def estimate(
    documents: Sequence[Measured],
    models: Sequence[Model],
    task: Task,
    workload: Workload,
    *,
    calibration: Calibration | None = None,
) -> Quotation:
    """Price documents that were measured on these models. It counts none of them again."""
    pricers = [
        CallPricer(model, task, workload, calibration) for model in {model.name: model for model in models}.values()
    ]
    quotes, failures = [], []
    for document in documents:
        if document.profile is None:
            failures.append(Failure(document.name, None, document.error or ""))
            continue
        for pricer in pricers:
            if isinstance(counted := document.counts[pricer.model.name], str):
                failures.append(Failure(document.name, pricer.model.name, counted))
            else:
                quotes.append(quote(document.name, document.profile, counted, pricer))
    readable = sum(document.profile is not None for document in documents)
    by_model = ([each for each in quotes if each.pricer is pricer] for pricer in pricers)
    summaries = [_summary(own, readable, workload) for own in by_model if own]
    summaries.sort(
        key=lambda summary: (summary.mean is None, not summary.is_ranked, summary.mean and summary.mean.likely)
    )
    return Quotation(
        task=task,
        workload=workload,
        calibration=calibration,
        documents=list(documents),
        pricers=pricers,
        quotes=quotes,
        failures=failures,
        summaries=summaries,
    )


def quote(document: str, profile: Profile, counted: Count, pricer: CallPricer) -> Quote:
    """Price one document on one model, in chunks if it is over the limit."""
    request = pricer.request(counted.alone)
    answer = pricer.answer_tokens(profile, counted)
    output = answer + pricer.reasoning.likely
    verdict, reason = pricer.limits(output).judge(request)
    if verdict == "over":
        chunked = in_chunks(pricer, counted, answer)
        cost = chunked.cost if chunked else None
    else:
        chunked, cost = None, pricer.cost(request, answer)
    return Quote(
        document=document,
        profile=profile,
        counted=counted,
        pricer=pricer,
        input=request,
        answer=answer,
        output=output,
        verdict=verdict,
        reason=reason,
        cost=cost,
        chunked=chunked,
    )


def _summary(quotes: list[Quote], readable: int, workload: Workload) -> Summary:
    costs = [each.cost for each in quotes if each.cost]
    money: dict[str, Any] = {}
    if len(costs) == readable:  # a mean that left out the longest documents would flatter the model
        total = added(costs)
        high = None if total.high is None else _p95([cost.high or 0 for cost in costs])
        money = {
            "mean": total.times(1 / readable),
            "p95": Range(_p95([cost.likely for cost in costs]), _p95([cost.low for cost in costs]), high),
            "total": total,
            "month": total.times(workload.per_month / readable),
            "output_share": sum(map(_output_cost, quotes)) / total.likely if total.likely else 0,
        }
    return Summary(
        model=quotes[0].model,
        method=least_sure(*(each.method for each in quotes)),
        over=sum(each.verdict == "over" for each in quotes),
        mean_input=fmean(each.billed.input.likely for each in quotes),
        mean_cached=fmean(each.billed.cached for each in quotes),
        p95_input=_p95([each.billed.input.likely for each in quotes]),
        mean_output=fmean(each.billed.output for each in quotes),
        **money,
    )


def _output_cost(each: Quote) -> float:
    """Price the output at the base rate. What a long-context rate adds is put down to the document."""
    cost = each.pricer.cost(Range(0, 0, 0), each.answer)
    return cost.likely * (each.chunked.calls if each.chunked else 1) if cost else 0


def _p95(values: Sequence[float]) -> float:
    return quantiles(values, n=20, method="inclusive")[-1] if len(values) > 1 else values[0]


def _figures(each: Quote | None) -> dict[str, Any]:
    cost, billed = each and each.cost, each and each.billed
    return {
        "input_tokens": billed and billed.input.likely,
        "input_low": billed and billed.input.low,
        "input_high": billed and billed.input.high,
        "cached_tokens": billed and billed.cached,
        "output_tokens": billed and billed.output,
        "reasoning_tokens": each and each.pricer.reasoning.likely * len(each.call_sizes),
        "method": each and each.method,
        "verdict": each and each.verdict,
        "calls": each and each.calls,
        "cost_usd": cost and round(cost.likely, 10),
        "cost_low_usd": cost and round(cost.low, 10),
        "cost_high_usd": cost and cost.high and round(cost.high, 10),
        "price_date": each and cost and each.pricer.day.isoformat(),
        "pages": each and each.profile.pages,
        "words": each and each.profile.words,
        "language": each and each.profile.language,
        "warning": " ".join(map(str, each.notices)) or None if each else None,
    }
