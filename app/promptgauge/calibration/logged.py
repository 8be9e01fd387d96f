"""Calibrating on logged requests. The log keeps counts uncalibrated, so a refit never compounds an earlier one."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from operator import itemgetter
from pathlib import Path

from promptgauge.calibration.fit import MIN_REQUESTS, CorrectionFit, Pair, fit_model
from promptgauge.calibration.saved import current_version
from promptgauge.catalog.calibration import RequestShape
from promptgauge.core.errors import InputError
from promptgauge.counting.calibrated import content_name
from promptgauge.reports.drift import PROVIDERS_COUNT, drift
from promptgauge.reports.selection import Selection, select
from promptgauge.store.dialect import LOCAL_TOTAL
from promptgauge.store.filters import Filters

NEWEST = 2_000  # requests for a model: plenty for a handful of terms, and recent

_PAIRS = f"""
    SELECT model_id, tokenizer_version, latest_of(pair, moment, {NEWEST}) AS newest
    FROM (
        SELECT model_id, tokenizer_version, coalesce(time, stored_at) AS moment,
            ({LOCAL_TOTAL}, message_count, coalesce(tool_count, 0), language, content_type, actual) AS pair
        FROM (SELECT *, {PROVIDERS_COUNT} AS actual FROM selected)
        WHERE {LOCAL_TOTAL} > 0 AND actual > 0 AND NOT coalesce(open_range, false)
            AND model_id IS NOT NULL AND tokenizer_version IS NOT NULL AND message_count IS NOT NULL
    )
    WHERE {{recent}}
    GROUP BY model_id, tokenizer_version
"""


def fit_log(home: Path, filters: Filters, *, version_of: Callable[[str], str] = current_version) -> list[CorrectionFit]:
    """Fit each model that has pairs: those that help first, the largest gain at the top.

    Unless a period is chosen, a model with a drift alert is fitted on the days since that began, because
    its older requests would outvote the change.
    """
    with select(home, filters) as selection:
        onsets = {} if filters.get("since") or filters.get("until") else _onsets(selection)
        recent = ["true"]
        parameters: dict[str, object] = {}
        for place, (model, onset) in enumerate(onsets.items()):
            recent.append(f"(model_id <> $model_{place} OR moment >= $onset_{place})")
            parameters |= {f"model_{place}": model, f"onset_{place}": datetime.fromisoformat(onset)}
        groups = selection.rows(_PAIRS.format(recent=" AND ".join(recent)), **parameters)
    logged: dict[str, dict[str, list[Pair]]] = defaultdict(dict)
    for group in groups:
        logged[group["model_id"]][group["tokenizer_version"]] = [
            Pair(RequestShape(tokens, messages, tools > 0, content_name(language, kind)), actual)
            for tokens, messages, tools, language, kind, actual in group["newest"]
        ]
    fits = (_fit_current(model, by_version, version_of) for model, by_version in logged.items())
    return sorted((replace(fit, since=onsets.get(fit.model)) for fit in fits), key=_rank)


def _onsets(selection: Selection) -> dict[str, str]:
    """Find the day on which each model's earliest standing alert began."""
    alerts = [row for row in drift(selection).rows if row["runs_low"] and row["estimate"] == "promptgauge"]
    if not alerts:
        return {}
    names = selection.by("model").rows("SELECT DISTINCT key_0, model_id FROM selected WHERE model_id IS NOT NULL")
    ids = {row["key_0"]: row["model_id"] for row in names}
    latest_first = sorted(alerts, key=itemgetter("since"), reverse=True)
    return {ids[row["model"]]: row["since"] for row in latest_first if row["model"] in ids}


def _fit_current(model: str, by_version: dict[str, list[Pair]], version_of: Callable[[str], str]) -> CorrectionFit:
    """Only counts by today's tokenizer and framing say anything about its error."""
    most = max(by_version.values(), key=len)
    if len(set(most)) < MIN_REQUESTS:
        return fit_model(model, "", most)  # says how many it needs, without loading a tokenizer
    try:
        version = version_of(model)
    except InputError as error:
        return CorrectionFit(model=model, pairs=[], obstacle=str(error))
    if version not in by_version:
        return CorrectionFit(
            model=model, pairs=[], obstacle="Logged with another tokenizer or framing. Log new requests first."
        )
    return fit_model(model, version, by_version[version])


def _rank(fit: CorrectionFit) -> tuple[float, int, str]:
    gain = (fit.error_before or 0) - (fit.error_after or 0) if fit.correction else 0
    return -gain, -len(fit.pairs), fit.model
