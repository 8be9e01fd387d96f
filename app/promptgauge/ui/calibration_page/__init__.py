"""The sections of the Calibration page."""
