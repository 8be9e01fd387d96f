"""An import that runs beside the page, and that outlives a reload."""

from collections.abc import Callable
from pathlib import Path

from promptgauge import importing
from promptgauge.importing import ImportFile, ImportReport
from promptgauge.ui.job import Job

_unreported: dict[Path, "ImportJob"] = {}  # by log, for whoever opens the page next, as after a reload


class ImportJob(Job[ImportReport]):
    """Starts at once. Unless `accepts_overlap`, an overlap with the log ends it before anything is added."""

    def __init__(self, home: Path, sources: list[ImportFile], *, accepts_overlap: bool = False) -> None:
        self.home = home
        self.declined_sources: list[ImportFile] = []  # only these are kept, as an upload is held in memory

        def work(advance: Callable[[float], None]) -> ImportReport:
            report = importing.import_sources(home, sources, advance, lambda _: accepts_overlap)
            if report.declined:
                self.declined_sources = sources
            return report

        super().__init__(work)
        _unreported[home] = self

    def mark_reported(self) -> None:
        if _unreported.get(self.home) is self:
            _unreported.pop(self.home, None)


def unreported_job(home: Path) -> ImportJob | None:
    """Give the log's latest import, if no page has shown how it ended."""
    return _unreported.get(home)
