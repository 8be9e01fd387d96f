"""The reading side of `UsageLog`."""

import os
from pathlib import Path
from typing import Unpack

from promptgauge.usage.reports import cost, drift, risk
from promptgauge.usage.reports.selection import Filters, select
from promptgauge.usage.schema import Row


class Reports:
    """Each report is a list of dicts, the same as its command prints with --json.

    What needs a heavy library is imported on use, so that a service that only records stays light.

    `by` is model, feature, customer, document, model_id, provider, language, content_type, method, day, week or
    month; without it there is one row in all. The filters are `since`, `until`, `model`, `feature` and `customer`.
    """

    home: Path

    def shares(self, *, by: str | None = None, largest: bool = False, **filters: Unpack[Filters]) -> list[Row]:
        """Each component's mean and p95 share and tokens. With `largest`, of the largest 5% of requests."""
        from promptgauge.usage.reports.shares import shares

        with select(self.home, filters) as selection:
            return shares(selection, by, largest=largest)

    def cost(self, *, by: str | None = None, invoice: float | None = None, **filters: Unpack[Filters]) -> list[Row]:
        """What the provider's usage cost, what caching saved, and the gap to an `invoice` total in dollars."""
        with select(self.home, filters) as selection:
            return cost.cost(selection, by, invoice=invoice)

    def risk(self, *, by: str | None = None, **filters: Unpack[Filters]) -> list[Row]:
        """How full the window is, and how many requests were rejected or lost passages."""
        with select(self.home, filters) as selection:
            return risk.risk(selection, by)

    def drift(
        self, *, days: int = drift.DAYS, threshold: float = drift.THRESHOLD, **filters: Unpack[Filters]
    ) -> list[Row]:
        """The estimates' mean error by model and feature in the log's last `days`, with an `alert` where it is low."""
        with select(self.home, filters) as selection:
            errors = drift.history(selection)
        return drift.drift(errors, days=days, threshold=threshold)

    def sql(self, query: str) -> list[Row]:
        """The rows of one SELECT on the table `usage`. Warns if there were more than 10,000."""
        from promptgauge.usage.sql import query_rows

        return query_rows(self.home, query)

    def export(self, folder: str | os.PathLike[str], **filters: Unpack[Filters]) -> list[Path]:
        """Write the log as Parquet, one file a month, and give the files."""
        from promptgauge.usage.export import export

        return export(self.home, Path(folder), filters)

    def calibrate(self, *, apply: bool = False, **filters: Unpack[Filters]) -> list[Row]:
        """Fit a correction for each model, and say whether it helps. With `apply`, save those that do."""
        from promptgauge.usage.calibration import apply_fits, fit_log

        fits = fit_log(self.home, filters)
        if apply:
            apply_fits(fits, self.home)
        return [fit.to_dict() for fit in fits]
