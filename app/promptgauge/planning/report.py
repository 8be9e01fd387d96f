"""A plan as reports, which the command, the page and the HTML file all draw."""

from collections.abc import Iterator
from itertools import cycle

from promptgauge.catalog.prices import NO_PRICE_CURE
from promptgauge.core import html_report
from promptgauge.core.display import SERIES_COLOURS, UNKNOWN, duration, percent, plural, usd, usd_total
from promptgauge.core.report import Chart, Column, Report, Series, Table, notices
from promptgauge.counting.wording import method_beside_range
from promptgauge.documents.wording import reasoning_notes
from promptgauge.planning.conversations import TRIMMED_TO
from promptgauge.planning.plans import ModelPlan, Plan
from promptgauge.tokenizers.wording import price_notes


def reports(plan: Plan) -> list[Report]:
    """Give the costs, a user's where the users are known, and one conversation's with the assumptions behind it."""
    rows = sorted(plan, key=lambda row: (row.costs is None, row.high_usd is None, row.per_conversation_usd or 0))
    priced = [row for row in rows if row.costs]
    details = [_volume(plan), *([_what_matters(plan, priced[0]), *_margin(plan, priced[0])] if priced else [])]
    costs = Report(
        headline=_headline(plan, priced),
        details=[*details, *_limits(priced)],
        notices=notices(alert=list(_cautions(rows)), note=[_about_range(plan, priced)] if priced else []),
        chart=_chart(plan) if priced and plan.shape.turns > 1 else None,
        table=_cost_table(plan, rows),
    )
    assumptions = notices(note=list(dict.fromkeys(filter(None, _assumptions(plan)))))
    conversation = Report(title="One conversation", table=_conversation_table(rows), notices=assumptions)
    user = [Report(title="One user, for a month", table=_user_table(plan, rows))] if plan.volume.users else []
    return [costs, *user, conversation]


def as_html(plan: Plan) -> str:
    """Write the plan with the settings that made it. It holds none of the sample's text."""
    return html_report.render_reports(reports(plan), title=f"Cost plan: {plan.sample.title.lower()}")


def _headline(plan: Plan, priced: list[ModelPlan]) -> str:
    if not priced:
        return "This conversation could not be priced."
    ranked = [row for row in priced if row.high_usd is not None] or priced
    cheapest, dearest = ranked[0], ranked[-1]
    about = "at least" if cheapest.high_usd is None else "about"
    opening = (
        f"A conversation of {plural(plan.shape.turns, 'turn')} costs {about} "
        f"{usd(cheapest.per_conversation_usd)} on {cheapest.model}"
    )
    month = f"At {plan.volume.per_month:,} a month, that is {about} {_dollars(cheapest.per_month_usd)}"
    if cheapest is dearest:
        return f"{opening}. {month}."
    return (
        f"{opening} and {usd(dearest.per_conversation_usd)} on {dearest.model}. "
        f"{month} against {_dollars(dearest.per_month_usd)}."
    )


def _dollars(month: float | None) -> str:
    """Write an estimate without cents, where they would only look precise."""
    return f"${month:,.0f}" if month and month >= 100 else usd_total(month)


def _volume(plan: Plan) -> str:
    users = f", for {plural(plan.volume.users, 'user')}" if plan.volume.users else ""
    caching = "with well-placed caching" if plan.cache else "without caching"
    return f"These are estimates, {caching} and {duration(plan.shape.pause)} between turns{users}."


