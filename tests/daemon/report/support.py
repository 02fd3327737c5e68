"""Made-up backtests, in the form that a report is given."""

import numpy as np
import pandas as pd
from quaycast.daemon.offline.forecast_tables import with_local_times
from quaycast.operators.core.periods import DAY, HOUR, WINDOW, Calendar
from quaycast.operators.forecasting.metrics import score

from tests.support.sites import NOW

PERIODS = {"volumes": HOUR, "equipment": HOUR, "complexity": WINDOW, "berth": HOUR, "throughput": 31 * DAY}


def forecasts(job="volumes", names=("a", "b"), origins=30, leads=3, level=100.0):
    """Each forecast is a tenth too high, and each baseline a quarter too low."""
    index = pd.MultiIndex.from_product([names, NOW + PERIODS[job] * np.arange(origins), range(1, leads + 1)])
    rows = index.to_frame(index=False, name=["series", "origin", "lead"])
    time = rows["origin"] + PERIODS[job] * (rows["lead"] - 1)
    actual = level * (1 + time // PERIODS[job] % 4)
    rows = rows.assign(time=time, instant=time, actual=actual, forecast=1.1 * actual, baseline=0.75 * actual)
    rows = rows.assign(low=0.9 * actual, high=1.3 * actual, site="test", model="blend", baseline_name="last week")
    if job in ("volumes", "equipment", "berth"):
        rows = rows.assign(threshold=3.5 * level, probability=actual / (5 * level or 1), warned=actual > 2 * level)
    return with_local_times(rows, Calendar("Europe/London"))


def scored(jobs):
    return jobs, {job: score(rows) for job, rows in jobs.items()}


def backtested(**shape):
    return scored({job: forecasts(job, **shape) for job in PERIODS})
