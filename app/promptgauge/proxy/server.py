"""The pass-through. It speaks HTTP with h11 itself, since a web framework respells headers and cannot tunnel."""

import asyncio
import json
import re
import socket
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from http import HTTPStatus
from typing import Any, cast

import h11
import httpx2

from promptgauge.core.errors import InputError
from promptgauge.inputs.wrappers import is_model_path
from promptgauge.proxy.calls import WireCall
from promptgauge.proxy.upstreams import Upstream

_READ_BYTES = 1 << 20
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.I)


def listen(port: int) -> socket.socket:
    """Open the recorder's socket, which only this machine can reach."""
    try:
        return socket.create_server(("127.0.0.1", port), backlog=1024)
    except OSError as error:
        raise InputError(
            f"The recorder cannot listen on port {port}: {str(error.strerror).partition(' (')[0]}."
        ) from None


class PassThrough:
    """Forwards each request to its upstream. `keep` gets each call to a model as it ends, and must not wait."""

    def __init__(
        self, upstreams: Mapping[str, Upstream], keep: Callable[[WireCall], None], report: Callable[[str], None]
    ) -> None:
        self.requests = 0  # forwarded, whether to a model or not
        self._upstreams, self._keep, self._report = upstreams, keep, report
        self._client = httpx2.AsyncClient(timeout=None, limits=httpx2.Limits(max_connections=None))
        self._tasks: set[asyncio.Task[None]] = set()

    @contextmanager
    def serving(self, listener: socket.socket) -> Iterator[None]:
        """Serve in a thread. At the end, calls that are still open are broken off, and kept as far as they got."""
        loop, stop = asyncio.new_event_loop(), asyncio.Event()
        thread = threading.Thread(target=loop.run_until_complete, args=[self._serve(listener, stop)], daemon=True)
        thread.start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(stop.set)
            thread.join()
            loop.close()

    async def _serve(self, listener: socket.socket, stop: asyncio.Event) -> None:
        listener.setblocking(False)
        self._start(self._accept(listener))
        await stop.wait()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._client.aclose()
        listener.close()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _accept(self, listener: socket.socket) -> None:
        while True:
            try:
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # as when there are no file descriptors left
                await asyncio.sleep(0.1)
            else:
                self._start(self._converse(connection))

    async def _converse(self, connection: socket.socket) -> None:
        """Answer one connection's requests. If either side breaks off, so does the other."""
        with connection, suppress(h11.ProtocolError, OSError, httpx2.InvalidURL):
            async with aclosing(_Caller(connection)) as caller:
                while isinstance(request := await caller.receive(), h11.Request):
                    await self._answer(caller, request)
                    if set(caller.http.states.values()) != {h11.DONE}:
                        return
                    caller.http.start_next_cycle()

    async def _answer(self, caller: "_Caller", request: h11.Request) -> None:
        headers, target = httpx2.Headers(request.headers.raw_items()), request.target.decode()
        route = next((path for path in self._upstreams if re.match(rf"{re.escape(path)}($|[/?])", target)), None)
        # Any site that is open in a browser can post to this machine, or have its own name lead here.
        if "origin" in headers or "sec-fetch-site" in headers or not _LOOPBACK_HOST.fullmatch(headers.get("host", "")):
            self._report("A request from a web page was refused.")
            return await caller.refuse(HTTPStatus.FORBIDDEN, "promptgauge record takes nothing from web pages.")
        if route is None:
            self._report("A request was not for any of the recorder's base URLs.")
            return await caller.refuse(HTTPStatus.NOT_FOUND, f"promptgauge record serves {', '.join(self._upstreams)}.")
        url = self._upstreams[route].address_of(request.target[len(route) :], headers)
        if "upgrade" in headers and route.startswith("/codex"):  # on this answer, it sends the same call as HTTP
            return await caller.refuse(HTTPStatus.UPGRADE_REQUIRED, "promptgauge record reads only HTTP.")
        self.requests += 1
        call = WireCall.to(url, headers) if request.method == b"POST" and is_model_path(url.path) else None
        headers["Host"] = url.netloc.decode()
        try:
            await self._forward(
                caller, httpx2.Request(request.method.decode(), url, headers=headers, stream=_Body(caller, call)), call
            )
        except httpx2.TransportError as error:
            self._report(f"The connection to {url.host} failed ({type(error).__name__}).")
        finally:
            if call:
                self._keep(call)

    async def _forward(self, caller: "_Caller", request: httpx2.Request, call: WireCall | None) -> None:
        response = await self._client.send(request, stream=True)
        try:
            status, headers, reason = response.status_code, response.headers.raw, response.reason_phrase
            if status == HTTPStatus.SWITCHING_PROTOCOLS:
                self._report("A WebSocket was passed on, but what it carries is not recorded.")
                await caller.send(h11.InformationalResponse(status_code=status, headers=headers, reason=reason))
                return await caller.tunnel(response.extensions["network_stream"])
            if call:
                call.answered(status, response.headers)
            await caller.send(h11.Response(status_code=status, headers=headers, reason=reason))
            async for chunk in response.aiter_raw():
                if call:
                    call.received(chunk)
                await caller.send(h11.Data(chunk))
            if call:
                call.is_whole = True
            await caller.send(h11.EndOfMessage())
        finally:
            await asyncio.shield(response.aclose())  # the caller may hang up just now


