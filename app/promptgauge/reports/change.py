"""Why spend changed from one period to the next, in pieces that sum to the change.

A feature's cost is a product of six factors. Each factor's piece is its Shapley value: what changing it alone does to
the cost, averaged over every order in which the six could change. So no order is favoured, and nothing is left over.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import combinations
from math import comb
from typing import NamedTuple

from promptgauge.catalog.prices import prices_of
from promptgauge.catalog.tariffs import Terms, tariff
from promptgauge.core.display import COMPONENT_TITLES, percent, plural, signed_usd, usd_total
from promptgauge.core.parts import COMPONENTS
from promptgauge.core.schema import Row
from promptgauge.reports.cost import SPENT, requests_where
from promptgauge.reports.periods import Period, compared_periods, describe_day, describe_days, logged_period
from promptgauge.reports.selection import Selection
from promptgauge.store.dialect import LOCAL_TOTAL

# Each piece's name where it adds to the cost, and where it takes away.
PIECES = {
    "requests": ("more requests", "fewer requests"),
    "prompts": ("longer prompts", "shorter prompts"),
    "answers": ("longer answers", "shorter answers"),
    "cache": ("a lower cache hit rate", "a higher cache hit rate"),
    "models": ("a dearer mix of models", "a cheaper mix of models"),
    "prices": ("higher prices, tiers or fees", "lower prices, tiers or fees"),
}
_PRICED = "FILTER (WHERE cost_usd IS NOT NULL)"
_CELL = f"""
    {SPENT}, {requests_where("cost_usd IS NOT NULL")} AS priced, sum(uncached_cost_usd) AS uncached_usd,
    coalesce(sum(input_tokens) {_PRICED}, 0) AS input, coalesce(sum(output_tokens) {_PRICED}, 0) AS output,
    sum(input_tokens) AS all_input, sum(cache_read_tokens) AS cached,
    {", ".join(f"sum({name}_tokens) FILTER (WHERE {LOCAL_TOTAL} > 0) AS {name}" for name in COMPONENTS)}"""
_MAX_FEATURES = 200  # beyond this, features are more likely ids, and the log is explained as a whole
_WORTH_NAMING = 0.01  # of all the pieces' sizes
_LIKE_DAYS = 0.7  # weekends and holidays move the days with requests by less
_USUAL_PREMIUM = 4.0


class _ModelUse(NamedTuple):
    """One model in one feature and period. Prices are for a token, as paid on average."""

    input_share: float
    output_share: float
    input_price: float  # without caching
    output_price: float
    after_cache: float  # what the input cost, over what it would have without caching
    fee: float  # for each of the feature's requests, where there were no tokens to put the cost on


class _Factors(NamedTuple):
    requests: int
    input: float  # tokens for each request
    output: float
    models: Mapping[str | None, _ModelUse]


def change(selection: Selection) -> Row | None:
    """Compare a period's spend with that of the one before. None unless both have requests with a cost."""
    if (periods := compared_periods(selection)) is None:
        return None
    earlier, later = (_cells(selection, period) for period in periods)
    if not all(any(cell["priced"] for cell in cells) for cells in (earlier, later)):
        return None
    features = _by_feature(earlier, later, periods[1].since)
    before, after = map(_totals, (earlier, later), periods)
    logged = logged_period(selection.whole())
    return {
        "before": before,
        "after": after,
        "change_usd": after["cost_usd"] - before["cost_usd"],
        "pieces": {name: sum(each["pieces"][name] for each in features) for name in PIECES},
        "components": {name: sum(each["components"][name] for each in features) for name in COMPONENTS},
        "features": sorted(features, key=lambda each: -abs(each["change_usd"])),
        "days_logged": [_days_logged(selection, each) for each in periods],
        "log_starts": logged.since.date().isoformat() if logged and logged.since > periods[0].since else None,
    }


def describe_change(found: Row) -> str:
    """Say by how much spend changed, in one sentence."""
    before, after, difference = found["before"], found["after"], found["change_usd"]
    spent = f"{usd_total(after['cost_usd'])} in {describe_days(after['since'], after['until'])}"
    earlier = describe_days(before["since"], before["until"])
    if usd_total(before["cost_usd"]) == usd_total(after["cost_usd"]):
        return f"Spend was {spent}, the same as in {earlier}."
    share = f" ({percent(abs(difference) / before['cost_usd'])})" if before["cost_usd"] else ""
    direction = "up" if difference > 0 else "down"
    return f"Spend was {spent}, {direction} {usd_total(abs(difference))}{share} on {earlier}."


