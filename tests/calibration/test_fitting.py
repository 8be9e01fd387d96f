import random

import pytest

from promptgauge.calibration.fit import Pair, fit_model
from promptgauge.catalog.calibration import RequestShape, error_scale

RATIOS = {"en prose": 1.05, "de prose": 1.25, "code": 0.9}


def pairs(size, *, seed=0, noise=0.01, ratios=RATIOS, overheads=(3, 20, 150)):
    chance = random.Random(seed)
    for _ in range(size):
        tokens, content = round(10 ** chance.uniform(1.7, 4)), chance.choice(list(ratios))
        shape = RequestShape(tokens, chance.randint(1, 12), chance.random() < 0.4, content)
        added = overheads[0] * shape.messages + overheads[1] + overheads[2] * shape.has_tools
        yield Pair(shape, round(tokens * ratios[content] * chance.gauss(1, noise) + added))


def test_the_fit_finds_planted_ratios_and_overheads_among_outliers():
    wild = [Pair(shape, actual * 8) for shape, actual in pairs(40, seed=1)] + [
        Pair(RequestShape(10**7, 1, False, "code"), 9)
    ]
    correction = fit_model("m", "v", [*pairs(400), *wild]).correction
    assert correction.ratios == pytest.approx(RATIOS, abs=0.01)
    assert (correction.per_message, correction.per_request, correction.with_tools) == pytest.approx(
        (3, 20, 150), rel=0.1
    )


def test_the_left_out_error_and_the_range_hold_on_new_requests():
    fit = fit_model("m", "v", pairs(400))
    fresh = [(fit.correction.total(shape), actual) for shape, actual in pairs(2000, seed=2)]
    error = sum(abs(total / actual - 1) for total, actual in fresh) / len(fresh)
    assert error == pytest.approx(fit.error_after, rel=0.2)
    assert error < fit.error_before / 10
    covered = sum(abs(total - actual) <= fit.correction.spread * error_scale(total) for total, actual in fresh)
    assert covered / len(fresh) > 0.96


@pytest.mark.parametrize("seed", range(5))
def test_noise_alone_earns_no_correction(seed):
    unbiased = pairs(40, seed=seed, noise=0.05, ratios={"en prose": 1}, overheads=(0, 0, 0))
    assert fit_model("m", "v", unbiased).correction is None


def test_a_repeated_request_is_one_piece_of_evidence():
    fit = fit_model("m", "v", [*pairs(29)] * 10)
    assert (fit.correction, fit.error_after) == (None, None)
    assert fit.outcome == "Needs 30 different requests, and has 29."


def test_rare_content_gets_no_ratio_of_its_own():
    rare = pairs(3, ratios={"ja prose": 2})
    assert fit_model("m", "v", [*pairs(100), *rare]).correction.ratios.keys() == RATIOS.keys()


def test_content_with_just_enough_requests_does_not_widen_the_range():
    contents = [f"{language} prose" for language in ("en", "de", "fr", "ja")]
    sizes = range(1000, 12_000, 1000)
    pairs = [Pair(RequestShape(size, 1, False, content), round(1.12 * size)) for content in contents for size in sizes]
    assert fit_model("gpt-4o", "1", pairs).correction.spread < 0.01
