"""A coding agent's long request, counted in a new process that has counted one word, beside a bare tokenizer pass."""

import difflib
import json
import os
import random
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median

import quicktok

import promptgauge as pg
from benchmarks.support import compile_package, report

TARGETS = {"gpt-5.4": 2.5, "claude-sonnet-4-5": 12, "gemini-2.5-flash": 15}
_LIBRARY = Path(sysconfig.get_path("stdlib"))
_PACKAGES = ("asyncio", "concurrent", "email", "http", "importlib", "json", "logging", "unittest", "urllib", "xml")
_TOOLS = {
    "read_file": ("path", "offset", "limit"),
    "edit_file": ("path", "old_text", "new_text"),
    "search": ("pattern", "path"),
    "run_command": ("command", "timeout"),
    "list_files": ("path",),
}
_TYPESCRIPT = """import { NAME, type TYPE } from "../NAME/NAME.js";
export interface TYPE<T extends TYPE = TYPE> {
  readonly NAME?: Record<string, TYPE[]> | undefined;
export async function NAME(NAME: TYPE, { NAME = SIZE }: TYPE = {}): Promise<TYPE> {
  const NAME = await this.NAME?.NAME(NAME, SIZE) ?? [];
  if (!NAME.NAME || NAME.length >= SIZE) throw new TYPE(`NAME ${NAME} isn't NAME`);
    return NAME.filter((NAME) => NAME.NAME !== 'NAME').map(({ NAME }) => NAME);
  // The NAME is kept — see NAME’s NAME.
  });
}""".splitlines()
_OTHER_LANGUAGES = (
    "Die Übersetzung der Fehlermeldungen fehlt noch. Kannst du sie bitte ergänzen und danach alles prüfen?",
    "Le fichier de configuration n'est pas lu au démarrage. Peux-tu vérifier pourquoi ça échoue ?",
    "La prueba sigue fallando cuando el pedido está vacío. Revisa también la función de búsqueda.",
    "После обновления сервер перестал отвечать на запросы. Посмотри, пожалуйста, журнал ошибок.",
    "ログイン画面のエラーメッセージを日本語に直してください。",
    "请检查为什么上传大文件时会超时，并补充相应的测试。",
)


def source_files():
    """Python's own library is real code that every machine has."""
    files = [file for package in _PACKAGES for file in sorted((_LIBRARY / package).rglob("*.py"))]
    return {str(file.relative_to(_LIBRARY)): file.read_text("utf-8") for file in files if file.stat().st_size > 8000}


def typescript(chance, words):
    """Write the lines of a module whose names are made from these words."""
    types = ["".join(map(str.capitalize, chance.sample(words, chance.randint(1, 3)))) for _ in range(12)]
    slots = {"TYPE": types[:3], "NAME": [name[0].lower() + name[1:] for name in types], "SIZE": ["0", "64", "5000"]}
    text = "\n".join(chance.choices(_TYPESCRIPT, k=150))
    return re.sub("|".join(slots), lambda slot: chance.choice(slots[slot[0]]), text).splitlines()


def diff(chance, path, lines):
    edited = [line.replace("self", "this").replace("(", "(\n", chance.random() < 0.1) for line in lines]
    changes = difflib.unified_diff(lines, "\n".join(edited).splitlines(), f"a/{path}", f"b/{path}", lineterm="")
    blobs = f"index {chance.getrandbits(28):07x}..{chance.getrandbits(28):07x} 100644"
    return "\n".join([f"diff --git a/{path} b/{path}", blobs, *changes])


def run_of_tests(chance, path, names):
    """Write what a test runner prints: a line for each test, and a table of coverage."""
    lines = [f"⎯⎯⎯⎯⎯⎯ {path} ⎯⎯⎯⎯⎯⎯"]
    for _ in range(15):
        lines.append(f"  {chance.choice('✓✓✓×↓')} {' '.join(chance.sample(names, 4))} ({chance.randrange(900)} ms)")
    rows = [f"│ {name + '.ts':24} │ {chance.uniform(0, 100):6.2f} │" for name in chance.sample(names, 6)]
    return "\n".join([*lines, f"┌{'─' * 26}┬{'─' * 8}┐", *rows, f"└{'─' * 26}┴{'─' * 8}┘"])


