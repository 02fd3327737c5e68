"""Two ridge regressions: one turns the projected work into each series, and one corrects it by the latest windows.

The constants here were set by hand.
"""

import numpy as np

from ...base import Artifact
from ...covariates import Covariates
from ...distribution import Forecast
from ...numerics.arrays import Flags, Floats
from ...numerics.ridge import ridge
from ...panel import Panel
from ..rolling import RollingForecast, RollingForecaster, by_lead, first_hindcast, gapless
from .panel import TerminalPanel
from .projection import Workload, smooth

# How many of the features the quay depends on. The yard depends on all.
_QUAY_FEATURES = 5
_FEATURE_PENALTY = 3
# The weight of a window against the next, which gives a half-life of about five days.
_FORGETTING = 0.998
# The lifts at which the quay's saturating feature, and the moves at which the yard's, are half way up.
_QUAY_SATURATION, _YARD_SATURATION = 8, 3
# Smoothing rates that remember about an hour, and a shift or a day.
_RESIDUAL_RATES, _HOUR_RATE, _DAY_RATE = (0.25, 0.04), 0.3, 0.02
# Added to the smoothed share of busy windows and to the smoothed cranes, before either divides.
_BUSY_FLOOR, _CRANE_FLOOR = 0.05, 0.5
# Where the ships' moves are counted, the projection knows better than the latest levels, which get this weight.
_LEVEL_WEIGHT_WITH_CALLS = 0.4
# For each correction: the prior of its coefficient, and its ridge penalty in windows.
_PRIOR, _PENALTY = np.array(
    [
        (0.0, 30),  # the first regression's residual in the last window,
        (0.5, 30),  # in the last hour or so,
        (0.2, 30),  # and in the last shift;
        (0.05, 90),  # the gap to the last window itself,
        (0.15, 90),  # to the last hour,
        (0.05, 90),  # and to the last day;
        (0.0, 100),  # the gap to what so many cranes usually bring,
        (0.0, 100),  # and what arriving ones do;
        (0.0, 100),  # the time of day;
        (0.0, 300),  # and the projection's own bias.
    ]
).T


class WorkloadForecast(RollingForecast):
    def __init__(self, hindcasts: Floats, values: Floats, workload: Workload) -> None:
        super().__init__(hindcasts, values)
        self.workload = workload


class WorkloadForecaster(RollingForecaster):
    """A plain panel tells of no work, so it gets simple exponential smoothing."""

    periods = ("window",)

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> Forecast:
        """The hindcasts that come with it share its coefficients, so they are in-sample."""
        if not isinstance(history, TerminalPanel) or not len(history.windows):
            return super().predict(artifact, history, future, horizon)
        work, first = Workload.of(history, horizon), first_hindcast(history)
        return WorkloadForecast(_regress(history, work, len(history.windows))[first:], history.values[first:], work)

    def roll(self, artifact: Artifact, history: Panel, horizon: int, first: int) -> Floats:
        """The regressions see nothing after the first origin. Ships' usual waits are those of the whole panel."""
        if not isinstance(history, TerminalPanel) or not len(history.windows):
            return np.repeat(smooth(gapless(history), _HOUR_RATE)[first:, None], horizon, axis=1)
        return _regress(history, Workload.of(history, horizon), first + 1)[first:]


def _regress(history: TerminalPanel, work: Workload, known: int) -> Floats:
    """By origin, lead and series, with coefficients fitted to the first `known` windows."""
    rows, seen, horizon = history.windows, history.values, work.cranes.shape[1]
    is_yard = np.array([not name.startswith("quay.") for name in history.names])
    tasks = rows["tasks"][:, 0].astype(float)
    features = _features(np.sign(tasks), rows["cranes"][:, 0].astype(float), tasks, rows["landside"].astype(float))
    effects = _effects(features[:known], seen[:known], is_yard)
    projection = _features(work.chance, work.cranes, work.tasks, work.landside) @ effects
    corrections = _corrections(history, work, projection, seen - features @ effects, is_yard)
    errors = (by_lead(seen[:known], horizon) - projection[:known]).transpose(1, 2, 0)
    coefficients = _coefficients(corrections[..., :known], errors - _PRIOR @ corrections[..., :known])
    return projection + (coefficients[:, :, None] @ corrections)[:, :, 0].transpose(2, 0, 1)


