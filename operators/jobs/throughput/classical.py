"""statsforecast's models, on a history that is rid of gaps, shocks and the calendar. All in logarithms."""

from typing import Any

import numpy as np

from ...core.process_wide import IGNORING_WARNINGS
from .calendar import Values
from .series import YEAR
from .structural import Decomposition


def theta(parts: Decomposition) -> Values:
    # Theta's own season is the plain mean of all years, which does worse than the decomposition's.
    return _forecast(_models().Theta(), parts, parts.season + parts.calendar)


def ets(parts: Decomposition) -> Values:
    return _forecast(_models().AutoETS(YEAR, "AAA", damped=True), parts, parts.calendar)


def sarima(parts: Decomposition) -> Values:
    return _forecast(_models().ARIMA((0, 1, 1), YEAR, (0, 1, 1)), parts, parts.calendar)


def _forecast(model: Any, parts: Decomposition, effects: Values) -> Values:
    """NaN where the model cannot be fitted, as to a flow that never changes."""
    count, steps = len(parts.cleaned), len(parts.forecast)
    with IGNORING_WARNINGS, np.errstate(all="ignore"):
        try:
            return model.forecast(parts.cleaned - effects[:count], h=steps)["mean"] + effects[count:]
        except Exception:  # statsforecast raises the bare class when no model fits.
            return np.full(steps, np.nan)


def _models() -> Any:
    from statsforecast import models  # Takes seconds to import.

    return models
