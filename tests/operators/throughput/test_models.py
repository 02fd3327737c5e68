import numpy as np
import pytest
from quaycast.operators.forecasting.base import Model
from quaycast.operators.jobs.throughput import calendar
from quaycast.operators.jobs.throughput.combination import Hindcasts, expected_errors, weigh
from quaycast.operators.jobs.throughput.forecaster import Forecaster
from quaycast.operators.jobs.throughput.results import QUANTILES
from quaycast.operators.jobs.throughput.series import WINDOW, Port, Series
from quaycast.operators.jobs.throughput.structural import decompose

JANUARY_2024 = 648


def test_the_calendar_of_early_2024():
    months = JANUARY_2024 + np.arange(3)
    assert calendar.days(months).tolist() == [31, 29, 31]
    assert calendar.weekdays(months).tolist() == [23, 21, 21]
    assert calendar.public_holidays(months, "US").tolist() == [2, 1, 0]


@pytest.mark.parametrize(("year", "month"), [(2006, 0), (2007, 1), (2023, 0), (2024, 1)])
def test_lunar_new_year_moves_between_january_and_february(year, month):
    shares = calendar.lunar_new_year_share(12 * (year - 1970) + np.arange(12), 0)
    assert shares.argmax() == month
    assert shares.sum() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("origin", [JANUARY_2024 - 12, JANUARY_2024])
def test_moving_holidays_are_learnt_and_placed_in_the_right_month(origin):
    months = np.arange(origin - WINDOW, origin + 12)
    effect = -0.3 * calendar.lunar_new_year_share(months, 8) - 0.04 * calendar.public_holidays(months, "DE")
    truth = 1000 * calendar.weekdays(months) * np.exp(effect)
    noise = np.random.default_rng(0).lognormal(0, 0.01, WINDOW)
    parts = decompose(Series(origin - WINDOW, truth[:WINDOW] * noise), 12, "DE")
    assert np.exp(parts.forecast) == pytest.approx(truth[WINDOW:], rel=0.035)


def test_errors_move_the_weights_and_widen_the_intervals():
    hindcasts = Hindcasts(np.zeros((20, 12)), np.arange(60.0, 0, -3))
    good, bad = np.full((20, 12), 0.05), np.full((20, 12), 0.1)
    weights = weigh(np.array([0.3, 0.7]), np.array([good, bad]), good, hindcasts)
    assert weights[0] > 0.8
    narrow, wide = (expected_errors(each, good, np.eye(12) * 0.004, hindcasts) for each in (good, bad))
    assert narrow[0] == pytest.approx(0.05, rel=0.05)
    assert wide[0] == pytest.approx(2 * narrow[0])
    assert wide[1] == pytest.approx(2 * narrow[1])


def test_nothing_from_the_origin_on_is_used(port):
    teu = np.array([row["teu"] for row in port(months=54)["throughput"]])
    whole, cut = (
        Forecaster(Model("combination"), 12).forecast(Port({"total": Series(600, known)}, {}), "total", 644)
        for known in (teu, teu[:44])
    )
    assert np.array_equal(whole.months, cut.months)
    assert np.array_equal(whole.year, cut.year)


def test_simulated_ports_are_forecast_better_than_by_the_baseline_and_within_the_intervals(port):
    errors, covered = {"naive": [], "combination": []}, []
    for seed in range(8):
        teu = np.array([row["teu"] for row in port(months=72, seed=seed)["throughput"]])
        flows = Port({"total": Series(JANUARY_2024 - 72, teu)}, {})
        for name, found in errors.items():
            forecaster = Forecaster(Model(name), 12)
            for place in (48, 60):
                months = forecaster.forecast(flows, "total", JANUARY_2024 - 72 + place).months
                low, median, high = (months[:, QUANTILES.index(level)] for level in (0.1, 0.5, 0.9))
                actual = teu[place : place + 12]
                found.append(np.abs(median / actual - 1))
                covered += [(low <= actual) & (actual <= high)] * (name == "combination")
    assert np.mean(errors["combination"]) < 0.8 * np.mean(errors["naive"])
    assert 0.7 < np.mean(covered) < 0.95
