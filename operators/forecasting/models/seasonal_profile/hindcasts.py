"""Forecasts of hours already past, made as they would have been: for training, judging and calibrating."""

from collections.abc import Callable, Hashable
from itertools import pairwise

import numpy as np
from propcache.api import cached_property

from ...backtesting import Folds
from ...base import ForecasterError
from ...memo import digest, shared
from ...numerics.arrays import Columns, Flags, Floats, Ints
from ...numerics.slicing import as_slice
from ...volume_panel import VolumePanel
from .day_factors import weekly_factors
from .day_fit import DayFit
from .features import HourlyFeatures, OriginStates, features_of
from .profile import LOOK_BACK_DAYS
from .spans import Spans

# These bound the training rows, whatever the size of the site.
TRAINING_NODES, _TRAINING_NODE_DAYS, _MOST_DAYS = 150, 3500, 84
# For each hour of each day, one lead is drawn from each of the ranges that end at these hours.
_LEAD_RANGES = [1, 4, 12, 24, 48]


def drawn_folds(day: int, farthest: int | None = None, per_day: int = 24) -> Folds:
    """From one origin in each hour. They are the same for that day whenever they are asked for."""
    rng, spans = np.random.default_rng(abs(day)), Spans(per_day)
    ends = [0, *spans.leads(_LEAD_RANGES).tolist()]
    ranges = [(first + 1, min(last, farthest or last)) for first, last in pairwise(ends) if first < (farthest or last)]
    leads = np.concatenate([rng.integers(first, last + 1, 24) for first, last in ranges])
    return Folds(np.tile(hourly_origins(day, spans), len(ranges)), leads)


def hourly_origins(day: int, spans: Spans) -> Ints:
    hours = np.arange(24)
    return day * spans.per_day + hours * spans.hour + (hours + day) % spans.hour


class HindcastDay:
    """All that the hindcasts from one day's origins rest on."""

    def __init__(self, history: VolumePanel, day: int) -> None:
        self._history, self._day, self._known = history, day, as_known_on(history, day)
        self._factors = weekly_factors(self._known, day)

    def features(self, origins: Ints, leads: Ints) -> HourlyFeatures:
        def made() -> HourlyFeatures:
            fit = shared(lambda: self._fit_key, lambda: DayFit(self._known, self._day, self._factors))
            return features_of(OriginStates(fit, fit.recent(self._history), origins), origins, leads)

        return shared(lambda: (self.key, digest(origins, leads)), made)

    @cached_property
    def key(self) -> Hashable:
        per_day = self._history.period.per_day
        return self._fit_key, digest(self._history.read(self._day * per_day, (self._day + 1) * per_day))

    @cached_property
    def _fit_key(self) -> Hashable:
        known, first, per_day = self._known, self._day - LOOK_BACK_DAYS, self._known.period.per_day
        held = digest(known.read(first * per_day, self._day * per_day), known.day_totals(first, self._day))
        return self._day, held, self._factors.key, known.covariates.digest


def as_known_on(history: VolumePanel, day: int) -> VolumePanel:
    return VolumePanel.of(history, history.covariates.as_of(day * history.period.per_day))


def had_reported(features: HourlyFeatures) -> Flags:
    """Only a node that had reported by the origin would have had a forecast."""
    lately = np.maximum.accumulate(~np.isnan(features.recent), axis=0)
    return (
        lately[features.fit.spans.recent + features.origins - features.fit.midnight - 1]
        | ~features.fit.profile.is_unseen
    )


def training_rows(history: VolumePanel, columns_of: Callable[[HourlyFeatures], Columns]) -> Columns:
    """Named columns with a row for each hindcast whose target is known, which is the column `actual`."""
    history, parts = history.sample_by_size(TRAINING_NODES), []
    for day in history.reported_days()[1:][-min(_TRAINING_NODE_DAYS // history.nodes, _MOST_DAYS) :].tolist():
        features = HindcastDay(history, day).features(*(folds := drawn_folds(day, per_day=history.period.per_day)))
        actual = folds.actuals(history)
        is_known, columns = ~np.isnan(actual) & had_reported(features), columns_of(features) | {"actual": actual}
        cells = as_slice(np.flatnonzero(is_known))
        parts.append({name: _spread(values, actual.shape).ravel()[cells] for name, values in columns.items()})
    if not any((part["lead"] == 1).any() for part in parts):
        raise ForecasterError("There are no hours after the first day to learn from")
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def inputs_of(
    columns: Columns, names: list[str], shape: tuple[int, ...], rows: Flags | Ints | slice = slice(None)
) -> Floats:
    """A matrix for a stored model, with a row for each chosen cell of columns that broadcast to `shape`."""
    check_names(names, columns)
    inputs = np.stack([_spread(columns[name], shape)[rows] for name in names], -1, dtype=np.float32)
    return inputs.reshape(-1, len(names))


def check_names(names: list[str], columns: Columns) -> None:
    if unknown := [name for name in names if name not in columns]:
        raise ForecasterError(f"The stored model needs features that this version lacks: {', '.join(unknown)}")


def _spread(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return values if values.shape == shape else np.broadcast_to(values, shape)
