"""A saved calibration: corrections to local counts, fitted on a team's own logged usage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Calibration:
    pass


def load_calibration() -> Calibration | None:
    """The calibration last applied in the state folder, if any."""
    return None
