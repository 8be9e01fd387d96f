"""A generated month of calls, and each provider's exports of it, worked out from list prices without the product."""

import csv
import io
import json
import random
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

START, DAYS = datetime(2026, 3, 1), 31
KINDS = ("input", "cache_read", "cache_write", "output")
# Each model's name in the log and in a console's export, and its dollars for a million of each kind.
MODELS = {
    "openai": {
        "gpt-4o-2024-08-06": ("gpt-4o", "", (2.5, 1.25, 0, 10)),
        "gpt-5-mini-2025-08-07": ("gpt-5-mini", "", (0.25, 0.025, 0, 2)),
    },
    "anthropic": {
        "claude-sonnet-4-5-20250929": ("claude-sonnet-4-5", "Claude Sonnet 4.5", (3, 0.3, 3.75, 15)),
        "claude-3-5-haiku-20241022": ("claude-3-5-haiku-latest", "Claude Haiku 3.5", (0.8, 0.08, 1, 4)),
    },
}
_ALL = {**MODELS["openai"], **MODELS["anthropic"]}


def month(provider, seed=0):
    """Calls at all hours, in numbers that vary from day to day."""
    chance = random.Random(seed)
    return [
        {
            "time": START + timedelta(days=day, seconds=chance.randrange(86_400)),
            "model": model,
            "input": chance.randrange(10_000, 90_000),
            "cache_read": chance.choice([0, 60_000]),
            "cache_write": chance.choice([0, 20_000]) * (provider == "anthropic"),
            "output": chance.randrange(2_000, 20_000),
        }
        for day in range(DAYS)
        for model in MODELS[provider]
        for _ in range(chance.randint(10, 20))
    ]


def usd(calls, kind=None):
    rates = {model: dict(zip(KINDS, facts[2], strict=True)) for model, facts in _ALL.items()}
    return sum(call[each] * rates[call["model"]][each] for call in calls for each in ([kind] if kind else KINDS)) / 1e6


def logged(calls):
    return [
        {
            "time": call["time"],
            "model": _ALL[call["model"]][0],
            "input_tokens": call["input"] + call["cache_read"] + call["cache_write"],
            **{f"{kind}_tokens": call[kind] for kind in KINDS[1:]},
        }
        for call in calls
    ]


