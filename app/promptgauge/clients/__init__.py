"""Count endpoints and SDK wrappers: the only code that sends text off the machine."""

from promptgauge.clients.counters import counter_for, provider_counter
from promptgauge.clients.logged_client import logged

__all__ = ["counter_for", "logged", "provider_counter"]