def _what_matters(plan: Plan, row: ModelPlan) -> str:
    """Name the assumption that changes a conversation's cost by the largest factor."""
    costs, uncached, turns = row.costs, row.conversation.uncached, plan.shape.turns
    assert costs
    assert uncached
    now, half = costs.total.likely, max(turns // 2, 1)
    if not now:
        return f"No assumption matters on {row.model}, whose price is zero."
    changes = [
        (costs.by_turn[half - 1], "The number of turns", f"with {half:,} in place of {turns:,}"),
        (now + costs.answers, "The length of the answers", "if they were twice as long"),
        (now + costs.material, "What is sent with each question", "if it were twice as long"),
        (now + costs.more_reasoning, "Reasoning", f"with {row.conversation.reasoning.high:,} tokens in each call"),
        (uncached.total.likely, "Caching", "if every call missed the cache"),
    ]
    then, assumption, change = max(changes, key=lambda each: max(each[0] / now, now / (each[0] or now)))
    return f"{assumption} matters most: {change}, a conversation on {row.model} would cost {usd(then)}, not {usd(now)}."


def _margin(plan: Plan, row: ModelPlan) -> Iterator[str]:
    if row.margin_usd is None:
        return
    price = f"At {usd_total(plan.volume.price)} a user each month"
    if row.margin_usd < 0:
        yield f"{price}, even {row.model} loses {usd_total(-row.margin_usd)} on each."
    else:
        share = "" if row.margin is None else f", a margin of {percent(row.margin)}"
        yield f"{price}, {row.model} leaves {usd_total(row.margin_usd)}{share}."


def _limits(priced: list[ModelPlan]) -> Iterator[str]:
    if reached := [f"turn {row.limit_turn:,} on {row.model}" for row in priced if row.limit_turn]:
        yield f"The limit is reached at {', '.join(reached)}, and the costs include trimming from there."


def _cautions(rows: list[ModelPlan]) -> Iterator[str]:
    for row in rows:
        if row.error:
            yield f"{row.model} cannot hold this conversation. {row.error}"
        elif row.costs is None:
            yield f"No price is known for {row.model}. {NO_PRICE_CURE}"
    if unbounded := [row.model for row in rows if row.costs and row.high_usd is None]:
        yield f"The provider adds content that cannot be counted, so it may cost far more on {', '.join(unbounded)}."


def _chart(plan: Plan) -> Chart:
    series = []
    for row, colour in zip(plan, cycle(SERIES_COLOURS)):  # in the order given, so that a model keeps its colour
        if row.costs is None:
            continue
        points = list(enumerate(row.costs.by_turn, 1))
        fitting = row.limit_turn - 1 if row.limit_turn else len(points)
        if fitting:
            series.append(Series(row.model, dict(points[:fitting]), colour, "line"))
        if row.limit_turn:
            series.append(Series(f"{row.model}, trimmed", dict(points[max(fitting - 1, 0) :]), colour, "dashed"))
    return Chart("Cost of a conversation", "usd", series, foot="Turns")


def _cost_table(plan: Plan, rows: list[ModelPlan]) -> Table:
    other = ("uncached_per_month_usd", "Without caching") if plan.cache else ("cached_per_month_usd", "With caching")
    columns = [
        Column("model", "Model", "text"),
        Column("per_conversation_usd", "A conversation", "usd"),
        Column("per_month_usd", "A month", "total"),
        Column("low_usd", "Low", "total"),
        Column("high_usd", "High", "total"),
        Column(*other, "total"),
    ]
    return Table("plan", columns, [row.to_dict() for row in rows])


def _user_table(plan: Plan, rows: list[ModelPlan]) -> Table:
    columns = [Column("model", "Model", "text"), Column("per_user_usd", "Cost", "total")]
    if plan.volume.price is not None:
        columns.append(Column("margin_usd", f"Left of {usd_total(plan.volume.price)}", "total"))
    if plan.volume.price:
        columns.append(Column("margin", "Margin", "percent"))
    return Table("plan_user", columns, [row.to_dict() for row in rows])


def _conversation_table(rows: list[ModelPlan]) -> Table:
    columns = [
        Column("model", "Model", "text"),
        Column("counts", "Counts", "text"),
        Column("limit", "Limit", "text"),
        Column("caching", "Caching", "text"),
        Column("calls", "Calls"),
        Column("input_tokens", "Input tokens"),
        Column("output_tokens", "Output tokens"),
        Column("reasoning_tokens", "Of them reasoning"),
    ]
    cells = []
    for row in rows:
        method, room = row.conversation.method, row.conversation.room
        limit = f"At turn {row.limit_turn:,}" if row.limit_turn else UNKNOWN if room is None else "Not reached"
        texts = {"counts": method and method_beside_range(method), "limit": limit, "caching": _caching(row)}
        cells.append(row.to_dict() | texts)
    return Table("plan_conversation", columns, cells)


def _caching(row: ModelPlan) -> str | None:
    cached, uncached, rules = row.conversation.cached, row.conversation.uncached, row.conversation.rules
    if rules is None:
        return "None known"
    if not (cached and uncached):
        return None
    if cached.total.likely >= uncached.total.likely:
        return "Saves nothing"
    return f"Kept for {duration(cached.lifetime)}" if cached.lifetime else "Automatic"


def _about_range(plan: Plan, priced: list[ModelPlan]) -> str:
    about = "Low and High are for a month. They allow for the token counts and reasoning, not for other settings."
    if not plan.cache:
        return about
    about += " Each conversation starts with an empty cache, except in Low, where others keep the instructions cached."
    if unsure := [row.model for row in priced if _caching(row) == "Automatic"]:
        about += f" No hit is promised on {', '.join(unsure)}: the estimate takes every possible one, and High none."
    return about


def _assumptions(plan: Plan) -> Iterator[str]:
    sample, shape = plan.sample, plan.shape
    yield from sample.notes
    if shape.turns > len(sample.turns):
        calls = plural(len(sample.turns[-1]), "call")
        yield f"Each further turn is like the sample's last, and takes {calls}."
    yield (sample.answering_in(shape.answer_words) if shape.answer_words else sample).answer_note
    if sample.has_passages and sample.keeps_history:
        fate = "stay in the history" if shape.keep_passages else "go once it is answered"
        yield f"Each question comes with new passages, which {fate}."
    if any(row.limit_turn and not row.error for row in plan):
        yield f"A request that does not fit loses its oldest history, down to {TRIMMED_TO:.0%} of the room."
    if shape.reasoning_tokens is None:
        yield from reasoning_notes({row.model: row.conversation.reasoning for row in plan})
    if sample.turns[-1][1:] and any(row.reasoning_tokens for row in plan):
        yield "A call to a tool is taken to need as much reasoning as an answer."
    yield from price_notes([row.conversation.model for row in plan])
    yield from (str(notice) for row in plan for notice in row.conversation.notices)
