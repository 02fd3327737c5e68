"""One forecast of the pretrained model: asked for in the owner's step, worked out on another thread, and stored."""

from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct

from ..backtesting import Folds
from ..base import Forecaster
from ..calibration import LEVELS
from ..distribution import Forecast
from ..numerics.arrays import Floats, Ints
from ..panel import DAYS, MONTHS, Panel
from .choice import PretrainedModel
from .inputs import CONTEXT, context_of, covariate_columns, digest_of, has_enough, since_first_known
from .weights import combination_weights

# Series that learn from each other, as in the model's own report (Ansari and others, 2025).
_GROUP = 100
# These bound what the weights cost: the origins of the hindcasts, their series, and their least context.
HINDCAST_SERIES, _ORIGINS, _HINDCAST_CONTEXT = 8, 8, 1024
# Periods from one such origin to the next. They fall on all weekdays and times of day, and stay for a while, so their
# hindcasts are worth keeping. By the hour, all of them fit with their context into the twelve weeks that a job holds.
_STRIDE, _STRIDES = 115, {DAYS.name: 29, MONTHS.name: 6}
# Its share before any hindcast. On real ports before 2015, a half of it made months clearly worse.
_PRIOR, _MONTHLY_PRIOR = 0.5, 0.2


class PretrainedForecast(Struct, frozen=True):
    origin: int
    # Of all that it was made from.
    digest: bytes
    names: list[str]
    # Its share of each lead.
    weights: list[float]
    # The mean and then the quantiles at `LEVELS`, each as leads by series, in single precision.
    layers: bytes

    def forecast(self) -> Forecast:
        shape = (1 + len(LEVELS), len(self.weights), len(self.names))
        mean, *quantiles = np.frombuffer(self.layers, np.float32).reshape(shape)
        return Forecast(mean, dict(zip(LEVELS.tolist(), quantiles, strict=True)))


@dataclass
class Hindcaster:
    """A site's caches for the weights. One request uses them at a time."""

    own: Forecaster
    # The pretrained model's medians, by the digest of their inputs.
    medians: dict[bytes, Floats] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class PretrainedRequest:
    """It holds snapshots, so `run` may be called on any thread while the site goes on."""

    digest: bytes
    model: PretrainedModel
    context: Panel
    horizon: int
    # A few of the series with all their history, or None where the model serves by itself.
    sample: Panel | None
    hindcaster: Hindcaster

    def run(self) -> PretrainedForecast:
        """Raises `ForecasterError` where the model fails."""
        layers = self._layers(self.context)
        weights = np.ones(self.horizon) if self.sample is None else self._weights(self.sample)
        names = list(self.context.names)
        return PretrainedForecast(self.context.end, self.digest, names, weights.round(3).tolist(), layers.tobytes())

    def _layers(self, context: Panel) -> Floats:
        """With NaN for a series that has too little history."""
        layers = np.full((1 + len(LEVELS), self.horizon, len(context.names)), np.nan, np.float32)
        for series in self._groups(context):
            group = since_first_known(context.of_series(series))
            forecast = self.model.forecaster.predict(self.model.artifact, group, group.covariates, self.horizon)
            if forecast.has_distribution:
                layers[..., series] = [forecast.mean, *map(forecast.quantile, LEVELS.tolist())]
        return layers

    def _groups(self, context: Panel) -> list[Ints]:
        """Within a group the model cannot tell whose a covariate is, so series that have their own go alone."""
        series = np.flatnonzero(has_enough(context))
        columns = covariate_columns(context, context.covariates, self.horizon).values()
        size = 1 if any(values.shape[1] > 1 for values in columns) else _GROUP
        return np.array_split(series, -(-len(series) // size)) if len(series) else []

    def _weights(self, sample: Panel) -> Floats:
        stride, hindcaster, medians = _STRIDES.get(sample.period.name, _STRIDE), self.hindcaster, {}
        origins = ((sample.end - 1) // stride - np.arange(_ORIGINS)[::-1]) * stride
        said: dict[int, Floats] = {}
        # With under two weeks it cannot see the week repeat, and would be judged worse than it serves.
        length = min(max(_HINDCAST_CONTEXT, 2 * sample.period.seasons[-1]), CONTEXT)
        for origin in origins[origins > sample.start].tolist():
            context = context_of(sample.before(origin), np.arange(len(sample.names)), length)
            if has_enough(context).any():
                if (key := digest_of(context := since_first_known(context), self.horizon)) not in hindcaster.medians:
                    hindcaster.medians[key] = self._layers(context)[1 + LEVELS.tolist().index(0.5)]
                said[origin] = medians[key] = hindcaster.medians[key]
        hindcaster.medians = medians
        prior = _MONTHLY_PRIOR if sample.period == MONTHS else _PRIOR
        if not said:
            return np.full(self.horizon, prior)
        folds = Folds.grid(np.array([*said]), self.horizon)
        is_past = folds.origins + folds.leads <= sample.end
        folds = Folds(folds.origins[is_past], folds.leads[is_past])
        actuals, events = folds.actuals(sample), sample.covariates.events
        # The pretrained model never answers for an event, so it is not judged on one.
        actuals[events.are_on(folds.origins + folds.leads - 1, len(sample.names))] = np.nan
        own = hindcaster.own.hindcast({}, sample, sample.covariates, *folds)
        theirs = np.concatenate([*said.values()])[is_past]
        return combination_weights(own, theirs, actuals, folds.leads, self.horizon, prior)
