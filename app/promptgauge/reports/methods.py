"""The reading side of `UsageLog`."""

import os
from pathlib import Path
from typing import Unpack

from promptgauge.catalog import resolve
from promptgauge.core.errors import InputError
from promptgauge.core.install import methods_explain_missing_packages
from promptgauge.core.schema import Row
from promptgauge.reports import budgets, cost, drift, risk, saved_budgets, shares
from promptgauge.reports.grouping import By
from promptgauge.reports.selection import Selection, rounding_note, select
from promptgauge.store.filters import Filters


@methods_explain_missing_packages
class Reports:
    """Each report is a list of dicts, the same as its command prints with --json.

    `by` is one or several of model, feature, customer, run, document, model_id, provider, language, content_type,
    method, day, week, month and the free labels. Without it there is one row in all. The filters are `since`, `until`,
    `model`, `feature`, `customer`, `run` and `labels`.

    What needs a heavy library is imported on use, so that a service that only records stays light.
    """

    home: Path

    def shares(self, *, by: By = None, largest: bool = False, **filters: Unpack[Filters]) -> list[Row]:
        """Give each component's mean and p95 share and tokens. With `largest`, of the largest 5% of requests."""
        with select(self.home, filters) as selection:
            return _marked(selection, shares.shares(selection, by, largest=largest))

    def cost(
        self,
        *,
        by: By = None,
        invoice: float | None = None,
        budget: float | None = None,
        as_model: str | None = None,
        **filters: Unpack[Filters],
    ) -> list[Row]:
        """Give what the provider's usage cost, and what caching saved.

        Args:
            invoice: A total in dollars to compare with.
            budget: Dollars a month for each row. Adds the month's spend, its projection and `budget_status`.
            as_model: Adds what the same requests would have cost on this model, as `as_cost_usd` with a range.
        """
        from promptgauge.reports.other_model import on_other_model

        if invoice is not None and by:
            raise InputError("An invoice is compared with the total, so leave out `by`.")
        with select(self.home, filters) as selection:
            selection = selection.by(by)
            groups = cost.costs(selection)
            _marked(selection, list(groups.values()))
            judged = {} if budget is None else budgets.against_budget(selection, budget, groups)
            moved = None if as_model is None else on_other_model(selection, resolve(as_model)).groups
        for key, figures in groups.items():
            figures.update(judged.get(key, {}))
            if moved is not None:
                figures.update(moved[key])
            if invoice is not None:
                figures["invoice_gap"] = cost.invoice_gap(figures["cost_usd"], invoice)
        return selection.grouping.named(groups)

    def summary(
        self, *, html: str | os.PathLike[str] | None = None, as_model: str | None = None, **filters: Unpack[Filters]
    ) -> list[Row]:
        """Give one row: the spend, what changed and why, the largest customers and features, budgets and alerts.

        With `html`, also write it to that file, as a page that prints well and fetches nothing. With `as_model`,
        `other_model` holds what the same requests would have cost on that model.
        """
        from promptgauge.reports.summary import summary
        from promptgauge.reports.summary_page import summary_page

        saved = saved_budgets.load_budgets(self.home)
        with select(self.home, filters) as selection:
            found = summary(selection, saved, None if as_model is None else resolve(as_model))
            page = "" if html is None else summary_page(selection, saved, found)
        if html is not None:
            try:
                Path(html).expanduser().write_text(page, encoding="utf-8")
            except OSError as error:
                raise InputError(f"{html} cannot be written: {error.strerror}.") from None
        return [found]

    def budgets(self) -> list[Row]:
        """Say how the month stands against each saved budget, with a row for each of its groups."""
        from promptgauge.reports.summary import saved_standing

        saved = saved_budgets.load_budgets(self.home)
        with select(self.home, {}) as selection:
            return saved_standing(selection, saved)

    def save_budget(self, usd: float | None, *, by: By = None, **filters: Unpack[Filters]) -> None:
        """Keep a monthly budget for the requests that pass the filters, or for each group. None removes it."""
        if filters.get("since") or filters.get("until"):
            raise InputError("A saved budget is for every month, so leave out since and until.")
        if usd is not None:
            with select(self.home, filters) as selection:
                selection.by(by)  # a misspelt label would make a budget that never alerts
        if not saved_budgets.save_budget(self.home, usd, by, filters) and usd is None:
            raise InputError("No budget is saved for these filters and groups. `promptgauge usage budget` lists them.")

    def risk(self, *, by: By = None, **filters: Unpack[Filters]) -> list[Row]:
        """Say how full the window is, and how many requests were rejected or lost passages."""
        with select(self.home, filters) as selection:
            return _marked(selection, risk.risk(selection, by))

    def drift(
        self, *, days: int = drift.DAYS, threshold: float = drift.THRESHOLD, **filters: Unpack[Filters]
    ) -> list[Row]:
        """The estimates' mean error by model and feature in the log's last `days`, with an `alert` where it is low."""
        with select(self.home, filters) as selection:
            errors = drift.history(selection)
        return drift.drift(errors, days=days, threshold=threshold)

    def sql(self, query: str) -> list[Row]:
        """The rows of one SELECT on the table `usage`. Warns if there were more than 10,000."""
        from promptgauge.store.sql import query_rows

        return query_rows(self.home, query)

    def export(self, folder: str | os.PathLike[str], **filters: Unpack[Filters]) -> list[Path]:
        """Write the log as Parquet, one file a month, and give the files."""
        from promptgauge.store.export import export

        return export(self.home, Path(folder), filters)

    def calibrate(self, *, apply: bool = False, **filters: Unpack[Filters]) -> list[Row]:
        """Fit a correction for each model, and say whether it helps. With `apply`, save those that do."""
        from promptgauge.calibration import apply_fits, fit_log

        fits = fit_log(self.home, filters)
        if apply:
            apply_fits(fits, self.home)
        return [fit.to_dict() for fit in fits]


def _marked(selection: Selection, rows: list[Row]) -> list[Row]:
    """Add `p95_note` to the rows, where their percentiles are approximate."""
    if note := rounding_note(selection):
        for row in rows:
            row["p95_note"] = note
    return rows
