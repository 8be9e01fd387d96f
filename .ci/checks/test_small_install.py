"""The small install for services, made as docs/teams.md says."""

import json
import os
import subprocess
import sys
from pathlib import Path

from promptgauge.usage_log import UsageLog
from tests.support.collector import collecting

CHECKOUT = Path(__file__).parents[2]
MAX_BYTES = 200 * 10**6
LEFT_OUT = ("streamlit", "pandas", "pyarrow", "transformers", "duckdb")
SERVICE = """
import base64, io, json
import PIL.Image
import promptgauge as pg

PIL.Image.new("RGB", (640, 480)).save(picture := io.BytesIO(), "PNG")
url = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
image = {"type": "image_url", "image_url": {"url": url}}
turns = [{"role": ("user", "assistant")[n % 2], "content": f"Wo ist die Bestellung {n}? " * 40} for n in range(40)]
messages = [*turns, {"role": "user", "content": [{"type": "text", "text": "What is this?"}, image]}]
log, found = pg.UsageLog(), {}
for model in ("gpt-4o", "claude-sonnet-4-5", "gemini-2.5-flash"):
    request = {"model": model, "messages": messages, "max_tokens": 100}
    counted, fitted = pg.count(request), pg.fit(request, limit=4000)
    assert log.record(fitted, {"usage": {"prompt_tokens": 3000, "completion_tokens": 10}}, id=model)
    found[model] = [counted.total, counted.method, fitted.breakdown.total]
assert log.flush(120)
pg.logged, pg.StreamCounter, pg.read_rejection
print(json.dumps(found))
"""


def test_it_counts_fits_records_and_sends_as_the_full_install_does(tmp_path):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    for arguments in (["-r", "requirements-service.txt"], ["--no-deps", "."]):
        subprocess.run([venv / "bin/pip", "install", "-q", *arguments], cwd=CHECKOUT, check=True)
    size = sum(file.lstat().st_blocks * 512 for file in venv.rglob("*"))
    print(f"The environment takes {size / 1e6:.0f} MB.")
    assert size < MAX_BYTES
    assert [name for name in LEFT_OUT if any(venv.glob(f"lib/*/site-packages/{name}*"))] == []

    def run(*command, **settings):
        return subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)

    with collecting(tmp_path / "log") as collector:
        small = run(venv / "bin/python", "-c", SERVICE, PROMPTGAUGE_SEND_TO=collector.url)
    assert (small.returncode, small.stderr) == (0, "")
    assert json.loads(small.stdout) == json.loads(run(sys.executable, "-c", SERVICE).stdout)
    counts = "SELECT id, estimated_tokens, method, language, cost_usd FROM usage ORDER BY id"
    sent = UsageLog(tmp_path / "log").sql(counts)
    assert len(sent) == 3 and sent == UsageLog().sql(counts)

    for more in ("UsageLog().cost()", "UsageLog().sql('SELECT 1')", "count('Hi', 'mistral-large-latest')"):
        assert "pip install -r" in run(venv / "bin/python", "-c", f"import promptgauge as pg; pg.{more}").stderr
    command = run(venv / "bin/promptgauge")
    assert command.returncode == 2 and "pip install -r" in command.stderr and "Traceback" not in command.stderr
