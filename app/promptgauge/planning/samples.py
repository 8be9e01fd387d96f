"""A request, a recorded run or a template, divided into the turns that a plan repeats."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from statistics import median
from typing import Any, NamedTuple

from promptgauge.apis import API_NAMED, bedrock, embeddings, openai_chat, read_body, write_request
from promptgauge.apis.editing.edits import Edits, spelling_of
from promptgauge.apis.editing.spelling import bare_text
from promptgauge.core.bounds import MAX_BYTES
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.core.request import Block, Document, Json, Message, Request, Text, ToolCall, walk
from promptgauge.documents import Workload
from promptgauge.fitting.turns import is_question
from promptgauge.inputs import read_request
from promptgauge.inputs.passages import find_passages
from promptgauge.logs.gathering import files_of, gather
from promptgauge.planning.templates import TEMPLATES, Template, prose
from promptgauge.runs import Call, Run, read_runs

_WORDS_PER_TOKEN = 0.8  # of the prose that stands in for an answer


class Step(NamedTuple):
    """One call: the entries that join the conversation before it, and those of its reply."""

    added: list[Json]
    reply: list[Json]
    written: list[str]  # the reply's text and tool calls, which are billed as output


Turn = list[Step]  # from a question, through any tool calls, to its answer


@dataclass(frozen=True, kw_only=True, eq=False)
class Sample:
    """The start of a conversation. Its last turn is the pattern for all that follow."""

    title: str
    request: Request = field(repr=False)
    opening: list[Json] = field(repr=False)  # the entries before the first turn
    turns: list[Turn] = field(repr=False)
    bare_question: list[Json] = field(repr=False)  # the last question without its passages
    keeps_history: bool = True
    unseen_tokens: int = 0  # that the provider reported for each call beyond what the log shows
    notes: Sequence[str] = ()
    answer_note: str = ""  # where the answer's length is from, if not from the sample's text

    @property
    def key(self) -> str:
        """The key of the conversation in the body."""
        return spelling_of(self.request.format).conversation

    @property
    def has_passages(self) -> bool:
        return self.bare_question != self.turns[-1][0].added

    def body_with(self, entries: list[Json]) -> Json:
        """Write the request with another conversation."""
        return {**self.request.body, self.key: entries}

    def answering_in(self, words: int) -> "Sample":
        """Give the last turn an answer of so many words."""
        *earlier, last = self.turns
        turns = [*earlier, [*last[:-1], _answered(last[-1], self.request, words)]]
        return replace(self, turns=turns, answer_note=f"Each answer is taken to be {words:,} words of English.")


def read_sample(source: Any) -> Sample:
    """Read a template or its name, a `Run`, or a request or a log in any form, which may be at a path."""
    if isinstance(source, Sample):
        return source
    if isinstance(source, str) and source in TEMPLATES:
        source = TEMPLATES[source]
    if isinstance(source, Template):
        return _divided(read_request(source.body()), source.title, [source.sizes])
    if isinstance(source, Run):
        return _of_runs([source], [])
    if not isinstance(source, Request):
        log = gather(files_of(source))
        if log.exchanges or len(log.others) != 1:
            runs = read_runs(source)
            return _of_runs(runs, runs.problems)
        source = source if log.others[0].records else log.others[0].start(MAX_BYTES + 1)
    return _divided(read_request(source), "Your request", [])


def _of_runs(runs: list[Run], problems: list[str]) -> Sample:
    """Take the middle run by size, and its longest request, which holds the calls that led to it."""
    usable = [calls for run in runs if (calls := [c for c in run.calls if c.exchange.request and not c.failure])]
    if not usable:
        raise InputError("This log holds no prompts, so there is nothing to grow. Give a request, or use a template.")
    calls = sorted(usable, key=lambda calls: sum(call.tokens for call in calls))[len(usable) // 2]
    notes = [f"The log has {plural(len(problems), 'problem')}. The first: {problems[0]}"] if problems else []
    if usable[1:]:
        notes.append(f"The log has {len(usable):,} runs. The sample is {calls[0].run}, the middle one by size.")
    by_size = sorted(calls, key=lambda call: call.tokens)
    keeps_history = not calls[1:] or any(_length(call) > _length(calls[0]) for call in calls)
    call = by_size[-1] if keeps_history else by_size[len(calls) // 2]
    if not keeps_history:
        notes.append("The run's requests do not grow, so each turn is sent without the turns before it.")
    is_incomplete = call.exchange.is_partial or (call.prompt and call.prompt.is_open)
    if unseen := (call.unseen_tokens or 0) if is_incomplete and call.prompt else 0:
        notes.append(f"Each call includes {unseen:,} tokens that the provider reported and the log does not show.")
    outputs = [each.output_tokens - (each.usage.reasoning_tokens or 0) for each in calls if each.output_tokens]
    words = max(round(median(outputs) * _WORDS_PER_TOKEN), 1) if outputs else None
    assert call.exchange.request
    request = replace(call.exchange.request, body=call.exchange.whole_body(), model=call.model)
    sample = _divided(request, "Your recorded run", notes, calls.index(call) + 1 if keeps_history else 1, words)
    return replace(sample, keeps_history=keeps_history, unseen_tokens=unseen)


def _length(call: Call) -> int:
    return len(call.exchange.request.messages) if call.exchange.request else 0


def _divided(request: Request, title: str, notes: list[str], calls: int = 1, words: int | None = None) -> Sample:
    """Divide a request. The turns of its last `calls` calls are the plan's first, and the rest is its opening."""
    request = _growable(request, notes)
    key = spelling_of(request.format).conversation
    opening, turns = _turns(request, key)
    own = next((n for n, steps in enumerate(accumulate(map(len, reversed(turns))), 1) if steps >= calls), len(turns))
    answered = [turn for turn in turns if turn[-1].written]
    answer_note, last = "", turns[-1]
    if answered and not last[-1].written:  # it goes on as the latest answered turn did, from as far as it has come
        rest = answered[-1][len(last) - 1 :] or answered[-1][-1:]
        last[-1:] = [rest[0]._replace(added=last[-1].added), *rest[1:]]
    elif not answered:
        source = "like the run's replies" if words else "as the sample has none"
        most = round(request.max_output * _WORDS_PER_TOKEN) if request.max_output else Workload.answer_words
        words = words or min(Workload.answer_words, most)
        last[-1] = _answered(last[-1], request, words)
        answer_note = f"Each answer is taken to be {words:,} words of English, {source}."

    if earlier := turns[:-own]:
        opening += [entry for turn in earlier for step in turn for entry in (*step.added, *step.reply)]
        notes.append(f"Every conversation starts with the sample's {plural(len(earlier), 'earlier turn')} in it.")
    if own > 1:
        notes.append(f"The first {own:,} turns are those that were recorded.")
    passages = find_passages(request)
    if any(block in passages for message in request.messages if message.is_system for block in message.blocks):
        notes.append(
            "The documents in the instructions are taken to stay the same. "
            "If they are retrieved anew for each question, go by the cost without caching."
        )
    return Sample(
        title=title,
        request=request,
        opening=opening,
        turns=turns[-own:],
        bare_question=_without_passages(request, key, last[0].added),
        notes=notes,
        answer_note=answer_note,
    )


