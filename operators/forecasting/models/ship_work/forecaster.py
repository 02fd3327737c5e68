"""The model `workload` for cranes and blocks: the terminal's work, shared out, with a hurdle gamma distribution."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from ....core.periods import HOUR
from ...base import Artifact, Forecaster
from ...covariates import Covariates
from ...distribution import HIGH, LOW, Forecast
from ...numerics.arrays import TINY, Floats, Ints, filled, known_mean, share
from ...panel import Panel
from ...volume_forecast import NodeTraits, VolumeForecast
from ...volume_panel import VolumePanel, seasonal_values
from .allocation import Allocation, allocate
from .outlook import Outlook
from .terminal import Terminal

# Assumed between a machine's hours: half way from independent to in step.
_CORRELATION = 0.5
_USUAL_DAYS = 7


@dataclass(frozen=True, kw_only=True)
class EquipmentPanel(VolumePanel):
    """`terminal` may be of a later origin than the panel's end."""

    terminal: Terminal


class EquipmentForecast(VolumeForecast):
    """No move with some chance, and otherwise a gamma distribution, in Wilson and Hilferty's cube-root form."""

    def __init__(self, work: Allocation, usual: tuple[Floats, Floats], traits: NodeTraits, event: Floats) -> None:
        """`event` is the part of the mean that stated events have added."""
        super().__init__(work.mean)
        self._work, self._usual, self.traits, self._event = work, usual, traits, event

    @property
    def has_distribution(self) -> bool:
        return True

    def quantile(self, level: float) -> Floats:
        return _quantile(self._work, level)

    def exceedance(self, threshold: Floats) -> Floats:
        mean, chance, deviation = self._work
        # Counts are whole, so the distribution is rounded to the nearest.
        least = np.ceil(threshold) - 0.5
        score = (np.cbrt(least / np.maximum(share(mean, chance), TINY)) - 1 + deviation**2 / 9) * 3 / deviation
        return np.where(least < 0, 1, chance * np.where(least < 1, 1, ndtr(-score)))

    def total(self, leads: slice) -> tuple[Floats, Floats, Floats]:
        """The same family, by its moments."""
        mean, chance, deviation = (values[leads] for values in self._work)
        spread = np.sqrt(np.maximum(share(mean**2 * (1 + deviation**2), chance) - mean**2, 0))
        variance = _between(np.square(spread).sum(axis=0), np.square(spread.sum(axis=0)))
        some, whole = _between(1 - (1 - chance).prod(axis=0), chance.max(axis=0)), mean.sum(axis=0)
        total = Allocation(whole, some, np.sqrt(np.maximum(some * share(variance + whole**2, whole**2) - 1, TINY)))
        return whole, np.minimum(_quantile(total, LOW), whole), np.maximum(_quantile(total, HIGH), whole)

    def take(self, leads: Ints | slice, series: Ints | slice) -> Self:
        level, error = (values[leads][:, series] for values in self._usual)
        work = Allocation(*(values[leads][:, series] for values in self._work))
        return type(self)(work, (level, error), self.traits.of_nodes(series), self._event[leads][:, series])

    def adjusted(self, factors: Floats, added: Floats, deviation: Floats | float = 0) -> Self:
        mean = self.mean * factors + added
        work = self._work._replace(mean=mean, chance=np.where(added > 0, 1, self._work.chance * (factors > 0)))
        return type(self)(work, self._usual, self.traits, self._event + mean - self.mean)

    def usual(self) -> tuple[Floats, Floats]:
        return self._usual

    def parts(self) -> dict[str, Floats]:
        """`level` is the last week's mean at that hour, and `workload` what the coming work makes of it."""
        level, event = self._usual[0], self._event
        return {"level": level, "workload": self.mean - level - event, "event": event, "route_change": 0 * event}


class EquipmentForecaster(Forecaster):
    periods = ("hour",)

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> Forecast:
        assert isinstance(history, EquipmentPanel)
        times = history.calendar.from_wall(np.arange(history.end, history.end + horizon) * HOUR)
        terminal = history.terminal.before(max(int(times[0]), history.terminal.start + HOUR))
        # Rows are hours of the local clock, which may repeat or skip one.
        rows = np.maximum(times - terminal.origin, 0) // HOUR
        work = allocate(Outlook(terminal, int(rows.max()) + 1), history.names)
        days = seasonal_values(history, history.end, 24, _USUAL_DAYS, 24).astype(float)
        hours, ones = days.reshape(-1, history.nodes), np.ones(history.nodes)
        level = filled(known_mean(days), known_mean(hours, 0))[np.arange(horizon) % 24]
        error = np.broadcast_to(np.sqrt(known_mean(np.square(hours - known_mean(hours)), 0)), level.shape)
        traits = NodeTraits(ones, ones > 0, np.maximum((~np.isnan(hours)).sum(axis=0), 1) / 24, ones < 0, ones)
        return EquipmentForecast(
            Allocation(*(values[rows] for values in work)), (level, error), traits, np.zeros_like(level)
        )


def _quantile(work: Allocation, level: float) -> Floats:
    mean, chance, deviation = work
    within = np.clip(1 - share(np.full_like(chance, 1 - level), chance, 1), TINY, 1)
    amount = share(mean, chance) * (1 - deviation**2 / 9 + ndtri(within) * deviation / 3) ** 3
    return np.where(chance > 1 - level, np.maximum(amount, 1), 0)


def _between(apart: Floats, in_step: Floats) -> Floats:
    return apart + _CORRELATION * (in_step - apart)
