"""A summary as reports, for the page and the command alike."""

from collections import defaultdict
from datetime import date, datetime
from itertools import pairwise
from typing import Any

from promptgauge.core.display import ACCENT_COLOUR, LIMIT_COLOUR, SERIES_COLOURS, plural, usd_total
from promptgauge.core.identity import is_unique
from promptgauge.core.report import MAX_BARS, UNLABELLED, Chart, Column, Report, Series, Table, notices
from promptgauge.core.text import shared_opening
from promptgauge.runs.calls import total_usd
from promptgauge.runs.summary import Conversation, Grouping, Summary
from promptgauge.runs.waste import Heading
from promptgauge.runs.wording import UNSEEN

TOP_CHANGES = 3
_WORTH_CHANGING = 0.002  # of the cost
_SHORT_ID = 8
_FIGURES = (
    Column("calls", "Calls"),
    Column("cost_usd", "Cost", "total"),
    Column("cache_miss_cost_usd", "Of it, cache misses", "total"),
)


def headline(summary: Summary) -> str:
    """Say what everything cost, and how much of that was cache misses."""
    total, doubts = summary.total, summary.doubts
    cost, missed = total["cost_usd"], total["cache_miss_cost_usd"]
    subject = f"{plural(total['calls'], 'call')} in {plural(len(summary.conversations), 'conversation')}"
    if cost is None:
        return f"{subject} have no known price."
    hedge = "at least " if doubts["unpriced"] else "about " if doubts["predicted"] else ""
    sentence = f"{subject} cost {hedge}{usd_total(cost)}."
    return f"{sentence} Cache misses cost {usd_total(missed)}, {_share(missed, cost)} of it." if missed else sentence


def overview(summary: Summary) -> Report:
    """Give the headline, what the costs rest on, and a chart of them."""
    doubts = summary.doubts
    unpriced = f"The costs leave out {plural(doubts['unpriced'], 'call')} with no known price."
    sentences = {
        "predicted": "No usage is reported for {}, so the tokens are counted and the cache is predicted.",
        "failed": "The costs leave out {} that failed with no usage.",
    }
    notes = [sentence.format(plural(doubts[name], "call")) for name, sentence in sentences.items() if doubts[name]]
    notes += sorted({note for run in summary.runs for note in run.cost_notes})
    return Report(
        headline(summary),
        notices=notices(cost=[unpriced] if doubts["unpriced"] else [], note=notes),
        chart=_spend_chart(summary),
    )


def spend_report(summary: Summary, grouping: Grouping, most: int | None = None) -> Report:
    """Tabulate the spend by one grouping, dearest first, or only the `most` dearest groups."""
    rows, notes = summary.by(grouping), []
    columns = [Column(grouping, grouping.capitalize(), "label")]
    if grouping == "conversation":
        ids = _short_ids(list(summary.conversations))
        for row, each in zip(rows, summary.conversations.values(), strict=True):
            row |= {"id": ids[each.name], "began": each.time and f"{each.time:%Y-%m-%d %H:%M}"}
        columns = [Column("title", "Conversation", "label"), Column("id", "Name", "label")]
        columns += [Column("project", "Project", "label")] if any(row["project"] for row in rows) else []
        columns += [Column("began", "Began", "text")] if any(row["began"] for row in rows) else []
        if any(row["runs"] > 1 for row in rows):
            notes.append("A conversation includes its sub-agents.")
    if grouping == "day":
        notes.append(f"Days are in the time zone {summary.zone or datetime.now().astimezone().tzname()}.")
    if most and (rest := rows[most:]):
        usd = usd_total(total_usd(row["cost_usd"] for row in rest))
        notes.append(f"{plural(len(rest), f'other {grouping}')} cost {usd}. Use --by {grouping} to list them all.")
    table = Table(f"spend_by_{grouping}", [*columns, *_FIGURES], rows[:most], None if most else summary.total)
    return Report(table=table, notices=notices(note=notes))


def agents_report(conversation: Conversation) -> Report:
    """Say what a conversation cost, and tabulate its agents if it has several."""
    runs, total = conversation.runs, conversation.total
    began = f"{conversation.time:%Y-%m-%d %H:%M}" if conversation.time else None
    title = ", ".join(filter(None, [conversation.label, conversation.project, began]))
    if not runs[1:]:
        return Report(title=title)
    rows = [{"name": run.own_name, "title": run.title, **run.total} for run in runs]
    columns = [Column("name", "Agent", "label"), Column("title", "First prompt", "label"), *_FIGURES]
    note = "The first is shown below. To see another, give its name to --conversation."
    return Report(title=title, table=Table("agents", columns, rows, total), notices=notices(note=[note]))


def waste_report(summary: Summary, most: int | None = None) -> Report | None:
    """Rank the waste by heading, and within each by its cause, tool or server. Each lists its `most` dearest."""
    cost = summary.total["cost_usd"]
    if not (summary.waste and cost):
        return None
    headings: defaultdict[Heading, list[tuple[str, float]]] = defaultdict(list)
    for heading, name, usd in summary.waste:
        headings[heading].append((name, usd))
    sums = {heading: sum(usd for _, usd in entries) for heading, entries in headings.items()}
    order = sorted(sums, key=lambda heading: -sums[heading])
    rows: list[dict[str, Any]] = []
    for heading in order:
        entries = headings[heading]
        if most and len(rest := entries[most:]) > 1:
            entries = [*entries[:most], (f"{len(rest):,} others", sum(usd for _, usd in rest))]
        rows += [{"heading": heading, "name": name, "usd": usd, "share": usd / cost} for name, usd in entries]
    columns = [Column("heading", "Waste", "label"), Column("name", "From", "label")]
    columns += [Column("usd", "Cost", "total"), Column("share", "Share", "percent")]
    bars = Series("Cost", dict(enumerate(map(sums.__getitem__, order))), LIMIT_COLOUR)
    figures = [f"{usd_total(sums[each])} ({_share(sums[each], cost)})" for each in order]
    return Report(
        title="Waste",
        details=[f"{heading}: {figure}." for heading, figure in zip(order, figures, strict=True)],
        chart=Chart("Waste by heading", "total", [bars], order, figures),
        table=Table("waste", columns, rows),
        notices=notices(note=_waste_notes(summary)),
    )


