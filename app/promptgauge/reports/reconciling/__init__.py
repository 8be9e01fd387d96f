"""Why a bill differs from the log: `bills` reads it, `compare` lines the two up, `causes` splits the gap."""

from promptgauge.reports.reconciling.bills import read_bills
from promptgauge.reports.reconciling.compare import reconcile
from promptgauge.reports.reconciling.report import TOLERANCE, read_tolerance, reconcile_reports

__all__ = ["TOLERANCE", "read_bills", "read_tolerance", "reconcile", "reconcile_reports"]
