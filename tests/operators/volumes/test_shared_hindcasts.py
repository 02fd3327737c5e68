"""What is kept between challenges and midnights changes no forecast, and is used again while its days stand."""

import numpy as np
import pytest
from quaycast.operators.forecasting.covariates import Covariates
from quaycast.operators.forecasting.memo import Memo, sharing
from quaycast.operators.forecasting.models.seasonal_profile import forecaster
from quaycast.operators.forecasting.models.seasonal_profile.hindcasts import HindcastDay
from quaycast.operators.forecasting.panel import HOURS, ArraySource
from quaycast.operators.forecasting.volume_panel import VolumePanel

WINDOW, FIRST = 84, 20_000


def counts(days, seed=0):
    rates = np.outer(np.tile(30 + 20 * np.sin(np.arange(24) / 4), days), [1, 2, 5])
    return np.random.default_rng(seed).poisson(rates).astype(np.float32)


def panel(hours, days, covariates=None):
    """After that many days, as the job gives it: twelve weeks of hours, and earlier days as totals."""
    start, totals = max(days - WINDOW, 0), hours.reshape(-1, 24, 3).sum(axis=1)
    return VolumePanel(
        period=HOURS,
        names=list("abc"),
        start=(FIRST + start) * 24,
        end=(FIRST + days) * 24,
        source=ArraySource(FIRST * 24, hours),
        totals=ArraySource(FIRST, totals[:start]),
        covariates=covariates or Covariates(),
    )


def figures(history):
    forecast = forecaster.Blend().predict({}, history, history.covariates, 96)
    return np.array([forecast.mean, *forecast.interval()])


@pytest.mark.parametrize("days", [20, 100])
def test_no_forecast_depends_on_what_was_kept(days, monkeypatch):
    hours = counts(days + 1)
    revised, old = hours.copy(), hours.copy()
    revised[(days - 3) * 24 :][:30] *= 2
    old[:72] *= 3
    holiday = Covariates({FIRST + days - 4: "Feast"})
    histories = [panel(hours, days), panel(hours, days + 1), panel(revised, days), panel(old, days)]
    histories.append(panel(hours, days, holiday))
    with sharing(Memo(2**27)):
        kept = [figures(history) for history in histories]
    monkeypatch.setattr(forecaster, "_HINDCASTS", Memo(1))
    for history, found in zip(histories, kept, strict=True):
        np.testing.assert_array_equal(found, figures(history))
    assert len({found.tobytes() for found in kept}) == len(kept)


@pytest.mark.parametrize("days", [20, 100])
def test_a_day_keeps_its_key_as_the_window_moves_on(days):
    hours, day = counts(days + 3), FIRST + days - 2
    assert len({HindcastDay(panel(hours, days + more), day).key for more in range(3)}) == 1


def test_a_memo_drops_what_was_used_longest_ago():
    memo, made = Memo(200), []
    for key in "abacab":
        memo.get(key, lambda key=key: made.append(key) or np.zeros(10))
    assert made == list("abcb")
