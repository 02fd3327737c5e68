"""The forecasters that rest on the seasonal profile. They differ in how they turn features into a point forecast."""

from abc import abstractmethod
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from ...backtesting import Folds
from ...base import Artifact, Forecaster, ForecasterError
from ...covariates import Covariates
from ...distribution import Forecast
from ...memo import Memo
from ...numerics.arrays import Flags, Floats, Ints, filled, share, spread_evenly
from ...numerics.slicing import gathered, slices
from ...panel import DAYS, VOLUME_PERIODS, Panel
from ...volume_forecast import NodeTraits
from ...volume_panel import VolumePanel, own_units
from ..long_range.breaks import SETTLED
from ..long_range.forecaster import DailyForecaster, WeekdayMedian
from .calibration import HourlyCalibrator, PointForecast, calibration_folds, point_forecast
from .day_factors import DayFactors
from .day_fit import DayFit
from .far import FarDays, NearLeads, profile_weight, whole_forecast
from .features import HourlyFeatures, OriginStates, features_of
from .hindcasts import TRAINING_NODES, HindcastDay, had_reported
from .linear import correction, prior_weights
from .profile import Profile
from .spans import Spans

# A day's fit takes 8 kB a node, however little was sent. So that a few records cannot fill a worker, a site of more
# nodes than this keeps it only if they have lately had this many volumes each, on average.
MOST_NODES_KEPT, LEAST_VOLUMES_KEPT = 20_000, 12
# Features are dozens of arrays, so their slices are smaller than others by this factor.
_FEATURE_WEIGHT = 4
# These bound what a midnight's calibration costs.
_CALIBRATION_DAYS, _CALIBRATION_NODES = 10, 64
# With its hindcasts kept, a midnight adds only one. They take 5 MB a site, so all sites share room for a dozen.
_HINDCASTS = Memo(64 * 2**20)


class ProfileForecaster(Forecaster):
    """It keeps the day's fit and calibration."""

    periods = tuple(period.name for period in VOLUME_PERIODS.values())
    # What answers for a panel of days.
    daily: ClassVar[Forecaster] = DailyForecaster()

    def __init__(self) -> None:
        self._artifact: Artifact = {}
        self._days: dict[object, _Day] = {}

    @abstractmethod
    def centre(self, artifact: Artifact, features: HourlyFeatures) -> Floats:
        """The point forecast before calibration, as (origin, lead) pairs by nodes."""

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> Forecast:
        _check_period(artifact, history)
        if history.period == DAYS:
            return self.daily.predict(artifact, history, future, horizon)
        history = VolumePanel.of(history, future)
        fit, calibrator, weight = self._of_day(artifact, history, horizon)
        recent, profile = fit.recent(history), fit.profile
        count = min(horizon, fit.spans.near)
        centre, width, cell, level_factors = self._near(artifact, calibrator, fit, recent, history.end, count)
        if profile.nodes > MOST_NODES_KEPT and np.count_nonzero(recent > 0) < LEAST_VOLUMES_KEPT * profile.nodes:
            fit.release_feature_sources()
            self._days.clear()
        units, is_new = profile.unit.copy(), profile.is_unit_assumed
        units[is_new] = filled(own_units(recent[:, is_new]), units[is_new])
        traits = NodeTraits(profile.unit, units == 1, profile.days_seen, profile.is_unseen, np.ones(profile.nodes))
        is_event = profile.is_event(np.array([history.end - 1]))[0]
        near = NearLeads(
            centre, width, cell, np.where(is_event, 1, level_factors[0]), _is_rerouted(profile, history.end)
        )
        slots = history.end + np.arange(horizon)
        return whole_forecast(profile, near, slots, calibrator.table, traits, weight, calibrator.noise_width)

    def hindcast(self, artifact: Artifact, history: Panel, future: Covariates, origins: Ints, leads: Ints) -> Floats:
        """Uncalibrated, with one fit for all the origins of a day."""
        _check_period(artifact, history)
        if history.period == DAYS:
            return self.daily.hindcast(artifact, history, future, origins, leads)
        history, points = VolumePanel.of(history, future), np.empty((len(origins), len(history.names)))
        days, is_far = origins // history.period.per_day, leads > Spans(history.period.per_day).near
        if is_far.any():
            points[is_far] = super().hindcast(artifact, history, future, origins[is_far], leads[is_far])
        for day in np.unique(days[~is_far]):
            pairs = (days == day) & ~is_far
            features = HindcastDay(history, int(day)).features(origins[pairs], leads[pairs])
            points[pairs] = np.where(had_reported(features), self.centre(artifact, features), np.nan)
        return points

    def _near(
        self, artifact: Artifact, calibrator: HourlyCalibrator, fit: DayFit, recent: Floats, origin: int, count: int
    ) -> tuple[Floats, Floats, Ints, Floats]:
        """The centre, the width, the cell and the level's factor of that many leads."""
        states = OriginStates(fit, recent, np.array([origin]))

        def part(rows: slice) -> tuple[np.ndarray, ...]:
            leads = np.arange(rows.start, rows.stop) + 1
            features = features_of(states, np.full(len(leads), origin), leads)
            return *calibrator.located(point_forecast(features, self.centre(artifact, features))), features.level_factor

        return gathered(part, slices(count, _FEATURE_WEIGHT * fit.profile.nodes), axis=0)

    def _of_day(self, artifact: Artifact, history: VolumePanel, horizon: int) -> "_Day":
        if artifact != self._artifact:
            self._artifact, self._days = artifact, {}
        per_day = history.period.per_day
        # Whole weeks, so that the day on which the clocks change needs no other fit.
        day, days_ahead = history.end // per_day, (horizon // per_day + 9) // 7 * 7
        key = day, days_ahead, history.revision or (history.digest_before(day), history.covariates.digest)
        if key not in self._days:
            # First, so that a large site never holds two fits.
            self._days.clear()
            is_far = horizon > Spans(per_day).near
            self._days[key] = _Day(
                DayFit(history, day, DayFactors(history, day, days_ahead)),
                *self._calibrate(artifact, history, day, is_far),
            )
        return self._days[key]

    def _calibrate(
        self, artifact: Artifact, history: VolumePanel, today: int, is_far: bool
    ) -> tuple[HourlyCalibrator, float]:
        spans = Spans(per_day := history.period.per_day)
        history = history.before(today * per_day).sample_by_size(TRAINING_NODES)
        history = history.of_series(spread_evenly(history.nodes, _CALIBRATION_NODES))
        scored, far, first = [], [], today - _CALIBRATION_DAYS
        for day in history.reported_days()[1:][-_CALIBRATION_DAYS:].tolist():
            inputs, folds = HindcastDay(history, day), calibration_folds(day, spans)
            key = type(self), tuple(artifact.items()), is_far, inputs.key
            point, is_scored, days = _HINDCASTS.get(key, partial(self._hindcast_day, artifact, inputs, folds, is_far))
            is_scored = is_scored & history.is_open(folds.origins + folds.leads - 1)
            if not np.isnan(actual := np.where(is_scored, folds.actuals(history), np.nan)).all():
                scored.append((point, actual))
                far += [days] if days and first <= day < today - 2 else []
        totals = history.read(first * per_day, today * per_day).reshape(_CALIBRATION_DAYS, per_day, -1).sum(axis=1)
        return HourlyCalibrator(scored, spans), profile_weight(far, totals, first)

    def _hindcast_day(self, artifact: Artifact, inputs: HindcastDay, folds: Folds, is_far: bool) -> "_Hindcast":
        features = inputs.features(*folds)
        days = FarDays.of(features.fit.profile, _CALIBRATION_DAYS) if is_far else None
        return _Hindcast(point_forecast(features, self.centre(artifact, features)), had_reported(features), days)


