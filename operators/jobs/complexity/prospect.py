"""The coming windows as a distribution: the forecast, plus the errors of the hindcasts that were most like it."""

from dataclasses import dataclass

import numpy as np

from ...forecasting.base import Model
from .classes import classify
from .measures import COMMUNITIES, DEGREE, NODES, Floats, possible
from .models.forecasters import forecast
from .past import SLOTS, Past
from .results import CLASSES, NETWORKS
from .workload import Workload

_HINDCASTS = 14 * SLOTS
_ANALOGUES = 80
_LEVELS = (0.1, 0.9)
_DIGITS = 4
# Made-up errors, as shares of the forecast, which fill in while a site has too few of its own.
_FEWEST_ERRORS = 20
_ASSUMED_ERRORS = np.linspace(-0.6, 0.6, _FEWEST_ERRORS)
# Classes last longer than scenarios that are drawn one by one suggest, so the present class gets this much more.
_STAYING = 0.2


@dataclass(frozen=True)
class Prospect:
    """By lead, network and measure. `scenarios` holds equally likely outcomes along a first axis of its own."""

    expected: Floats
    low: Floats
    high: Floats
    scenarios: list[Floats]
    # The newest window's measures.
    present: Floats

    @classmethod
    def of(cls, model: Model, past: Past, work: Workload) -> "Prospect":
        # A batch model's errors on the windows that it was fitted to would flatter it.
        unseen = int(np.searchsorted(past.origins, model.fitted_until)) if model.version else 0
        since = min(max(unseen, len(past) - _HINDCASTS), len(past) - 1)
        forecasts = forecast(model, past, work, since, len(past))
        expected, scale = forecasts[-1], past.measures.std(axis=0) + 1e-9
        # A young site has no hindcast in which work ran out, but a count of moves says that it will.
        is_trusted = model.name == "workload" and work.is_counted[-1]
        surely_idle, fleet, scenarios = (1 - work.busy[-1]) * is_trusted, past.fleet, []
        for lead in range(past.horizon):
            actual = past.measures[since + lead + 1 :]
            drawn = _scenarios(expected[lead], forecasts[: len(actual), lead], actual, scale)
            drawn[..., [NODES, COMMUNITIES]] = drawn[..., [NODES, COMMUNITIES]].round()
            scenarios.append(possible(_idling(drawn, surely_idle[lead]), fleet))
        low, high = np.stack([np.quantile(drawn, _LEVELS, axis=0, method="weibull") for drawn in scenarios], axis=1)
        low, high = np.minimum(low, expected), np.maximum(high, expected)
        return cls(expected.round(_DIGITS), low.round(_DIGITS), high.round(_DIGITS), scenarios, past.measures[-1])

    def chances(self, classes: Model) -> Floats:
        """By lead, network and class."""
        drawn, counts = np.concatenate([*self.scenarios, self.present[None]]), [*map(len, self.scenarios), 1]
        cells = np.repeat(np.arange(len(counts)), counts) * len(CLASSES)
        tallies = [
            np.bincount(cells + classify(classes, network, drawn[:, place]), minlength=len(counts) * len(CLASSES))
            for place, network in enumerate(NETWORKS)
        ]
        shares = np.stack([tally.reshape(len(counts), -1) for tally in tallies], axis=1) / np.reshape(
            counts, (-1, 1, 1)
        )
        return ((1 - _STAYING) * shares[:-1] + _STAYING * shares[-1]).round(_DIGITS)


def _idling(scenarios: Floats, shares: Floats) -> Floats:
    """Makes the quietest scenarios idle, up to each network's share."""
    rank = scenarios[..., NODES].argsort(axis=0, kind="stable").argsort(axis=0)
    return np.where((rank + 0.5 < shares * len(scenarios))[..., None], 0, scenarios)


def _scenarios(expected: Floats, hindcasts: Floats, actual: Floats, scale: Floats) -> Floats:
    """A hindcast's four errors stay together, because a class depends on all four."""
    unlike = np.square((hindcasts - expected) / scale)[..., [NODES, DEGREE]].sum(axis=-1)
    count = min(_ANALOGUES, max(_FEWEST_ERRORS, len(actual) // 3))
    # Of equally like hindcasts, the latest are taken.
    alike = len(actual) - 1 - np.argsort(unlike[::-1], axis=0, kind="stable")[:count, :, None]
    was, then = np.take_along_axis(actual, alike, axis=0), np.take_along_axis(hindcasts, alike, axis=0)
    # Work that failed to come when as little was expected says that none may come now, not that a little will.
    is_idle = (was[..., :1] == 0) & (expected[..., :1] <= 2 * then[..., :1] + 2)
    drawn = np.where(is_idle, 0, was + expected - then)
    assumed = _ASSUMED_ERRORS[np.linspace(0, _FEWEST_ERRORS - 1, max(0, _FEWEST_ERRORS - len(drawn))).astype(int)]
    return np.concatenate([drawn, expected * (1 + assumed[:, None, None])])
