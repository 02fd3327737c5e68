import math
import sys

import numpy as np
import pytest
from quaycast.operators.core.errors import RefusedError
from quaycast.operators.papers.handling_complexity.arima import Arima
from quaycast.operators.papers.handling_complexity.hybrid import ANGLES, Hybrid, combine
from scipy.signal import lfilter

from benchmarks.complexity.searches import SEARCHES
from tests.operators.complexity.driving import bench_with, steady


@pytest.mark.parametrize("order", [(2, 0, 1), (1, 1, 1), (0, 2, 1), (0, 0, 0)])
def test_the_filter_forecasts_as_statsforecast_does(order):
    from statsforecast.models import ARIMA

    values = lfilter([1, 0.4], [1, -0.5, 0.2], np.random.default_rng(0).normal(size=200))
    for _ in range(order[1]):
        values = values.cumsum()
    ours = Arima.fit(values + 10, order)
    assert ours.order == order
    assert ours.forecasts(values + 10, 6)[-1] == pytest.approx(
        ARIMA(order).fit(values + 10).predict(6)["mean"], abs=1e-4
    )
    assert ours.forecasts(values, 6)[99] == pytest.approx(ours.forecasts(values[:100], 6)[-1])


def test_trees_find_what_arima_leaves_in_its_residuals():
    values = [0.3]
    for _ in range(500):
        values.append(3.99 * values[-1] * (1 - values[-1]))
    values = np.array(values)
    hybrid = Hybrid.fit(values[:400], threads=1)
    both, alone = hybrid.forecasts(values, 1, since=0), hybrid.arima.forecasts(values, 1)
    assert np.std(both[400:-1, 0] - values[401:]) < 0.6 * np.std(alone[400:-1, 0] - values[401:])


def test_the_weights_follow_the_papers_equation():
    assert combine(np.array(3.0), np.array(1.0), math.pi / 4) == pytest.approx(1.5 + 0.5 + 0.5 * 2)
    assert combine(np.array(3.0), np.array(1.0), 0) == pytest.approx(1 + math.sqrt(0.5) * 2)


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize("best", [0, 0.3, 1.2, math.pi / 2])
def test_each_search_finds_the_best_angle(name, best):
    found = SEARCHES[name](lambda angle: math.hypot(1, angle - best), *ANGLES, np.random.default_rng(1))
    assert found == pytest.approx(best, abs=0.05)


def test_the_lstm_without_its_extra_is_refused_plainly(monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    with pytest.raises(RefusedError, match="the extra `deep`"):
        bench_with(steady(1), models={"complexity": "arima-lstm"}).publish()
