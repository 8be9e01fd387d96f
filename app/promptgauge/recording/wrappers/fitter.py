"""Fitting a logged client's requests before they are sent, and again after a rejection."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from promptgauge.catalog.calibration import Calibration, load_calibration
from promptgauge.catalog.limits import limits_of
from promptgauge.core.errors import InputError
from promptgauge.core.request import Json, Request
from promptgauge.counting import Breakdown, model_for
from promptgauge.counting.rejected import limits_from
from promptgauge.fitting import fit
from promptgauge.fitting.calibrated import counting_with
from promptgauge.fitting.fitter import MARGIN, check_keywords
from promptgauge.fitting.room import ceiling
from promptgauge.inputs import read_request
from promptgauge.inputs.rejections import Rejection, read_rejection
from promptgauge.recording import rows
from promptgauge.recording.recorder import CountColumns
from promptgauge.recording.wrappers.sizes import size_bound

_LIMITS = ("limit", "input_limit")

_UNCOUNTED_MARGIN = 0.2  # where a rejection does not say what the provider counted
_MAX_CONSTANT_SHARE = 0.1  # of the room, that a provider may be adding to every request without its showing

# The limits that rejections stated, by state folder, address and model. They outlive a client, and pass to a fork.
_stated_limits: dict[tuple[Path, str, str], dict[str, int]] = {}


class Prepared(NamedTuple):
    """What to send, and what to log of it."""

    changed: Json | None  # None if the request goes as it came
    columns: CountColumns


def fit_keywords(given: object) -> dict[str, Any] | None:
    """Check what `logged` was given as `fit`. None if requests are not to be fitted."""
    if isinstance(given, bool):
        return {} if given else None
    if not isinstance(given, Mapping):
        raise InputError(f'fit should be True or its keywords, such as {{"limit": 8192}}, not {type(given).__name__}.')
    check_keywords(given)
    return dict(given)


class RequestFitter:
    """Fits one request, which stays the caller's own, for the server at `address`."""

    def __init__(self, body: Json, keywords: Mapping[str, Any], home: Path, address: str) -> None:
        self._body = body
        self._model = model_for(Request("", body, body.get("model")), keywords.get("model"))
        self._keywords = {**keywords, "model": self._model}
        if self._keywords.get("calibration") is None:
            self._keywords["calibration"] = home
        self._server = home, address, str(body.get("model") or self._model.name)
        self._sent: Breakdown | None = None

    @cached_property
    def _request(self) -> Request:
        return read_request(self._body)

    def without_counting(self) -> Prepared | None:
        """Pass a request that is too small to need a count. Its count for the log is left for later."""
        keywords = self._with_stated_limits()
        if keywords.get("counter") or keywords.get("strict") or keywords.get("output_limit"):
            return None
        calibration = keywords["calibration"]
        try:
            saved = load_calibration(calibration) if isinstance(calibration, os.PathLike) else calibration
        except InputError:  # which a fit deals with
            return None
        bound = size_bound(self._body, saved if isinstance(saved, Calibration) else None)
        if bound is None:
            return None
        reserve = max(keywords.get("max_output") or 0, bound.max_output)
        limits = limits_of(self._model, max_output=reserve, **{name: keywords.get(name) for name in _LIMITS})
        available = (limits.room or 0) * (1 - keywords.get("margin", MARGIN))
        if bound.tokens > available or reserve > (limits.output_cap or reserve):
            return None
        return Prepared(None, lambda sent: rows.uncut_columns(_count(sent, keywords)))

    def fit(self) -> Prepared:
        """Fit the request. Raises InputError if it cannot be fitted."""
        return self._fit(self._with_stated_limits())

    def refit(self, error: str) -> Prepared | None:
        """Fit the request to a rejection's figures. None if the error is not one that a shorter request would cure."""
        rejection = self.learn_from(error)
        if rejection is None:
            return None
        keywords = self._with_stated_limits()
        sent = self._sent or _count(self._request, keywords)
        if rejection.max_output and not sent.basis.limits.reserve:  # the server reserves it by default
            keywords["max_output"] = rejection.max_output
        if not (rejection.counted and rejection.limit):  # then all that is sure is that what was sent is too much
            keywords["input_limit"] = min(keywords.get("input_limit") or ceiling(sent), ceiling(sent))
        limits = {name: keywords.get(name) for name in _LIMITS}
        room = limits_of(self._model, max_output=keywords.get("max_output") or self._request.max_output, **limits).room
        margin = max(keywords.get("margin", MARGIN), MARGIN) + _undercount(rejection, sent, max(room or 0, 1))
        prepared = self._fit(keywords | {"margin": min(margin, 1)})
        return prepared if prepared.changed and self._sent and self._sent.total < sent.total else None

    def learn_from(self, error: str) -> Rejection | None:
        """Read an error, and remember the limit that it states. None if it is not about the input's length."""
        rejection = read_rejection(error)
        if rejection is None or rejection.kind not in ("context", "context_with_output"):
            return None
        stated = {name: value for name, value in limits_from(rejection, self._model).items() if name in _LIMITS}
        _stated_limits[self._server] = _stated_limits.get(self._server, {}) | stated
        return rejection

    def _with_stated_limits(self) -> dict[str, Any]:
        stated = _stated_limits.get(self._server, {})
        return self._keywords | {name: min(self._keywords.get(name) or limit, limit) for name, limit in stated.items()}

    def _fit(self, keywords: dict[str, Any]) -> Prepared:
        fitted = fit(self._request, **keywords)
        self._sent = breakdown = fitted.breakdown
        cuts = rows.cut_columns(fitted)  # now, so that what was cut need not wait in memory
        is_changed = bool(fitted.dropped) or fitted.request != self._request.body
        return Prepared(fitted.request if is_changed else None, lambda _: rows.count_columns(breakdown) | cuts)


def _count(request: Any, keywords: Mapping[str, Any]) -> Breakdown:
    """Count a request as a fit with these keywords would."""
    options = {name: keywords.get(name) for name in ("model", *_LIMITS, "max_output", "passages", "moves")}
    return counting_with(keywords["calibration"], **options)(read_request(request))


def _undercount(rejection: Rejection, sent: Breakdown, room: int) -> float:
    """Give the share of the room to leave for what the provider counts and we do not."""
    if not (rejection.counted and rejection.limit):
        return _UNCOUNTED_MARGIN
    surplus = max(rejection.counted - ceiling(sent), 0)
    if sent.high is None:  # it holds content of its own, which stays whatever is cut
        return surplus / room
    return max(surplus / rejection.counted, min(surplus / room, _MAX_CONSTANT_SHARE))
