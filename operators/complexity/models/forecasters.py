"""The named forecasters, and the lessons that they are fitted and judged on."""

import numpy as np

from ...learning.contract import Model, Task
from ...periods import DAY
from ..measures import Floats, possible
from ..past import Past
from .structural import Structural

COMPLEXITY_TASK = Task("complexity", ("workload", "persistence"), (), (), retrain_seconds=7 * DAY)


def forecast(model: Model, past: Past, since: int, known: int | None = None) -> Floats:
    """By origin from the `since`th on, lead, network and measure. Online models learn from `known` windows."""
    if model.name == "persistence":
        values = np.repeat(past.series[since:, None], past.horizon, axis=1)
    else:
        values = Structural.of(past, len(past) if known is None else known).forecasts[since:]
    return possible(values.reshape(*values.shape[:2], *past.measures.shape[1:]), past.fleet)
