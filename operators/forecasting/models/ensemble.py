"""A combination of online models, for any period, whose weights follow their recent errors."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..backtesting import Folds, recent_origins, sample
from ..base import Artifact, Forecaster
from ..covariates import Covariates
from ..distribution import Forecast
from ..numerics.arrays import Floats, share
from ..panel import Panel

# The weights are learnt afresh over this fixed look-back, so that they are a function of what is stored.
_ORIGINS, _SERIES = 7, 32
# A member with a tenth more error at every origin ends with about a quarter of the other's weight.
_LEARNING_RATE = 2


class Ensemble(Forecaster):
    """The exponentially weighted average forecaster (Cesa-Bianchi and Lugosi, 2006), by river's `EWARegressor`.

    After each origin, a member's weight is multiplied by exp(-rate * loss), where the loss is its absolute
    error over the following season, relative to the members' mean.
    """

    def __init__(self, members: Sequence[Forecaster]) -> None:
        self._members = members
        self._weights: dict[bytes, Floats] = {}

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> Forecast:
        season = history.period.seasons[0]
        few = sample(history, _SERIES).before(history.end // season * season)
        if (key := few.digest()) not in self._weights:
            self._weights = {key: self._learn_weights(few, season)}
        points = np.array([member.predict({}, history, future, horizon).median for member in self._members])
        weights = self._weights[key][:, None, None] * ~np.isnan(points)
        return Forecast(share(np.nansum(weights * points, axis=0), weights.sum(axis=0), np.nan))

    def _learn_weights(self, history: Panel, season: int) -> Floats:
        from river import ensemble, optim  # Slow to import, and most commands never combine.

        experts = [_expert_type()(place) for place in range(len(self._members))]
        hedge = ensemble.EWARegressor(experts, optim.losses.Absolute(), _LEARNING_RATE)
        for origin in recent_origins(history, _ORIGINS):
            folds = Folds.grid(np.array([origin]), season)
            said = np.array([member.hindcast({}, history, history.covariates, *folds) for member in self._members])
            errors = np.abs(said - folds.actuals(history))
            losses = errors[:, np.isfinite(errors).all(axis=0)].sum(axis=1)
            hedge.learn_one(dict(enumerate(share(losses, losses.mean()).tolist())), 0)
        return np.array(hedge.weights)


@cache
def _expert_type() -> Any:
    from river.base import Regressor

    class Expert(Regressor):
        """Stands for one member, whose loss is the feature at its place."""

        def __init__(self, place: int) -> None:
            self.place = place

        def learn_one(self, x: dict[Any, Any], y: Any) -> None:
            pass

        def predict_one(self, x: dict[Any, Any]) -> float:
            return x[self.place]

    return Expert
