"""The package as a user gets it: built from this checkout, and installed outside it on each supported Python."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.dashboard import CHROMIUM_FLAGS, find_chromium, follow_runs, free_port, serving, settle

CHECKOUT = Path(__file__).parents[2]
PAGES = sorted(path.stem for path in (CHECKOUT / "pages").glob("*.py"))


def interpreter(version):
    environment = {**os.environ, "PYENV_VERSION": version}
    command = [shutil.which(f"python{version}") or f"python{version}", "-c", "import sys; print(sys.executable)"]
    return subprocess.check_output(command, env=environment, text=True).strip()


@pytest.mark.parametrize(("version", "source", "method"), [("3.11", "wheel", "estimated"), ("3.12", "git", "modelled")])
def test_the_installed_command_counts_and_serves_every_page_with_its_theme(tmp_path, version, source, method):
    subprocess.run([interpreter(version), "-m", "venv", tmp_path / "venv"], check=True)
    pip, command = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/promptgauge"
    package = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        subprocess.run([pip, "wheel", "-q", "--no-deps", "-w", tmp_path, CHECKOUT], check=True)
        [package] = tmp_path.glob("*.whl")
    subprocess.run([pip, "install", "-q", "-c", CHECKOUT / "requirements.txt", package], check=True)

    counted = subprocess.check_output(
        [command, "count", "-", "-m", "claude-sonnet-4-5", "--json"], input=b"Hi", cwd="/"
    )
    assert json.loads(counted)[0]["method"] == method

    port = free_port()
    with serving([command, "--port", str(port), "--no-browser"], port, cwd=tmp_path) as url, sync_playwright() as p:
        page = p.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS).new_page(color_scheme="dark")
        follow_runs(page)
        for name in PAGES:
            page.goto(f"{url}/{'' if name == 'request' else name}")
            expect(page.get_by_role("heading", level=1)).to_have_text(name.capitalize(), timeout=120_000)
            settle(page)
            assert page.get_by_test_id("stAlertContentError").all_inner_texts() == []
        expect(page.get_by_test_id("stApp")).to_have_css("background-color", "rgb(16, 21, 28)")
