"""A process's life cycle: the package's only fork hook and its only exit hook.

A child has only the thread that forked. Any lock that another held, such as that of a module being imported or a
vocabulary being loaded, would stay held in the child for ever. So a fork waits for such work, and the child starts
without its parent's threads and files.
"""

import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar, cast

MAX_FORK_SECONDS = 60.0  # that a fork waits, in case the work needs a lock that the forking thread holds


class Closable(Protocol):
    def close(self) -> None: ...


Owned = TypeVar("Owned", bound=Closable)


class _Process:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.busy: Counter[int] = Counter()  # by thread
        self.forks_waiting = 0
        self.is_safe = True
        self.owned: dict[type, Any] = {}

    def is_quiet(self) -> bool:
        return self.busy.keys() <= {threading.get_ident()}

    def before_fork(self) -> None:
        self.changed.acquire()  # and held until the fork is over, so that no work begins
        self.forks_waiting += 1
        try:
            self.changed.wait_for(self.is_quiet, MAX_FORK_SECONDS)
        finally:
            self.forks_waiting -= 1

    def after_in_parent(self) -> None:
        self.changed.notify_all()
        self.changed.release()

    def after_in_child(self) -> None:
        self.is_safe = self.is_safe and self.is_quiet()
        self.changed, self.forks_waiting, self.owned = threading.Condition(), 0, {}
        self.busy = Counter({thread: depth for thread, depth in self.busy.items() if thread == threading.get_ident()})


def owned(kind: type[Owned]) -> Owned:
    """Give this process's one instance of a class. It is closed at exit, and a forked child makes its own."""
    if kind not in _process.owned:
        # Unlike atexit's, its hook also runs in a child of multiprocessing. It is too slow to import for a count.
        from multiprocessing import util

        made = kind()
        if _process.owned.setdefault(kind, made) is made:
            util.Finalize(None, made.close, exitpriority=0)
            if util.is_exiting():
                made.close()
    return cast(Owned, _process.owned[kind])


@contextmanager
def no_fork(*, is_awaited: bool = False) -> Iterator[None]:
    """Keep other threads from forking meanwhile. A fork that waits goes first, unless other work awaits this."""
    thread = threading.get_ident()
    with _process.changed:
        _process.changed.wait_for(lambda: is_awaited or thread in _process.busy or not _process.forks_waiting)
        _process.busy[thread] += 1
    try:
        yield
    finally:
        with _process.changed:
            _process.busy -= Counter([thread])
            _process.changed.notify_all()


def is_safe() -> bool:
    """Whether counting is safe. It might hang in a child whose fork gave up waiting."""
    return _process.is_safe


_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_process.before_fork, after_in_parent=_process.after_in_parent, after_in_child=_process.after_in_child
    )
