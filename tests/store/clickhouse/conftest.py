from tests.cli.conftest import run  # noqa: F401
from tests.importing.conftest import take  # noqa: F401
