"""Forecasts of hours already past, made as they would have been: for training, judging and calibrating."""

from collections.abc import Callable

import joblib
import numpy as np

from ...backtesting import Folds
from ...base import ForecasterError
from ...numerics.arrays import Columns, Flags, Floats, Ints
from ...volume_panel import VolumePanel
from .day_fit import DayFit
from .features import FEATURE_LEADS, HourlyFeatures, features_of
from .profile import LOOK_BACK_DAYS
from .recent_errors import RECENT_HOURS

# These bound the training rows, whatever the size of the site.
TRAINING_NODES, _TRAINING_NODE_DAYS = 150, 3500
# For each hour of each day, one lead is drawn from each of these ranges.
_LEAD_RANGES = ((1, 1), (2, 4), (5, 12), (13, 24), (25, 48))


def drawn_folds(day: int, farthest: int = FEATURE_LEADS) -> Folds:
    """The same for that day whenever they are asked for."""
    rng = np.random.default_rng(abs(day))
    leads = np.concatenate([rng.integers(first, last + 1, 24) for first, last in _LEAD_RANGES if last <= farthest])
    return Folds(day * 24 + np.arange(len(leads)) % 24, leads)


def features_at(history: VolumePanel, origins: Ints, leads: Ints) -> HourlyFeatures:
    """For origins within one day."""
    fit = DayFit(history, int(origins[0]) // 24)
    return features_of(fit, history.read(fit.midnight - RECENT_HOURS, fit.midnight + 24), origins, leads)


def had_reported(features: HourlyFeatures) -> Flags:
    """Only a node that had reported by the origin would have had a forecast."""
    lately = np.maximum.accumulate(~np.isnan(features.recent), axis=0)
    return lately[RECENT_HOURS + features.origins - features.fit.midnight - 1] | ~features.fit.profile.is_unseen


def training_rows(history: VolumePanel, columns_of: Callable[[HourlyFeatures], Columns]) -> Columns:
    """Named columns with a row for each hindcast whose target is known, which is the column `actual`."""
    history, parts = history.sample_by_size(TRAINING_NODES), []
    for day in history.reported_days()[1:][-(_TRAINING_NODE_DAYS // history.nodes) :].tolist():
        features = features_at(history, *(folds := drawn_folds(day)))
        actual = folds.actuals(history)
        is_known, columns = ~np.isnan(actual) & had_reported(features), columns_of(features) | {"actual": actual}
        parts.append({name: np.broadcast_to(values, actual.shape)[is_known] for name, values in columns.items()})
    if not any((part["lead"] == 1).any() for part in parts):
        raise ForecasterError("There are no hours after the first day to learn from")
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def inputs_of(
    columns: Columns, names: list[str], shape: tuple[int, ...], rows: Flags | Ints | slice = slice(None)
) -> Floats:
    """A matrix for a stored model, with a row for each chosen cell of columns that broadcast to `shape`."""
    check_names(names, columns)
    inputs = np.stack([np.broadcast_to(columns[name], shape)[rows] for name in names], -1, dtype=np.float32)
    return inputs.reshape(-1, len(names))


def check_names(names: list[str], columns: Columns) -> None:
    if unknown := [name for name in names if name not in columns]:
        raise ForecasterError(f"The stored model needs features that this version lacks: {', '.join(unknown)}")


def digest_of(history: VolumePanel, day: int, end: int) -> str | None:
    """Of all that the day's fit rests on, and the hours from its midnight to `end`."""
    first = day - LOOK_BACK_DAYS
    return joblib.hash((day, history.read(first * 24, end), history.day_totals(first, day), history.covariates))
