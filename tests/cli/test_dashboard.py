import os
import re
import signal
import subprocess
import sys

import httpx2
import pytest

from tests.support.dashboard import dashboard, free_port


def test_every_page_tells_the_browser_where_plotly_is(home):
    with dashboard(home) as address, httpx2.Client(base_url=address, trust_env=False, timeout=60) as client:
        for page in ("/", "/usage"):
            paths = re.findall(r"<\.(\S+)>; rel=modulepreload", client.get(page).headers["link"])
            assert "Plotly" in paths[0] and len(paths) > 1
            for script in map(client.get, paths):
                assert "javascript" in script.headers["content-type"]
                assert "link" not in script.headers


@pytest.mark.skipif(sys.platform == "win32", reason="Sends POSIX signals.")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_it_gives_its_address_opens_a_browser_and_stops_cleanly(home, stop):
    port = free_port()
    settings = {"PROMPTGAUGE_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "false", "BROWSER": "echo opened %s"}
    command = [sys.executable, "-m", "promptgauge", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True) as server:
        try:
            said = [server.stdout.readline() for _ in range(3)]
            server.send_signal(stop)
            assert server.wait(60) == 0
        finally:
            server.kill()
    assert said[0] == f"The dashboard is at http://127.0.0.1:{port}/\n"
    assert said[2] == f"opened http://127.0.0.1:{port}/\n"
