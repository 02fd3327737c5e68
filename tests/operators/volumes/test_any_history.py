"""Whatever the history, at any period: a sound distribution, parts that add up, and no warning from NumPy."""

import numpy as np
import pytest
from quaycast.operators.forecasting.covariates import Covariates, Rerouting
from quaycast.operators.forecasting.events import Events
from quaycast.operators.forecasting.models.seasonal_profile.forecaster import Blend
from quaycast.operators.forecasting.panel import VOLUME_PERIODS, ArraySource, Panel
from quaycast.operators.forecasting.vintages import ALWAYS_KNOWN, Vintages

FIRST_DAY, NODES = 19_000, 8


def awkward_history(rng, periods):
    """Ordinary, zeros, sparse, fractions, huge, a late opening, an early end, and wild."""
    values = rng.poisson([100, 0, 0.1, 5, 1e9, 50, 50, 3], (periods, NODES)).astype(float)
    values[:, 3] /= 7000
    values[: rng.integers(periods), 5] = rng.choice([0, np.nan])
    values[rng.integers(periods) :, 6] = rng.choice([0, np.nan])
    values[:, 7] **= 6
    values[rng.random(values.shape) < rng.choice([0, 0.1, 0.6])] = np.nan
    values[(gap := rng.integers(periods)) : gap + rng.integers(periods) // 2] = np.nan
    return values


def anything_announced(rng, start, end, period):
    per_day, days = period.per_day, np.arange(FIRST_DAY, end // period.per_day + 9)
    starts, ones = rng.integers(start, end + 3 * per_day, 4), np.ones(4, np.float32)
    events = Events(np.array(list("aabb"), object), starts, starts + per_day, rng.integers(-1, NODES, 4), ones, ones)
    factors = rng.choice(np.array([0, 0.5, 3], np.float32), 2)
    rerouting = Rerouting(int(starts[0]), np.array([0, 5]), factors, np.ones(2, bool), factors / 5)
    known, nodes = np.full(len(days), ALWAYS_KNOWN), rng.choice([np.full(len(days), -1), rng.integers(0, 2, len(days))])
    series = {
        "x": Vintages.of(days * 86_400, known, nodes, rng.poisson(rng.choice([0, 0.3, 99]), len(days)) * 1.0, NODES)
    }
    holidays = {day: "abc"[day % 3] for day in rng.choice(days, len(days) // 20 + 1).tolist()}
    return Covariates(holidays, events, (rerouting,), series=series, per_day=per_day)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("name", "days"),
    [
        *(("1d", days) for days in (1, 3, 9, 20, 60, 355, 800)),
        ("1h", 0.2),
        ("1h", 3.5),
        ("1h", 70.4),
        ("15min", 9.3),
        ("5min", 1.1),
    ],
)
def test_the_forecast_is_sound(name, days, seed):
    period, rng = VOLUME_PERIODS[name], np.random.default_rng([seed, int(10 * days)])
    start, values = FIRST_DAY * period.per_day, awkward_history(rng, round(days * period.per_day))
    end, names = start + len(values), list("abcdefgh")
    future = anything_announced(rng, start, end, period) if seed % 3 else Covariates(per_day=period.per_day)
    history = Panel(
        period=period, names=names, start=start, end=end, source=ArraySource(start, values), covariates=future
    )
    forecast = Blend().predict({}, history, future, 371 if name == "1d" else 9 * period.per_day)
    low, high = forecast.interval()
    ladder = np.array([0 * low, forecast.quantile(0.01), low, forecast.median, high, forecast.quantile(0.99)])
    assert np.isfinite(ladder).all()
    assert (np.diff(ladder, axis=0) >= -1e-6 * ladder[-1]).all()
    assert sum(forecast.parts().values()) == pytest.approx(forecast.mean, rel=1e-4, abs=1e-3)
    assert (forecast.mean[:, :6] <= 100 * (np.nan_to_num(values).max() + 1)).all()
    mean, low, high = forecast.total(slice(0, 7 * period.per_day))
    assert ((low <= mean) & (mean <= high) & np.isfinite(high)).all()
