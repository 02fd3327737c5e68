"""Which models there are: each task's own, those that serve any panel, and users' plug-ins."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from ..core.errors import RefusedError
from .base import Artifact, Forecaster, ForecasterError
from .covariates import Covariates
from .distribution import Forecast
from .models.ensemble import Ensemble
from .models.naive import SeasonalNaive
from .panel import Panel, Period
from .pretrained.choice import PRETRAINED_NAMES, SUPPLY

# Makes a forecaster; or, for a task that has no panel, whatever its job calls.
Factory = Callable[[], Any]

SEASONAL_NAIVE, ENSEMBLE = "seasonal-naive", "ensemble"


class Plugin(Protocol):
    """A user's forecaster. Asking any of this may load it, so only a plug-in that is named is asked."""

    @property
    def periods(self) -> tuple[str, ...]: ...

    @property
    def is_online(self) -> bool: ...

    def create(self) -> Forecaster: ...


# By name. The daemon fills this from the entry point `quaycast.forecasters`.
PLUGINS: dict[str, Plugin] = {}


class _Unfit(Forecaster):
    """In the place of a plug-in that does not serve the period."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> Forecast:
        raise ForecasterError(self._reason)


@dataclass(frozen=True)
class Task:
    """One thing that a job learns, with its own line of model versions."""

    name: str
    # Models that need no fitting. The first serves until another beats it.
    online: Mapping[str, Factory]
    batch: Mapping[str, Factory]
    # The models that compete by default.
    challengers: tuple[str, ...]
    # Data time between challenges. While a site is young they come up to seven times as often.
    retrain_seconds: int
    # Of its panel. A task without one takes only its own models.
    period: Period | None = None
    # Simple online models that take part in every challenge, so that nothing serves which they clearly beat.
    baselines: tuple[str, ...] = ()
    # Nobody stated the period, so a plug-in that does not serve it is not refused, and the default model stands in.
    is_period_assumed: bool = False
    # Whether its job mixes in the pretrained model where that is asked for.
    takes_pretrained: bool = False

    @property
    def default(self) -> str:
        return next(iter(self.online))

    @property
    def names(self) -> list[str]:
        """A plug-in cannot take a built-in model's name."""
        shared = (SEASONAL_NAIVE, ENSEMBLE, *PLUGINS) if self.period else ()
        return list(dict.fromkeys((*self.online, *self.batch, *shared)))

    @property
    def choices(self) -> list[str]:
        """What a user may name. The pretrained model joins the serving one, and is not in `names`."""
        return [*self.names, *(PRETRAINED_NAMES if self.takes_pretrained else ())]

    def check(self, name: str) -> None:
        if name not in self.choices:
            raise RefusedError(f"{name!r} is not a model for {self.name}; choose from {', '.join(self.choices)}")
        if name not in self.names and SUPPLY.model is None:
            raise RefusedError(f"The model {name!r} {SUPPLY.problem}")
        if not self.is_period_assumed and (reason := self._unfit(name)):
            raise RefusedError(reason)

    def is_online(self, name: str) -> bool:
        return plugin.is_online if (plugin := self._plugin(name)) else name not in self.batch

    def create(self, name: str) -> Any:
        if factory := self.online.get(name) or self.batch.get(name):
            return factory()
        if plugin := self._plugin(name):
            return _Unfit(reason) if (reason := self._unfit(name)) else plugin.create()
        if name == ENSEMBLE:
            return Ensemble([self.create(member) for member in {self.default: 0, SEASONAL_NAIVE: 0}])
        return SeasonalNaive()

    def _unfit(self, name: str) -> str | None:
        if self.period and (plugin := self._plugin(name)) and self.period.name not in plugin.periods:
            periods = self.period.name + (" periods" if self.period.name.endswith("min") else "s")
            return f"The model {name!r} does not serve {periods}, which {self.name} has"
        return None

    def _plugin(self, name: str) -> Plugin | None:
        return None if name in (*self.online, *self.batch, SEASONAL_NAIVE, ENSEMBLE) else PLUGINS.get(name)
