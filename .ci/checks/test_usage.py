"""The recorded requests as a usage log: the page's shares, and what calibration gains."""

import json
import lzma
from collections import defaultdict
from contextlib import suppress
from statistics import fmean, quantiles

import pytest
from streamlit.testing.v1 import AppTest

import promptgauge as pg
from promptgauge.cli.main import main
from promptgauge.core.display import COMPONENT_TITLES
from promptgauge.core.paths import ROOT
from promptgauge.ui.widgets import escape


@pytest.fixture(scope="module")
def log(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    (file := folder / "text.jsonl").write_bytes(lzma.decompress((shared / "recorded/text.jsonl.xz").read_bytes()))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        patch.setenv("PROMPTGAUGE_HOME", str(folder / "home"))
        main(["usage", "import", str(file)])
    return pg.UsageLog(folder / "home")


@pytest.fixture(scope="module")
def rows(shared):
    with lzma.open(shared / "recorded/text.jsonl.xz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def counted(rows):
    """Without the log: on the model that answered, else on the one that was asked for, else not at all."""
    for row in rows:
        for model in (row["model"], None):
            with suppress(pg.InputError):
                yield pg.count(row["request"], model)
                break


def test_the_shares_on_the_page_equal_an_independent_calculation(log, rows, monkeypatch):
    monkeypatch.setenv("PROMPTGAUGE_HOME", str(log.home))
    page = AppTest.from_file(ROOT / "pages" / "usage.py", default_timeout=300).run()
    assert not page.exception
    shown = next(table.value for table in page.dataframe if "Mean share" in table.value).set_index("Component")

    results = [result for result in counted(rows) if result.total]
    said = " ".join(line.value for line in page.markdown)
    assert escape(f"{len(results):,} of 7,017 requests have components") in said
    for name, title in COMPONENT_TITLES.items():
        tokens = [result.components[name] for result in results]
        shares = [result.components[name] / result.total for result in results]
        assert shown.loc[title].to_dict() == pytest.approx(
            {
                "Mean share": round(100 * fmean(shares), 1),
                "p95 share": round(100 * quantiles(shares, n=20, method="inclusive")[-1], 1),
                "Of all tokens": round(100 * sum(tokens) / sum(result.total for result in results), 1),
                "Mean tokens": round(fmean(tokens)),
                "p95 tokens": round(quantiles(tokens, n=20, method="inclusive")[-1]),
            }
        )


def test_no_correction_of_a_shipped_model_is_offered_unless_it_lowers_the_left_out_error(log):
    judged = [fit for fit in log.calibrate() if fit["error_after"] is not None]
    helped = [fit for fit in judged if fit["correction"]]
    for fit in helped:
        print(f"{fit['model']}: {fit['error_before']:.1%} to {fit['error_after']:.1%} on {fit['requests']} requests")
    print(f"{len(judged) - len(helped)} of {len(judged)} models are left as they are")
    assert len(judged) > 10
    assert all(fit["error_after"] < fit["error_before"] for fit in helped)


@pytest.mark.parametrize("served_by", ["claude-sonnet-4-6", "gpt-4o"])
def test_calibration_lowers_the_error_of_an_estimated_model_on_projects_left_out(rows, home, served_by):
    """The shipped models were tuned on these rows. A deployment that promptgauge knows nothing about was not."""
    home.mkdir()
    (home / "models.toml").write_text("[models.in-house]\nprice = { input = 1, output = 1 }\n")
    own = [row for row in rows if row["model"] == served_by or row["model"].startswith(f"{served_by}-20")]
    log = pg.UsageLog()
    for row in own:
        log.record(row["request"] | {"model": "in-house"}, {"usage": row["usage"]}, feature=row["source"])
    sources = {row["source"] for row in own}

    errors, in_range = defaultdict(list), defaultdict(list)
    for left_out in sources:
        log.calibrate(apply=True, feature=sources - {left_out})
        for row in (row for row in own if row["source"] == left_out):
            for name, calibration in (("before", None), ("after", pg.load_calibration())):
                result, actual = pg.count(row["request"], "in-house", calibration=calibration), row["input_tokens"]
                assert result.method == "estimated"
                errors[name].append(min(abs(result.total / actual - 1), 1))
                in_range[name].append(result.low <= actual <= (result.high or actual))

    for name in errors:
        print(f"{len(own)} of {served_by}, {name}: {fmean(errors[name]):.1%} off, {fmean(in_range[name]):.1%} in range")
    assert fmean(errors["after"]) < fmean(errors["before"])
    assert fmean(in_range["after"]) > 0.9
