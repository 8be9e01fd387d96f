import pytest

import promptgauge as pg
from promptgauge.calibration import fit_samples, samples
from promptgauge.catalog import resolve
from promptgauge.core.errors import ProviderError
from promptgauge.documents import File

TEXT = "The tenant shall pay the rent on the first day of each month, and keep the rooms in order. " * 100


class Provider:
    """Counts a fifth more, and 4 more a message, on a clock that only sleeping moves."""

    def __init__(self):
        self.now, self.asked, self.answers, self.busy_until = 0.0, [], 10**6, 0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def __call__(self, request, model):
        if len(self.asked) == self.answers:
            raise ProviderError("The provider is overloaded.")
        if self.now < self.busy_until:
            raise ProviderError("The provider is limiting the rate of requests (429).")
        self.asked.append(self.now)
        return round(pg.count(request, model).total * 1.2) + 4 * len(request.messages)


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setattr(samples, "time", provider := Provider())
    return provider


def sample(provider, texts=(TEXT,), **options):
    files = [File(f"{number}.txt", text.encode()) for number, text in enumerate(texts)]
    return fit_samples(files, resolve("gemini-2.5-flash"), provider, **options)


def test_samples_are_fitted_with_progress_and_within_the_rate(provider):
    steps = []
    fit, notices = sample(provider, [TEXT, ""], per_minute=30, progress=steps.append)
    assert fit.correction.ratios["en prose"] == pytest.approx(1.2, abs=0.01)
    assert fit.correction.per_message == pytest.approx(4, abs=0.5)
    assert provider.asked == [2.0 * turn for turn in range(120)]
    assert (steps[0], steps[-1]) == (1 / 120, 1)
    assert [notice.partition(". ")[0] for notice in notices] == ["1.txt is left out"]


def test_a_rate_limit_is_waited_out_and_halves_the_pace(provider):
    provider.busy_until = 30
    assert sample(provider, per_minute=30).notices == []
    assert provider.asked[:3] == [60, 64, 68]


def test_answers_before_a_failure_are_kept_if_they_are_enough(provider):
    provider.answers = 60
    fit, (interruption,) = sample(provider)
    assert fit.correction
    assert "overloaded" in interruption
    provider.asked, provider.answers = [], 5
    with pytest.raises(ProviderError):
        sample(provider)


def test_too_little_text_is_refused_before_anything_is_sent(provider):
    with pytest.raises(pg.InputError, match="Add more documents"):
        sample(provider, ["Short.", " " * 5000])
    assert provider.asked == []