class _Caller:
    """The program's side of one connection. It reads the socket itself, as a stream would copy each byte twice more."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.http = h11.Connection(h11.SERVER, max_incomplete_event_size=_READ_BYTES)
        self._socket, self._loop = connection, asyncio.get_running_loop()
        self._chunks: asyncio.Queue[bytes] = asyncio.Queue(1)
        self._reading = asyncio.create_task(self._read(cast(asyncio.Task[None], asyncio.current_task())))

    async def _read(self, answering: asyncio.Task[None]) -> None:
        """Read ahead, to end the answer when the caller hangs up, even while the upstream is silent."""
        with suppress(OSError):
            while chunk := await self._loop.sock_recv(self._socket, _READ_BYTES):
                await self._chunks.put(chunk)
        answering.cancel()

    async def aclose(self) -> None:
        self._reading.cancel()
        await asyncio.wait([self._reading])  # the loop must let go of the socket before it is closed

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            if self.http.they_are_waiting_for_100_continue:
                await self.send(h11.InformationalResponse(status_code=100, headers=[]))
            self.http.receive_data(await self._chunks.get())
        return event

    async def send(self, event: h11.Event) -> None:
        await self._loop.sock_sendall(self._socket, self.http.send(event) or b"")

    async def refuse(self, status: HTTPStatus, message: str) -> None:
        while isinstance(await self.receive(), h11.Data):  # or the caller would see a reset, and not the message
            pass
        body = json.dumps({"error": {"message": message}}).encode()
        headers = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
        for event in (h11.Response(status_code=status, headers=headers), h11.Data(body), h11.EndOfMessage()):
            await self.send(event)

    async def tunnel(self, upstream: Any) -> None:
        """Copy bytes both ways until either side closes."""

        async def upward() -> None:
            await upstream.write(self.http.trailing_data[0])
            while True:
                await upstream.write(await self._chunks.get())

        async def downward() -> None:
            while data := await upstream.read(_READ_BYTES):
                await self._loop.sock_sendall(self._socket, data)

        directions = [asyncio.create_task(upward()), asyncio.create_task(downward())]
        try:
            await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for direction in directions:
                direction.cancel()
            await asyncio.gather(*directions, return_exceptions=True)


class _Body(httpx2.AsyncByteStream):
    """A request's body, which goes to the upstream as it arrives."""

    def __init__(self, caller: _Caller, call: WireCall | None) -> None:
        self._caller, self._call = caller, call

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self._caller.receive(), h11.Data):
            if self._call:
                self._call.request.add(event.data)
            yield event.data
