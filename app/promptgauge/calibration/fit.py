"""From pairs of local and provider counts to a correction, judged on pairs left out of its fit."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from promptgauge.catalog.calibration import PLAUSIBLE_RATIOS, Correction, RequestShape, error_scale
from promptgauge.core.display import percent, plural
from promptgauge.core.report import Column, Report, Table

MIN_REQUESTS = 30  # different requests for a model
_MIN_OF_CONTENT = 10
_FOLDS = 5
_ROUNDS = 30
_COVERED = 0.98  # of left-out requests, by the range
_CLOSE_ENOUGH = 0.002
_KEPT_ERROR = 0.9  # a correction must remove a tenth of the error, or it may be chance
# How large each term plausibly is. Where the pairs cannot tell two terms apart, this decides.
_USUAL_RATIO_CHANGE, _USUAL_OVERHEADS = 0.2, (5.0, 30.0, 200.0)
_COLUMNS = [
    Column("model", "Model", "text"),
    Column("outcome", "Outcome", "text"),
    Column("requests", "Different requests"),
    Column("error_before", "Mean error before", "percent"),
    Column("error_after", "Mean error after", "percent"),
]


class Pair(NamedTuple):
    shape: RequestShape
    actual: int  # the provider's count


@dataclass(frozen=True, kw_only=True)
class CorrectionFit:
    model: str
    pairs: Sequence[Pair]
    left_out: Sequence[int] = ()  # each pair's corrected count, by a fit that never saw it
    correction: Correction | None = None  # None where it would not help
    obstacle: str = ""  # why nothing could be fitted
    since: str | None = None  # the day on which a drift alert began, if only requests since then were used

    @property
    def error_before(self) -> float | None:
        return _mean_error([pair.shape.tokens for pair in self.pairs], self.pairs)

    @property
    def error_after(self) -> float | None:
        return _mean_error(self.left_out, self.pairs)

    @property
    def outcome(self) -> str:
        verdict = self.obstacle or (
            "A correction helps." if self.correction else "A correction would not clearly help."
        )
        return f"{verdict} Only requests since the drift alert of {self.since} were used." if self.since else verdict

    def to_dict(self) -> dict[str, Any]:
        correction = self.correction and asdict(self.correction) | {"fitted_on": self.correction.fitted_on.isoformat()}
        return {
            "model": self.model,
            "requests": len(self.pairs),
            "error_before": self.error_before,
            "error_after": self.error_after,
            "outcome": self.outcome,
            "correction": correction,
        }


def fits_report(fits: Sequence[CorrectionFit]) -> Report:
    """Say what calibrating would do, given fits that come best first."""
    return Report(
        _headline(fits), table=Table("calibration", _COLUMNS, [fit.to_dict() for fit in fits]) if fits else None
    )


def _headline(fits: Sequence[CorrectionFit]) -> str:
    helped = [fit for fit in fits if fit.correction]
    if helped:
        best, others = helped[0], f" It also helps {plural(len(helped) - 1, 'other model')}." * (len(helped) > 1)
        errors = f"from {percent(best.error_before)} to {percent(best.error_after)}"
        return f"Calibrating lowers the error of {best.model} {errors}, on requests left out of the fit.{others}"
    if drifted := [fit for fit in fits if fit.since]:
        return f"{drifted[0].model} has drifted. {drifted[0].outcome}"
    if any(not fit.obstacle for fit in fits):
        return "No correction would clearly help, so the local counts can stand."
    return f"Nothing to calibrate on yet: a model needs {MIN_REQUESTS} different requests, logged with their prompts."


def fit_model(model: str, tokenizer_version: str, pairs: Iterable[Pair]) -> CorrectionFit:
    # A repeated request is no new evidence, and would be tested on itself.
    distinct = sorted(set(pairs))
    if len(distinct) < MIN_REQUESTS:
        return CorrectionFit(
            model=model, pairs=distinct, obstacle=f"Needs {MIN_REQUESTS} different requests, and has {len(distinct)}."
        )
    random.Random(0).shuffle(distinct)
    # Chosen once, or a fold with too few of some content would be judged without the ratio that the result has.
    seen = Counter(pair.shape.content for pair in distinct)
    contents = sorted(content for content, times in seen.items() if times >= _MIN_OF_CONTENT)
    others = [
        _solve([pair for place, pair in enumerate(distinct) if place % _FOLDS != fold], contents, tokenizer_version)
        for fold in range(_FOLDS)
    ]
    left_out = [others[place % _FOLDS].total(pair.shape) for place, pair in enumerate(distinct)]
    fit = CorrectionFit(model=model, pairs=distinct, left_out=left_out)
    before, after = fit.error_before or 0, fit.error_after or 0
    if after > min(before * _KEPT_ERROR, before - _CLOSE_ENOUGH):
        return fit
    misses = [abs(total - pair.actual) / error_scale(total) for total, pair in zip(left_out, distinct, strict=True)]
    spread = round(float(np.quantile(misses, _COVERED, method="higher")), 4)
    return replace(fit, correction=replace(_solve(distinct, contents, tokenizer_version), spread=spread))


def _mean_error(estimates: Sequence[int], pairs: Sequence[Pair]) -> float | None:
    """Each error is capped at 100%, so that one mislogged row cannot decide the matter."""
    if not estimates:
        return None
    return fmean(min(abs(estimate / pair.actual - 1), 1) for estimate, pair in zip(estimates, pairs, strict=True))


def _solve(pairs: Sequence[Pair], contents: Sequence[str], tokenizer_version: str) -> Correction:
    terms = np.array(
        [
            [*(shape.tokens * (shape.content == content) for content in contents), shape.messages, 1, shape.has_tools]
            for shape, _ in pairs
        ],
        dtype=float,
    )
    missing = np.array([actual - shape.tokens for shape, actual in pairs], dtype=float)
    scale = np.array([error_scale(max(actual, shape.tokens)) for shape, actual in pairs], dtype=float)
    usual = np.array([*[_USUAL_RATIO_CHANGE] * len(contents), *_USUAL_OVERHEADS])
    *changes, per_message, per_request, with_tools = _median_fit(terms / scale[:, None], missing / scale, usual)
    ratios = np.clip(1 + np.array(changes), *PLAUSIBLE_RATIOS).round(4).tolist()
    return Correction(
        fitted_on=datetime.now(UTC).date(),
        tokenizer_version=tokenizer_version,
        ratios=dict(zip(contents, ratios, strict=True)),
        per_message=round(per_message, 2),
        per_request=round(per_request, 2),
        with_tools=round(with_tools, 2),
        requests=len(pairs),
        largest=max(pair.shape.tokens for pair in pairs),
        spread=0,
    )


def _median_fit(terms: NDArray[np.float64], wanted: NDArray[np.float64], usual: NDArray[np.float64]) -> list[float]:
    """Least absolute error, which ignores outliers as a median does, by reweighted least squares."""
    found = np.zeros(len(usual))
    for _ in range(_ROUNDS):
        misses = np.maximum(np.abs(wanted - terms @ found), _CLOSE_ENOUGH)
        weighted = terms.T / misses
        found = np.linalg.solve(weighted @ terms + np.diag(misses.mean() / usual**2), weighted @ wanted)
    return [float(value) for value in found]
