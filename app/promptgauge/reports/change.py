"""Why spend changed from one period to the next, in pieces that sum to the change."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from promptgauge.core.display import COMPONENT_TITLES, percent, plural, usd_total
from promptgauge.core.parts import COMPONENTS
from promptgauge.recording.schema import Row
from promptgauge.reports.causes import PIECES, split
from promptgauge.reports.cost import SPENT, requests_where
from promptgauge.reports.periods import Period, compared_period, describe_day, describe_days, logged_period
from promptgauge.reports.rates import answer_premium
from promptgauge.reports.selection import LOCAL_TOTAL, Selection

_PRICED = "FILTER (WHERE cost_usd IS NOT NULL)"
_CELL = f"""
    {SPENT}, {requests_where("cost_usd IS NOT NULL")} AS priced, sum(uncached_cost_usd) AS uncached_usd,
    coalesce(sum(input_tokens) {_PRICED}, 0) AS input, coalesce(sum(output_tokens) {_PRICED}, 0) AS output,
    sum(input_tokens) AS all_input, sum(cache_read_tokens) AS cached,
    {", ".join(f"sum({name}_tokens) FILTER (WHERE {LOCAL_TOTAL} > 0) AS {name}" for name in COMPONENTS)}"""
_MAX_FEATURES = 200  # beyond this, features are more likely ids, and the log is explained as a whole
_WORTH_NAMING = 0.01  # of all the pieces' sizes
_LIKE_DAYS = 0.7  # weekends and holidays move the days with requests by less


def change(selection: Selection) -> Row | None:
    """Compare a period's spend with that of the one before. None where the log is too short, or has no costs."""
    period = compared_period(selection)
    if period is None:
        return None
    earlier, later = (_cells(selection, each) for each in (period.before(), period))
    if not any(cell["priced"] for cell in [*earlier, *later]):
        return None
    features = _by_feature(earlier, later, period.since)
    before, after = _totals(earlier, period.before()), _totals(later, period)
    logged = logged_period(selection.whole())
    return {
        "before": before,
        "after": after,
        "change_usd": after["cost_usd"] - before["cost_usd"],
        "pieces": {name: sum(each["pieces"][name] for each in features) for name in PIECES},
        "components": {name: sum(each["components"][name] for each in features) for name in COMPONENTS},
        "features": sorted(features, key=lambda each: -abs(each["change_usd"])),
        "days_logged": [_days_logged(selection, each) for each in (period.before(), period)],
        "log_starts": logged.since.date().isoformat() if logged and logged.since > period.before().since else None,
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


def signed_usd(usd: float) -> str:
    return f"+{usd_total(usd)}" if usd > 0 else usd_total(usd)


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
    premiums = {model: answer_premium(model, moment) for model in {cell["model"] for cell in [*earlier, *later]}}
    apart = len({cell["feature"] for cell in [*earlier, *later]}) <= _MAX_FEATURES
    features: dict[str | None, tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    for place, cells in enumerate((earlier, later)):
        for cell in cells:
            if cell["priced"]:
                features[cell["feature"] if apart else None][place].append(cell)
    return [{"feature": feature, **split(*periods, premiums)} for feature, periods in features.items()]


def _listed(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