class _Hindcast(NamedTuple):
    point: PointForecast
    is_scored: Flags
    far_days: FarDays | None

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (self.point.centre, self.point.scale, *self.point.terms, self.is_scored))


class _Day(NamedTuple):
    fit: DayFit
    calibrator: HourlyCalibrator
    profile_weight: float


def _check_period(artifact: Artifact, history: Panel) -> None:
    if artifact and (fitted := artifact.get("period", b"hour").decode()) != history.period.name:
        raise ForecasterError(
            f"The stored model was fitted by the {fitted}, and the site is now forecast by the {history.period.name}"
        )


def _is_rerouted(profile: Profile, origin: int) -> Flags:
    """Where a change of routes has lately given a reason for a new level."""
    flags = np.zeros(profile.nodes, bool)
    for start, nodes, _, touched, _ in profile.covariates.reroutings:
        flags[nodes[touched]] |= origin - SETTLED * profile.per_day <= start <= origin
    return flags


class Blend(ProfileForecaster):
    """The profile, corrected by a linear model with fixed weights."""

    def centre(self, artifact: Artifact, features: HourlyFeatures) -> Floats:
        return features.corrected(correction(prior_weights(features.fit.spans), features))


class LongRange(ProfileForecaster):
    """The long-range model's days, spread by the profile, with no regard to the latest hours."""

    def centre(self, artifact: Artifact, features: HourlyFeatures) -> Floats:
        profile, days = features.fit.profile, features.targets // features.fit.spans.per_day
        ratio = share(profile.days.ordinary(days), profile.ordinary_days(days), 1.0)
        return profile.expected(features.targets) * filled(ratio, 1.0)


class SevenDayMedian(ProfileForecaster):
    """The median of the same hour on the last seven days, or the profile where none of them is known."""

    daily = WeekdayMedian()

    def centre(self, artifact: Artifact, features: HourlyFeatures) -> Floats:
        return filled(features.fit.median[features.targets % features.fit.spans.per_day], features.base)
