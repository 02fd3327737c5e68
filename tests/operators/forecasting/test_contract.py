"""The forecaster contract, held against every model of every task that has a panel."""

from functools import cache

import msgspec
import numpy as np
import pytest
from quaycast.operators.forecasting.backtesting import Folds
from quaycast.operators.forecasting.base import Model
from quaycast.operators.forecasting.covariates import Covariates
from quaycast.operators.forecasting.panel import ArraySource, Panel
from quaycast.operators.forecasting.predictor import Predictor
from quaycast.operators.jobs.catalogue import JOBS

TASKS = {task.name: task for entry in JOBS.values() for task in entry.load().tasks if task.period}
# Equipment has the models of volumes.
MODELS = [(name, model) for name, task in TASKS.items() if name != "equipment" for model in task.names]
# By period: the first one's number, in March 2025 or March 2017; how many are fitted to; and how many follow.
SPANS = {"hour": (483_600, 24 * 15, 53), "window": (1_450_800, 72 * 3, 20), "month": (566, 84, 12)}
HORIZON, SERIES = 6, 3
LEVELS = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)

pytestmark = pytest.mark.parametrize(
    ("task", "name"), [pytest.param(*pair, marks=pytest.mark.xdist_group(".".join(pair))) for pair in MODELS]
)


def panel_of(task, values):
    period = TASKS[task].period
    start = SPANS[period.name][0]
    names = [f"series-{number}" for number in range(values.shape[1])]
    return Panel(period=period, names=names, start=start, end=start + len(values), source=ArraySource(start, values))


def seasonal(task):
    period = TASKS[task].period
    phase = 2 * np.pi * np.arange(sum(SPANS[period.name][1:]))[:, None] / period.seasons[0]
    return np.random.default_rng(3).poisson((200 + 80 * np.sin(phase)) * np.arange(1, SERIES + 1)).astype(float)


@cache
def fitted(task, name):
    if TASKS[task].is_online(name):
        return Model(name)
    if "lstm" in name or "dnn" in name:
        pytest.importorskip("torch")
    history = panel_of(task, seasonal(task)[: SPANS[TASKS[task].period.name][1]])
    return Model(name, 1, 0, TASKS[task].create(name).fit(history, 1))


def forecast_of(task, model, history, predictor=None):
    """The model's own answer, never a stand-in's."""
    predictor = predictor or Predictor(TASKS[task], model)
    forecast = predictor.predict(history, Covariates(), HORIZON)
    assert predictor.label == model.label
    return forecast


def figures(forecast):
    return np.array([forecast.mean, forecast.median, *forecast.interval()])


def assert_sound(forecast, series=slice(None)):
    quantiles = np.array([forecast.quantile(level) for level in LEVELS])[..., series]
    low, high = (end[:, series] for end in forecast.interval())
    assert forecast.mean.shape == (HORIZON, SERIES)
    assert np.isfinite(figures(forecast)[..., series]).all()
    assert (quantiles[0] >= 0).all()
    assert (np.diff(quantiles, axis=0) >= 0).all()
    assert ((low <= forecast.median[:, series]) & (forecast.median[:, series] <= high)).all()


def assert_within_twice_the_range(points, values):
    assert ((points >= np.nanmin(values, axis=0) / 2.01) & (points <= 2.01 * np.nanmax(values, axis=0))).all()


def test_a_seasonal_panel_gets_ordered_quantiles_near_its_level(task, name):
    forecast = forecast_of(task, fitted(task, name), panel_of(task, seasonal(task)))
    assert_sound(forecast)
    assert_within_twice_the_range(forecast.median, seasonal(task))
    assert (np.subtract(*forecast.interval()) < 0).all()


def test_zeros_are_forecast_as_next_to_nothing(task, name):
    values = seasonal(task)
    values[:, 0] = 0
    for history in (values, values * 0):
        forecast = forecast_of(task, fitted(task, name), panel_of(task, history))
        assert_sound(forecast)
        # A model that was fitted to other values may remember their level.
        assert (forecast.median[:, 0] < (1 if TASKS[task].is_online(name) else 300)).all()


def test_gaps_and_a_series_without_any_value_cost_the_others_nothing(task, name):
    values = seasonal(task)
    values[np.random.default_rng(0).random(values.shape) < 0.1] = np.nan
    values[-2:, 0] = values[:, 2] = np.nan
    forecast = forecast_of(task, fitted(task, name), panel_of(task, values))
    assert_sound(forecast, slice(2))
    assert_within_twice_the_range(forecast.median[:, :2], values[:, :2])


@pytest.mark.parametrize("length", [1, 5])
def test_a_short_history_gets_a_forecast(task, name, length):
    assert_sound(forecast_of(task, fitted(task, name), panel_of(task, seasonal(task)[:length])))


def test_a_model_restored_from_its_bytes_says_what_one_with_warm_caches_says(task, name):
    model, history = fitted(task, name), panel_of(task, seasonal(task))
    warm = Predictor(TASKS[task], model)
    # Other values at the same origin too, which a careless cache would remember.
    for earlier in (history.before(history.end - 1), panel_of(task, seasonal(task) * 2)):
        forecast_of(task, model, earlier, warm)
    restored = msgspec.msgpack.decode(msgspec.msgpack.encode(model), type=Model)
    np.testing.assert_array_equal(
        figures(forecast_of(task, restored, history)), figures(forecast_of(task, model, history, warm))
    )


def test_nothing_from_the_origin_on_changes_a_forecast_or_a_hindcast(task, name):
    model, values = fitted(task, name), seasonal(task)
    tampered = np.concatenate([values[:-HORIZON], 5 * values[-HORIZON:] + 50])
    said = []
    for history in (panel_of(task, values), panel_of(task, tampered)):
        origin = history.end - HORIZON
        folds = Folds.grid(np.array([origin - 1, origin]), HORIZON)
        hindcasts = TASKS[task].create(name).hindcast(model.artifact, history, Covariates(), *folds)
        said.append(np.concatenate([*figures(forecast_of(task, model, history.before(origin))), hindcasts]))
    assert np.isfinite(said[0]).all()
    np.testing.assert_array_equal(*said)
