from dataclasses import replace

import numpy as np
import pytest
from quaycast.operators.forecasting.covariates import Covariates
from quaycast.operators.forecasting.models import statistical
from quaycast.operators.forecasting.models.gaussian_process.decomposition import decompose
from quaycast.operators.forecasting.models.monthly import calendar
from quaycast.operators.forecasting.models.monthly.arima import ArimaGrid
from quaycast.operators.forecasting.models.monthly.panel import LOOK_BACK, Flow, PortPanel, Releases
from quaycast.operators.forecasting.models.monthly.weighting import HindcastActuals, expected_errors, member_weights
from quaycast.operators.jobs.throughput.models import TASK
from scipy.linalg import toeplitz
from statsforecast.models import Theta
from statsmodels.tsa.statespace.sarimax import SARIMAX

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
    months = np.arange(origin - LOOK_BACK, origin + 12)
    effect = -0.3 * calendar.lunar_new_year_share(months, 8) - 0.04 * calendar.public_holidays(months, "DE")
    truth = 1000 * calendar.weekdays(months) * np.exp(effect)
    noise = np.random.default_rng(0).lognormal(0, 0.01, LOOK_BACK)
    parts = decompose(Flow(origin - LOOK_BACK, truth[:LOOK_BACK] * noise), 12, "DE")
    assert np.exp(parts.forecast) == pytest.approx(truth[LOOK_BACK:], rel=0.035)


def test_errors_move_the_weights_and_widen_the_intervals():
    hindcasts = HindcastActuals(np.zeros((20, 12)), np.arange(60.0, 0, -3))
    good, bad = np.full((20, 12), 0.05), np.full((20, 12), 0.1)
    weights = member_weights(np.array([0.3, 0.7]), np.array([good, bad]), good, hindcasts)
    assert weights[0] > 0.8
    narrow, wide = (expected_errors(each, good, np.eye(12) * 0.004, hindcasts) for each in (good, bad))
    assert narrow[0] == pytest.approx(0.05, rel=0.05)
    assert wide[0] == pytest.approx(2 * narrow[0])
    assert wide[1] == pytest.approx(2 * narrow[1])


def test_an_earlier_panel_hides_the_future_of_every_flow_and_indicator():
    port = PortPanel.of_flows({"long": Flow(600, np.arange(6.0)), "late": Flow(604, np.ones(2))})
    port = replace(port, indicators={"x": Releases(np.array([602, 603, 604]), np.array([1.0, 2, 3]))})
    earlier = port.of_series(np.array([1])).before(603)
    assert [flow.values.tolist() for flow in earlier.flows.values()] == [[0, 1, 2], []]
    assert earlier.indicators["x"].as_of(np.array([610])) == 2


def test_a_forecast_does_not_depend_on_what_was_forecast_before(port):
    whole = PortPanel.of_flows({"total": Flow(600, np.array([row["teu"] for row in port(months=54)["throughput"]]))})
    used = TASK.create("combination")
    used.predict({}, whole, Covariates(), 12)
    used.predict({}, replace(whole.before(644), country="DE"), Covariates(), 12)
    (again,), (fresh,) = (
        each.predict({}, whole.before(644), Covariates(), 12).flows for each in (used, TASK.create("combination"))
    )
    assert np.array_equal(again.months, fresh.months)
    assert np.array_equal(again.year, fresh.year)


def test_simulated_ports_are_forecast_better_than_by_the_baseline_and_within_the_intervals(port):
    errors, covered = {"naive": [], "combination": []}, []
    for seed in range(8):
        teu = np.array([row["teu"] for row in port(months=72, seed=seed)["throughput"]])
        flows = PortPanel.of_flows({"total": Flow(JANUARY_2024 - 72, teu)})
        for name, found in errors.items():
            forecaster = TASK.create(name)
            for place in (48, 60):
                forecast = forecaster.predict({}, flows.before(flows.start + place), Covariates(), 12)
                low, median, high = (forecast.quantile(level)[:, 0] for level in (0.1, 0.5, 0.9))
                actual = teu[place : place + 12]
                found.append(np.abs(median / actual - 1))
                covered += [(low <= actual) & (actual <= high)] * (name == "combination")
    assert np.mean(errors["combination"]) < 0.8 * np.mean(errors["naive"])
    assert 0.7 < np.mean(covered) < 0.95


def _trending(seed, months, season=0.1):
    random = np.random.default_rng(seed)
    walk = random.normal(0.003, 0.02, months).cumsum()
    return 10 + walk + np.resize(random.normal(0, season, 12), months) + random.normal(0, 0.02, months)


@pytest.mark.parametrize("seed", range(3))
def test_the_airline_model_and_theta_agree_with_other_implementations(seed):
    logs, plain = _trending(seed, 96), _trending(seed, 96, season=0)
    assert statistical.theta(plain, 12) == pytest.approx(Theta().forecast(plain, h=12)["mean"], abs=0.01)
    airline = SARIMAX(100 * logs, order=(0, 1, 1), seasonal_order=(0, 1, 1, 12), use_exact_diffuse=True).fit(disp=False)
    assert np.abs(statistical.airline(logs, 12) - airline.forecast(12) / 100).mean() < 0.003


def test_holt_winters_continues_a_damped_trend_and_a_season():
    logs = 10 - 0.98 ** np.arange(72) + np.resize(np.random.default_rng(0).normal(0, 0.1, 12), 72)
    assert statistical.holt_winters(logs[:48], 24) == pytest.approx(logs[48:])


def test_a_grid_finds_its_own_model_and_forecasts_exactly():
    errors = np.random.default_rng(0).normal(size=101)
    changes = errors[1:] - 0.6 * errors[:-1]
    grid = ArimaGrid((np.array([1, -1.0]), np.array([1, -each])) for each in (-0.5, 0.6, 0.0))
    covariance = toeplitz([1 + 0.6**2, -0.6, *[0] * 99])
    expected = changes.sum() + covariance[-1, :-1] @ np.linalg.solve(covariance[:-1, :-1], changes)
    assert grid.forecast(np.append(0, changes.cumsum()), 3) == pytest.approx([expected] * 3)


def test_a_hindcast_reads_the_months_since_its_fit_and_sees_a_step_in_them():
    values = np.exp(_trending(0, LOOK_BACK + 9))
    stepped = values * np.where(np.arange(len(values)) < LOOK_BACK + 3, 1, 2)
    calm, doubled = (decompose(Flow(JANUARY_2024, each), 24, None, unfitted=9) for each in (values, stepped))
    assert doubled.forecast - calm.forecast == pytest.approx([np.log(2)] * 24, abs=0.06)
