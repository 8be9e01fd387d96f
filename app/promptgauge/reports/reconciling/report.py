"""A reconciliation in words, a chart and tables."""

from collections import Counter, defaultdict

from promptgauge.core.display import percent, signed_usd, usd_total
from promptgauge.core.errors import InputError
from promptgauge.core.report import Column, Report, Table, notices
from promptgauge.reports.cost import steps_chart
from promptgauge.reports.grouping import group_columns
from promptgauge.reports.periods import describe_days
from promptgauge.reports.reconciling.bills import PROVIDERS
from promptgauge.reports.reconciling.causes import ALLOWED, CAUSES
from promptgauge.reports.reconciling.compare import Reconciliation

TOLERANCE = 0.01
_KIND_TITLES = {
    "input": "Input",
    "cache_read": "Cache reads",
    "cache_write": "Cache writes",
    "output": "Output",
    "fees": "Searches",
    "all": "All tokens",
}
_MONEY = [
    Column("logged_usd", "Logged", "total"),
    Column("billed_usd", "Billed", "total"),
    Column("gap_usd", "Gap", "total"),
]


def read_tolerance(text: str) -> float:
    """Read a share such as "1%" or "0.01"."""
    try:
        share = float(text.strip().removesuffix("%")) / (100 if text.strip().endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share < 1:
        raise InputError(f"The tolerance should be a share of the bill, such as 1% or 0.01, not {text[:40]!r}.")
    return share


def reconcile_reports(found: Reconciliation, tolerance: float, most: int | None = None) -> list[Report]:
    """Give the gap and its causes, the comparison by model and kind of token, and the `most` days that differ most."""
    if not found.rows:
        return [Report("Neither the export nor the log has any usage on these days.", notices=found.notices)]
    reports = [_overview(found, tolerance), Report("By model and kind of token", table=_by_kind(found))]
    differing = [row for row in found.rows if row["cause"] not in (None, "rounding")]
    if differing:
        rows = sorted(differing, key=lambda row: -abs(row["gap_usd"] or 0))[:most]
        columns = [
            Column("day", "Day", "text"),
            *group_columns("model"),
            Column("cause", "Main cause", "text"),
            *_MONEY,
        ]
        table = Table(f"{found.provider}-days", columns, [row | {"cause": CAUSES[row["cause"]]} for row in rows])
        cut = [f"The largest {len(rows)} of {len(differing):,}. --json gives them all."] * (len(rows) < len(differing))
        reports.append(Report("The days that differ", notices=notices(note=cut), table=table))
    return reports


def _overview(found: Reconciliation, tolerance: float) -> Report:
    billed, logged = found.total("billed_usd"), found.total("logged_usd")
    gap, days = round(billed - logged, 9), describe_days(found.rows[0]["day"], found.rows[-1]["day"])
    pieces = {cause: usd for cause, usd in found.pieces.items() if abs(usd) > 1e-9}
    faults = {cause: usd for cause, usd in pieces.items() if cause not in ALLOWED}
    verdict = "over" if found.share > tolerance else "perhaps over" if found.is_over(tolerance) else "within"
    allowed = sum(pieces.values()) - sum(faults.values())
    apart = f"Apart from {signed_usd(allowed)} of timing and rounding, the" if abs(allowed) >= 0.005 else "The"
    details = [f"{apart} gap is {percent(found.share)} of the bill, {verdict} the tolerance of {percent(tolerance)}."]
    if faults:
        main = max(faults, key=lambda cause: abs(faults[cause]))
        details.append(f"The largest cause: {CAUSES[main][0].lower()}{CAUSES[main][1:]} ({signed_usd(faults[main])}).")
    if (rate := pieces.get("rate")) and (undiscounted := billed - rate - pieces.get("unpriced", 0)) > 0:
        details.append(
            f"Over all, its rates are {percent(abs(rate / undiscounted))} {'below' if rate < 0 else 'above'} the log's."
        )
    if items := list(dict.fromkeys(item for row in found.rows for item in row["items"])):
        details.append(f"Not priced: {'; '.join(items[:5])}{f'; and {len(items) - 5:,} more' * (len(items) > 5)}.")
    is_offset = verdict == "within" and any(abs(usd) > tolerance * abs(billed) for usd in faults.values())
    causes = [{"cause": CAUSES[cause], "gap_usd": usd} for cause, usd in pieces.items()]
    table = Table(f"{found.provider}-causes", [Column("cause", "Cause", "text"), _MONEY[2]], causes, {"gap_usd": gap})
    difference = f"{usd_total(abs(gap))} {'more' if gap > 0 else 'less'} than" if gap else "the same as"
    provider = PROVIDERS[found.provider]
    return Report(
        f"{provider} billed {usd_total(billed)} in {days}, {difference} the log's {usd_total(logged)}.",
        details,
        [*notices(alert=["Some causes are over the tolerance, and offset each other."] * is_offset), *found.notices],
        chart=steps_chart(
            {"Logged": logged, **{cause.capitalize(): usd for cause, usd in pieces.items()}, "Billed": billed}
        ),
        table=table if pieces else None,
    )


def _by_kind(found: Reconciliation) -> Table:
    sums: dict[tuple[str | None, str], Counter[str]] = defaultdict(Counter)
    for row in found.rows:
        for kind, figures in row["kinds"].items():
            sums[row["model"], _KIND_TITLES[kind]].update({name: n for name, n in figures.items() if n is not None})
        for item, usd in row["items"].items():
            sums[row["model"], item]["billed_usd"] += usd
    has_tokens = any("billed_tokens" in figures for figures in sums.values())
    tokens = [Column("logged_tokens", "Logged tokens"), Column("billed_tokens", "Billed tokens")] * has_tokens
    lines = [
        {"model": model, "kind": kind, "logged_usd": own["logged_usd"], "billed_usd": own["billed_usd"]}
        | {"gap_usd": round(own["billed_usd"] - own["logged_usd"], 9), **{name: own.get(name) for name, *_ in tokens}}
        for (model, kind), own in sorted(sums.items(), key=lambda item: (item[0][0] is None, item[0][0]))
    ]
    return Table(
        f"{found.provider}-kinds", [*group_columns("model"), Column("kind", "Kind", "text"), *_MONEY, *tokens], lines
    )
