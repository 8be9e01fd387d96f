"""Copies of the providers' SDK clients that log their calls."""
