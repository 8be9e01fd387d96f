"""Running a command so that the terminal, signals and exit status are its own."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import NoReturn

_FROM_KEYBOARD = ("SIGINT", "SIGQUIT")
_PASSED_ON = (*_FROM_KEYBOARD, "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


def run_command(command: Sequence[str], variables: Mapping[str, str]) -> int:
    """Run a command to its end, and give its status, or minus the signal that ended it. Raises OSError."""
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, frame: FrameType | None) -> None:
        if child is None:
            early.append(number)
        elif signal.Signals(number).name not in _FROM_KEYBOARD or not _has_keyboard():
            child.send_signal(number)

    # A signal that is ignored, as under nohup, stays so for the command.
    numbers = [getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)]
    before = {
        number: signal.signal(number, pass_on) for number in numbers if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        program = shutil.which(command[0]) or command[0]  # on Windows, this finds npm's .cmd files
        child = subprocess.Popen(command, executable=program, env={**os.environ, **variables}, close_fds=False)
        for number in early:
            child.send_signal(number)
        return child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def wait_for_stop() -> None:
    """Wait for Ctrl+C or SIGTERM."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(3600)
    signal.signal(signal.SIGTERM, before)


def exit_as(status: int) -> NoReturn:
    """End as the command did. A shell's loop stops at Ctrl+C only if its child died of the signal."""
    if status < 0:
        sys.stderr.flush()
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status if status >= 0 else 128 - status)


def _has_keyboard() -> bool:
    """Whether we are in a terminal's foreground, where the terminal sends Ctrl+C to the command itself."""
    if sys.platform == "win32":
        return True
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