def _features(chance: Floats, cranes: Floats, tasks: Floats, landside: Floats) -> Floats:
    """Expected values, which are all zero when nothing moves. Their factors only bring them to a like size."""
    if_working = tasks / np.maximum(chance, 1e-6)

    def yard(quay: Floats) -> Floats:
        moves = quay + landside
        saturating = [10 * part / (moves + _YARD_SATURATION) for part in (quay, moves)]
        return np.stack([3 * np.sqrt(moves), *saturating], axis=-1)

    quay = [10 * chance, 3 * cranes, tasks / 2, 3 * chance * np.sqrt(if_working)]
    quay.append(10 * chance * if_working / (if_working + _QUAY_SATURATION))
    mixed = chance[..., None] * yard(if_working) + (1 - chance[..., None]) * yard(np.zeros_like(tasks))
    return np.concatenate([np.stack([*quay, landside / 2, 3 * np.sqrt(landside)], axis=-1), mixed], axis=-1)


def _effects(features: Floats, seen: Floats, is_yard: Flags) -> Floats:
    """Exponentially weighted ridge regression of each series on the work done in the same window."""
    weighted, used = features.T * _FORGETTING ** np.arange(len(features))[::-1], slice(_QUAY_FEATURES)
    gram, moments = weighted @ features, weighted @ seen
    effects = ridge(gram, moments, _FEATURE_PENALTY) * is_yard
    effects[used, ~is_yard] = ridge(gram[used, used], moments[used, ~is_yard], _FEATURE_PENALTY)
    return effects


def _corrections(
    history: TerminalPanel, work: Workload, projection: Floats, residuals: Floats, is_yard: Flags
) -> Floats:
    """By lead, series, correction and origin, which is the order that the regression reads fastest."""
    seen, cranes, network = history.values, history.windows["cranes"], is_yard.astype(int)
    was_busy, will_be_busy = (cranes > 0)[:, network].astype(float), work.busy[..., network]
    misses = [
        residuals,
        *(smooth(residuals, rate) / (smooth(was_busy, rate) + _BUSY_FLOOR) for rate in _RESIDUAL_RATES),
    ]
    levels = [seen, smooth(seen, _HOUR_RATE), smooth(seen, _DAY_RATE)]
    weight = np.where(work.is_counted, _LEVEL_WEIGHT_WITH_CALLS, 1)[:, None, None]
    corrections = [miss[:, None] * will_be_busy for miss in misses]
    corrections += [weight * (level[:, None] - projection) for level in levels]
    per_crane = (levels[-1] / (smooth(cranes[:, 0], _DAY_RATE)[:, None] + _CRANE_FLOOR))[:, None]
    arriving = work.cranes - work.working.total(work.working.cranes, len(seen))
    corrections += [per_crane * work.cranes[..., None] - projection, per_crane * arriving[..., None]]
    corrections += [(work.pace_index - 1)[..., None] * projection, projection]
    stacked = np.empty((*projection.shape[1:], len(corrections), len(seen)))
    return np.stack([each.transpose(1, 2, 0) for each in corrections], axis=2, out=stacked)


def _coefficients(corrections: Floats, errors: Floats) -> Floats:
    """Ridge regression towards the prior, for each lead and series, in units of that lead's RMSE.

    Lead j's normal equations count towards lead i with the weight 2^-|i - j|, and a lead's own count twice.
    """
    is_known, errors = np.isfinite(errors), np.nan_to_num(errors)
    noise = np.sqrt(np.square(errors).sum(axis=2) / np.maximum(is_known.sum(axis=2), 1))[..., None] + 1e-3
    inputs = corrections * (is_known / noise)[:, :, None]
    gram, moments = inputs @ inputs.swapaxes(2, 3), inputs @ (errors / noise)[..., None]
    leads = np.arange(len(errors))
    sharing = 0.5 ** np.abs(leads[:, None] - leads) + np.eye(len(leads))
    sharing /= sharing.sum(axis=1, keepdims=True)
    return _PRIOR + ridge(np.tensordot(sharing, gram, 1), np.tensordot(sharing, moments, 1), _PENALTY)[..., 0]
