"""Saying what to install, where a feature needs a package that an install leaves out."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from promptgauge.core.errors import InputError

_Class = TypeVar("_Class", bound=type)


class MissingPackageError(InputError, ModuleNotFoundError):
    """A feature needs a package that is not installed."""


@contextmanager
def explaining_missing_packages() -> Iterator[None]:
    """Turn a failed import into advice. It guards the ways into the library, so that no import needs a guard."""
    try:
        yield
    except MissingPackageError:
        raise
    except ModuleNotFoundError as error:
        module = (error.name or "promptgauge").partition(".")[0]
        if module == "promptgauge":
            raise
        raise MissingPackageError(
            f"This needs the module {module}, which is not installed. The small install for services only counts, "
            f"fits, records and sends. For the rest, {_advice('-r requirements.txt')}."
        ) from error


def missing_extra(feature: str, extra: str) -> MissingPackageError:
    """Give the error for a feature whose packages even the full install leaves out."""
    argument = f"-e '.[{extra}]'"
    return MissingPackageError(f"{feature} needs more packages. To add them, {_advice(argument)}.")


def methods_explain_missing_packages(cls: _Class) -> _Class:
    """Put each method of a class inside `explaining_missing_packages`."""
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        setattr(cls, name, explaining_missing_packages()(method))
    return cls


def _advice(arguments: str) -> str:
    """The project is on no package index, so it is never named to pip."""
    return f"run `pip install {arguments}` in promptgauge's source"