def _sums(calls, hours=24, offset=0):
    """Yield each period's start and end, a model, and its tokens, dollars and calls."""
    groups, width, origin = defaultdict(list), timedelta(hours=hours), START + timedelta(hours=offset)
    for call in calls:
        groups[origin + (call["time"] - origin) // width * width, call["model"]].append(call)
    for (start, model), own in sorted(groups.items()):
        tokens = Counter({kind: sum(call[kind] for call in own) for kind in KINDS})
        start = start.replace(tzinfo=UTC)
        yield start, start + width, model, tokens, {kind: usd(own, kind) for kind in KINDS}, len(own)


def _charges(calls, rate=1, extra=(), item=0, **buckets):
    """Yield a period, a model, a kind, tokens, dollars and list dollars. `extra` is on one day's output of a model."""
    days = {}
    for start, end, model, tokens, dollars, _ in _sums(calls, **buckets):
        days[start] = end
        for kind in +tokens:
            listed = dollars[kind] + (extra[2] if extra[:2] == (start.day, model) and kind == "output" else 0)
            yield start, end, model, kind, tokens[kind], listed * rate, listed
    for start, end in days.items() if item else ():
        yield start, end, None, None, None, item, item


def _page(buckets, start="starting_at", end="ending_at"):
    periods = defaultdict(list)
    for since, until, result in buckets:
        periods[since, until].append(result)
    write = (lambda time: int(time.timestamp())) if start == "start_time" else _iso
    data = [{start: write(since), end: write(until), "results": own} for (since, until), own in periods.items()]
    return json.dumps({"data": data, "has_more": False, "next_page": None}, indent=1)


def _iso(time):
    return time.isoformat().replace("+00:00", "Z")


def _csv(rows):
    file = io.StringIO()
    writer = csv.DictWriter(file, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def _openai_times(start, end):
    times = {"start_time": start, "end_time": end}
    return {name: int(time.timestamp()) for name, time in times.items()} | {
        f"{name}_iso": time.isoformat() for name, time in times.items()
    }


def _openai_usage(calls, **buckets):
    for start, end, model, tokens, _, count in _sums(calls, **buckets):
        usage = {"input_tokens": tokens["input"] + tokens["cache_read"], "input_cached_tokens": tokens["cache_read"]}
        usage |= {"output_tokens": tokens["output"], "num_model_requests": count, "model": model, "batch": None}
        yield start, end, usage


def _line_item(model, kind):
    return f"{model}, {kind.replace('cache_read', 'cached input')}" if model else "code interpreter sessions"


def openai_usage(calls, **buckets):
    return _page(_openai_usage(calls, **buckets), "start_time", "end_time")


def openai_usage_csv(calls):
    return _csv([_openai_times(start, end) | usage for start, end, usage in _openai_usage(calls)])


def openai_costs(calls, **plants):
    results = (
        (start, end, {"amount": {"value": paid, "currency": "usd"}, "line_item": _line_item(model, kind)})
        for start, end, model, kind, _, paid, _ in _charges(calls, **plants)
    )
    return _page(results, "start_time", "end_time")


def openai_cost_csv(calls, **plants):
    rows = [
        _openai_times(start, end)
        | {"amount_value": f"{paid:.10f}", "amount_currency": "usd", "quantity": tokens and float(tokens)}
        | {"quantity_unit": tokens and "tokens", "line_item": _line_item(model, kind), "project_id": "proj_1"}
        for start, end, model, kind, tokens, paid, _ in _charges(calls, **plants)
    ]
    zero = rows[0] | {"amount_value": "0E-6176", "quantity": "0.0", "line_item": "gpt-4.1, input"}
    return _csv([*rows, zero])


def _anthropic_usage(tokens):
    return {
        "uncached_input_tokens": tokens["input"],
        "cache_creation": {"ephemeral_5m_input_tokens": tokens["cache_write"], "ephemeral_1h_input_tokens": 0},
        "cache_read_input_tokens": tokens["cache_read"],
        "output_tokens": tokens["output"],
        "server_tool_use": {"web_search_requests": 0},
    }


def _anthropic_group(model, kind):
    names = ("uncached_input_tokens", "cache_read_input_tokens", "cache_creation.ephemeral_5m_input_tokens")
    token_type = dict(zip(KINDS, (*names, "output_tokens"), strict=True)).get(kind)
    return {"model": model, "cost_type": "tokens" if model else "code_execution", "token_type": token_type}


def _flat(rows):
    data = [{"starting_at": _iso(start), "ending_at": _iso(end), **row} for start, end, row in rows]
    return json.dumps({"data": data, "data_refreshed_at": "2026-04-09T00:00:00Z", "has_more": False})


def anthropic_usage(calls, **buckets):
    sums = _sums(calls, **buckets)
    return _page((start, end, {"model": model, **_anthropic_usage(tokens)}) for start, end, model, tokens, *_ in sums)


def anthropic_usage_csv(calls):
    names = ("input_tokens_no_cache", "input_tokens_cache_read", "input_tokens_cache_write_5m", "output_tokens")
    return _csv(
        [
            {"usage_date_utc": start.date(), "model_version": model, "usage_type": "standard"}
            | {f"usage_{name}": tokens[kind] for name, kind in zip(names, KINDS, strict=True)}
            for start, _, model, tokens, *_ in _sums(calls)
        ]
    )


def anthropic_analytics_usage(calls):
    return _flat(
        (start, end, {"group": {"model": model}, "usage": _anthropic_usage(tokens) | {"requests": count}})
        for start, end, model, tokens, _, count in _sums(calls)
    )


def anthropic_costs(calls, **plants):
    return _page(
        (start, end, {"amount": f"{100 * paid:.6f}", "currency": "USD", **_anthropic_group(model, kind)})
        for start, end, model, kind, _, paid, _ in _charges(calls, **plants)
    )


def anthropic_analytics_cost(calls, **plants):
    return _flat(
        (
            start,
            end,
            {
                "group": _anthropic_group(model, kind),
                "cost": {"amount": f"{100 * paid:.6f}", "list_amount": f"{100 * listed:.6f}", "currency": "USD"},
            },
        )
        for start, end, model, kind, _, paid, listed in _charges(calls, **plants)
    )


def anthropic_cost_csv(calls, **plants):
    names = dict(zip(KINDS, ("input_no_cache", "input_cache_read", "input_cache_write_5m", "output"), strict=True))
    return _csv(
        [
            {"usage_date_utc": start.date(), "model": _ALL[model][1] if model else "--", "workspace": "Default"}
            | {"context_window": "≤ 200k", "token_type": names.get(kind, "--"), "cost_usd": f"{paid:.2f}"}
            | {"list_price_usd": f"{listed:.2f}", "cost_type": "token" if model else "code_execution"}
            for start, _, model, kind, _, paid, listed in _charges(calls, **plants)
        ]
    )


COST_EXPORTS = (openai_costs, openai_cost_csv, anthropic_costs, anthropic_analytics_cost, anthropic_cost_csv)
USAGE_EXPORTS = (openai_usage, openai_usage_csv, anthropic_usage, anthropic_usage_csv, anthropic_analytics_usage)
