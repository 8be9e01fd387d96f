"""Joining batch results to their requests. A custom_id is unique only within its batch, so files are paired first."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePath

from promptgauge.core.errors import InputError
from promptgauge.core.request import Json
from promptgauge.importing.records import read_records
from promptgauge.importing.sources import ImportFile
from promptgauge.logs.batches import batch_request

TITLE = "batch input"
_ROLE_WORDS = re.compile(r"inputs?|outputs?|requests?|results?|responses?|errors?|(?<![a-z])(?:in|out)(?![a-z])|[\W_]")


def input_for(results: ImportFile, custom_ids: frozenset[str], inputs: list[ImportFile]) -> ImportFile | None:
    """The one input that has these ids: among those of the same name, else in the same folder, else among all."""
    tests: list[Callable[[ImportFile], object]] = [lambda source: _bare(source.name), _folder, lambda source: True]
    for test in tests:
        alike = [source for source in inputs if test(source) == test(results)]
        if len(found := [one for one in alike if custom_ids <= {custom_id for custom_id, _ in requests_in(one)}]) == 1:
            return found[0]
    return None


def requests_in(source: ImportFile) -> Iterator[tuple[str, Json]]:
    """Yield each request of an input file with its key."""
    with suppress(InputError):  # reported when the file's own turn comes
        for _, record in read_records(source):
            keyed = None if isinstance(record, str) else batch_request(record)
            if keyed:
                yield keyed


def _bare(name: str) -> str:
    return _ROLE_WORDS.sub("", name.lower().removesuffix(".gz").rpartition(".")[0])


def _folder(source: ImportFile) -> PurePath:
    return PurePath(source.name).parent