def step(chance, files):
    """Pick a tool, and give its name, its arguments and its result."""
    path = chance.choice(list(files))
    lines, names = files[path].splitlines(), sorted(set(re.findall("[a-z]{3,12}", files[path])))
    if chance.random() < 0.3:
        path, lines = f"src/{path.removesuffix('.py')}.ts", typescript(random.Random(path), names)
    start = chance.randrange(len(lines) - 100)
    name = chance.choices(list(_TOOLS), weights=(6, 4, 3, 6, 1))[0]
    if name == "read_file":
        shown = enumerate(lines[start : start + chance.randint(10, 90)], start + 1)
        return name, (path, start, 200), "\n".join(f"{number:6}\t{line}" for number, line in shown)
    if name == "edit_file":
        old, new = "\n".join(lines[start : start + 12]), "\n".join(lines[start : start + 20])
        return name, (path, old, new), f"The file {path} has been updated."
    if name == "search":
        found = [f"{path}:{number}:{line}" for number, line in enumerate(lines, 1) if "(" in line]
        return name, (r"\(", path), "\n".join(found[:20])
    if name == "list_files":
        return name, (".",), "\n".join(f"│   ├── {file}" for file in chance.sample(list(files), 30))
    if chance.random() < 0.5:
        return name, (f"git diff {path}", 120), diff(chance, path, lines[start : start + 50])
    if path.endswith(".ts"):
        return name, (f"npx vitest run --coverage {path}", 120), run_of_tests(chance, path, names)
    tests = ("_".join(chance.sample(names, 3)) for _ in range(15))
    output = "\n".join(f"tests/{path}::test_{test} PASSED [{chance.randrange(100):3}%]" for test in tests)
    return name, (f"pytest -v tests/{path}", 120), json.dumps({"exit_code": 0, "stdout": output})


def agent_request(tokens=175_000):
    """Write a Chat Completions request whose tools, calls and results come to about this many o200k tokens.

    It is as untidy as a real one, with diffs, TypeScript, test output, box drawing and a few lines in other languages.
    """
    chance, files, encoding = random.Random(0), source_files(), quicktok.get_encoding("o200k_base")
    files = dict(chance.sample(sorted(files.items()), 60))  # an agent keeps coming back to the same files
    manual = " ".join(" ".join(topics.values()).split())

    def words(characters):
        return manual[chance.randrange(len(manual) - characters) :][:characters]

    def tool(name, fields):
        properties = {field: {"type": "string", "description": words(120)} for field in fields}
        parameters = {"type": "object", "properties": properties, "required": list(fields[:1])}
        return {"type": "function", "function": {"name": name, "description": words(900), "parameters": parameters}}

    tools = [tool(name, fields) for name, fields in _TOOLS.items()]
    messages = [{"role": "system", "content": words(9000)}, {"role": "user", "content": words(600)}]
    size = encoding.count(json.dumps([tools, messages]))
    while size < tokens:
        name, values, result = step(chance, files)
        arguments = json.dumps(dict(zip(_TOOLS[name], values, strict=True)))
        call = {"id": f"call_{len(messages)}", "type": "function", "function": {"name": name, "arguments": arguments}}
        remark = f"Now I'll check `{values[0]}`. {words(chance.randrange(200))}"
        messages.append({"role": "assistant", "content": remark, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        size += encoding.count(remark + arguments + result) + 20
    for line in _OTHER_LANGUAGES:
        after_a_result = chance.choice(
            [place for place, message in enumerate(messages, 1) if message["role"] == "tool"]
        )
        messages.insert(after_a_result, {"role": "user", "content": line})
    return {"messages": messages, "tools": tools, "max_tokens": 8192}


def measure(file, model):
    """Print the processor time of a first breakdown, and of a bare pass over the same JSON."""
    text = Path(file).read_text("utf-8")
    body, encoding = json.loads(text), quicktok.get_encoding("o200k_base")
    pg.count("Hello", model)
    encoding.count("Hello")
    start = time.process_time()
    pg.count(body, model)
    middle = time.process_time()
    encoding.count(text)
    print(middle - start, time.process_time() - middle)


def main(runs=15):
    compile_package()
    body = agent_request()
    print(f"{pg.count(body, 'gpt-5.4').total:,} tokens in {len(body['messages']):,} messages")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "request.json")
        file.write_text(json.dumps(body), "utf-8")
        environment = {**os.environ, "XDG_CACHE_HOME": folder}  # so that the first run unpacks the language model
        for model, target in TARGETS.items():
            command = [sys.executable, "-m", "benchmarks.agent", file, model]
            times = [list(map(float, subprocess.check_output(command, env=environment).split())) for _ in range(runs)]
            detail = " and ".join(f"{median(column) * 1000:.1f} ms" for column in zip(*times, strict=True))
            detail += f"; the machine's first run {times[0][0] / times[0][1]:.3g}×"
            report(f"{model} / bare o200k pass", median(ours / bare for ours, bare in times), target, detail=detail)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(*sys.argv[1:])
    else:
        main()
