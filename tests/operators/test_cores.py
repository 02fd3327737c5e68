"""More cores change how soon an answer comes, and nothing else."""

import threading

import numpy as np
from quaycast.operators.forecasting.backtesting import Folds
from quaycast.operators.forecasting.cores import on_cores, side_by_side
from quaycast.operators.forecasting.covariates import Covariates
from quaycast.operators.forecasting.memo import Memo, sharing
from quaycast.operators.forecasting.models.long_range.boosted import BoostedDays
from quaycast.operators.forecasting.models.long_range.forecaster import DailyForecaster
from quaycast.operators.forecasting.panel import DAYS, ArraySource, Panel


def test_work_stays_on_the_callers_thread_unless_cores_are_given():
    assert set(side_by_side(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}
    both = threading.Barrier(2, timeout=30)
    with on_cores(2):
        assert sorted(side_by_side(lambda _: both.wait(), range(2))) == [0, 1]


def test_hindcasts_that_share_fits_and_cores_are_the_forecasts_of_their_origins():
    values, future = np.random.default_rng(0).poisson(500, (70, 300)).astype(float), Covariates(per_day=1)
    names = [str(node) for node in range(300)]
    history = Panel(period=DAYS, names=names, start=0, end=70, source=ArraySource(0, values), covariates=future)
    models = [(BoostedDays(), BoostedDays().fit(history.before(60), 1)), (DailyForecaster(), {})]
    with on_cores(2), sharing(Memo(2**26)):
        found = [model.hindcast(own, history, future, *Folds.grid(np.array([60, 65]), 3)) for model, own in models]
    assert not np.array_equal(*found)
    for (model, own), points in zip(models, found, strict=True):
        alone = [model.predict(own, history.before(origin), future, 3).median for origin in (60, 65)]
        np.testing.assert_array_equal(points, np.concatenate(alone))
