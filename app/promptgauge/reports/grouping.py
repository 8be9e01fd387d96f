"""The ways to group a report's rows: by columns, periods and free labels, alone or together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from promptgauge.core.errors import InputError
from promptgauge.core.report import Column
from promptgauge.core.schema import Row
from promptgauge.core.text import well_formed
from promptgauge.store.filters import NAMED

PERIODS = ("day", "week", "month")
GROUPINGS = (*NAMED, "document", "logged_model", "model_id", "provider", "language", "content_type", "method", *PERIODS)
FREE_LABEL = "labels."  # the prefix that tells a free label from a column or a figure of the same name

# A model goes by the catalog's spelling. A fine-tune, at OpenAI or at Azure, is a model of its own with its own price.
_EXPRESSIONS = {
    "model": "if(model LIKE 'ft:%' OR model LIKE '%.ft-%', model, coalesce(model_id, model))",
    "logged_model": "model",
    **{period: f"{period}_of(time)" for period in PERIODS},
}

By = str | Sequence[str] | None
Groups = dict[tuple[Any, ...], Row]  # each group's figures by its values, in the report's order


@dataclass(frozen=True)
class Grouping:
    """In SQL the groups' values are named key_0, key_1 and so on, since a label's name is the user's text."""

    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, by: By) -> Self:
        names = () if by is None else by if isinstance(by, list | tuple) else [by]
        return cls(tuple(dict.fromkeys(well_formed(str(name)) for name in names)))

    @property
    def keys(self) -> list[str]:
        return [f"key_{place}" for place in range(len(self.names))]

    @property
    def columns(self) -> list[str]:
        """The expressions that give each row of `usage` its keys."""
        return [f"{_expression(name, key)} AS {key}" for name, key in zip(self.names, self.keys, strict=True)]

    @property
    def labels(self) -> dict[str, str]:
        """The free labels' names, as the parameters that `columns` uses."""
        pairs = zip(self.names, self.keys, strict=True)
        return {f"{key}_label": name.removeprefix(FREE_LABEL) for name, key in pairs if name not in GROUPINGS}

    def order(self, measure: str) -> str:
        """Order periods by date, and other groups by `measure`, the largest first."""
        periods = [key for name, key in zip(self.names, self.keys, strict=True) if name in PERIODS]
        others = [key for key in self.keys if key not in periods]
        return ", ".join([*periods, f"{measure} DESC", *others])

    def named(self, groups: Mapping[tuple[Any, ...], Row]) -> list[Row]:
        """Give the report's rows, each opening with its group's values."""
        for name in self.names:
            if name in next(iter(groups.values()), ()):
                raise InputError(f"The report has a figure called {name}. Group by {FREE_LABEL}{name} for the label.")
        return [
            {name: group_value(value, name) for name, value in zip(self.names, values, strict=True)} | figures
            for values, figures in groups.items()
        ]


def group_value(value: Any, name: str) -> Any:
    """Name a period by its first day, or a month as 2026-03."""
    if value is None or name not in PERIODS:
        return value
    return value.isoformat()[: 7 if name == "month" else 10]


def table_name(subject: str, by: Sequence[str]) -> str:
    """Name a table's file, as in cost-by-customer-and-month."""
    return f"{subject}-by-{'-and-'.join(by)}" if by else subject


def noun(name: str) -> str:
    """Give a grouping's name as a sentence uses it."""
    return name.removeprefix(FREE_LABEL)


def group_columns(*by: str) -> list[Column]:
    """Give the columns that name each row's group."""
    return [Column(name, noun(name).replace("_", " ").capitalize(), "label") for name in by]


def _expression(name: str, key: str) -> str:
    return _EXPRESSIONS.get(name, name) if name in GROUPINGS else f"label_named(${key}_label)"
