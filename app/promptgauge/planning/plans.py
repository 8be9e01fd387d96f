"""From one conversation's cost to a user's and a month's."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from promptgauge.catalog import DEFAULT_MODELS, Model
from promptgauge.core.errors import InputError
from promptgauge.core.ranges import Range
from promptgauge.counting import model_for
from promptgauge.planning.conversations import Conversation, Costs, Shape, check_number, price_conversation
from promptgauge.planning.samples import Sample, read_sample
from promptgauge.runs.replays import chat_model

MAX_VOLUME = 10**9


@dataclass(frozen=True, kw_only=True)
class Volume:
    per_month: int = 1_000  # conversations, of all the users together
    users: int | None = None
    price: float | None = None  # dollars that each user pays a month

    def __post_init__(self) -> None:
        check_number("per_month", self.per_month, 0, MAX_VOLUME)
        if self.users is not None:
            check_number("users", self.users, 1, MAX_VOLUME)
        if self.price is not None:
            check_number("price", self.price, 0, MAX_VOLUME, is_whole=False)
            if self.users is None:
                raise InputError("A margin needs the number of users as well as the price.")


@dataclass(frozen=True, kw_only=True)
class ModelPlan:
    """One model's figures, in dollars. What is not known is None. Past the limit, costs are those with trimming."""

    model: str
    per_conversation_usd: float | None
    per_user_usd: float | None  # for a month
    per_month_usd: float | None
    low_usd: float | None  # for the month
    high_usd: float | None  # None also where nothing bounds it
    cached_per_month_usd: float | None
    uncached_per_month_usd: float | None
    margin_usd: float | None  # on each user, for a month
    margin: float | None  # as a share of the price
    limit_turn: int | None  # the first that does not fit
    method: str | None
    calls: int  # this and the tokens are those of one conversation
    input_tokens: int | None
    output_tokens: int | None
    reasoning_tokens: int  # of the output
    error: str | None
    conversation: Conversation = field(repr=False)
    costs: Costs | None = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as `promptgauge plan --json` prints them."""
        figures = {name: value for name, value in vars(self).items() if name not in ("conversation", "costs")}
        return {name: round(value, 10) if isinstance(value, float) else value for name, value in figures.items()}


class Plan(list[ModelPlan]):
    """Each model's figures, in the order in which the models were given, with the settings that made them."""

    def __init__(
        self, sample: Sample, shape: Shape, volume: Volume, conversations: Iterable[Conversation], *, cache: bool
    ) -> None:
        super().__init__(_model_plan(each, volume, cache) for each in conversations)
        self.sample, self.shape, self.volume, self.cache = sample, shape, volume, cache


def plan(
    request: Any,
    models: str | Model | Iterable[str | Model] | None = None,
    *,
    turns: int = Shape.turns,
    pause: float = Shape.pause,
    per_month: int = Volume.per_month,
    users: int | None = None,
    price: float | None = None,
    cache: bool = True,
    answer_words: int | None = None,
    reasoning_tokens: int | None = None,
    keep_passages: bool = True,
) -> Plan:
    """Estimate what a conversation, a user and a month cost on each model, by growing a sample turn by turn.

    Args:
        request: A request in any form, a log or a `Run`, a path to either, or "chat", "retrieval" or "agent".
        models: Defaults to the sample's own, or else to four common ones.
        turns: The questions in a conversation. Each is answered, after any tool calls.
        pause: The seconds between turns.
        per_month: The conversations in a month, of all the users together.
        price: What each of the `users` pays a month, in dollars.
        cache: Whether the main figures are with well-placed caching.
        answer_words: Defaults to the length of the sample's last answer.
        reasoning_tokens: For each call. Defaults to each model's typical amount.
        keep_passages: Whether earlier questions stay in the history with their passages.
    """
    shape = Shape(
        turns=turns,
        pause=pause,
        answer_words=answer_words,
        reasoning_tokens=reasoning_tokens,
        keep_passages=keep_passages,
    )
    volume, sample = Volume(per_month=per_month, users=users, price=price), read_sample(request)
    names = [models] if isinstance(models, str | Model) else list(models or _default_models(sample))
    chosen = {model.name: model for model in map(chat_model, names)}.values()
    return Plan(sample, shape, volume, [price_conversation(sample, model, shape) for model in chosen], cache=cache)


def _default_models(sample: Sample) -> Iterable[str | Model]:
    with suppress(InputError):
        return [model_for(sample.request, None)]
    return DEFAULT_MODELS


def _model_plan(conversation: Conversation, volume: Volume, cache: bool) -> ModelPlan:
    def monthly(costs: Costs | None) -> Range[float] | None:
        return costs.total.times(volume.per_month) if costs else None

    costs = conversation.cached if cache else conversation.uncached
    month, cached, uncached = map(monthly, (costs, conversation.cached, conversation.uncached))
    per_user = month.likely / volume.users if month and volume.users else None
    margin = None if per_user is None or volume.price is None else volume.price - per_user
    return ModelPlan(
        model=conversation.model.name,
        per_conversation_usd=costs.total.likely if costs else None,
        per_user_usd=per_user,
        per_month_usd=month.likely if month else None,
        low_usd=month.low if month else None,
        high_usd=month.high if month else None,
        cached_per_month_usd=cached.likely if cached else None,
        uncached_per_month_usd=uncached.likely if uncached else None,
        margin_usd=margin,
        margin=margin / volume.price if margin is not None and volume.price else None,
        limit_turn=conversation.limit_turn,
        method=conversation.method,
        calls=conversation.calls,
        input_tokens=conversation.input_tokens,
        output_tokens=conversation.output_tokens,
        reasoning_tokens=conversation.reasoning.likely * conversation.calls,
        error=conversation.error or None,
        conversation=conversation,
        costs=costs,
    )
