import os
import stat
import sys

import pytest

import promptgauge as pg
from promptgauge.catalog import user_models
from promptgauge.catalog.calibration import save_corrections
from promptgauge.collector.intake import Intake
from promptgauge.core import paths

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Has no modes.")


@pytest.fixture(autouse=True, params=[0o022, 0o000, 0o077])
def umask(request):
    before = os.umask(request.param)
    yield
    os.umask(before)


def modes(folder):
    return {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in (folder, *folder.rglob("*"))}


def use_everything(home):
    log = pg.UsageLog()
    log.record(None, {"prompt_tokens": 5})
    save_corrections({})
    user_models.attach("llama", "hf:some/model")
    Intake(home).close()
    assert log.cost()[0]["requests"]


def test_all_that_is_kept_is_the_owners_alone_even_if_it_was_not(home):
    use_everything(home)
    assert modes(home) == {(True, 0o700), (False, 0o600)}
    for path in (home, *home.rglob("*")):
        path.chmod(0o775 if path.is_dir() else 0o664)
    pg.UsageLog().cost()
    assert modes(home) == {(True, 0o700), (False, 0o600)}


def test_in_a_groups_folder_all_is_the_groups(home):
    home.mkdir()
    home.chmod(0o2775)
    use_everything(home)
    assert modes(home) == {(True, 0o2770), (False, 0o660)}


def test_other_files_and_the_folder_that_holds_them_are_left_alone(home, tmp_path):
    (home / "inbox").mkdir(parents=True)
    (home / "inbox" / "link").symlink_to(tmp_path / "elsewhere")
    kept = [home / "notes.txt", tmp_path / "elsewhere"]
    for path in (*kept, home / "budgets.json", home):
        path.touch()
        path.chmod(0o755)
    paths.make_home(home)
    found = [stat.S_IMODE(path.stat().st_mode) for path in (home, *kept, home / "budgets.json", home / "inbox")]
    assert found == [0o755, 0o755, 0o755, 0o700, 0o700]
