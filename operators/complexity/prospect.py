"""The coming windows as a distribution: the forecast, plus the errors of the hindcasts that were most like it."""

from dataclasses import dataclass

import numpy as np

from ..learning.contract import Model
from .classes import classify
from .measures import COMMUNITIES, DEGREE, NODES, Floats, possible
from .models.forecasters import forecast
from .past import SLOTS, Past
from .results import CLASSES, NETWORKS

_HINDCASTS = 14 * SLOTS
_ANALOGUES = 80
_LEVELS = (0.1, 0.9)
_DIGITS = 4
# Made-up errors, as shares of the forecast, which fill in while a site has too few of its own.
_FEWEST_ERRORS = 20
_ASSUMED_ERRORS = np.linspace(-0.6, 0.6, _FEWEST_ERRORS)


@dataclass(frozen=True)
class Prospect:
    """By lead, network and measure. `scenarios` holds equally likely outcomes along a first axis of its own."""

    expected: Floats
    low: Floats
    high: Floats
    scenarios: list[Floats]

    @classmethod
    def of(cls, model: Model, past: Past) -> "Prospect":
        # A batch model's errors on the windows that it was fitted to would flatter it.
        unseen = int(np.searchsorted(past.origins, model.fitted_until)) if model.version else 0
        since = min(max(unseen, len(past) - _HINDCASTS), len(past) - 1)
        forecasts = forecast(model, past, since)
        expected, scale = forecasts[-1], past.measures.std(axis=0) + 1e-9
        scenarios = []
        for lead in range(past.horizon):
            actual = past.measures[since + lead + 1 :]
            drawn = _scenarios(expected[lead], forecasts[: len(actual), lead], actual, scale)
            drawn[..., [NODES, COMMUNITIES]] = drawn[..., [NODES, COMMUNITIES]].round()
            scenarios.append(possible(drawn, past.fleet))
        low, high = np.stack([np.quantile(drawn, _LEVELS, axis=0, method="weibull") for drawn in scenarios], axis=1)
        low, high = np.minimum(low, expected), np.maximum(high, expected)
        return cls(expected.round(_DIGITS), low.round(_DIGITS), high.round(_DIGITS), scenarios)

    def chances(self, classes: Model) -> Floats:
        """By lead, network and class."""
        drawn, counts = np.concatenate(self.scenarios), np.array([len(part) for part in self.scenarios])
        cells = np.repeat(np.arange(len(counts)), counts) * len(CLASSES)
        tallies = [
            np.bincount(cells + classify(classes, network, drawn[:, place]), minlength=len(counts) * len(CLASSES))
            for place, network in enumerate(NETWORKS)
        ]
        return np.stack([tally.reshape(len(counts), -1) / counts[:, None] for tally in tallies], axis=1).round(_DIGITS)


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
