"""Forecasts and warnings for container terminals and parcel networks.

Each name is imported when it is first used, so that `import quaycast` loads no slow library.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Artifact",
    "Backtest",
    "Covariates",
    "DataWarning",
    "Forecast",
    "Forecaster",
    "ForecasterError",
    "Panel",
    "UserError",
    "backtest",
    "forecast",
]

_HOMES = {
    ".daemon.notebook": ("Backtest", "DataWarning", "UserError", "backtest", "forecast"),
    ".operators.forecasting.base": ("Artifact", "Forecaster", "ForecasterError"),
    ".operators.forecasting.covariates": ("Covariates",),
    ".operators.forecasting.distribution": ("Forecast",),
    ".operators.forecasting.panel": ("Panel",),
}

if TYPE_CHECKING:
    from .daemon.notebook import Backtest, DataWarning, UserError, backtest, forecast
    from .operators.forecasting.base import Artifact, Forecaster, ForecasterError
    from .operators.forecasting.covariates import Covariates
    from .operators.forecasting.distribution import Forecast
    from .operators.forecasting.panel import Panel
else:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(home, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
