"""The forecaster of days' totals."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...base import Artifact, Forecaster
from ...cores import side_by_side
from ...covariates import Covariates
from ...distribution import Forecast
from ...location_scale import HALF_INTERVAL, PRIOR_HALF_INTERVAL, ErrorTable, LocationScaleForecast, skewed_cells
from ...memo import digest, shared
from ...numerics.arrays import Columns, Flags, Floats, Ints, filled, hypot, known_mean, quantile, share
from ...panel import Panel
from ...volume_forecast import NodeTraits
from ...volume_panel import own_units, seasonal_values
from .features import features_ahead
from .fit import KEPT_DAYS, Batch, LongRangeFit, fit_batch, joined

# From a standard deviation to the width that gives the same 80% interval.
WIDTH = HALF_INTERVAL / PRIOR_HALF_INTERVAL
# A level that a break has just brought is unsure by this share.
_NEW_LEVEL_DEVIATION = 0.1
# An unseen node starts at this quantile of the network's levels.
_UNSEEN_QUANTILE = 0.25
# The last days, which show whether a node's volumes are counts.
_UNIT_DAYS = 56
# How far the median of a count lies below its mean.
_MEDIAN_OFFSET = 0.2
_MEDIAN_WEEKS = 4


class DailyForecaster(Forecaster):
    """The long-range model by itself."""

    periods = ("day",)

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> LocationScaleForecast:
        fit, values, unit = fit_days(history, future, horizon, partial(self.correction, artifact))
        today, nodes = history.end, len(history.names)
        days, is_unseen = today + np.arange(horizon), np.isnan(fit.level[0])
        size = filled(known_mean(fit.level))
        level = filled(fit.level, filled(quantile(fit.level.T, _UNSEEN_QUANTILE))[:, None] * (fit.days_seen == 0))
        lifts, doubts = future.events.lifts(event_sums(fit, values, today, future), size, unit)
        factors = {
            "trend": fit.trend,
            "season": fit.season[KEPT_DAYS:],
            "holiday": fit.holiday[KEPT_DAYS:],
            "event": future.events.combined(np.multiply, future.events.diluted(lifts), 1, days, nodes),
            "route_change": future.routing(days, today, nodes),
        }
        usual = level * factors["trend"] * factors["season"] * factors["holiday"]
        centre = usual * factors["event"] * factors["route_change"]
        flat = np.where(fit.flat_level > 0, fit.flat_level, level)
        level, factors["season"] = flat, factors["season"] * share(level, flat, 1.0)
        for name, (effect, of_usual) in fit.covariates.items():
            centre, level, factors[f"covariate:{name}"] = centre * effect, level / of_usual, effect * of_usual
        planned = usual * hypot(
            future.routing_deviation(days, today, nodes),
            future.events.combined(np.maximum, doubts * future.events.share, 0, days, nodes),
        )
        arrays = day_arrays(fit, np.arange(horizon), centre, planned, 0 * centre, unit + size / 50)
        if fit.ongoing.age.any():
            chance = fit.ongoing.chance(np.arange(1.0, horizon + 1))
            arrays = with_break(arrays, after_break(arrays, fit.ongoing.ratio, unit), chance, fit.ongoing.age > 0)
        arrays |= {f"factor:{name}": each for name, each in factors.items()}
        arrays |= {"level": level, "usual": usual, "noise": usual * fit.noise + unit}
        arrays |= {"day": days[:, None], "is_near": np.zeros((horizon, 1), bool)}
        table = ErrorTable(np.empty((0, 0)), np.empty(0), np.empty(0), np.empty(0), _MEDIAN_OFFSET).with_skewed_rows()
        traits = NodeTraits(unit, unit == 1, fit.days_seen, is_unseen & (fit.days_seen == 0), fit.ongoing.ratio)
        return LocationScaleForecast(table, arrays, traits, fit.noise, 1)

    def hindcast(self, artifact: Artifact, history: Panel, future: Covariates, origins: Ints, leads: Ints) -> Floats:
        """Each origin needs a fit of its own."""
        plain, points = super().hindcast, np.empty((len(origins), len(history.names)))

        def fill(pairs: Flags) -> None:
            points[pairs] = plain(artifact, history, future, origins[pairs], leads[pairs])

        side_by_side(fill, origins == np.unique(origins)[:, None])
        return points

    def correction(self, artifact: Artifact, features: Columns) -> Floats | float:
        """The factor for each coming day and node of a batch."""
        return 1.0


class _Uncorrected(NamedTuple):
    arrays: Columns
    features: Columns

    @classmethod
    def of(cls, batch: Batch) -> "_Uncorrected":
        """The models of a challenge differ only in their corrections, so they share this."""

        def made() -> "_Uncorrected":
            arrays, terms = fit_batch(batch, with_errors=True)
            return cls(arrays, features_ahead(terms))

        return shared(
            lambda: (batch.today, batch.horizon, digest(batch.values, batch.unit), batch.covariates.digest), made
        )

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (*self.arrays.values(), *self.features.values()))


def all_days(history: Panel, future: Covariates, horizon: int) -> Batch:
    values = history.read(min(history.start, history.end - 1), history.end)
    return Batch(values, history.end, horizon, future, filled(own_units(values[-_UNIT_DAYS:]), 1.0))


def fit_days(
    history: Panel, future: Covariates, horizon: int, correction: Callable[[Columns], Floats | float]
) -> tuple[LongRangeFit, Floats, Floats]:
    """Also gives the values that it was fitted to, and each node's unit."""

    def corrected(batch: Batch) -> Columns:
        arrays, features = _Uncorrected.of(batch)
        return arrays | {"level": (arrays["level"] * correction(features)).astype(np.float32)}

    whole = all_days(history, future, horizon)
    return joined(whole, side_by_side(corrected, whole.parts())), whole.values, whole.unit


