"""The coming windows as equally likely scenarios. A class depends on all four measures, so they are drawn together.

The constants here were set by hand.
"""

from dataclasses import dataclass

import numpy as np

from ...forecasting.base import Artifact, Model
from ...forecasting.distribution import HIGH, LOW, Forecast
from ...forecasting.models.rolling import RollingForecast
from ...forecasting.models.workload.forecaster import WorkloadForecast
from ...forecasting.models.workload.panel import TerminalPanel
from ...forecasting.numerics.arrays import TINY, Floats, spread_evenly
from ...papers.handling_complexity.classes import CLASSES, classify
from ...papers.handling_complexity.series import COMMUNITIES, DEGREE, NETWORKS, NODES, by_network, possible

# Of a short history, a third of the hindcasts count as analogues.
_FEWEST_SCENARIOS, _MOST_SCENARIOS, _ANALOGUE_DIVISOR = 20, 80, 3
# Made-up errors, as shares of the forecast, which fill in while a site has too few of its own.
_ASSUMED_ERRORS = np.linspace(-0.6, 0.6, _FEWEST_SCENARIOS)
# Classes last longer than scenarios that are drawn one by one suggest, so the present class gets this much more.
_PRESENT_WEIGHT = 0.2
_DIGITS = 4


@dataclass(frozen=True)
class Scenarios:
    """By lead, network and measure. Each lead's `drawn` has a first axis of scenarios."""

    expected: Floats
    low: Floats
    high: Floats
    drawn: list[Floats]
    # The newest window's measures.
    present: Floats

    @classmethod
    def of(cls, forecast: Forecast, model: Model, history: TerminalPanel) -> "Scenarios":
        measures, cranes = by_network(history.values), history.most_cranes
        expected = possible(by_network(forecast.mean), cranes)
        if isinstance(forecast, RollingForecast):
            # A batch model's errors on the windows that it was fitted to would flatter it.
            unseen = max(int((history.origins >= model.fitted_until).sum()), 1)
            hindcasts, scale = possible(by_network(forecast.hindcasts[-unseen:]), cranes), measures.std(axis=0) + TINY
            actuals = [measures[len(measures) - len(hindcasts) + lead + 1 :] for lead in range(len(expected))]
            drawn = [_analogues(expected[at], hindcasts[: len(was), at], was, scale) for at, was in enumerate(actuals)]
        else:
            drawn = _shuffled(forecast, history.values)
        # A young site has no hindcast in which work ran out, but a count of moves says that it will.
        if isinstance(forecast, WorkloadForecast) and forecast.workload.is_counted[-1]:
            drawn = list(map(_idling, drawn, 1 - forecast.workload.busy[-1]))
        drawn = [possible(_whole(each), cranes) for each in drawn]
        low, high = np.stack([np.quantile(each, (LOW, HIGH), axis=0, method="weibull") for each in drawn], axis=1)
        low, high = np.minimum(low, expected), np.maximum(high, expected)
        return cls(expected.round(_DIGITS), low.round(_DIGITS), high.round(_DIGITS), drawn, measures[-1])

    def chances(self, classes: Artifact) -> Floats:
        """By lead, network and class."""
        drawn, counts = np.concatenate([*self.drawn, self.present[None]]), np.array([*map(len, self.drawn), 1])
        found = np.column_stack([classify(classes, network, drawn[:, at]) for at, network in enumerate(NETWORKS)])
        shares = np.add.reduceat(np.eye(len(CLASSES))[found], counts.cumsum() - counts) / counts[:, None, None]
        return ((1 - _PRESENT_WEIGHT) * shares[:-1] + _PRESENT_WEIGHT * shares[-1]).round(_DIGITS)


def _analogues(expected: Floats, hindcasts: Floats, actual: Floats, scale: Floats) -> Floats:
    """An analogue ensemble: the forecast, plus the errors of the hindcasts nearest to it in nodes and degree."""
    distance = np.square((hindcasts - expected) / scale)[..., [NODES, DEGREE]].sum(axis=-1)
    count = min(_MOST_SCENARIOS, max(_FEWEST_SCENARIOS, len(actual) // _ANALOGUE_DIVISOR))
    # Of equally near hindcasts, the latest are taken.
    nearest = len(actual) - 1 - np.argsort(distance[::-1], axis=0, kind="stable")[:count, :, None]
    was, then = np.take_along_axis(actual, nearest, axis=0), np.take_along_axis(hindcasts, nearest, axis=0)
    # Work that failed to come when about as little was expected says that none may come now, not that a little will.
    is_idle = (was[..., :1] == 0) & (expected[..., :1] <= 2 * (then[..., :1] + 1))
    drawn, missing = np.where(is_idle, 0, was + expected - then), max(0, _FEWEST_SCENARIOS - len(was))
    assumed = _ASSUMED_ERRORS[np.linspace(0, _FEWEST_SCENARIOS - 1, missing).astype(int)]
    return np.concatenate([drawn, expected * (1 + assumed[:, None, None])])


def _shuffled(forecast: Forecast, values: Floats) -> list[Floats]:
    """The Schaake shuffle (Clark et al., 2004): each series' own quantiles, in the rank order of past windows.

    It needs no hindcast, so it costs a slow forecaster nothing.
    """
    template = np.resize(values[spread_evenly(len(values), _MOST_SCENARIOS)], (_MOST_SCENARIOS, values.shape[1]))
    quantiles = np.array([forecast.quantile((rank + 1) / (_MOST_SCENARIOS + 1)) for rank in range(_MOST_SCENARIOS)])
    return list(by_network(np.take_along_axis(quantiles, _ranks(template)[:, None], axis=0)).swapaxes(0, 1))


def _idling(drawn: Floats, shares: Floats) -> Floats:
    """Makes the quietest scenarios idle, up to each network's share."""
    return np.where((_ranks(drawn[..., NODES].round()) + 0.5 < shares * len(drawn))[..., None], 0, drawn)


def _whole(drawn: Floats) -> Floats:
    drawn[..., [NODES, COMMUNITIES]] = drawn[..., [NODES, COMMUNITIES]].round()
    return drawn


def _ranks(values: Floats) -> np.ndarray:
    return values.argsort(axis=0, kind="stable").argsort(axis=0)
