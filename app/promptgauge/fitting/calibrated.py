"""The count that a fit goes by: with the saved calibration, wherever that raises it."""

import os
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from promptgauge.catalog import names
from promptgauge.catalog.calibration import Calibration, load_calibration
from promptgauge.core.errors import InputError
from promptgauge.core.request import Request
from promptgauge.counting import Breakdown, ProviderCounter, count

# None is the one saved in the state folder, a path is the one saved in that folder, and False is none at all.
CalibrationChoice = Calibration | os.PathLike[str] | Literal[False] | None


def counting_with(calibration: CalibrationChoice, **options: Any) -> Callable[..., Breakdown]:
    """Give `count` with these options, and with the chosen calibration, which is loaded once.

    One that is passed applies as it is. A saved one never lowers a count, since nobody asked to take that risk.
    """
    plain: Callable[..., Breakdown] = partial(count, **options)
    if calibration is False:
        return plain
    if calibration is not None and not isinstance(calibration, os.PathLike):
        return partial(plain, calibration=calibration)
    try:
        saved = load_calibration(calibration)
    except InputError as error:
        note = f"No calibration was applied: {error}"
        return lambda request, **more: plain(request, **more).noting(note)

    def raised(request: Request, counter: ProviderCounter | None = None, **more: Any) -> Breakdown:
        counted = plain(request, calibration=saved, **more)
        is_lower = counted.total < sum([part.tokens for part in counted.basis.local_parts])
        if is_lower or counter:
            return plain(request, calibration=None if is_lower else saved, counter=counter, **more)
        return counted

    return raised if saved else plain


def largest_ratio(calibration: CalibrationChoice, counted: Breakdown) -> float:
    """Give the most that the saved calibration makes of a local token, for a text that is yet to come.

    A caller who passes a calibration counts that text with it too, so there is nothing to allow for.
    """
    if calibration is not None and not isinstance(calibration, os.PathLike):
        return 1
    try:
        saved = load_calibration(calibration)
    except InputError as error:
        warnings.warn(f"No calibration was applied: {error}", stacklevel=3)
        return 1
    model, corrections = counted.basis.model, saved.corrections if saved else {}
    correction = corrections.get(model.id) or corrections.get(names.split(model.name).bare)
    if correction is None or correction.tokenizer_version != counted.basis.tokenizer_version:
        return 1
    return max([1, *correction.ratios.values()]) * (1 + correction.spread)