def describe_causes(found: Row) -> str:
    """Say what the change is made of, the largest piece first, and in which feature most of it happened."""
    pieces = pieces_named(found)
    sentences = []
    if pieces:
        sentences.append(f"That is made of {_listed([f'{title} ({signed_usd(usd)})' for title, usd in pieces])}.")
    top = found["features"][0]
    if pieces and len(found["features"]) > 1 and top["feature"]:
        sentences.append(f"The feature that changed most is {top['feature']} ({signed_usd(top['change_usd'])}).")
    days_before, days = found["days_logged"]
    if found["log_starts"]:
        sentences.append(f"The log starts on {describe_day(found['log_starts'])}, so the earlier period is incomplete.")
    elif min(days, days_before) < _LIKE_DAYS * max(days, days_before):
        sentences.append(
            f"The log has requests on {plural(days, 'day')} of this period and {days_before} of the one before, "
            "so check that none are missing."
        )
    if found["before"]["unpriced"] or found["after"]["unpriced"]:
        sentences.append("Unpriced requests are left out of both periods.")
    return " ".join(sentences)


def pieces_named(found: Row) -> list[tuple[str, float]]:
    """Give the pieces in words, the largest first. Slight ones are put together, and the cents sum to the change's."""
    size = sum(map(abs, found["pieces"].values()))
    if size <= 1e-9 * found["after"]["cost_usd"]:
        return []
    named, slight = [], 0.0
    for name, usd in sorted(found["pieces"].items(), key=lambda piece: -abs(piece[1])):
        if abs(usd) < _WORTH_NAMING * size:
            slight += usd
            continue
        rising, falling = PIECES[name]
        title = rising if usd > 0 else falling
        component = max(COMPONENTS, key=lambda each: found["components"][each] / usd)
        if name == "prompts" and found["components"][component] / usd > 0:
            title += f", {'mostly' if found['components'][component] / usd > 0.5 else 'led by'} "
            title += COMPONENT_TITLES[component].lower() + (" instructions" if component == "system" else "")
        named.append((title, usd))
    if min(abs(usd) for _, usd in named) < 0.01:
        return named
    named = [(title, round(usd, 2)) for title, usd in named]
    if abs(slight) >= 0.01:
        named.append(("smaller causes", round(slight, 2)))
    rounding = round(found["change_usd"], 2) - sum(usd for _, usd in named)
    return [(named[0][0], named[0][1] + rounding), *named[1:]]


def _cells(selection: Selection, period: Period) -> list[Row]:
    return selection.between(*period).by(["feature", "model"]).report(_CELL)


def _days_logged(selection: Selection, period: Period) -> int:
    return len(selection.between(*period).rows("SELECT DISTINCT day_of(time) FROM selected"))


def _totals(cells: Sequence[Row], period: Period) -> Row:
    def total(name: str) -> float:
        return sum(cell[name] or 0 for cell in cells)

    knows_cache = total("all_input") and any(cell["cached"] is not None for cell in cells)
    return {
        "since": period.since.date().isoformat(),
        "until": period.last_day.isoformat(),
        **{name: total(name) for name in ("requests", "cost_usd", "unpriced", "with_cost_note")},
        "per_request_usd": total("cost_usd") / total("priced") if total("priced") else None,
        "cache_hit_rate": total("cached") / total("all_input") if knows_cache else None,
    }


