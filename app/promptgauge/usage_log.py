"""The usage log as the library presents it: one object that records calls and reports on them."""

from promptgauge.recording.recorder import Recorder
from promptgauge.reports import Reports


class UsageLog(Recorder, Reports):
    """The usage log in `home`, by default the state folder. Any number of threads and processes may share it.

    With `send_to`, a collector's address, rows only wait in `home` until a background thread has sent them there. It
    defaults to PROMPTGAUGE_SEND_TO, which "" overrides. The collector's token comes from PROMPTGAUGE_TOKEN.
    """