def _waste_notes(summary: Summary) -> list[str]:
    notes = [
        "No dollar is under two headings. An oversized result counts for what it has beyond "
        f"{summary.options.result_cap:,} tokens, and the fixed start is the system prompt and tools of every call."
    ]
    if summary.doubts["partial"] and any(waste.name == UNSEEN for waste in summary.waste):
        notes.append(
            f"“{UNSEEN}” is the system prompt, the tools and the instruction files, which transcripts leave out. To "
            "see them, and the servers that go unused, start the agent with: promptgauge record -- COMMAND"
        )
    if uncounted := summary.doubts["uncounted"]:
        notes.append(f"It leaves out the prompts of {plural(uncounted, 'call')}, which could not be counted.")
    return notes


def top_changes(summary: Summary) -> list[str]:
    """Give the changes that would save most, as sentences."""
    cost = summary.total["cost_usd"] or 0
    worthwhile = [change for change in summary.changes if cost and change.saving_usd >= _WORTH_CHANGING * cost]
    return [f"{advice}: saves {usd_total(usd)} ({_share(usd, cost)})." for advice, usd in worthwhile[:TOP_CHANGES]]


def changes_report(summary: Summary) -> Report | None:
    """Number the changes that would save most. None where no prompt could be counted."""
    if not any(run.waste and sum(each.calls for each in run.spend) > run.doubts["uncounted"] for run in summary.runs):
        return None
    sentences = [f"{number}. {sentence}" for number, sentence in enumerate(top_changes(summary), 1)]
    note = "Each saving is for that change alone, after caching, and assumes that the agent would have acted alike."
    return Report(
        title="What to change",
        details=sentences or ["No change that can be priced would save much."],
        notices=notices(note=[note] if sentences else []),
    )


def models_report(summary: Summary) -> Report | None:
    """Say what the runs would have cost on each model that was named."""
    sentences = []
    for place, model in enumerate(summary.options.models):
        replays = [each.on_models[place] for each in summary.wastes]
        savings = [each.saving_usd for each in replays]
        saving = total_usd(savings)
        if saving is None:
            sentences.append(f"On {model.name} the cost is unknown.")
            continue
        change = (
            f"about {usd_total(abs(saving))} {'less' if saving > 0 else 'more'}" if round(saving, 6) else "the same"
        )
        unknown = f", without {plural(savings.count(None), 'run')} that cannot be priced" if None in savings else ""
        sentence = f"On {model.name} they would cost {change}{unknown}."
        if any(each.assumes_hits for each in replays):
            sentence += " That is at best: it assumes every possible cache hit, and this provider promises none."
        if over := sum(each.calls_over_limit for each in replays):
            sentence += f" {plural(over, 'call')} would be over its usual limit."
        sentences.append(sentence)
    return Report(title="On other models", details=sentences) if sentences else None


def _spend_chart(summary: Summary) -> Chart | None:
    """Stack each day's cost by project, or by model if there is one project. One day has the dearest conversations."""
    if not summary.total["cost_usd"]:
        return None
    conversations = list(summary.conversations.values())
    days = {each.day for run in summary.runs for each in run.spend}
    if len(days) < 2 or None in days:
        costs = [sum(run.cost_usd or 0 for run in each.runs) for each in conversations[:MAX_BARS]]
        bars = Series("Cost", dict(enumerate(costs)), ACCENT_COLOUR)
        names = [each.label for each in conversations[:MAX_BARS]]
        return Chart("The dearest conversations", "total", [bars], names, list(map(usd_total, costs)))
    grouping: Grouping = "project" if len(summary.by("project")) > 1 else "model"
    named = [row[grouping] for row in summary.by(grouping)[: len(SERIES_COLOURS) - 1]]
    stacks: list[defaultdict[date | None, float]] = [defaultdict(float) for _ in SERIES_COLOURS]
    for conversation in conversations:
        for spend in conversation.spend:
            name = conversation.project if grouping == "project" else spend.model
            stacks[named.index(name) if name in named else -1][spend.day] += spend.cost_usd or 0
    titles = [*(name or UNLABELLED for name in named), *["All the others"] * (len(stacks) - len(named))]
    series = [Series(*each) for each in zip(titles, stacks, SERIES_COLOURS, strict=True) if each[1]]
    return Chart("Cost by day", "total", series)


def _short_ids(names: list[str]) -> dict[str, str]:
    """Cut each long id to a start that tells it from the others."""
    lengths = dict.fromkeys(names, _SHORT_ID)
    for pair in pairwise(sorted(names)):
        lengths |= {name: max(lengths[name], len(shared_opening(*pair)) + 1) for name in pair}
    return {name: name[: lengths[name]] if is_unique(name) else name for name in names}


def _share(usd: float, whole: float) -> str:
    return "under 1%" if usd < 0.01 * whole else f"{usd / whole:.0%}"
