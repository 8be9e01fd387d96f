import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from promptgauge.core.paths import ROOT
from tests.support.loopback import Reply, loopback

DOCS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
WORDS = ["A short ", "answer ", "from the ", "stand-in."]


def code_of(doc):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", doc.read_text(encoding="utf-8"), re.S | re.M))


def stand_in(call):
    """Just enough of Anthropic's and OpenAI's APIs for the examples."""
    if call.path.endswith("_tokens"):
        return {"input_tokens": 25}
    reply = {"id": "reply_1", "model": call.body["model"]}
    if call.path.endswith("/messages"):
        usage = {"input_tokens": 25, "output_tokens": 7}
        message = {**reply, "type": "message", "role": "assistant", "usage": usage}
        whole = {**message, "content": [{"type": "text", "text": "".join(WORDS)}], "stop_reason": "end_turn"}
        events = [
            {"type": "message_start", "message": {**message, "content": []}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            *({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": w}} for w in WORDS),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]
        lines = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
    else:
        usage = {"prompt_tokens": 25, "completion_tokens": 7, "total_tokens": 32}
        message = {"role": "assistant", "content": "".join(WORDS)}
        whole = {**reply, "usage": usage, "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
        events = [{**reply, "choices": [{"index": 0, "delta": {"content": word}}]} for word in WORDS]
        lines = [f"data: {json.dumps(event)}\n\n" for event in [*events, {**reply, "choices": [], "usage": usage}]]
    return Reply(events=lines) if call.body.get("stream") else whole


@pytest.mark.parametrize("doc", [doc for doc in DOCS if code_of(doc)], ids=lambda doc: doc.name)
@pytest.mark.slow
def test_the_python_examples_run(doc, tmp_path):
    (script := tmp_path / "example.py").write_text(code_of(doc), encoding="utf-8")
    with loopback(stand_in) as server:
        providers = {"ANTHROPIC_BASE_URL": server.url, "OPENAI_BASE_URL": f"{server.url}/v1"}
        environment = {**os.environ, **providers, "ANTHROPIC_API_KEY": "test", "OPENAI_API_KEY": "test"}
        run = subprocess.run([sys.executable, script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")


def prose_of(doc):
    return re.sub(r"^```.*?^```", "", doc.read_text(encoding="utf-8"), flags=re.S | re.M)


def anchors_of(doc):
    headings = re.findall(r"^#+ (.+)", prose_of(doc), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(doc, link):
    file, _, anchor = link.partition("#")
    target = doc.parent / file if file else doc
    return target.exists() and (not anchor or anchor in anchors_of(target))


def test_links_between_docs_lead_to_a_file_and_a_heading():
    links = [(doc, link) for doc in DOCS for link in re.findall(r"\]\((?!https?:)([^)]+)", prose_of(doc))]
    assert any("#" in link for _, link in links)
    assert [f"{doc.name}: {link}" for doc, link in links if not leads_somewhere(doc, link)] == []


@pytest.mark.slow
def test_the_readmes_commands_run_as_written(tmp_path):
    tasks = (ROOT / "README.md").read_text(encoding="utf-8").partition("## What you can do")[2]
    script = "\n".join(re.findall(r"^```sh\n(.*?)^```", tasks, re.S | re.M)).replace("YOUR-COMMAND", "true")
    (tmp_path / "data").symlink_to(ROOT / "data")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    # Status 1 is an answer, such as "over the limit".
    guarded = f"trap '(( $? == 1 )) || exit 2' ERR\n{script}\nexit 0"
    environment = {**os.environ, "PATH": path, "TMPDIR": str(tmp_path)}
    run = subprocess.run(["bash", "-c", guarded], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0 and "Traceback" not in run.stderr, run.stderr
    assert "calls that the log never saw (+$153.00)" in run.stdout
    assert {"fitted.json", "baseline.json", "plan.html", "report.html"} <= {file.name for file in tmp_path.iterdir()}
