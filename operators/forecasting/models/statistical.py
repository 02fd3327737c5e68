"""statsforecast's models, as members of a monthly combination."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

import numpy as np

from ...core.process_wide import IGNORING_WARNINGS
from ..base import Artifact
from ..numerics.arrays import Floats
from .monthly.members import Member, Window
from .monthly.panel import YEAR, PortPanel


@dataclass(frozen=True)
class Statistical(Member):
    """Fitted to the logarithms without gaps, shocks and the calendar's effects. Those effects are then put back."""

    # From the module `statsforecast.models`.
    make: Callable[[Any], Any]
    # Whether the decomposition's season is taken out and put back too.
    is_deseasonalised: bool = False

    def predict(self, window: Window, artifact: Artifact, port: PortPanel) -> Floats | None:
        from statsforecast import models  # Takes seconds to import.

        parts, model = window.decomposition, self.make(models)
        past, ahead = np.split(parts.calendar + self.is_deseasonalised * parts.season, [len(parts.cleaned)])
        with IGNORING_WARNINGS, np.errstate(all="ignore"):
            try:
                return model.forecast(parts.cleaned - past, h=window.steps)["mean"] + ahead
            except Exception:  # statsforecast raises the bare class when no model fits, as to a constant.
                return None


# Theta's own season is the plain mean of all years, which does worse than the decomposition's.
THETA = Statistical("theta", methodcaller("Theta"), is_deseasonalised=True)
ETS = Statistical("ets", methodcaller("AutoETS", YEAR, "AAA", damped=True))
# Box and Jenkins's airline model.
SARIMA = Statistical("sarima", methodcaller("ARIMA", (0, 1, 1), YEAR, (0, 1, 1)))
