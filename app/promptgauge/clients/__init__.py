"""Count endpoints and live streams, which send a request's text to its provider."""

from promptgauge.clients.counters import counter_for, provider_counter

__all__ = ["counter_for", "provider_counter"]
