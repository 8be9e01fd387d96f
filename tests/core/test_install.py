import sys

import pytest

import promptgauge as pg
from promptgauge.cli.main import main
from promptgauge.core.paths import ROOT


def test_a_feature_whose_package_is_missing_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    monkeypatch.delitem(sys.modules, "promptgauge.store.export", raising=False)
    with pytest.raises(pg.InputError, match=r"module duckdb.*pip install -r requirements\.txt") as error:
        pg.UsageLog().export("folder")
    assert isinstance(error.value, ImportError)

    monkeypatch.setitem(sys.modules, "typer", None)
    with pytest.raises(SystemExit, match="2"):
        main(["models"])
    assert "module typer" in capsys.readouterr().err


def test_the_small_install_has_the_versions_of_the_full_one():
    """A tokenizer's version decides its counts, which must not differ between a service and the dashboard."""

    def pins(name):
        return {line.split()[0] for line in (ROOT / name).read_text(encoding="utf-8").splitlines() if "==" in line}

    assert pins("requirements-service.txt") < pins("requirements.txt")
