"""The forecasters that rest on the seasonal profile. They differ in how they turn features into a point forecast."""

from abc import abstractmethod

import numpy as np

from ...backtesting import Folds
from ...base import Artifact, Forecaster
from ...covariates import Covariates
from ...numerics.arrays import Flags, Floats, Ints, filled, spread_evenly
from ...numerics.slicing import gathered, slices
from ...panel import Panel
from ...volume_panel import VolumePanel
from .calibration import HourlyCalibrator, PointForecast, calibration_folds, point_forecast
from .cleaning import own_units
from .day_fit import DayFit
from .distribution import HourlyForecast
from .features import HourlyFeatures, features_of
from .hindcasts import TRAINING_NODES, digest_of, features_at, had_reported
from .linear import PRIOR, correction
from .recent_errors import RECENT_HOURS

# A day's fit takes 10 kB a node. With more nodes it is fitted again for each forecast, instead of being kept.
MOST_NODES_KEPT = 20_000
# Features are dozens of arrays, so their slices are smaller than others by this factor.
_FEATURE_WEIGHT = 2
# These bound what a midnight's calibration costs.
_CALIBRATION_DAYS, _CALIBRATION_NODES = 10, 64


class ProfileForecaster(Forecaster):
    """It keeps the day's fit and calibration, and each day's hindcasts, so that a midnight adds only one."""

    periods = ("hour",)

    def __init__(self) -> None:
        self._artifact: Artifact = {}
        self._days: dict[object, tuple[DayFit, HourlyCalibrator]] = {}
        self._hindcasts: dict[str | None, tuple[PointForecast, Flags]] = {}

    @abstractmethod
    def centre(self, artifact: Artifact, features: HourlyFeatures) -> Floats:
        """The point forecast before calibration, as (origin, lead) pairs by nodes."""

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> HourlyForecast:
        fit, calibrator = self._of_day(artifact, VolumePanel.of(history, future))
        recent = history.read(fit.midnight - RECENT_HOURS, fit.midnight + 24).astype(np.float32, copy=False)

        def part(rows: slice) -> tuple[Floats, Floats, Ints]:
            leads = np.arange(rows.start, rows.stop) + 1
            features = features_of(fit, recent, np.full(len(leads), history.end), leads)
            return calibrator.located(point_forecast(features, self.centre(artifact, features)))

        centre, width, cell = gathered(part, slices(horizon, _FEATURE_WEIGHT * fit.profile.nodes), axis=0)
        if fit.profile.nodes > MOST_NODES_KEPT:
            fit.release_feature_sources()
            self._days.clear()
        units, is_new = fit.profile.unit.copy(), fit.profile.is_unit_assumed
        units[is_new] = filled(own_units(recent[:, is_new]), units[is_new])
        return HourlyForecast(calibrator.table, fit.profile, centre, width, cell, units == 1)

    def hindcast(self, artifact: Artifact, history: Panel, future: Covariates, origins: Ints, leads: Ints) -> Floats:
        """Uncalibrated, with one fit for all the origins of a day."""
        history, points = VolumePanel.of(history, future), np.empty((len(origins), len(history.names)))
        for day in np.unique(origins // 24):
            pairs, shared = origins // 24 == day, history.shared_features
            if (key := origins[pairs].tobytes() + leads[pairs].tobytes()) not in shared:
                shared[key] = features_at(history, origins[pairs], leads[pairs])
            points[pairs] = np.where(had_reported(shared[key]), self.centre(artifact, shared[key]), np.nan)
        return points

    def _of_day(self, artifact: Artifact, history: VolumePanel) -> tuple[DayFit, HourlyCalibrator]:
        if artifact != self._artifact:
            self._artifact, self._days, self._hindcasts = artifact, {}, {}
        day = history.end // 24
        if (key := (day, history.revision or digest_of(history, day, day * 24))) not in self._days:
            # First, so that a large site never holds two fits.
            self._days.clear()
            self._days[key] = DayFit(history, day), self._calibrate(artifact, history.before(day * 24))
        return self._days[key]

    def _calibrate(self, artifact: Artifact, history: VolumePanel) -> HourlyCalibrator:
        history = history.sample_by_size(TRAINING_NODES)
        history = history.of_series(spread_evenly(history.nodes, _CALIBRATION_NODES))
        kept, scored = {}, []
        for day in history.reported_days()[1:][-_CALIBRATION_DAYS:].tolist():
            key, folds = digest_of(history, day, day * 24 + 24), calibration_folds(day)
            point, is_scored = kept[key] = self._hindcasts.get(key) or self._hindcast_day(artifact, history, folds)
            if not np.isnan(actual := np.where(is_scored, folds.actuals(history), np.nan)).all():
                scored.append((point, actual))
        self._hindcasts = kept
        return HourlyCalibrator(scored)

    def _hindcast_day(self, artifact: Artifact, history: VolumePanel, folds: Folds) -> tuple[PointForecast, Flags]:
        features = features_at(history, *folds)
        point = point_forecast(features, self.centre(artifact, features))
        features.fit.release_feature_sources()
        return point, had_reported(features)


class Blend(ProfileForecaster):
    """The profile, corrected by a linear model with fixed weights."""

    def centre(self, artifact: Artifact, features: HourlyFeatures) -> Floats:
        return features.corrected(correction(PRIOR, features))


class SevenDayMedian(ProfileForecaster):
    """The median of the same hour on the last seven days, or the profile where none of them is known."""

    def centre(self, artifact: Artifact, features: HourlyFeatures) -> Floats:
        return filled(features.fit.median[features.targets % 24], features.base)
