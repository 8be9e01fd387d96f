"""Building a request from its components, and the room that those leave for a document."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from inspect import signature
from typing import Any

from promptgauge.apis import TITLES, read_body
from promptgauge.apis import write_request as write
from promptgauge.apis.editing.edits import Edits, spelling_of
from promptgauge.apis.editing.spelling import write_tool_choice
from promptgauge.catalog import Model, resolve
from promptgauge.catalog.limits import limits_of
from promptgauge.core.bounds import plain_json
from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice, show_path
from promptgauge.core.request import Json, Message, Request, Text
from promptgauge.counting import ProviderCounter
from promptgauge.fitting.calibrated import CalibrationChoice, counting_with, largest_ratio
from promptgauge.fitting.fitter import HISTORY_SHARE, MARGIN, Fit, fit
from promptgauge.fitting.planning import Order
from promptgauge.fitting.room import available_in, ceiling, fixed_cost_error
from promptgauge.inputs import read_request
from promptgauge.inputs.passages import GIVEN, Passage
from promptgauge.inputs.tools import write_tools

_OPENING, _CLOSING, _BETWEEN = "<document>\n", "\n</document>", "\n\n"
_STAND_IN = "a"  # for the document, since providers refuse to count an empty message
_DEFAULT_OUTPUT = 4096


def assemble(
    model: str | Model,
    *,
    system: str | None = None,
    tools: Sequence[Any] | None = None,
    tool_choice: Any = None,
    history: Sequence[Any] | None = None,
    passages: Sequence[str] | None = None,
    question: str | None = None,
    limit: int | None = None,
    input_limit: int | None = None,
    max_output: int | None = None,
    calibration: CalibrationChoice = None,
    counter: ProviderCounter | None = None,
    output_limit: int | None = None,
    margin: float = MARGIN,
    history_share: float = HISTORY_SHARE,
    order: Order = "first",
    strict: bool = False,
    step: float | None = None,
    keep_results: int | None = None,
    **fields: Any,
) -> Fit:
    """Build a request in the format of the model's maker, and fit it. Takes `fit`'s keywords, and these.

    Args:
        tools: Definitions in any API's spelling.
        tool_choice: "auto", "none", "required", a tool's name, or OpenAI's or Anthropic's own value.
        history: Earlier messages in any API's format, oldest first.
        passages: Texts, best first. They go before the question, each in `<document>` tags.
        fields: Any other fields that will be sent, as the maker's API spells them.
    """
    model = _model(model)
    _check_texts(system=system, question=question)
    passages = list(_listed("passages", passages))
    if not all(isinstance(passage, str) for passage in passages):
        raise InputError("passages should be a list of texts.")
    text, spans = _last_message([passage for passage in passages if passage.strip()], question)
    request = _with_fields(_built(model, system, tools, history, text, max_output), tool_choice, fields)
    fitted = fit(
        request,
        model,
        passages={block: spans for block in request.messages[-1].blocks if isinstance(block, Text)} if spans else {},
        limit=limit,
        input_limit=input_limit,
        max_output=max_output,
        calibration=calibration,
        counter=counter,
        output_limit=output_limit,
        margin=margin,
        history_share=history_share,
        order=order,
        strict=strict,
        step=step,
        keep_results=keep_results,
    )
    if spelling_of(request.format).requires_output_limit and not request.max_output:
        return _with_output_limit(fitted)
    return fitted


def room_for(
    model: str | Model,
    *,
    system: str | None = None,
    tools: Sequence[Any] | None = None,
    tool_choice: Any = None,
    question: str | None = None,
    limit: int | None = None,
    input_limit: int | None = None,
    max_output: int | None = None,
    calibration: CalibrationChoice = None,
    counter: ProviderCounter | None = None,
    margin: float = 0.0,
    **fields: Any,
) -> int:
    """Count the tokens left for a document in the user's message, beside the answer and all else that is given.

    Raises:
        FixedCostError: They leave no room.
    """
    model = _model(model)
    _check_texts(system=system, question=question)
    request = _built(model, system, tools, None, _BETWEEN.join(filter(None, (_STAND_IN, question))), max_output)
    request = _with_fields(request, tool_choice, fields)
    counted = counting_with(calibration, model=model, limit=limit, input_limit=input_limit, max_output=max_output)
    fixed = counted(request, passages=[], counter=counter)
    available = available_in(fixed, margin)
    if ceiling(fixed) > available:
        raise fixed_cost_error(fixed, available)
    return int((available - ceiling(fixed)) / largest_ratio(calibration, fixed))


def _model(model: str | Model) -> Model:
    return model if isinstance(model, Model) else resolve(model)


def _check_texts(**texts: object) -> None:
    for name, text in texts.items():
        if text is not None and not isinstance(text, str):
            raise InputError(f"{name} should be text, not a {type(text).__name__}. `fit` takes whole requests.")


def _listed(name: str, items: Sequence[Any] | None) -> list[Any]:
    if items is not None and not isinstance(items, list | tuple):
        raise InputError(f"{name} should be a list, not a {type(items).__name__}.")
    return list(plain_json(items or []))


def _last_message(passages: list[str], question: str | None) -> tuple[str, list[Passage]]:
    tagged = [_OPENING + passage + _CLOSING for passage in passages]
    spans, start = [], 0
    for passage in tagged:
        end = start + len(passage)
        spans.append(Passage(start, end, GIVEN, (start + len(_OPENING), end - len(_CLOSING))))
        start = end + len(_BETWEEN)
    return _BETWEEN.join([*tagged, question] if question else tagged), spans


def _built(
    model: Model,
    system: str | None,
    tools: Sequence[Any] | None,
    history: Sequence[Any] | None,
    text: str,
    max_output: int | None,
) -> Request:
    """Build the request.

    History and tools that are already in the maker's format go in as they are, cache marks and all.
    """
    limits_of(model, max_output=max_output)
    wire, history, tools = model.wire_format, _listed("history", history), _listed("tools", tools)
    earlier = read_request(history) if history else Request(wire, {})
    spelling = spelling_of(wire)
    is_native = earlier.format == wire or spelling.also_takes(earlier)
    key = spelling.conversation
    messages = [Message((), "system", [Text((), system)])] if system else []
    if not is_native:
        messages += earlier.messages
    last = [Message((), "user", [Text((), text)])] if text else []
    left_out: list[str] = []
    unseen = [] if is_native else earlier.unseen
    opening = Request(wire, {}, messages=messages, max_output=max_output or None, notices=unseen)
    body = write(opening, wire, model.name, left_out.append)
    body[key] = [
        *body.get(key, []),
        *(history if is_native else []),
        *write(Request(wire, {}, messages=last), wire, model.name).get(key, []),
    ]
    if tools:
        body["tools"] = write_tools(tools, wire, left_out.append)
    request = read_body(body, wire)
    request.notices += map(Notice, left_out)
    return request


def _with_fields(request: Request, tool_choice: Any, fields: Json) -> Request:
    """Add the other fields that will be sent, since many of them add to the prompt."""
    if tool_choice is None and not fields:
        return request
    keywords = {*signature(assemble).parameters, *signature(fit).parameters}
    body = dict(request.body)
    if tool_choice is not None:
        body |= write_tool_choice(plain_json(tool_choice), request)
    for name, value in plain_json(fields).items():
        if meant := get_close_matches(name, keywords, 1, 0.9):
            hint = "" if name in meant else f" Did you mean {meant[0]}?"
            raise InputError(f"{name} is neither a keyword here nor a field of a request.{hint}")
        own = body.get(name)
        if isinstance(own, dict) and isinstance(value, dict) and not own.keys() & value.keys():
            body[name] = own | value
        elif own is not None and own != value:
            raise InputError(f"{name} is written from the other keywords, so it cannot be given as well.")
        elif value is not None:
            body[name] = value
    extended = read_body(body, request.format)
    extended.notices = list(dict.fromkeys([*request.notices, *extended.notices]))
    return extended


def _with_output_limit(fitted: Fit) -> Fit:
    """Set the output limit to what the window has left, for an API that refuses a request without one."""
    breakdown, limits = fitted.breakdown, fitted.breakdown.basis.limits
    left = None if limits.window is None else max(limits.window - ceiling(breakdown), 1)
    tokens = min(bound for bound in (_DEFAULT_OUTPUT, limits.output_cap, left) if bound)
    edits = Edits(breakdown.basis.request)
    edits.put_max_output(tokens)
    key = show_path(edits.spelling.output_limits[0])
    note = f"{TITLES[edits.request.format]} requires {key}, so it is set to {tokens:,}. Pass max_output to choose."
    return replace(fitted, request=edits.body(), breakdown=breakdown.noting(note))
