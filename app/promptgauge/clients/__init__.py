"""Count endpoints and SDK wrappers: the only code that sends text off the machine."""

from promptgauge.clients.counters import counter_for, provider_counter

__all__ = ["counter_for", "provider_counter"]
