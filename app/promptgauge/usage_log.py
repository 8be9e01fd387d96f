"""The usage log as the library presents it: one object that records calls and reports on them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from promptgauge.catalog import resolve
from promptgauge.core.errors import InputError
from promptgauge.core.install import methods_explain_missing_packages
from promptgauge.core.schema import Row
from promptgauge.recording.recorder import Recorder
from promptgauge.reports import budgets, cost, drift, risk, shares
from promptgauge.reports.grouping import By
from promptgauge.reports.selection import Selection, rounding_notes, select
from promptgauge.store.filters import Filters


@methods_explain_missing_packages
class UsageLog(Recorder):
    """The usage log in `home`, by default the state folder. Any number of threads and processes may share it.

    With `send_to`, a collector's address, rows only wait in `home` until a background thread has sent them there. It
    defaults to PROMPTGAUGE_SEND_TO, which "" overrides. The collector's token comes from PROMPTGAUGE_TOKEN.

    Each report is a list of dicts, the same as its command prints with --json. `by` is one or several of model,
    feature, customer, run, document, logged_model, model_id, provider, language, content_type, method, day, week, month
    and the free labels. Without it there is one row in all. The filters are `since`, `until`, `model`, `feature`,
    `customer`, `run` and `labels`.
    """

    # What needs a database is imported on use, so that a service that only records stays light.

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
            moved = None if as_model is None else on_other_model(selection, resolve(as_model))[0]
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
        from promptgauge.reports.summary import summary, summary_page

        saved = budgets.load_budgets(self.home)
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
        saved = budgets.load_budgets(self.home)
        with select(self.home, {}) as selection:
            return budgets.saved_standing(selection, saved)

    def save_budget(self, usd: float | None, *, by: By = None, **filters: Unpack[Filters]) -> None:
        """Keep a monthly budget for the requests that pass the filters, or for each group. None removes it."""
        if filters.get("since") or filters.get("until"):
            raise InputError("A saved budget is for every month, so leave out since and until.")
        if usd is not None:
            with select(self.home, filters) as selection:
                selection.by(by)  # a misspelt label would make a budget that never alerts
        if not budgets.save_budget(self.home, usd, by, filters) and usd is None:
            raise InputError("No budget is saved for these filters and groups. `promptgauge usage budget` lists them.")

    def risk(self, *, by: By = None, **filters: Unpack[Filters]) -> list[Row]:
        """Say how full the window is, and how many requests were rejected or lost passages."""
        with select(self.home, filters) as selection:
            return _marked(selection, risk.risk(selection, by))

    def drift(
        self, *, days: int = drift.DAYS, threshold: float = drift.THRESHOLD, **filters: Unpack[Filters]
    ) -> list[Row]:
        """Give the estimates' mean error by model and feature in the log's last `days`, and the rejections.

        A row has `alert` where its estimates run low, or where it has rejections and those are over 1% of all calls.
        """
        with select(self.home, filters) as selection:
            return drift.drift(selection, days, threshold).rows

    def reconcile(
        self, *files: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], **filters: Unpack[Filters]
    ) -> list[Row]:
        """Compare the log with OpenAI's or Anthropic's usage or cost exports, for each day and model. Adds no rows.

        `gap_usd` is billed less logged, `pieces` splits it by cause, and `cause` names the largest. The filters choose
        the logged calls that the export is for, by feature, customer, run or labels.
        """
        from promptgauge.logs.files import find_files
        from promptgauge.reports.reconciling import read_bills, reconcile

        paths = [path for each in files for path in ([each] if isinstance(each, str | os.PathLike) else each)]
        bills = read_bills(find_files(paths))
        with select(self.home, filters) as selection:
            return [row for bill in bills for row in reconcile(selection, bill).rows]

    def sql(self, query: str) -> list[Row]:
        """Give the rows of one SELECT on the table `usage`. Warns if there were more than 10,000."""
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
    for note in rounding_notes(selection):
        for row in rows:
            row["p95_note"] = note
    return rows
