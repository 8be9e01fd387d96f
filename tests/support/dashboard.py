"""Starting the dashboard and Chromium, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_IDLE = '[data-testid="stApp"][data-test-script-state="notRunning"][data-test-connection-state="CONNECTED"]'
# Streamlit loads an element's code when it is first needed. The placeholder until then has another height, so the
# page can still move after the run has ended.
_DRAWN = ':not(:has([data-testid="stSkeleton"]))'
_TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
_GROUPS = dict.fromkeys(("Documents", "Plan", "Usage"), "Track costs")
_GROUPS |= dict.fromkeys(("Tokenizers", "Calibration"), "Study tokenizers")

_run_states = WeakKeyDictionary()  # of the pages whose script has not finished


def find_chromium():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, **popen_options):
    """Run a server command, and yield its address once it listens."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **popen_options)
    try:
        for _ in range(6000):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None, "The server exited."
            time.sleep(0.02)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


def dashboard(home, *flags, env=None):
    port = free_port()
    command = [sys.executable, "-m", "promptgauge", "--port", str(port), "--no-browser", *flags]
    return serving(command, port, env={**os.environ, "PROMPTGAUGE_HOME": str(home), **(env or {})})


def follow_runs(page):
    """Listen to a page that is about to be opened, so that `settle` knows of a run from the moment it is asked for."""

    def sent(frame):
        if BackMsg.FromString(frame).HasField("rerun_script"):
            _run_states[page] = "asked for"

    def received(frame):
        message = ForwardMsg.FromString(frame)
        if message.HasField("new_session"):
            _run_states[page] = "running"
        is_over = message.HasField("script_finished") and message.script_finished != message.FINISHED_EARLY_FOR_RERUN
        if is_over and _run_states.get(page) == "running":
            del _run_states[page]

    page.on("websocket", lambda socket: (socket.on("framesent", sent), socket.on("framereceived", received)))


def settle(page):
    """Wait until the page's script has finished and its elements are in place, and fail if it raised."""
    deadline = time.monotonic() + 120
    while True:
        page.evaluate(_TWO_FRAMES)  # a change is sent, and a result drawn, within these
        page.wait_for_selector(_IDLE + _DRAWN, state="attached", timeout=120_000)
        if page not in _run_states:
            break
        assert time.monotonic() < deadline, f"The page's run is still {_run_states[page]}."
    page.evaluate(_TWO_FRAMES)
    assert page.get_by_test_id("stException").all_inner_texts() == []


def type_into(page, label, text):
    box = page.get_by_role("textbox", name=label, exact=True)
    box.fill(text)
    box.blur()
    settle(page)


def open_list(page, label):
    """Open a list, and give its box. Scroll first, since the scrolling that a click sets off would close the list."""
    box = page.get_by_role("combobox", name=label)
    box.scroll_into_view_if_needed()
    page.evaluate(_TWO_FRAMES)
    box.click()
    return box


def choose_page(page, title):
    page.get_by_test_id("stTopNavSection").filter(has_text=_GROUPS.get(title, "Debug a prompt")).last.click()
    page.get_by_test_id("stTopNavPopoverBody").get_by_role("menuitem", name=title).click()


def go(page, title):
    """Open another page through the navigation, which keeps the tab's state."""
    choose_page(page, title)
    page.get_by_role("heading", name=title, level=1).wait_for()
    settle(page)
