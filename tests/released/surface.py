"""Lists what programs can rely on, one fact to a line.

At a release, `python -m tests.released.surface > tests/released/COMMIT.txt` records it. Never edit such a file.
"""

import contextlib
import inspect
import io
import json
import os
import re
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from unittest import mock

import typer

import promptgauge as pg
from promptgauge.cli.main import build, main
from promptgauge.core.paths import DATA, ROOT

CONTRACT = DATA / "examples" / "contract.json"
STREAM = DATA / "examples" / "stream.sse"
REPORTS = ("shares", "cost", "risk", "drift", "calibrate")
JSON_COMMANDS = {
    "count": ["count", str(CONTRACT), "-m", "gpt-4o"],
    "count --error": [
        "count",
        str(CONTRACT),
        "-m",
        "gpt-4o",
        "--error",
        "prompt is too long: 900 tokens > 800 maximum",
    ],
    "documents": ["documents", str(DATA / "samples" / "documents" / "mietvertrag.txt"), "-m", "gpt-4o"],
    "models": ["models"],
    "stream": ["stream"],
    "calibrate": ["calibrate"],
    "usage import": ["usage", "import", str(ROOT / "tests/store/version_1/imported.csv")],
    "usage imports": ["usage", "imports"],
    "usage report": ["usage", "report", "--by", "feature"],
    "usage cost": ["usage", "cost", "--by", "feature"],
    "usage cost --invoice": ["usage", "cost", "--invoice", "1"],
    "usage risk": ["usage", "risk", "--by", "feature"],
    "usage drift": ["usage", "drift"],
}


def surface():
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, PROMPTGAUGE_HOME=home):
        log = filled_log()
        facts = {*exports(), *results(log), *flags(typer.main.get_command(build()), "promptgauge"), *printed()}
        columns = log.sql("SELECT column_name, column_type FROM (DESCRIBE usage)")
    facts |= {f"column {column['column_name']} {column['column_type']}" for column in columns}
    return facts | {f"page {page.stem}" for page in (ROOT / "pages").glob("*.py")}


def filled_log():
    log, request = pg.UsageLog(), {"model": "gpt-4o", "messages": [{"role": "user", "content": "word " * 300}]}
    for number in range(120):
        time = datetime.now(UTC) - timedelta(days=number % 4)
        usage = {"prompt_tokens": 400, "completion_tokens": 9}
        log.record(request, usage, feature="chat", document="a", app_estimate=300, time=time)
    return log


def exports():
    for name in pg.__all__:
        value = getattr(pg, name)
        yield f"export {name}"
        if inspect.isclass(value) and issubclass(value, Exception):
            yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:-1])
        elif name != "Breakdown":  # which only `count` makes
            yield from parameters(name, value)
        for method, function in inspect.getmembers(value, inspect.isfunction) if inspect.isclass(value) else ():
            if not method.startswith("_"):
                yield from parameters(f"{name}.{method}", function)


def parameters(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name} takes {parameter.name} at {place}"
        if parameter.kind is not parameter.VAR_KEYWORD:
            default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
            yield f"{name} takes {parameter.name}"
            yield re.sub(" at 0x[0-9a-f]+", "", f"{name} takes {parameter.name}{default}")


def results(log):
    request = CONTRACT.read_text(encoding="utf-8")
    counted, counter = pg.count(request, "gpt-4o"), pg.replay(STREAM.read_bytes())
    objects = {
        "Breakdown": counted,
        "Part": counted.parts[0],
        "Fit": pg.fit(request, "gpt-4o", limit=4000),
        "Rejection": pg.read_rejection("prompt is too long: 9 tokens > 8 maximum"),
        "StreamCounter": counter,
        "StreamCounter.usage": counter.usage,
        "UsageLog": log,
    }
    for name, value in objects.items():
        yield from (f"{name} has {attribute}" for attribute in dir(value) if not attribute.startswith("_"))
    for report in REPORTS:
        yield from keys(f"UsageLog.{report} gives ", getattr(log, report)())


def flags(command, name):
    yield f"command {name}"
    for parameter in command.params:
        yield from (f"command {name} {option}" for option in parameter.opts + parameter.secondary_opts if "-" in option)
    for inner_name, inner in getattr(command, "commands", {}).items():
        yield from flags(inner, f"{name} {inner_name}")


def printed():
    for name, arguments in JSON_COMMANDS.items():
        stdin, stdout = io.TextIOWrapper(io.BytesIO(STREAM.read_bytes())), io.StringIO()
        with (
            mock.patch.multiple(sys, stdin=stdin, stdout=stdout, stderr=io.StringIO()),
            contextlib.suppress(SystemExit),
        ):
            main([*arguments, "--json"])
        yield from keys(f"{name} --json prints ", json.loads(stdout.getvalue()))


def keys(prefix, value):
    if isinstance(value, list):
        for item in value:
            yield from keys(prefix, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{prefix}{key}"
            yield from keys(f"{prefix}{key}.", item)


if __name__ == "__main__":
    print("\n".join(sorted(surface())))
