"""The collector's HTTP side: OTLP's spans and logs, lines at /v1/usage, and the providers' count endpoints."""

import asyncio
import hmac
import ipaddress
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse
from starlette.responses import Response as HttpResponse
from starlette.routing import Route

from promptgauge.collector import bodies
from promptgauge.collector.bodies import JSON, PROTOBUF, Refusal
from promptgauge.collector.counting import COUNT_PATHS, answer_count
from promptgauge.collector.intake import Intake
from promptgauge.core.errors import InputError
from promptgauge.logs.otel import protobuf
from promptgauge.recording.sending.routes import LINES_PATH, TOKEN_VARIABLE

MAX_WAITING = 64  # requests in hand; one more is told to come back
MAX_WAITING_BYTES = 4 * bodies.MAX_BYTES
BODY_SECONDS = 60

_WORKERS = 2  # so that one long count holds nobody else up. Python runs one at a time, and more only take memory
_BUSY = "The collector is behind. Try again."
_SIGNALS = {"/v1/traces": bodies.SPANS, "/v1/logs": bodies.LOGS}
_NO_GRPC = "The collector takes no gRPC. Set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf in the service."
_NO_METRICS = "The collector keeps no metrics, since they do not tell calls apart. Export spans or logs."

_Endpoint = Callable[[bytes, str], HttpResponse]


