"""A program that was written against a release keeps working. Stored files are in tests/store."""

from pathlib import Path

from tests.released.surface import surface


def test_all_that_a_release_offered_is_still_offered():
    releases = [file.read_text(encoding="utf-8").splitlines() for file in Path(__file__).parent.glob("*.txt")]
    assert releases
    assert sorted(set().union(*releases) - surface()) == []
