"""Changing a request's body in any API."""
