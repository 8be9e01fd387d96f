"""A move to another model in sentences, for the page and the command alike."""

from promptgauge.core.display import number, percent, plural, usd_total, usd_with_range
from promptgauge.core.ranges import Range
from promptgauge.core.schema import Row
from promptgauge.reports.change import signed_usd

ASSUMPTION = (
    "Answers are assumed to be alike: the same text and reasoning, in the other model's tokens. Each request keeps its "
    "cache hits where they reach that model's minimum."
)


def money_range(row: Row) -> str:
    """Write a row's cost on the other model with its range."""
    if row["as_cost_usd"] is None:
        return usd_total(None)
    return usd_with_range(Range(row["as_cost_usd"], row["as_low_usd"], row["as_high_usd"]), usd_total)


def describe_move(row: Row) -> str:
    """Say what a row of `cost` would have cost on the other model."""
    if row["as_cost_usd"] is None:
        return f"These requests have no usage to price on {row['as_model']}."
    about = "about " if "(" in money_range(row) else ""
    against = "" if row["cost_usd"] is None else f", against {usd_total(row['cost_usd'])} as logged"
    return f"On {row['as_model']}, these requests would have cost {about}{money_range(row)}{against}."


def describe_effects(row: Row) -> list[str]:
    """Say what the difference is made of, and what else the move would change."""
    sentences = []
    if row["as_price_effect_usd"] is not None:
        price, tokenizer = (signed_usd(round(row[f"as_{name}_effect_usd"], 9)) for name in ("price", "tokenizer"))
        sentences.append(f"Its prices make {price} of the difference, and its tokenizer and framing {tokenizer}.")
        if row["as_unpriced_before_usd"]:
            sentences.append(f"Requests that had no price add {usd_total(row['as_unpriced_before_usd'])}.")
    if row["input_tokens"] and row["as_input_tokens"] is not None:
        growth = percent(row["as_input_tokens"] / row["input_tokens"] - 1, signed=True)
        sentences.append(f"The input would be {number(row['as_input_tokens'])} tokens ({growth}).")
    return [*sentences, *_describe_fit(row)]


def move_cautions(row: Row) -> list[str]:
    """Say what makes the figure less sure."""
    notes = {
        "as_usage_only": "Logged with usage alone, and so given a wider range: {}.",
        "as_unchanged": "Left as they are, because their model does another job, such as embedding: {}.",
        "as_with_cost_note": "With a note that the cost on the other model may be incomplete or assumed: {}.",
    }
    return [note.format(plural(row[name], "request")) for name, note in notes.items() if row[name]]


def _describe_fit(row: Row) -> list[str]:
    if row["as_cost_usd"] is None:
        return []
    if row["as_over_limit"] is None:
        return ["Its limit is not known, so nor is whether the requests would fit."]
    if not row["as_maybe_over_limit"]:
        return ["No request is known to be too long for it."]
    more = row["as_maybe_over_limit"] - row["as_over_limit"]
    maybe = f", and {more:,} more might not" if more else ""
    return [f"{plural(row['as_over_limit'], 'request')} would no longer fit{maybe}. They are priced as if they did."]
