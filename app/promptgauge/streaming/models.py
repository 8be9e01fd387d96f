"""Loading a stream's vocabulary without holding the stream up."""

import threading
from contextlib import suppress

from promptgauge.core import lifecycle
from promptgauge.core.errors import InputError
from promptgauge.vocab import Vocabulary, is_loaded, load_vocabulary

_loaders: dict[str, threading.Thread] = {}  # those at work


def start_loading(spec: str) -> None:
    """Start loading a vocabulary in a thread, unless it is loaded or on its way."""

    def load() -> None:
        with lifecycle.no_fork(is_awaited=True), suppress(InputError):  # whoever waits for it meets the error
            load_vocabulary(spec)
        _loaders.pop(spec, None)

    if not is_loaded(spec):
        thread = threading.Thread(target=load, name="promptgauge-vocabulary")
        if _loaders.setdefault(spec, thread) is thread:
            with suppress(RuntimeError):  # Python is exiting
                thread.start()


def wait_for(spec: str) -> Vocabulary:
    """Give a vocabulary once it has loaded."""
    if (thread := _loaders.get(spec)) and thread.is_alive():
        thread.join()
    return load_vocabulary(spec)
