"""A quotation in plain sentences, for the page and the command alike."""

from collections import defaultdict
from collections.abc import Callable

from promptgauge.catalog.prices import NO_PRICE_CURE
from promptgauge.core.display import number, plural, token_range, usd, usd_range, usd_total
from promptgauge.core.ranges import Range, added
from promptgauge.counting.wording import method_beside_range
from promptgauge.documents.chunking import Chunked
from promptgauge.documents.costs import Billed, Quotation, Quote, Summary
from promptgauge.documents.quoting import CallPricer
from promptgauge.documents.rates import RatesUsed
from promptgauge.documents.ways_out import WaysOut
from promptgauge.tokenizers.wording import price_notes

MoneyFormat = Callable[[float | None], str]

_NARROW = 0.005
NOT_FOR_ENFORCEMENT = "For planning, not for enforcing a limit: one document can be far from these averages."


def headline(quotation: Quotation) -> str:
    """Say what the average document and a month cost, on the cheapest and the dearest model."""
    priced = [summary for summary in quotation.summaries if summary.mean]
    if not priced:
        return "These documents could not be priced." if quotation.summaries else "No document could be read."
    priced = [summary for summary in priced if summary.is_ranked] or priced[:1]
    cheapest, dearest = priced[0], priced[-1]
    volume = f"At {number(quotation.workload.per_month)} a month, that is"
    if cheapest.mean == dearest.mean:
        models = " or ".join(summary.model for summary in priced)
        month = _about(cheapest.month, usd_total)
        return f"The average document costs {_about(cheapest.mean)} on {models}. {volume} {month}."
    return (
        f"The average document costs {_on(cheapest)}, the cheapest, and {_on(dearest)}, the dearest. "
        f"{volume} {_about(cheapest.month, usd_total)} against {_about(dearest.month, usd_total)}."
    )


def spread(money: Range[float] | None, write: MoneyFormat = usd) -> str:
    """Write the range, or nothing where it is too narrow to matter."""
    if money is None or (money.high is not None and money.high - money.low <= money.likely * _NARROW):
        return ""
    return usd_range(money, write)


def with_range(money: Range[float] | None, write: MoneyFormat = usd) -> str:
    """Write a figure with its range."""
    shown = spread(money, write)
    return write(money.likely if money else None) + (f" ({shown})" if shown else "")


def totals_table(quotation: Quotation) -> list[list[str]]:
    """Write a header, then each model's sums."""
    rows = [
        [
            each.model,
            method_beside_range(each.method),
            *(with_range(money) for money in (each.mean, each.p95)),
            *(with_range(money, usd_total) for money in (each.total, each.month)),
        ]
        for each in quotation.summaries
    ]
    return [["Model", "Method", "Mean", "p95", "Total", "A month"], *rows]


def documents_table(quotation: Quotation) -> list[list[str]]:
    """Write a header, then each document on each model. Chunks that are billed at different rates have a row each."""
    rows = [["Document", "Model", "Fits", "Input tokens", "Of them cached", "Output tokens", "Cost"]]
    for each in quotation.quotes:
        for fits, billed, cost in _by_rate(each):
            tokens = [_tokens(billed.input), number(billed.cached), number(billed.output)]
            rows.append([each.document, each.model, fits, *tokens, with_range(cost)])
    return rows if quotation.workload.cache else [[*row[:4], *row[5:]] for row in rows]


def _by_rate(each: Quote) -> list[tuple[str, Billed, Range[float] | None]]:
    tiers: defaultdict[object, list[Range[int]]] = defaultdict(list)
    for request in each.chunked.requests if each.chunked else ():
        tiers[each.pricer.rates(request.likely)].append(request)
    if len(tiers) < 2:
        return [(fit(each), each.billed, each.cost)]
    return [
        (
            f"No: {len(own):,} of {plural(len(each.call_sizes), 'call')}",
            each.billed_for(own),
            added(cost for request in own if (cost := each.pricer.cost(request, each.answer))),
        )
        for own in tiers.values()
    ]


def rates_table(quotation: Quotation, found: list[RatesUsed]) -> list[list[str]]:
    """Write a header, then each model's rates. That of cached input is shown only if caching was chosen."""
    columns = {"Input": "input", "Cached input": "cached_input", "Output": "output"}
    if not quotation.workload.cache:
        del columns["Cached input"]
    rows = [
        [each.model, each.calls, *(_rate(getattr(each.rates, name)) for name in columns.values())] for each in found
    ]
    return [["Model", "For", *columns], *rows]


def about_rates(quotation: Quotation) -> str:
    """Say how to check a cost against the rates."""
    cached = "its cached tokens at the cached rate, its other" if quotation.workload.cache else "its"
    return (
        f"{'Batch rates' if quotation.workload.batch else 'Rates'} are in dollars for a million tokens. A call costs "
        f"{cached} input tokens at the input rate, plus its output tokens at the output rate. A document's tokens are "
        "those of all its calls, and its output includes reasoning."
    )


def reasoning(quotation: Quotation) -> str:
    """Say in a few words how much reasoning each answer is taken to have."""
    amounts = [pricer.reasoning.likely for pricer in quotation.pricers] or [0]
    return token_range(min(amounts), max(amounts))


