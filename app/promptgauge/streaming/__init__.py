"""Counting a response while it arrives, and stopping it at a cap."""

from promptgauge.streaming.counter import StreamCounter, replay
from promptgauge.streaming.watching import watch

__all__ = ["StreamCounter", "replay", "watch"]
