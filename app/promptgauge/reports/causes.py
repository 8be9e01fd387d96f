"""Splitting one feature's change in cost among its causes.

A feature's cost is a product of six factors. Each factor's piece is its Shapley value: what changing it alone does to
the cost, averaged over every order in which the six could change. So no order is favoured, and nothing is left over.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from math import comb
from typing import NamedTuple

from promptgauge.core.parts import COMPONENTS
from promptgauge.core.schema import Row

# Each piece's name where it adds to the cost, and where it takes away.
PIECES = {
    "requests": ("more requests", "fewer requests"),
    "prompts": ("longer prompts", "shorter prompts"),
    "answers": ("longer answers", "shorter answers"),
    "cache": ("a lower cache hit rate", "a higher cache hit rate"),
    "models": ("a dearer mix of models", "a cheaper mix of models"),
    "prices": ("higher prices, tiers or fees", "lower prices, tiers or fees"),
}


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


def split(before: Sequence[Row], after: Sequence[Row], premiums: Mapping[str | None, float]) -> Row:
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
