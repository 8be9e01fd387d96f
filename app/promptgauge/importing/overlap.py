"""How an import's rows stand to those that the log has already."""

from dataclasses import dataclass
from typing import Self

from promptgauge.core.display import plural

_IMPORTS_NAMED = 5


@dataclass(frozen=True)
class Overlap:
    changes: int = 0  # rows that would be added, or would complete a stored one
    repeated: int = 0
    replaced: int = 0  # stored totals that would give way
    doubtful: int = 0  # new rows, in a period that the log covers, with no ids to tell whether they are the same usage
    imports: frozenset[int | None] = frozenset()  # None stands for what was recorded on this machine

    def __add__(self, other: Self) -> "Overlap":
        return Overlap(
            self.changes + other.changes,
            self.repeated + other.repeated,
            self.replaced + other.replaced,
            self.doubtful + other.doubtful,
            self.imports | other.imports,
        )

    @property
    def notice(self) -> str | None:
        """Say what the import would do about the overlap, if there is one and it would change anything."""
        facts = {
            f"The log has {self.repeated:,} of its rows already, and keeps each once.": self.repeated,
            f"{plural(self.replaced, 'earlier total')} for the same period and labels will be replaced.": self.replaced,
            f"It has {plural(self.doubtful, 'new row')} for a model and period that the log covers already. "
            "If that is the same usage, it will be counted twice.": self.doubtful,
        }
        sentences = [sentence for sentence, count in facts.items() if count]
        return " ".join([f"This overlaps {self._sources()}.", *sentences]) if sentences and self.changes else None

    def _sources(self) -> str:
        numbers = sorted(number for number in self.imports if number is not None)
        if len(numbers) > _IMPORTS_NAMED:
            names = [plural(len(numbers), "earlier import")]
        else:
            names = [f"import {number}" for number in numbers]
        if None in self.imports:
            names.append("what was recorded on this machine")
        return " and ".join(names) or "an earlier import"
