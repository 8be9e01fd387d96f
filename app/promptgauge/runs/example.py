"""A made-up run of a coding agent, with an oversized result, a file read twice, unused tools and an expired cache."""

import random
from datetime import UTC, datetime, timedelta
from itertools import product

from promptgauge.core.request import Json

_MARK = {"cache_control": {"type": "ephemeral"}}
_START = datetime(2026, 9, 14, 11, 42, tzinfo=UTC)
_LUNCH = timedelta(minutes=38)

_TOOLS = {
    "read_file": ("Read a text file from the repository, with line numbers.", "path"),
    "grep": ("List the lines in the repository that match a regular expression.", "pattern"),
    "edit_file": ("Replace one exact stretch of a file. Read the file first.", "path old new"),
    "shell": ("Run a command at the repository's root, and return all that it prints.", "command"),
    "create_ticket": ("Open a ticket in the team's tracker.", "project title body priority assignee labels sprint"),
    "query_warehouse": ("Run read-only SQL on the data warehouse.", "sql database role timeout most_rows format"),
    "open_browser": ("Open a page of the staging site and take a screenshot.", "url width height wait_for user locale"),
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


def example_log() -> list[Json]:
    """Write the run as an exchange log. It has no usage, as no provider was called."""
    chance, time = random.Random(7), _START
    question = "A customer's exported invoice total is one cent above the PDF's. Find out why, and fix it."
    messages: list[Json] = [{"role": "user", "content": [{"type": "text", "text": question}]}]
    log = [_exchange(messages, time)]
    for number, (remark, tool, argument) in enumerate(_STEPS):
        answer: list[Json] = [{"type": "text", "text": remark}]
        reply: Json = {"type": "text", "text": argument}
        if tool:
            answer.append({"type": "tool_use", "id": f"call_{number}", "name": tool, "input": _input(tool, argument)})
            reply = {"type": "tool_result", "tool_use_id": f"call_{number}", "content": _result(tool, argument)}
        messages += [{"role": "assistant", "content": answer}, {"role": "user", "content": [reply]}]
        time += _LUNCH if "lunch" in argument else timedelta(seconds=chance.randint(4, 40))
        log.append(_exchange(messages, time))
    return log


def _exchange(messages: list[Json], time: datetime) -> Json:
    last = {**messages[-1], "content": [{**messages[-1]["content"][0], **_MARK}]}
    request = {
        "model": "claude-sonnet-4-5",
        "max_tokens": 8192,
        "tools": [_definition(name) for name in _TOOLS],
        "system": [{"type": "text", "text": _instructions(), **_MARK}],
        "messages": [*messages[:-1], last],
    }
    return {"run": "invoice rounding", "time": time.isoformat(), "request": request}


def _definition(name: str) -> Json:
    description, parameters = _TOOLS[name]
    properties = {
        each: {"type": "string", "description": f"The {each.replace('_', ' ')} to use. Ask the user if it is unclear."}
        for each in parameters.split()
    }
    return {"name": name, "description": description, "input_schema": {"type": "object", "properties": properties}}


def _instructions() -> str:
    rules = [
        f"- To {verb} a {noun.replace('_', ' ')}, call `{verb}_{noun}`, and never repeat its logic elsewhere."
        for noun, verb in product(_NOUNS, _VERBS)
    ]
    opening = "You maintain a billing service. Read before you edit, keep changes small, and run the tests."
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
