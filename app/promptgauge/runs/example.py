"""Made-up conversations of a coding agent in two projects, with each kind of waste."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import NamedTuple

from promptgauge.core.request import Json

_MARK = {"cache_control": {"type": "ephemeral"}}
_START = datetime(2026, 9, 14, 11, 42, tzinfo=UTC)
_LUNCH = timedelta(minutes=38)

_TOOLS = {
    "read_file": ("Read a text file from the repository, with line numbers.", "path"),
    "grep": ("List the lines in the repository that match a regular expression.", "pattern"),
    "edit_file": ("Replace one exact stretch of a file. Read the file first.", "path old new"),
    "shell": ("Run a command at the repository's root, and return all that it prints.", "command"),
    "mcp__tracker__create_ticket": ("Open a ticket.", "project title body priority assignee labels sprint"),
    "mcp__tracker__move_ticket": ("Move a ticket to another column.", "ticket column position comment notify"),
    "mcp__warehouse__query": ("Run read-only SQL on the data warehouse.", "sql"),
    "mcp__browser__open": ("Open a page of the staging site.", "url width height wait_for user locale"),
}
_NOUNS = ("invoice", "line", "credit_note", "refund", "discount", "statement", "payment", "order")
_VERBS = ("round", "total", "convert", "allocate", "validate", "format", "settle")
_CURRENCIES = ("EUR", "USD", "JPY", "CHF", "KWD")

# Each step is a remark and a call to a tool, or an answer and what the user says next.
_STEPS = (
    ("I'll start with where totals are worked out.", "grep", r"def total_\w+"),
    ("The invoice module looks central.", "read_file", "billing/invoice.py"),
    ("It leans on the money helpers.", "read_file", "billing/money.py"),
    ("Tax may be rounded separately.", "read_file", "billing/tax.py"),
    ("I'll see who else rounds.", "grep", r"\.quantize\("),
    ("Now the tests, to see what is expected.", "read_file", "tests/test_invoice.py"),
    ("I'll run them all for a baseline.", "shell", "pytest -vv"),
    ("They pass, so none covers this. Discounts are the next suspect.", "read_file", "billing/discounts.py"),
    ("The history should show when this began.", "shell", "git log --oneline -12 billing"),
    ("The export computes a total of its own.", "read_file", "billing/export.py"),
    ("I'll compare that with the helpers.", "read_file", "billing/money.py"),
    ("Invoices round each line and the export rounds the sum. Which is right?", "", "Sorry, lunch. Round each line."),
    ("Then the export is the one to change.", "edit_file", "billing/export.py"),
    ("Credit notes may have the same fault.", "read_file", "billing/credit_notes.py"),
    ("They do.", "edit_file", "billing/credit_notes.py"),
    ("I'll look for any other sum that is rounded late.", "grep", r"round_\w+\(sum"),
    ("Statements have one too.", "read_file", "billing/statements.py"),
    ("The same change applies.", "edit_file", "billing/statements.py"),
    ("A test should pin this down.", "read_file", "tests/test_export.py"),
    ("I'll add the customer's invoice as a case.", "edit_file", "tests/test_export.py"),
    ("Now the tests again.", "shell", "pytest -q"),
    ("All three now round each line, and a new test covers it.", "", "Thanks. Add a line to the changelog."),
    ("I'll add it under Fixed.", "edit_file", "CHANGELOG.md"),
)


_REFUNDS = (
    ("I'll find the refund code.", "grep", r"def settle_refund"),
    ("This is where it is settled.", "read_file", "billing/refunds.py"),
    ("The warehouse should show the double refunds.", "mcp__warehouse__query", "select * from refunds limit 150"),
    ("All of them were retried. I'll read the queue.", "read_file", "billing/queue.py"),
    ("A retry has no idempotency key. Shall I add one?", "", "Yes, and use the stronger model."),
    ("I'll read it again before I edit it.", "read_file", "billing/refunds.py"),
    ("The key goes here.", "edit_file", "billing/refunds.py"),
    ("Now the tests.", "shell", "pytest -q"),
)
_CHECKOUT = (
    ("I'll run the tests to see it fail.", "shell", "pytest -vv"),
    ("It passed this time. I'll read it.", "read_file", "tests/test_checkout.py"),
    ("It depends on the cart.", "read_file", "shop/cart.py"),
    ("The cart reads the clock. Freeze it, or pass it in?", "", "Back from lunch. Pass it in."),
    ("I'll pass it in.", "edit_file", "shop/cart.py"),
    ("And the test.", "edit_file", "tests/test_checkout.py"),
    ("Now the tests again.", "shell", "pytest -q"),
)
_BANNER = (
    ("I'll find the banner.", "grep", "free_shipping"),
    ("It is in the header.", "read_file", "shop/header.py"),
    ("The threshold is a constant.", "edit_file", "shop/header.py"),
)


class _Conversation(NamedTuple):
    name: str
    project: str
    day: int
    question: str
    steps: tuple[tuple[str, str, str], ...]


_CONVERSATIONS = (
    _Conversation(
        "invoice rounding",
        "billing",
        0,
        "A customer's exported invoice total is one cent above the PDF's. Find out why, and fix it.",
        _STEPS,
    ),
    _Conversation("flaky test", "storefront", 1, "The checkout test fails one time in ten. Fix it.", _CHECKOUT),
    _Conversation("double refunds", "billing", 1, "Some refunds were paid twice. How did that happen?", _REFUNDS),
    _Conversation("banner", "storefront", 2, "Raise the free shipping threshold to $60.", _BANNER),
    _Conversation("statements", "billing", 3, "Where are statement totals worked out?", _STEPS[:4]),
)


def example_log() -> list[Json]:
    """Write the conversations as an exchange log. It has no usage, as no provider was called."""
    return [exchange for conversation in _CONVERSATIONS for exchange in _exchanges(conversation)]


def _exchanges(conversation: _Conversation) -> Iterator[Json]:
    name, project, day, question, steps = conversation
    chance, time, model = random.Random(7), _START + timedelta(days=day, hours=len(steps) % 4), "claude-sonnet-4-5"
    messages: list[Json] = [{"role": "user", "content": [{"type": "text", "text": question}]}]
    labels = {"run": name, "labels": {"project": project}}
    yield {**labels, "time": time.isoformat(), "request": _request(model, project, messages)}
    for number, (remark, tool, argument) in enumerate(steps):
        answer: list[Json] = [{"type": "text", "text": remark}]
        reply: Json = {"type": "text", "text": argument}
        if tool:
            answer.append({"type": "tool_use", "id": f"call_{number}", "name": tool, "input": _input(tool, argument)})
            reply = {"type": "tool_result", "tool_use_id": f"call_{number}", "content": _result(tool, argument)}
        messages += [{"role": "assistant", "content": answer}, {"role": "user", "content": [reply]}]
        time += _LUNCH if "lunch" in argument else timedelta(seconds=chance.randint(4, 40))
        model = "claude-opus-4-5" if "stronger model" in argument else model
        yield {**labels, "time": time.isoformat(), "request": _request(model, project, messages)}


def _request(model: str, project: str, messages: list[Json]) -> Json:
    last = {**messages[-1], "content": [{**messages[-1]["content"][0], **_MARK}]}
    return {
        "model": model,
        "max_tokens": 8192,
        "tools": [_definition(name) for name in _TOOLS],
        "system": [{"type": "text", "text": _instructions(project), **_MARK}],
        "messages": [*messages[:-1], last],
    }


def _definition(name: str) -> Json:
    description, parameters = _TOOLS[name]
    properties = {
        each: {"type": "string", "description": f"The {each.replace('_', ' ')} to use. Ask the user if it is unclear."}
        for each in parameters.split()
    }
    return {"name": name, "description": description, "input_schema": {"type": "object", "properties": properties}}


def _instructions(project: str) -> str:
    rules = [
        f"- To {verb} a {noun.replace('_', ' ')}, call `{verb}_{noun}`, and never repeat its logic elsewhere."
        for noun, verb in product(_NOUNS, _VERBS)
    ]
    opening = f"You maintain a {project} service. Read before you edit, keep changes small, and run the tests."
    return "\n".join([opening, "", "Conventions of this repository:", *rules])


def _input(tool: str, argument: str) -> Json:
    if tool == "edit_file":
        old, new = "round_line(sum(line.amount for line in lines))", "sum(round_line(line.amount) for line in lines)"
        return {"path": argument, "old": old, "new": new}
    return {_TOOLS[tool][1]: argument}


def _result(tool: str, argument: str) -> str:
    chance = random.Random(argument)
    names = [f"{verb}_{noun}" for noun, verb in product(_NOUNS, _VERBS)]
    if tool == "read_file":
        source = "".join(_function(name, chance) for name in chance.sample(names, chance.randint(12, 30)))
        return "\n".join(f"{number:4}  {line}" for number, line in enumerate(source.splitlines(), 1))
    if tool == "mcp__warehouse__query":
        rows = [{"refund": 7000 + row, "cents": chance.randint(500, 90_000), "attempts": 2} for row in range(150)]
        return json.dumps(rows, indent=2)
    if tool == "grep":
        return "\n".join(
            f"billing/{chance.choice(_NOUNS)}.py:{chance.randint(9, 300)}: def {name}(" for name in names[:24]
        )
    if argument == "pytest -vv":
        cases = product(
            names, _CURRENCIES, ("zero", "negative", "half_cent", "large", "many_lines", "taxed", "refunded")
        )
        return "\n".join(f"tests/test_billing.py::test_{name}[{code}-{case}] PASSED" for name, code, case in cases)
    if argument.startswith("git"):
        return "\n".join(f"{chance.getrandbits(28):07x} Simplify {name}" for name in chance.sample(names, 12))
    return f"Edited {argument}." if tool == "edit_file" else "1961 passed in 14.20s"


def _function(name: str, chance: random.Random) -> str:
    verb, _, noun = name.partition("_")
    return (
        f'def {name}({noun}, currency="{chance.choice(_CURRENCIES)}"):\n'
        f'    """{verb.capitalize()} the {noun.replace("_", " ")} in the currency\'s smallest unit."""\n'
        f"    lines = [line for line in {noun}.lines if not line.is_{chance.choice(['void', 'draft', 'free'])}]\n"
        f"    amount = sum({chance.choice(_VERBS)}_line(line, currency) for line in lines)\n"
        f"    return amount.quantize(UNITS[currency], ROUND_HALF_{chance.choice(['UP', 'EVEN'])})\n\n\n"
    )