def listen(address: str, port: int, token: str | None) -> socket.socket:
    """Open the collector's socket. Any address but this machine's own needs a token."""
    try:
        family, _, _, _, place = socket.getaddrinfo(address, port, type=socket.SOCK_STREAM)[0]
        if not (token or ipaddress.ip_address(place[0]).is_loopback):
            raise InputError(
                f"Other machines can reach {address}, so the collector needs a token. "
                f"Set {TOKEN_VARIABLE} to a long random text, here and in each service."
            )
        return socket.create_server(place, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(f"The collector cannot listen on {address} port {port}: {cause}.") from None


def serve(listener: socket.socket, intake: Intake, token: str | None) -> None:
    """Answer requests until a signal stops it, and finish those in hand."""
    config = uvicorn.Config(
        application(intake, token),
        http="h11",  # which passes gRPC's opening on as a request, so that it can be reported
        log_level="error",
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=10,
    )
    uvicorn.Server(config).run([listener])


def application(intake: Intake, token: str | None) -> Starlette:
    """Build the web application. With a token, every request but the health check must bear it."""
    handler = _Handler(intake, token)
    return Starlette(
        routes=[
            *(
                Route(
                    path,
                    partial(handler.answer, partial(_take_spans, intake, signal), (PROTOBUF, JSON)),
                    methods=["POST"],
                )
                for path, signal in _SIGNALS.items()
            ),
            Route(LINES_PATH, partial(handler.answer, partial(_take_lines, intake), ()), methods=["POST"]),
            *(
                Route(path, partial(handler.answer, partial(_count, intake, path), (), stores=False), methods=["POST"])
                for path in COUNT_PATHS
            ),
            Route("/health", handler.health),
        ],
        exception_handlers={HTTPStatus.NOT_FOUND: handler.not_found},
    )


def _take_spans(intake: Intake, signal: str, body: bytes, media_type: str) -> HttpResponse:
    receipt = intake.take_spans(bodies.spans_in(body, media_type, signal))
    rejected = len(receipt.rejected)
    noun, field = ("Span", "rejectedSpans") if signal == bodies.SPANS else ("Record", "rejectedLogRecords")
    message = " ".join([*(f"{noun} {it.number}: {it.reason}" for it in receipt.rejected[:3]), *receipt.notes])
    if media_type == PROTOBUF:
        return HttpResponse(protobuf.write_answer(rejected, message), media_type=PROTOBUF)
    partial_success = {field: str(rejected), "errorMessage": message}
    return JSONResponse({"partialSuccess": partial_success} if message else {})


def _take_lines(intake: Intake, body: bytes, media_type: str) -> HttpResponse:
    receipt = intake.take_records(bodies.records_in(body))
    rejected = [{"line": it.number, "reason": it.reason} for it in receipt.rejected]
    status = HTTPStatus.BAD_REQUEST if rejected and not receipt.rows else HTTPStatus.OK
    return JSONResponse({"accepted": receipt.rows, "rejected": rejected, "notes": receipt.notes}, status)


def _count(intake: Intake, path: str, body: bytes, media_type: str) -> HttpResponse:
    return answer_count(path, body, intake.calibration())


class _Handler:
    """Refuses what it can from the headers alone, and hands the rest to a worker. It runs in the event loop."""

    def __init__(self, intake: Intake, token: str | None) -> None:
        self._intake = intake
        self._token = token
        self._workers = ThreadPoolExecutor(_WORKERS, "promptgauge-collector")
        self._health_worker = ThreadPoolExecutor(1, "promptgauge-health")  # which no long count holds up
        self._waiting: dict[int, int] = {}  # the bytes of each request in hand, by its identity

    async def health(self, request: HttpRequest) -> HttpResponse:
        try:
            await asyncio.get_running_loop().run_in_executor(self._health_worker, self._intake.check_health)
        except Refusal as refusal:
            return _refusal_response(refusal, JSON)
        return JSONResponse({})

    async def not_found(self, request: HttpRequest, _: Exception) -> HttpResponse:
        """Refuse, and tell the operator if something was sent, since exporters drop it with hardly a word."""
        path, media_type = request.scope["path"], _media_type(request)
        if request.method == "PRI" or media_type.startswith("application/grpc"):
            topic = message = _NO_GRPC
        elif path.endswith("/v1/metrics"):
            topic = message = _NO_METRICS
        else:
            topic, message = (
                "path",
                f"Nothing is kept from {path[:80]!a}. Send to {', '.join(_SIGNALS)} or {LINES_PATH}.",
            )
        if request.method in ("POST", "PRI"):
            self._intake.warn(topic, f"Answered 404: {message}")
        return _refusal_response(Refusal(HTTPStatus.NOT_FOUND, message), media_type)

    async def answer(
        self, handle: _Endpoint, media_types: tuple[str, ...], request: HttpRequest, *, stores: bool = True
    ) -> HttpResponse:
        media_type = _media_type(request)
        try:
            self._check_sender(request)
            if media_types and media_type not in media_types:
                raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"Content-Type must be {' or '.join(media_types)}.")
            is_packed = _is_packed(request)
            if stores:
                self._intake.check_room()
            body = await self._body(request)

            def work() -> HttpResponse:
                return handle(bodies.unpacked(body) if is_packed else body, media_type)

            return await asyncio.get_running_loop().run_in_executor(self._workers, work)
        except (Refusal, InputError) as error:
            refusal = error if isinstance(error, Refusal) else Refusal(HTTPStatus.BAD_REQUEST, str(error))
            self._intake.warn(refusal.status.name, f"Answered {refusal.status.value}: {refusal}")
            return _refusal_response(refusal, media_type)
        finally:
            self._waiting.pop(id(request), None)

    def _check_sender(self, request: HttpRequest) -> None:
        if self._token:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer":
                token = request.headers.get("x-api-key", "")  # where Anthropic's SDK puts its key
            if not hmac.compare_digest(token.strip().encode(), self._token.encode()):
                message = f"The Authorization header must be Bearer, a space and the collector's {TOKEN_VARIABLE}."
                raise Refusal(HTTPStatus.UNAUTHORIZED, message)
        elif "origin" in request.headers:  # any site that is open in a browser can post to this machine
            raise Refusal(HTTPStatus.FORBIDDEN, "A collector without a token takes nothing from web pages.")

    async def _body(self, request: HttpRequest) -> bytes:
        if int(request.headers.get("content-length", 0)) > bodies.MAX_BYTES:
            raise bodies.too_large()
        if len(self._waiting) >= MAX_WAITING:
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, _BUSY, retry_after=1)
        body = bytearray()
        self._waiting[id(request)] = 0
        try:
            async with asyncio.timeout(BODY_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    self._waiting[id(request)] = len(body)
                    if len(body) > bodies.MAX_BYTES:
                        raise bodies.too_large()
                    if sum(self._waiting.values()) > MAX_WAITING_BYTES:
                        raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, _BUSY, retry_after=1)
        except (TimeoutError, ClientDisconnect):
            raise Refusal(HTTPStatus.REQUEST_TIMEOUT, "The body did not arrive whole.") from None
        return bytes(body)


def _media_type(request: HttpRequest) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _is_packed(request: HttpRequest) -> bool:
    encoding = request.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip"):
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Content-Encoding must be gzip, or be left out.")
    return encoding == "gzip"


def _refusal_response(refusal: Refusal, media_type: str) -> HttpResponse:
    headers = {"Retry-After": str(refusal.retry_after)} if refusal.retry_after else {}
    if refusal.status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    if media_type == PROTOBUF:
        return HttpResponse(protobuf.write_status(str(refusal)), refusal.status, headers, PROTOBUF)
    return JSONResponse({"message": str(refusal)}, refusal.status, headers)
