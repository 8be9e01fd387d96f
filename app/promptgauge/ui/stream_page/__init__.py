"""The Stream page's sections."""
