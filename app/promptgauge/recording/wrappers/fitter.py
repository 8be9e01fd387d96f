"""Fitting a logged client's requests before they are sent, and again after a rejection."""

import json
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from promptgauge.catalog import Model
from promptgauge.catalog.calibration import Calibration, RequestShape, load_calibration
from promptgauge.catalog.limits import limits_of
from promptgauge.core.errors import InputError
from promptgauge.core.request import Json, Media, Other, Request, walk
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

_LIMITS = ("limit", "input_limit")

# A request's JSON has more characters than it has tokens, but for these.
_TOKENS_PER_CHARACTER = 1.25
_TEMPLATE_TOKENS = 600  # such as a model's default system prompt
_TOOL_PREAMBLE_TOKENS = 1000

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
        self._request = read_request(body)
        self._model: Model = model_for(self._request, keywords.get("model"))
        self._keywords = {**keywords, "model": self._model}
        if self._keywords.get("calibration") is None:
            self._keywords["calibration"] = home
        self._server = home, address, self._request.model or self._model.name
        self._sent: Breakdown | None = None

    def without_counting(self) -> Prepared | None:
        """Pass a request that is too small to need a count. Its count for the log is left for later."""
        request, keywords = self._request, self._with_stated_limits()
        if keywords.get("counter") or keywords.get("strict") or keywords.get("output_limit") or request.window:
            return None
        reserve = max(keywords.get("max_output") or 0, request.max_output or 0)
        limits = limits_of(self._model, max_output=reserve, **{name: keywords.get(name) for name in _LIMITS})
        most = _most_tokens(request, keywords["calibration"])
        if most is None or limits.room is None or reserve > (limits.output_cap or reserve):
            return None
        if most > limits.room * (1 - keywords.get("margin", MARGIN)):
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


def _most_tokens(request: Request, calibration: Any) -> float | None:
    """Give a figure that a count is sure to stay under, without a tokenizer. None if the request's size is no guide."""
    blocks = (block for message in request.messages for block in walk(message.blocks))
    if request.unseen or any(isinstance(block, Media | Other) for block in blocks):
        return None
    text = json.dumps(request.body)
    characters = len(text)
    if references := text.count('"$ref"'):  # some providers write a definition out at each use
        schemas = (
            [tool.parameters for tool in request.tools],
            request.response_schema and request.response_schema.schema,
        )
        characters += references * len(json.dumps(schemas))
    has_tools = bool(request.tools or request.response_schema)
    tokens = round(characters * _TOKENS_PER_CHARACTER) + _TEMPLATE_TOKENS + has_tools * _TOOL_PREAMBLE_TOKENS
    if isinstance(calibration, os.PathLike):
        try:
            calibration = load_calibration(calibration)
        except InputError:  # and a fit goes without it
            return tokens
    shape = partial(RequestShape, tokens, len(request.messages), has_tools)
    corrections = calibration.corrections.values() if isinstance(calibration, Calibration) else ()
    corrected = [each.total(shape(kind)) * (1 + each.spread) for each in corrections for kind in ("", *each.ratios)]
    return max([tokens, *corrected])
