"""A whole breakdown beside a bare tokenizer pass and litellm's total, with caches cold."""

import copy
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import quicktok

import promptgauge as pg
from benchmarks.support import conversation, prose, report, seconds
from promptgauge.catalog import resolve
from promptgauge.vocab import load_vocabulary

MODELS = ("gpt-4o", "claude-sonnet-4-5", "gemini-2.5-flash", "llama-3.3-70b", "mistral-large-latest")
_LOAD_ONLY = (
    "import quicktok, genai_prices as p; quicktok.get_encoding('o200k_base').count('Hi');"
    "p.calc_price(p.Usage(input_tokens=9), 'gpt-4o')"
)


def cold(work, body, model="gpt-4o", repeat=7):
    """Each run gets new strings, so that not even Python has their hashes."""
    text, fresh = json.dumps(body), []

    def prepare():
        load_vocabulary(resolve(model).vocabulary).forget()
        fresh[:] = [json.loads(text)]

    return seconds(lambda: work(fresh[0]), repeat=repeat, before=prepare)


def against_others(body):
    encoding = quicktok.get_encoding("o200k_base")
    ours = cold(pg.count, body)
    bare = cold(lambda fresh: sum(encoding.count(message["content"]) for message in fresh["messages"]), body)
    print(f"{pg.count(body).total:,} tokens in {len(body['messages']):,} messages")
    report("Breakdown / bare quicktok pass", ours / bare, 2, detail=f"{ours * 1000:.0f} ms and {bare * 1000:.0f} ms")
    tenfold = cold(pg.count, conversation(17_000, seed=1), repeat=3)
    report("Ten times the input", tenfold / ours, 12)
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    try:
        import litellm
    except ImportError:
        print("Install litellm to compare with it.")
        return
    litellm.token_counter(**conversation(3))  # loads its vocabulary
    # It remembers texts, so each run gets a conversation that it has not seen.
    theirs = min(seconds(partial(litellm.token_counter, **conversation(seed=seed))) for seed in (2, 3, 4))
    report("Breakdown / litellm's total", ours / theirs, 0.5, detail=f"litellm {theirs * 1000:.0f} ms")


def after_an_edit(body):
    for seed, model in enumerate(MODELS):
        count = partial(pg.count, model=model)
        first = cold(count, body, model, repeat=1)
        edited = copy.deepcopy(body)
        edits = iter(range(100 * seed + 1, 100 * seed + 99))

        def edit(edited=edited, edits=edits):
            edited["messages"][800]["content"] = prose(1455, seed=-next(edits) - 100)

        again = seconds(partial(count, edited), repeat=5, before=edit)
        print(f"{model}: first count {first * 1000:.0f} ms, after editing one message {again * 1000:.0f} ms")


def start_up():
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "request.json")).write_text(json.dumps(conversation(3, 200)))
        commands = ([sys.executable, "-m", "promptgauge", "count", file], [sys.executable, "-c", _LOAD_ONLY])
        ours, bare = (
            seconds(partial(subprocess.run, command, check=True, capture_output=True), repeat=7) for command in commands
        )
    report("`count` command / loading o200k and prices", ours / bare, 1.6, detail=f"{ours:.2f} s and {bare:.2f} s")


if __name__ == "__main__":
    request = conversation()
    start_up()
    after_an_edit(request)
    against_others(request)
