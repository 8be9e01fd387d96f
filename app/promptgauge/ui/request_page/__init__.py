"""The sections of the Request page."""