def _growable(request: Request, notes: list[str]) -> Request:
    """Give the request with no cache marks, and with a list of messages in a format that an answer can be added to."""
    if request.format == embeddings.NAME:
        raise InputError("The sample is an embeddings request, so it cannot be grown into a conversation.")
    edits = Edits(request)
    for mark in request.cache_marks:
        edits.remove(mark.path)
    request = edits.apply()
    entries = request.body.get(key := edits.spelling.conversation)
    spoken = [message for message in request.messages if not message.is_system]
    can_write = hasattr(API_NAMED[request.format], "write")
    if can_write and isinstance(entries, str):
        edits = Edits(request)
        edits.put((key,), _entries(spoken, request.format))
        return edits.apply()
    is_listed = isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)
    if (can_write or request.format == bedrock.NAME) and is_listed and None not in (_place(m, key) for m in spoken):
        return request
    name = request.format if can_write else openai_chat.NAME
    converted = read_body(write_request(request, name, request.model or "", notes.append), name)
    settings = {each: getattr(request, each) for each in ("model", "thinking", "thinking_budget", "effort")}
    return replace(converted, notices=request.notices, **settings)


def _place(message: Message, key: str) -> int | None:
    match message.path:
        case (first, int(place), *_) if first == key:
            return place
    return None


def _turns(request: Request, key: str) -> tuple[list[Json], list[Turn]]:
    """Divide the entries into those before the first question, and turns. Only a turn's last reply is an answer."""
    messages: dict[int | None, list[Message]] = {}
    for message in request.messages:
        messages.setdefault(_place(message, key), []).append(message)
    opening: list[Json] = []
    turns: list[Turn] = []
    for place, entry in enumerate(request.body[key]):
        own = messages.get(place, [])
        step = turns[-1][-1] if turns else None
        if own and all(map(is_question, own)) and (step is None or step.reply):
            turns.append([Step([entry], [], [])])
        elif step is None:
            opening.append(entry)
        elif own and own[0].role == "assistant":
            step.reply.append(entry)
            step.written.extend(filter(None, (_written(block) for message in own for block in message.blocks)))
        elif not step.reply:
            step.added.append(entry)
        elif all(message.is_system for message in own):
            step.reply.append(entry)
        else:
            turns[-1].append(Step([entry], [], []))
    if not turns:
        raise InputError("The sample has no question from a user, so it cannot be grown into a conversation.")
    return opening, turns


def _written(block: Block) -> str:
    if type(block) is ToolCall:
        return f"{block.name}({block.arguments})"
    return block.text if type(block) is Text else ""


def _answered(step: Step, request: Request, words: int) -> Step:
    text = prose(words)
    if request.format == bedrock.NAME:  # which has no writer, and would lose its thinking and documents as another API
        return Step(step.added, [{"role": "assistant", "content": [bare_text(text)]}], [text])
    return Step(step.added, _entries([Message((), "assistant", [Text((), text)])], request.format), [text])


def _entries(messages: list[Message], format_name: str) -> list[Json]:
    written = API_NAMED[format_name].write(Request(format_name, {}, messages=messages), "")
    entries: list[Json] = written[spelling_of(format_name).conversation]
    return entries


def _without_passages(request: Request, key: str, question: list[Json]) -> list[Json]:
    asked = read_body({**request.body, key: question}, request.format)
    texts: dict[Block, str] = {}
    for text, passages in find_passages(asked).items():
        edges = [0, *(edge for passage in passages for edge in passage[:2]), len(text.text)]
        texts[text] = "".join(text.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    edits = Edits(asked)
    for message in filter(is_question, asked.messages):
        documents = [block for block in walk(message.blocks) if type(block) is Document]
        edits.rewrite(message, texts | {text: "" for document in documents for text in document.texts})
    bare: list[Json] = edits.body()[key]
    return bare
