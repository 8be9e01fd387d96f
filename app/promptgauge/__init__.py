"""Count, fit and price LLM prompts offline, the way the provider counts them.

What this module does not export is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from promptgauge.catalog.calibration import load_calibration
from promptgauge.core.errors import InputError
from promptgauge.counting import Breakdown, count

if TYPE_CHECKING:
    from promptgauge.clients import provider_counter
    from promptgauge.diffing import diff
    from promptgauge.fitting import FixedCostError, assemble, fit, room_for, split
    from promptgauge.inputs.rejections import read_rejection
    from promptgauge.planning import plan
    from promptgauge.recording.wrappers.client import logged
    from promptgauge.runs import read_runs
    from promptgauge.streaming import StreamCounter, replay, watch
    from promptgauge.usage_log import UsageLog

__all__ = [
    "Breakdown",
    "FixedCostError",
    "InputError",
    "StreamCounter",
    "UsageLog",
    "assemble",
    "count",
    "diff",
    "fit",
    "load_calibration",
    "logged",
    "plan",
    "provider_counter",
    "read_rejection",
    "read_runs",
    "replay",
    "room_for",
    "split",
    "watch",
]

# Imported on first use, so that a program that only counts starts quickly.
_PACKAGES = {
    "diffing": ("diff",),
    "fitting": ("FixedCostError", "assemble", "fit", "room_for", "split"),
    "inputs.rejections": ("read_rejection",),
    "clients": ("provider_counter",),
    "recording.wrappers.client": ("logged",),
    "planning": ("plan",),
    "runs": ("read_runs",),
    "streaming": ("StreamCounter", "replay", "watch"),
    "usage_log": ("UsageLog",),
}

if not TYPE_CHECKING:  # a type checker would otherwise accept any misspelt name

    def __getattr__(name: str) -> Any:
        for package, names in _PACKAGES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{package}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
