"""Budgets that are kept in the state folder, in budgets.json."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

from promptgauge.core.errors import InputError
from promptgauge.core.text import decode
from promptgauge.reports.budgets import check_budget
from promptgauge.reports.grouping import PERIODS, By, Grouping, noun
from promptgauge.store.filters import Filters, conditions, describe_names, names_chosen

VERSION = 1
_FILE = "budgets.json"


class SavedBudget(NamedTuple):
    """Dollars a month for the requests that pass the filters, or with `by` for each group of them."""

    usd: float
    by: tuple[str, ...]
    filters: Filters  # never a period

    @property
    def title(self) -> str:
        each = f"each {' and '.join(map(noun, self.by))}" if self.by else ""
        return ", ".join(filter(None, (describe_names(self.filters), each))) or "all requests"


def load_budgets(home: Path) -> list[SavedBudget]:
    """Read the saved budgets. A file that cannot be read is an error, and is never written over."""
    file = home / _FILE
    try:
        content = json.loads(decode(file.read_bytes()))
        if content["version"] != VERSION:
            raise ValueError(f"it has version {content['version']}, and this promptgauge reads {VERSION}")
        return [_budget(entry["usd"], entry["by"], entry["filters"]) for entry in content["budgets"]]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{file} cannot be used ({error}). Mend it, or delete it and save the budgets again."
        ) from None


def save_budget(home: Path, usd: float | None, by: By, filters: Filters) -> bool:
    """Set the budget for these filters and groups, or remove it with None. Say whether there was one before."""
    from filelock import FileLock

    new = _budget(1 if usd is None else usd, by, filters)
    file = home / _FILE
    try:
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            saved = load_budgets(home)
            others = [each for each in saved if (each.by, each.filters) != (new.by, new.filters)]
            entries = [each._asdict() for each in (others if usd is None else [*others, new])]
            draft = file.with_suffix(".draft")
            draft.write_text(json.dumps({"version": VERSION, "budgets": entries}, indent=2), encoding="utf-8")
            draft.replace(file)
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}.") from None
    return len(others) < len(saved)


def budget_for(budgets: Sequence[SavedBudget], filters: Filters) -> float | None:
    """Find the budget that applies to exactly these requests: their own, or that of each group if they are one."""
    chosen = _flat(filters)
    for saved in sorted(budgets, key=lambda each: len(each.by)):
        groups = {noun(name) for name in saved.by}
        is_one_group = all(len(chosen.get(name, ())) == 1 for name in groups)
        if is_one_group and {name: chosen[name] for name in chosen.keys() - groups} == _flat(saved.filters):
            return saved.usd
    return None


def _flat(filters: Filters) -> dict[str, Any]:
    chosen = names_chosen(filters)
    return {**chosen.pop("labels", {}), **chosen}


def _budget(usd: Any, by: By, filters: Filters) -> SavedBudget:
    check_budget(usd)
    conditions(filters)  # refuses a misspelt filter, which would otherwise widen the budget
    names = Grouping.of(by).names
    if set(names) & set(PERIODS):
        raise InputError("A saved budget is for every month, so it cannot be grouped by a period.")
    return SavedBudget(float(usd), tuple(sorted(names)), cast(Filters, names_chosen(filters)))
