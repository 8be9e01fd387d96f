"""Counting a request for a model."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from promptgauge import framing
from promptgauge.apis import COUNT_FORMATS, TITLES
from promptgauge.catalog import Model, resolve
from promptgauge.catalog.calibration import Calibration
from promptgauge.catalog.limits import Limits, Verdict, limits_of
from promptgauge.core.errors import InputError, ProviderError
from promptgauge.core.notices import Notice, of_kind
from promptgauge.core.parts import Component, Part, least_sure
from promptgauge.core.ranges import Range
from promptgauge.core.request import Request, Text, walk
from promptgauge.counting.breakdown import Breakdown, CountBasis
from promptgauge.counting.calibrated import calibrate
from promptgauge.counting.parts import Placer, moved, scaled, tally
from promptgauge.counting.provider import UNEXPLAINED, ProviderCounter, ReportedCount, expected_total, range_of
from promptgauge.counting.rejected import limits_from, rejection_of, why_rejected
from promptgauge.framing.hosts import is_ollama
from promptgauge.framing.plain import markers_around_input
from promptgauge.inputs import read_request
from promptgauge.inputs.passages import Given, find_passages, some_are_missing
from promptgauge.vocab import Vocabulary, load_vocabulary

# Claude's vocabulary change gave English 45% more tokens, but most new models keep their family's.
_NEWER_SHARE = 0.05
_NEWER_TOKENS = 10
_LISTED_UNSEEN = 5
_NOTABLE_SEALED_SHARE = 0.05


def count(
    request: Any,
    model: str | Model | None = None,
    *,
    limit: int | None = None,
    input_limit: int | None = None,
    max_output: int | None = None,
    passages: Given | None = None,
    moves: Mapping[str, Component] | None = None,
    calibration: Calibration | None = None,
    counter: ProviderCounter | None = None,
) -> Breakdown:
    """Count a request's input tokens as `model`'s provider would, and say whether it fits.

    Args:
        request: A body in any wire format, a list of messages, or text in any pasted form.
        model: Defaults to the model that the request names.
        limit: Overrides the model's window.
        input_limit: Overrides the model's input cap.
        max_output: The output reserve. Defaults to the request's own setting.
        passages: The texts in the request that are passages, in place of recognising them.
        moves: Parts to place in another component, by their `path`.
        calibration: A saved calibration to apply.
        counter: Asks the provider. If it fails, the local count stands, with a warning.
    """
    request = read_request(request)
    model = model_for(request, model)
    if rejection := rejection_of(request, model):
        stated = limits_from(rejection, model)
        limit = stated.get("limit") if limit is None else limit
        input_limit = stated.get("input_limit") if input_limit is None else input_limit
        max_output = stated.get("max_output") if max_output is None else max_output
    reserve = request.max_output if max_output is None else max_output
    if limit is None and request.window and _runs_locally(request, model):
        limit = min(request.window, model.window or request.window)
    limits = limits_of(model, limit=limit, input_limit=input_limit, max_output=reserve)
    vocabulary = load_vocabulary(model.vocabulary)
    prompt = framing.render(request, model)
    found = find_passages(request, passages)
    parts = Placer(tally(prompt.pieces, vocabulary), found, vocabulary).place(request)
    local_parts = parts = moved(parts, moves) if moves else parts
    unseen = request.unseen + prompt.unseen
    tokens = _with_range(parts, prompt, model, vocabulary, is_open=bool(unseen))
    local_method = method = least_sure(
        "modelled" if model.newer or unseen else "exact", vocabulary.method, prompt.method
    )
    notices = [*of_kind(request.notices + prompt.notices, "note"), *_caveats(model, vocabulary, unseen)]
    if prompt.sealed > _NOTABLE_SEALED_SHARE * tokens.likely:
        about = f"Replayed reasoning is sealed, so its {prompt.sealed:,} tokens are estimated from its length."
        notices.append(Notice(f"{about} Confirm with the provider for an exact count."))
    if some_are_missing(passages, found):
        notices.append(Notice("Some of the given passages are not in the request's text, and were ignored."))
    if calibration is not None:
        parts, tokens, notes = calibrate(calibration, request, model, parts, tokens)
        if parts != local_parts:
            method = least_sure("modelled", method)
        notices += map(Notice, notes)
    unconfirmed_total = tokens.likely
    if counter is not None:
        try:
            reported = counter(request, model)
        except ProviderError as error:
            notices.insert(0, Notice(f"{error} The local count stands."))
        else:
            tokens = range_of(reported)
            if limit is None and isinstance(reported, ReportedCount) and (limit := reported.window):
                limits = replace(limits, window=limit, cuts_answer=reported.cuts_answer)
            parts, method = _confirmed(parts, tokens.likely), "provider"
            notices = [*of_kind(request.notices, "note"), *_not_sent(tokens, request, model, unseen)]
    if model.limits_from and limit is None and input_limit is None and limits.binding:
        notices.append(Notice(f"The limits of {model.id} are not all listed, so {model.limits_from}'s are assumed."))
    if reserve is None and limits.may_crowd_answer and model.purpose != "embedding":
        notices.append(Notice("The request sets no output limit, so no room is reserved for the answer."))
    verdict, reason = _judged(request, model, vocabulary, limits, tokens)
    if model.disputed and verdict in ("over", "tight") and limit is None:
        lower = f"Sources differ on the limits of {model.name}, and the verdict goes by the lower."
        notices.append(Notice(f"{lower} If yours are higher, give them in models.toml."))
    if rejection:
        applied = "is about a rate limit" if rejection.kind == "rate" else "was applied"
        notices.append(Notice(f"The record holds the provider's error, which {applied}."))
        if verdict != "over" and (why := why_rejected(rejection, request, model, limits, tokens.likely)):
            verdict, reason = "over", why
    basis = CountBasis(
        request=request,
        model=model,
        limits=limits,
        pieces=prompt.pieces,
        local_parts=local_parts,
        local_method=local_method,
        unconfirmed_total=unconfirmed_total,
    )
    return Breakdown(
        model=model.name,
        total=tokens.likely,
        low=tokens.low,
        high=tokens.high,
        method=method,
        verdict=verdict,
        reason=reason,
        room=limits.room,
        notices=notices,
        parts=parts,
        basis=basis,
    )


def model_for(request: Request, chosen: str | Model | None) -> Model:
    """Give the chosen model, or else the one that the request names."""
    if chosen is not None:
        return chosen if isinstance(chosen, Model) else resolve(chosen)
    if request.model is None:
        raise InputError("The request names no model. Choose one, such as gpt-4o.")
    return resolve(request.model, chosen=False)


def _runs_locally(request: Request, model: Model) -> bool:
    """Whether the request's own context size applies: to its model and Ollama's others, but not to hosted ones."""
    return request.model in (None, model.name) or is_ollama(model) or (model.open_weights and not model.host)


def _with_range(
    parts: list[Part], prompt: framing.Prompt, model: Model, vocabulary: Vocabulary, *, is_open: bool
) -> Range[int]:
    total = sum([part.tokens for part in parts])
    texts = (text for text, _, fixed in prompt.pieces if fixed is None)
    either_way = total * prompt.share + vocabulary.uncertainty(texts)
    if model.newer:
        either_way += total * _NEWER_SHARE + _NEWER_TOKENS
    below, above = math.ceil(prompt.below + either_way), math.ceil(prompt.above + either_way)
    return Range(total, max(total - below, 0), None if is_open else total + above)


def _judged(
    request: Request, model: Model, vocabulary: Vocabulary, limits: Limits, tokens: Range[int]
) -> tuple[Verdict, str]:
    if model.purpose != "embedding" or not request.messages:
        return limits.judge(tokens)
    inputs = []
    for message in request.messages:
        texts = [block.text for block in walk(message.blocks) if isinstance(block, Text)]
        size, margin = vocabulary.count("".join(texts)), math.ceil(vocabulary.uncertainty(texts))
        inputs.append(Range(size, max(size - margin, 0), size + margin + markers_around_input(model)))
    return limits.judge_each(inputs, tokens, model.batch_cap)


def _open_because(unseen: list[Notice]) -> list[Notice]:
    caveats = [f"{what}, so there is no upper bound." for what in unseen[:_LISTED_UNSEEN]]
    if len(unseen) > _LISTED_UNSEEN:
        caveats.append(f"{len(unseen) - _LISTED_UNSEEN:,} more fields hold content that cannot be counted.")
    return [Notice(text, "unseen") for text in caveats]


def _caveats(model: Model, vocabulary: Vocabulary, unseen: list[Notice]) -> list[Notice]:
    caveats = _open_because(unseen)
    if model.newer and model.id != model.row:
        guess = f"{model.id} is newer than any model measured, and is not listed: it is framed like {model.row}"
        caveats.append(Notice(f"{guess}, with a wider range. Confirm with the provider for an exact count."))
    return [*caveats, Notice(vocabulary.note)] if vocabulary.note else caveats


def _confirmed(parts: list[Part], reported: int) -> list[Part]:
    """Make the parts add up to the provider's total: a surplus becomes its own part, and a shortfall is shared."""
    surplus = reported - sum(part.tokens for part in parts)
    if surplus > 0:
        return [*parts, Part("overhead", UNEXPLAINED.label, surplus, "Counted only by the provider", UNEXPLAINED)]
    return scaled(parts, reported) if surplus else parts


def _not_sent(reported: Range[int], request: Request, model: Model, unseen: list[Notice]) -> list[Notice]:
    """Say why a provider's count has a range."""
    if reported.low == reported.high:
        return []
    counted_as = COUNT_FORMATS.get(model.provider, request.format)
    how = "without the fields that its count endpoint does not take"
    if counted_as != request.format:
        how = f"converted to {TITLES[counted_as]}, the only format that it counts"
    if reported.high is None:
        return [
            Notice(f"The provider counted this request {how}. What was left out adds more."),
            *_open_because(unseen),
        ]
    return [Notice(f"The provider counted this request {how}. As it is, expect about {expected_total(reported):,}.")]
