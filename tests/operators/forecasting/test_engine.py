"""Distributions, calibration, combination and selection, on models whose errors are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.forecasting.backtesting import Folds
from quaycast.operators.forecasting.base import Forecaster, ForecasterError, Model
from quaycast.operators.forecasting.covariates import Covariates
from quaycast.operators.forecasting.distribution import Forecast
from quaycast.operators.forecasting.metrics import wape
from quaycast.operators.forecasting.models.naive import seasonal_naive
from quaycast.operators.forecasting.panel import HOURS, ArraySource, Panel
from quaycast.operators.forecasting.predictor import Predictor
from quaycast.operators.forecasting.registry import Task
from quaycast.operators.forecasting.selection import PanelTrainingSet
from quaycast.operators.forecasting.versions import ModelVersions
from quaycast.operators.history.store import Store
from scipy.stats import norm


def hourly(values):
    names = list(map(str, range(values.shape[1])))
    return Panel(period=HOURS, names=names, start=0, end=len(values), source=ArraySource(0, values))


def noisy(days, series=20):
    return np.random.default_rng(0).normal(100, 10, (24 * days, series))


def constant(level):
    class Constant(Forecaster):
        def predict(self, artifact, history, future, horizon):
            return Forecast(np.full((horizon, len(history.names)), level))

    return Constant


class Broken(Forecaster):
    def predict(self, artifact, history, future, horizon):
        raise ForecasterError("it is broken")


def task_of(**online):
    return Task("task", online, {}, (), 100, HOURS, baselines=("baseline",) if "baseline" in online else ())


@given(st.floats(0.001, 0.999))
def test_two_quantiles_mean_a_normal_distribution_and_exceedance_is_their_inverse(level):
    normal = norm(100, 10)
    forecast = Forecast([[100]], {0.9: [[normal.ppf(0.9)]], 0.1: [[normal.ppf(0.1)]]})
    assert forecast.quantile(level)[0, 0] == pytest.approx(normal.ppf(level))
    assert forecast.exceedance(forecast.quantile(level))[0, 0] == pytest.approx(1 - level)


def test_crossed_quantiles_are_put_in_order_and_a_certain_value_is_reached_or_not():
    crossed = Forecast([[5]], {0.1: [[7]], 0.5: [[5]], 0.9: [[6]]})
    assert [crossed.quantile(level)[0, 0] for level in (0.1, 0.5, 0.9)] == pytest.approx([5, 6, 7])
    certain = Forecast([[5] * 4], dict.fromkeys((0.1, 0.9), np.full((1, 4), 5)))
    np.testing.assert_array_equal(certain.exceedance(np.array([[4, 5, 6, np.nan]])), [[1, 1, 0, np.nan]])


def test_a_point_forecast_gets_intervals_that_cover_four_in_five():
    values, predictor, covered = noisy(16), Predictor(task_of(flat=constant(100)), Model("flat")), []
    for origin in range(24 * 10, 24 * 15, 13):
        low, high = predictor.predict(hourly(values).before(origin), Covariates(), 24).interval()
        covered.append((low <= values[origin:][:24]) & (values[origin:][:24] <= high))
    assert np.mean(covered) == pytest.approx(0.8, abs=0.03)


def test_the_default_model_stands_in_for_one_that_fails_and_is_named():
    predictor = Predictor(task_of(flat=constant(100), broken=Broken), Model("broken"))
    assert predictor.predict(hourly(noisy(2)), Covariates(), 1).median[0, 0] == pytest.approx(100)
    assert predictor.label == "flat"


def test_a_default_model_that_fails_has_no_stand_in():
    with pytest.raises(ForecasterError, match="it is broken"):
        Predictor(task_of(broken=Broken), Model("broken")).predict(hourly(noisy(2)), Covariates(), 1)


def test_the_seasonal_naive_forecast_takes_the_longest_season_that_has_a_value():
    values = np.tile(np.arange(400.0)[:, None], 4)
    values[400 - 168, 1] = np.nan
    values[:300, 2] = values[:397, 3] = values[399, 3] = np.nan
    assert seasonal_naive(hourly(values), 1).tolist() == [[400 - 168, 400 - 336, 400 - 24, 398]]


@pytest.mark.parametrize(("level", "nearer"), [(100, "own"), (300, "naive")])
def test_the_ensemble_leans_to_the_member_that_has_lately_been_right(level, nearer):
    history = hourly(noisy(21))
    said = task_of(own=constant(level)).create("ensemble").predict({}, history, Covariates(), 24).mean
    own, naive = np.abs(said - level).mean(), np.abs(said - seasonal_naive(history, 24)).mean()
    assert (own < naive / 10) if nearer == "own" else (naive < own / 10)


def challenged(task, store=None, **settings):
    versions = ModelVersions(task, store or Store(), SiteSettings(**settings))
    training_set = PanelTrainingSet(task, hourly(np.full((72, 1), 100.0)), 0, Folds.grid(np.array([48]), 24), wape)
    versions.accept(versions.challenge("site", 0, lambda: training_set).run(1), 0)
    return versions


@pytest.mark.parametrize(("baseline", "serving"), [(101, "baseline"), (109.5, "own"), (120, "own")])
def test_a_model_that_clearly_loses_to_a_baseline_does_not_serve(baseline, serving):
    task, store = task_of(own=constant(110), baseline=constant(baseline)), Store()
    assert challenged(task, store).serving.label == serving
    assert ModelVersions(task, store, SiteSettings()).serving.label == serving


def test_the_default_model_takes_its_place_back_from_a_baseline():
    store = Store()
    challenged(task_of(own=constant(110), baseline=constant(101)), store).retrain()
    assert challenged(task_of(own=constant(100), baseline=constant(101)), store).serving.label == "own"


def test_any_model_may_challenge_and_one_that_fails_costs_the_others_nothing():
    versions = challenged(task_of(own=constant(110), broken=Broken), challengers={"task": ("broken", "seasonal-naive")})
    assert versions.serving.label == "seasonal-naive"
    assert "broken failed: it is broken" in versions.lineage.notes[-1].text
