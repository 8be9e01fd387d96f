"""One streamed request, for watching a live answer."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import aclosing, closing, suppress

from promptgauge.apis.requests.writing import streamed_prompt
from promptgauge.apis.streams.wire import MAX_BYTES
from promptgauge.catalog import Model, resolve
from promptgauge.clients.access import PROVIDERS, Access
from promptgauge.clients.transport import headers, plain_failures
from promptgauge.core.display import plural, usd
from promptgauge.core.errors import InputError, ProviderError
from promptgauge.core.request import Json
from promptgauge.counting import count
from promptgauge.streaming import StreamCounter, watch
from promptgauge.streaming.models import wait_for
from promptgauge.vocab import is_loaded

_CONNECT_SECONDS = 10
_SILENT_SECONDS = 180  # a model may reason for minutes before it writes


class LiveCall:
    """Sends one prompt and receives the answer in a thread of its own, so that it outlasts whoever is watching.

    Nothing is sent if a cap in dollars cannot hold: the model has no price, or the prompt alone reaches the cap.
    """

    def __init__(
        self,
        access: Access,
        name: str,
        prompt: str,
        max_tokens: int,
        *,
        cap: int | None = None,
        cap_usd: float | None = None,
    ) -> None:
        access.check()
        if not (name.strip() and prompt.strip()):
            raise InputError("A live request needs a model and a prompt.")
        is_first_party = access.address == PROVIDERS[access.provider].address
        body = streamed_prompt(access.provider, name.strip(), prompt, max_tokens, is_first_party=is_first_party)
        self.host, self.model_name = access.host, name.strip()
        self.model = _known_model(name.strip(), needs_price=bool(cap_usd))
        self.input_tokens = count(body, self.model).total if self.model else None
        self.counter = StreamCounter(self.model, cap=cap, cap_usd=cap_usd, input_tokens=self.input_tokens)
        if self.counter.should_stop:
            raise InputError(
                f"Nothing was sent: the prompt's {plural(self.input_tokens or 0, 'token')} cost "
                f"{usd(self.counter.cost_usd)}, which leaves no room for an answer under the cap of {usd(cap_usd)}."
            )
        self.lines: list[bytes] = []
        self.failure: str | None = None
        self.was_cancelled = False
        # As a task, because a blocking read could not be interrupted while the provider is silent.
        self._task = asyncio.new_event_loop().create_task(self._receive(access, body))
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def wait(self, seconds: float | None = None) -> None:
        """Wait until the call is over, or for `seconds` at most."""
        self._thread.join(seconds)

    def cancel(self) -> None:
        """Close the connection at once."""
        if not (self._task.done() or self.was_cancelled):
            self.was_cancelled = True
            with suppress(RuntimeError):  # it has just ended, and its loop is closed
                self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    def _run(self) -> None:
        with closing(self._task.get_loop()) as loop:
            with suppress(asyncio.CancelledError):
                loop.run_until_complete(self._task)
            loop.run_until_complete(loop.shutdown_asyncgens())

    async def _receive(self, access: Access, body: Json) -> None:
        size = 0
        try:
            async with aclosing(watch(_posted(access, body), self.counter)) as lines:
                async for line in lines:
                    self.lines.append(line)
                    size += len(line)
                    if size > MAX_BYTES:
                        raise ProviderError(f"The reply is over {MAX_BYTES >> 20} MB, so it was closed.")
                    if self.counter.transcript.arrivals and not is_loaded(self.counter.model.vocabulary):
                        # So that the cap is judged by a real count.
                        await asyncio.to_thread(wait_for, self.counter.model.vocabulary)
        except (InputError, ProviderError) as error:
            self.failure = str(error)


def _known_model(name: str, *, needs_price: bool) -> Model | None:
    try:
        return resolve(name, chosen=False)
    except InputError:
        if needs_price:
            raise InputError(
                f"Nothing was sent: no price is known for {name[:100]}, so a cap in dollars cannot hold. "
                "Cap it in tokens, or give it a price in models.toml."
            ) from None
        return None


async def _posted(access: Access, body: Json) -> AsyncIterator[bytes]:
    """Yield the reply line by line, so that a cap is checked after each event. Closing this closes the connection."""
    import httpx2

    path = "/v1/messages" if access.provider == "anthropic" else "/chat/completions"
    timeout = httpx2.Timeout(_SILENT_SECONDS, connect=_CONNECT_SECONDS)
    with plain_failures(access.host, access.key):
        async with (
            httpx2.AsyncClient(timeout=timeout, trust_env=access.environment) as client,
            client.stream("POST", access.address + path, json=body, headers=headers(access)) as response,
        ):
            if not response.is_success:
                await response.aread()
                response.raise_for_status()
            async for chunk in response.aiter_bytes():
                for line in chunk.splitlines(keepends=True):
                    yield line