def cautions(quotation: Quotation) -> list[str]:
    """Say what changes the meaning of the headline."""
    notes, too_long = [], []
    for summary in quotation.summaries:
        own = [each for each in quotation.quotes if each.model == summary.model]
        stuck = next((each for each in own if each.verdict == "over" and not each.chunked), None)
        if not own[0].pricer.listing():
            notes.append(f"No price is known for {summary.model}. {NO_PRICE_CURE}")
        elif stuck:
            notes.append(f"{summary.model} has no total: the instructions and answer leave it no room. {stuck.reason}")
        elif summary.mean is None:
            notes.append(f"{summary.model} has no total, because it cannot take every document.")
        elif summary.over:
            too_long.append(f"{summary.model} ({plural(summary.over, 'document')})")
    for summary in quotation.summaries:
        if summary.mean and not summary.is_ranked:
            month = usd_range(summary.month, usd_total) if summary.month else ""
            notes.append(f"{summary.model} is not ranked, because its range says too little: {month} a month.")
    if too_long:
        notes.append(f"Too long to read at once, so priced in chunks, on {', '.join(too_long)}.")
    return notes


def failures(quotation: Quotation) -> list[tuple[str, str]]:
    """List each document that was not priced, with the cause."""
    return [
        (document, f"Not priced{f' on {model}' if model else ''}. {error}")
        for document, model, error in quotation.failures
    ]


def warnings(quotation: Quotation) -> list[tuple[str, str]]:
    """List each document whose price needs a word."""
    return list(dict.fromkeys((each.document, str(notice)) for each in quotation.quotes for notice in each.notices))


def fit(each: Quote) -> str:
    """Say in a word or two whether a document fits."""
    if each.chunked:
        return f"No: {plural(each.chunked.calls, 'call')}"
    return {"fits": "Yes", "tight": "Tight", "over": "No", "unknown": "Unknown"}[each.verdict]


def assumptions(quotation: Quotation) -> list[str]:
    """Say what the figures rest on."""
    pricers = quotation.pricers
    notes = price_notes([pricer.model for pricer in pricers])
    listings = {pricer.model.name: listing for pricer in pricers if (listing := pricer.listing())}
    if assumed := [name for name, listing in listings.items() if listing.assumed_batch]:
        notes.append(f"No batch price is listed for {', '.join(assumed)}, so the usual half price is assumed.")
    if quotation.workload.reasoning_tokens is None:
        notes += reasoning_notes({pricer.model.name: pricer.reasoning for pricer in pricers})
    if quotation.workload.cache:
        notes += _caching(pricers)
    return notes + list(dict.fromkeys(str(notice) for pricer in pricers for notice in pricer.notices))


def describe_ways(ways: WaysOut) -> list[tuple[str, str, Range[float] | None]]:
    """Describe each way out: its name, what it comes to, and its cost."""
    _, trimmed, chunked, larger = ways
    no_room = "The instructions and the answer leave no room."
    return [
        ("Trim it", f"Keeps {_share(trimmed.kept)} of the document." if trimmed else no_room, trimmed and trimmed.cost),
        ("Summarise in chunks", _calls(chunked) if chunked else no_room, chunked and chunked.cost),
        (
            "Use a larger model",
            f"{larger.model} takes it whole." if larger else "None of the chosen models takes it whole.",
            larger.cost if larger else None,
        ),
    ]


def _on(summary: Summary) -> str:
    return f"{_about(summary.mean)} on {summary.model}"


def _about(money: Range[float] | None, write: MoneyFormat = usd) -> str:
    if money and money.high is None:
        return f"at least {write(money.low)}"
    return ("about " if spread(money, write) else "") + write(money.likely if money else None)


def _tokens(tokens: Range[int]) -> str:
    bounds = "" if tokens.low == tokens.high else f" ({token_range(tokens.low, tokens.high)})"
    return number(tokens.likely) + bounds


def _rate(dollars: float) -> str:
    """Write every digit, so that a sum can be checked."""
    return f"${dollars:,.2f}" if round(dollars, 2) == dollars else f"${dollars:,.6f}".rstrip("0")


def _share(share: float) -> str:
    return f"about {int(share * 100)}%" if share >= 0.01 else "less than 1%"


def _calls(chunked: Chunked) -> str:
    chunks, merges = plural(chunked.levels[0], "chunk"), plural(chunked.calls - chunked.levels[0], "merge")
    return f"{plural(chunked.calls, 'call')} on {plural(len(chunked.levels), 'level')}: {chunks}, then {merges}."


def reasoning_notes(amounts: dict[str, Range[int]]) -> list[str]:
    """Say how much reasoning each model is taken to need, given the amounts by model."""
    names: defaultdict[Range[int], list[str]] = defaultdict(list)
    for model, amount in amounts.items():
        if amount.likely:
            names[amount].append(model)
    return [
        f"Each answer on {', '.join(models)} is taken to need a typical {amount.likely:,} tokens of reasoning, and the "
        f"range allows for {token_range(amount.low, amount.high)}."
        for amount, models in names.items()
    ]


def _caching(pricers: list[CallPricer]) -> list[str]:
    short = [pricer for pricer in pricers if pricer.prefix < pricer.cached_from]
    unsure = [
        pricer.model.name for pricer in pricers if pricer.cached_from <= pricer.prefix < pricer.surely_cached_from
    ]
    notes = []
    if short:
        minimums = ", ".join(f"{pricer.model.name} ({pricer.cached_from:,} tokens)" for pricer in short)
        notes.append(f"Caching saves nothing where the instructions are shorter than the model's minimum: {minimums}.")
    if len(short) < len(pricers):
        notes.append("Caching assumes that documents follow within minutes of each other, so the cache stays warm.")
    if unsure:
        notes.append(f"Instructions this short may not be cached on {', '.join(unsure)}. The ranges allow for that.")
    return notes
