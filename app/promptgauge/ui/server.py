"""The dashboard's server: Streamlit's own, which also tells the browser to fetch Plotly at once.

Left to itself the browser asks for those 5 MB only on meeting a chart, when the server is busy counting.
"""

import re
import webbrowser
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from threading import Thread

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SCRIPTS = Path(st.__file__).parent / "static" / "static" / "js"
_IMPORT = re.compile(r'from"\./([\w.-]+)"')
_EVERY_ADDRESS = ("0.0.0.0", "::")


def _plotly_scripts() -> Iterator[str]:
    """With those that it imports. Should Streamlit rename it there are none, and charts only come later."""
    for script in _SCRIPTS.glob("PlotlyChart.*.js"):
        with script.open(encoding="utf-8") as source:
            yield from (script.name, *_IMPORT.findall(source.read(2000)))


def _preloading(inner: ASGIApp) -> ASGIApp:
    links = ", ".join(f"<./static/js/{name}>; rel=modulepreload; crossorigin" for name in _plotly_scripts())

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_link(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if links and headers.get("content-type", "").startswith("text/html"):
                    headers.append("Link", links)
            await send(message)

        await inner(scope, receive, send_with_link)

    return serve


@asynccontextmanager
async def _announcing(_: st.App) -> AsyncIterator[None]:
    address = st.get_option("server.address")
    host = "localhost" if address in _EVERY_ADDRESS else f"[{address}]" if ":" in address else address
    url = f"http://{host}:{st.get_option('server.port')}/{st.get_option('server.baseUrlPath').strip('/')}"
    print(f"The dashboard is at {url}\nPress Ctrl+C to stop it.", flush=True)
    if not st.get_option("server.headless"):  # in a thread, because some browsers don't return until they are closed
        Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    yield


app = st.App(Path(__file__).with_name("main.py"), lifespan=_announcing, middleware=[Middleware(_preloading)])
