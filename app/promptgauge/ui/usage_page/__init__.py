"""The sections of the Usage page."""
