"""The sections of the Documents page."""