def _by_feature(earlier: Sequence[Row], later: Sequence[Row], moment: datetime) -> list[Row]:
    """Each feature is explained alone, so that growth in one with long prompts is not taken for longer prompts."""
    premiums = {model: _answer_premium(model, moment) for model in {cell["model"] for cell in [*earlier, *later]}}
    apart = len({cell["feature"] for cell in [*earlier, *later]}) <= _MAX_FEATURES
    features: dict[str | None, tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    for place, cells in enumerate((earlier, later)):
        for cell in cells:
            if cell["priced"]:
                features[cell["feature"] if apart else None][place].append(cell)
    return [{"feature": feature, **_split(*periods, premiums)} for feature, periods in features.items()]


def _listed(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def _answer_premium(name: str | None, moment: datetime) -> float:
    """Give the price of a model's output token over that of its input token."""
    listed = prices_of(name, None, None)
    offer = tariff(listed, moment, Terms(False)) if listed else None
    if offer is None or not offer.sizes[0].usd["input_tokens"]:
        return _USUAL_PREMIUM
    return float(offer.sizes[0].usd["output_tokens"] / offer.sizes[0].usd["input_tokens"])


def _split(before: Sequence[Row], after: Sequence[Row], premiums: Mapping[str | None, float]) -> Row:
    """Split the change between two periods' sums for each model. A premium is output's price over input's."""
    old, new = _factors(before, premiums), _factors(after, premiums)
    pieces = _pieces(old, new)
    components = _components(pieces["prompts"], (before, old), (after, new))
    return {"change_usd": sum(pieces.values()), "pieces": pieces, "components": components}


def _factors(cells: Sequence[Row], premiums: Mapping[str | None, float]) -> _Factors:
    """The log has a request's cost as a whole. Input and output share it in the proportion of the list prices."""
    sums: dict[str | None, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for cell in cells:
        for name in ("input", "output", "cost_usd"):
            sums[cell["model"]][name] += cell[name]
        sums[cell["model"]]["uncached_usd"] += cell["uncached_usd"] or cell["cost_usd"]
    requests, all_input, all_output = (sum(cell[name] for cell in cells) for name in ("priced", "input", "output"))
    models = {}
    for model, own in sums.items():
        input_price = _over(own["uncached_usd"], own["input"] + premiums[model] * own["output"])
        output_price = input_price * premiums[model]
        input_usd = own["cost_usd"] - own["output"] * output_price
        uncached_input_usd = own["input"] * input_price
        models[model] = _ModelUse(
            input_share=_over(own["input"], all_input),
            output_share=_over(own["output"], all_output),
            input_price=input_price,
            output_price=output_price,
            after_cache=input_usd / uncached_input_usd if uncached_input_usd else 1,
            fee=0 if uncached_input_usd else input_usd / requests,
        )
    return _Factors(requests, _over(all_input, requests), _over(all_output, requests), models)


def _pieces(old: _Factors, new: _Factors) -> dict[str, float]:
    # What one period lacks is taken from the other, so a new feature is all requests and a new model is all mix.
    old, new = _completed(old, new), _completed(new, old)
    subsets = [frozenset(chosen) for size in range(len(PIECES) + 1) for chosen in combinations(PIECES, size)]
    costs = {changed: _cost({name: new if name in changed else old for name in PIECES}) for changed in subsets}
    return {
        name: sum(
            (costs[others | {name}] - costs[others]) / (len(PIECES) * comb(len(PIECES) - 1, len(others)))
            for others in subsets
            if name not in others
        )
        for name in PIECES
    }


def _completed(own: _Factors, other: _Factors) -> _Factors:
    if not own.requests:
        return other._replace(requests=0)
    unused = {model: use._replace(input_share=0, output_share=0, fee=0) for model, use in other.models.items()}
    models = {**unused, **own.models}
    for model, use in unused.items():
        if not own.input:
            models[model] = models[model]._replace(input_share=other.models[model].input_share)
        if not own.output:
            models[model] = models[model]._replace(output_share=other.models[model].output_share)
        if not (own.input or own.output):
            models[model] = models[model]._replace(input_price=use.input_price, output_price=use.output_price)
    return own._replace(models=models)


def _cost(taken_from: Mapping[str, _Factors]) -> float:
    """Work out a feature's cost with each factor taken from one period or the other."""
    each_request = 0.0
    for model, mix in taken_from["models"].models.items():
        paid, after_cache = taken_from["prices"].models[model], taken_from["cache"].models[model].after_cache
        each_request += taken_from["prompts"].input * mix.input_share * paid.input_price * after_cache
        each_request += taken_from["answers"].output * mix.output_share * paid.output_price + paid.fee
    return taken_from["requests"].requests * each_request


def _components(usd: float, *periods: tuple[Sequence[Row], _Factors]) -> dict[str, float]:
    """Share the prompts' piece by the tokens that each component gained. All 0 where a period has no components."""
    sizes = []
    for cells, factors in periods:
        tokens = {name: sum(cell[name] or 0 for cell in cells) for name in COMPONENTS}
        if not any(tokens.values()):
            return dict.fromkeys(COMPONENTS, 0.0)
        sizes.append({name: factors.input * tokens[name] / sum(tokens.values()) for name in COMPONENTS})
    growth = periods[1][1].input - periods[0][1].input
    return {name: usd * _over(sizes[1][name] - sizes[0][name], growth) for name in COMPONENTS}


def _over(amount: float, whole: float) -> float:
    return amount / whole if whole else 0.0
