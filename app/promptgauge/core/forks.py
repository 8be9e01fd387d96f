"""Making a fork wait for work in other threads.

A child has only the thread that forked. Any lock that another held, such as that of a module being imported or a
vocabulary being loaded, would stay held in the child for ever.
"""

import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

MAX_SECONDS = 60.0  # that a fork waits, in case the work needs a lock that the forking thread holds


class _Gate:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.busy: Counter[int] = Counter()  # by thread
        self.forks_waiting = 0
        self.is_safe = True

    def is_quiet(self) -> bool:
        return self.busy.keys() <= {threading.get_ident()}

    def before_fork(self) -> None:
        self.changed.acquire()  # and held until the fork is over, so that no work begins
        self.forks_waiting += 1
        try:
            self.changed.wait_for(self.is_quiet, MAX_SECONDS)
        finally:
            self.forks_waiting -= 1

    def after_in_parent(self) -> None:
        self.changed.notify_all()
        self.changed.release()

    def after_in_child(self) -> None:
        self.is_safe = self.is_safe and self.is_quiet()
        self.changed, self.forks_waiting = threading.Condition(), 0
        self.busy = Counter({thread: depth for thread, depth in self.busy.items() if thread == threading.get_ident()})


@contextmanager
def no_fork(*, is_awaited: bool = False) -> Iterator[None]:
    """Keep other threads from forking meanwhile. A fork that waits goes first, unless other work awaits this."""
    thread = threading.get_ident()
    with _gate.changed:
        _gate.changed.wait_for(lambda: is_awaited or thread in _gate.busy or not _gate.forks_waiting)
        _gate.busy[thread] += 1
    try:
        yield
    finally:
        with _gate.changed:
            _gate.busy -= Counter([thread])
            _gate.changed.notify_all()


def is_safe() -> bool:
    """Whether counting is safe. It might hang in a child whose fork gave up waiting."""
    return _gate.is_safe


_gate = _Gate()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_gate.before_fork, after_in_parent=_gate.after_in_parent, after_in_child=_gate.after_in_child
    )