class WeekdayMedian(Forecaster):
    """The median of the same weekday in the last four weeks."""

    periods = ("day",)

    def predict(self, artifact: Artifact, history: Panel, future: Covariates, horizon: int) -> Forecast:
        return Forecast(quantile(seasonal_values(history, history.end, 7, _MEDIAN_WEEKS, 7))[np.arange(horizon) % 7])


def event_sums(fit: LongRangeFit, values: Floats, today: int, covariates: Covariates) -> Floats:
    """The actual and the usual volume of each entry's own part of its past days."""
    events, first = covariates.events, today - len(values)

    def seen(days: Ints) -> tuple[Floats, Floats]:
        is_known = ~np.isnan(values[days - first]) & ~np.isnan(fit.level[0])
        return np.where(is_known, values[days - first], 0), is_known * fit.usual[days - first]

    actual, usual = events.sums(seen, np.arange(first, today), values.shape[1])
    return np.array([np.maximum(actual - (1 - events.share) * usual, 0), events.share * usual])


def day_arrays(fit: LongRangeFit, rows: Ints, centre: Floats, planned: Floats, noise: Floats, floor: Floats) -> Columns:
    """The distribution of periods on those coming days. `noise` is a period's own width, given its day's total."""
    size = np.where(centre > 0, centre + floor * (centre / (centre + floor)), 0)
    daily, persistent = size * fit.daily[rows], hypot(size * fit.persistent[rows], planned)
    width = hypot(WIDTH * hypot(daily, persistent), noise)
    cell = skewed_cells(centre, hypot(WIDTH * size * hypot(fit.daily, fit.persistent)[rows], noise), floor)
    return {"centre": centre, "mean": centre, "width": width, "cell": cell, "daily": daily, "persistent": persistent}


def after_break(old: Columns, ratio: Floats, unit: Floats) -> Columns:
    new = {name: values if name == "cell" else values * ratio for name, values in old.items()}
    doubt = _NEW_LEVEL_DEVIATION * new["centre"]
    width = hypot(new["width"], WIDTH * doubt)
    return new | {
        "width": width,
        "persistent": hypot(new["persistent"], doubt),
        "cell": skewed_cells(new["centre"], width, unit),
    }


def with_break(old: Columns, new: Columns, chance: Floats, is_broken: np.ndarray) -> Columns:
    """At those nodes, the mixture of the new level, with that `chance`, and the old."""
    others = {f"other_{name}": old[name] for name in ("centre", "width", "cell")}
    others |= {"other_chance": (1 - chance) * is_broken, "other_daily": hypot(old["daily"], old["persistent"])}
    return {name: np.where(is_broken, new[name], old[name]) for name in new} | others
