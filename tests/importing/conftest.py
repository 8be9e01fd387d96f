import json

import pytest

from promptgauge import importing


@pytest.fixture
def take(home):
    """Import files given as bytes, text or a list of records; or as a dict of those by name."""

    def as_bytes(content):
        if isinstance(content, list):
            content = "".join(f"{json.dumps(record)}\n" for record in content)
        return content.encode() if isinstance(content, str) else content

    def take(files, answers=None, **options):
        files = files if isinstance(files, dict) else {"usage": files}
        chosen = importing.ReadOptions(**options)
        sources = [importing.uploaded(name, as_bytes(content), chosen) for name, content in files.items()]
        return importing.import_sources(home, sources, answers=answers)

    return take
