"""Fits the distribution around point forecasts, each midnight, to hindcasts of the days before."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ...backtesting import Folds
from ...calibration import shrunk_quantiles
from ...location_scale import (
    PRIOR_ERRORS,
    PRIOR_HALF_INTERVAL,
    TABLE_LEVELS,
    TOTAL_HOURS,
    ErrorTable,
    amounts,
    near_deviation,
)
from ...numerics.arrays import Floats, Ints, filled, share
from ...volume_panel import weekday
from .features import HourlyFeatures
from .hindcasts import hourly_origins
from .spans import Spans

# The last hour of each band of leads.
_BANDS = np.array([1, 3, 12, 48])
# The edges of the classes, in units. Errors are shaped differently where only a few units are expected.
_EDGES = np.array([0.03, 0.2, 0.7, 2, 6, 20, 100])
_CLASSES = len(_EDGES) + 1
# How many errors the prior counts as for a class, and the class for one of its cells.
_CLASS_PRIOR_ROWS, _CELL_PRIOR_ROWS = 30, 300
# An error of more widths than this tells of a shock, and not of what the next widths should be.
_WILD = 15
_LATELY_DAYS = 3
# Fewer errors than this move neither the median's offset nor the widths of the last days.
_FEW_ROWS = 200
_TAILS = np.linspace(0.1, 0.17, 8)
# Of the days calibrated on. A little over 80%, since the days to come hold surprises that these did not.
_COVERAGE = 0.815
# The prior for what each term adds to the log of a width, at the nearest and the farthest leads.
_SLOPES = {
    "constant": (-0.2, -0.2),
    "volatility": (0.4, 0.3),
    "network_volatility": (0.35, 0.25),
    "correction": (0.3, 0.3),
    "last_error": (0.1, 0),
    "variation": (0.2, 0.4),
    "youth": (0.5, 0.8),
    "error_yesterday": (0.1, 0.15),
    "disagreement": (0.1, 0.15),
    "network_novelty": (0.5, 0.8),
}
# No width passes the site's ceiling over this.
_WIDEST_DIVISOR = 4
# Hours between the origins that are hindcast at all leads, and between the starts of the totals that are scored.
_ORIGIN_STRIDE, _TOTAL_STRIDE = 6, 8
# The priors of a total's half interval, in deviations, and of how far a count's median lies below its centre.
_PRIOR_TOTAL_WIDTH, _PRIOR_MEDIAN_OFFSET = 1.4, 0.25
# The prior of a far period's width, in usual errors, and the days that it counts as.
_PRIOR_NOISE_WIDTH, _NOISE_PRIOR_DAYS = 0.9, 1
# The gamma regression's limits on the log of a width's factor and on an error in widths, and its iterations.
_LOG_WIDTH_LIMIT, _LARGEST_SIZE, _SCORING_STEPS = 4, 4, 8
# Its ridge penalties: for each row, of a network's term and a node's, and fixed, of a slope and the intercept.
_NETWORK_ROW_PENALTY, _NODE_ROW_PENALTY, _SLOPE_PENALTY, _INTERCEPT_PENALTY = 0.5, 0.005, 30, 10
# For a class's bias, errors are winsorised at this many widths below, and this many units beyond `_WILD` above.
_BIAS_FLOOR, _BIAS_CAP_UNITS = 6, 2
# The shrinkage of that bias towards zero, in units of width.
_BIAS_SHRINKAGE = 100
# Errors at centres of more than this many units make the pooled prior of all classes.
_POOLED_ABOVE = 2
# How many of the top classes count as large volumes, and the share of their skew that is removed.
_LARGE_CLASSES, _SKEW_SHRINKAGE = 2, 0.8
# The median's offset is chosen from a grid, on counts below this.
_SMALL_COUNT, _MEDIAN_OFFSETS = 10, np.linspace(0, 0.5, 6)
# The quantile by which the last days' errors are compared with all, and what is added to keep the ratio finite.
_LATELY_QUANTILE, _LATELY_FLOOR = 0.8, 0.01
# How far widths follow that ratio, in logs, and its limits.
_LATELY_WEIGHT, _LEAST_RATIO, _MOST_RATIO = 0.5, 0.25, 4
# The coverage of a total's interval, and the degrees of freedom of the Student's t that is its prior.
_TOTAL_COVERAGE, _TOTAL_PRIOR_FREEDOM = 0.8, 4


class PointForecast(NamedTuple):
    """Arrays of (origin, lead) pairs by nodes."""

    # Each node's, as the day's profile had them.
    unit: Floats
    variation: Floats
    leads: Ints
    centre: Floats
    # The node's usual error around such a centre, and what else the size of an error depends on, as in `_SLOPES`.
    scale: Floats
    terms: list[Floats]
    widest: Floats


# Hindcasts of one day, and their actuals.
Scored = list[tuple[PointForecast, Floats]]


def point_forecast(features: HourlyFeatures, centre: Floats) -> PointForecast:
    regressors, conditions, profile = features.regressors, features.conditions, features.fit.profile
    terms = {
        "constant": np.ones((1, 1), np.float32),
        "volatility": np.log(conditions["volatility"]),
        "network_volatility": np.log(conditions["network_volatility"]),
        "correction": np.log1p(np.abs(centre - features.base) / features.scale),
        "last_error": np.log1p(np.abs(regressors["last_error"])),
        "variation": np.log1p(conditions["signal_to_noise"] * profile.variation),
        "youth": 1 / (1 + conditions["days_seen"]),
        "error_yesterday": np.log1p(np.abs(regressors["error_yesterday"])),
        "disagreement": np.log1p(np.abs(regressors["shape_same_weekday"]) + np.abs(regressors["shape_recent_days"])),
        "network_novelty": 1 / (1 + profile.days_alike[weekday(features.targets // profile.per_day), None]),
    }
    scale = profile.scale(centre, features.targets, features.fit.mean * features.level_factor)
    widest = features.bounds.ceiling.max(axis=1, keepdims=True) / _WIDEST_DIVISOR + profile.unit
    return PointForecast(
        profile.unit, profile.variation, features.leads, centre, scale, [terms[name] for name in _SLOPES], widest
    )


def calibration_folds(day: int, spans: Spans) -> Folds:
    """All near leads from four hours of the day, and the nearest leads from every other."""
    origins, hours = hourly_origins(day, spans), np.arange(24)
    is_whole = hours % _ORIGIN_STRIDE == day % _ORIGIN_STRIDE
    whole, others = Folds.grid(origins[is_whole], spans.near), origins[~is_whole]
    second = 2 + hours[~is_whole] % (spans.leads(_BANDS)[1] - 1)
    return Folds(
        np.concatenate([whole.origins, others, others]), np.concatenate([whole.leads, np.ones_like(others), second])
    )


class HourlyCalibrator:
    """Normalised conformal prediction: errors are divided by a fitted width, and their quantiles are tabled."""

    def __init__(self, scored: Scored, spans: Spans) -> None:
        self._spans, self._bands = spans, spans.leads(_BANDS)
        # A far period's width, given its day's total, as a multiple of its usual error.
        self.noise_width = _PRIOR_NOISE_WIDTH
        near, far = zip(*_SLOPES.values(), strict=True)
        self._slopes = np.linspace(near, far, len(_BANDS), endpoint=False, dtype=np.float32)
        cells = len(_BANDS) * _CLASSES
        self.table = ErrorTable(
            quantiles=np.tile(PRIOR_ERRORS, (cells, 1)),
            means=np.zeros(cells),
            tails=np.full(cells, _TAILS[0]),
            total_widths=np.full(len(TOTAL_HOURS), _PRIOR_TOTAL_WIDTH),
            median_offset=_PRIOR_MEDIAN_OFFSET,
        )
        if scored:
            self._fit_slopes(scored)
            self._fit_table(scored)
            self._follow_lately(scored)
            self._fit_totals(scored)
            self._fit_noise_width(scored)
        self.table = self.table.with_skewed_rows()

    def located(self, point: PointForecast) -> tuple[Floats, Floats, Ints]:
        """Each forecast's centre, its width = scale * exp(slopes . terms), and its cell of the table."""
        bands = np.searchsorted(self._bands, point.leads)
        terms = zip(self._slopes[bands].T, point.terms, strict=True)
        log_factor = sum(slope[:, None] * term for slope, term in terms)
        width = point.scale * np.exp(np.clip(log_factor, -_LOG_WIDTH_LIMIT, _LOG_WIDTH_LIMIT))
        cell = (bands[:, None] * _CLASSES).astype(np.int8) + _classes(point.centre / point.unit)
        return point.centre.astype(float), np.minimum(width, point.widest, dtype=float), cell

    def _fit_slopes(self, scored: Scored) -> None:
        """A gamma regression of the error's size with a log link, by Fisher scoring, with a ridge towards the prior."""
        parts = []
        for point, actual in scored:
            sizes, bands = np.abs(actual - point.centre) / point.scale, np.searchsorted(self._bands, point.leads)
            is_used = ~np.isnan(actual) & (point.centre > _EDGES[1] * point.unit)
            columns = (bands[:, None], sizes, *point.terms)
            parts.append(np.stack([np.broadcast_to(column, actual.shape)[is_used] for column in columns]))
        rows = np.concatenate(parts, axis=1)
        # A few days say little about a term that all nodes share, however many rows they have.
        per_row = np.array(
            [0]
            + [_NETWORK_ROW_PENALTY if name.startswith("network") else _NODE_ROW_PENALTY for name in list(_SLOPES)[1:]]
        )
        for band, prior in enumerate(self._slopes.copy()):
            chosen = rows.compress(rows[0] == band, axis=1)
            sizes, terms = chosen[1], chosen[2:].T
            penalty = np.diag(np.where(per_row, _SLOPE_PENALTY, _INTERCEPT_PENALTY) + per_row * len(sizes))
            inverse, slopes = np.linalg.inv(terms.T @ terms + penalty), prior
            for _ in range(_SCORING_STEPS):
                log_widths = np.clip(terms @ slopes, -_LOG_WIDTH_LIMIT, _LOG_WIDTH_LIMIT)
                residuals = np.minimum(sizes * np.exp(-log_widths), _LARGEST_SIZE) - 1
                slopes = slopes + inverse @ (terms.T @ residuals - penalty @ (slopes - prior))
            self._slopes[band] = slopes

    def _fit_table(self, scored: Scored) -> None:
        """Empirical quantiles of each cell, shrunk towards its class's, and those towards all errors'."""
        parts = []
        for point, actual in scored:
            columns = *self.located(point), actual, np.broadcast_to(point.unit, actual.shape)
            parts.append([column[~np.isnan(actual)] for column in columns])
        centre, width, cell, actual, unit = map(np.concatenate, zip(*parts, strict=True))
        # In units, so that counts and fractions share the table.
        centre, width, actual = centre / unit, width / unit, actual / unit
        table, errors = self.table, (actual - centre) / width
        capped = np.clip(actual - centre, -_BIAS_FLOOR * width, _WILD * width + _BIAS_CAP_UNITS)
        overall = _shrunk(errors[centre > _POOLED_ABOVE], PRIOR_ERRORS)
        cell = cell.astype(np.intp)
        bands, kinds = np.divmod(cell, _CLASSES)
        for kind in range(_CLASSES):
            of_kind = np.flatnonzero(kinds == kind)
            own, cells = errors[of_kind], cell[of_kind]
            pooled = _shrunk(own, overall)
            for row in range(kind, len(table.quantiles), _CLASSES):
                table.quantiles[row] = _shrunk(own[cells == row], pooled, _CELL_PRIOR_ROWS)
            if kind < _CLASSES - _LARGE_CLASSES:
                table.means[kind::_CLASSES] = capped[of_kind].sum() / (width[of_kind].sum() + _BIAS_SHRINKAGE)
            else:
                # Among large volumes, that recent days ran high or low says little of the next: so no bias,
                # and little skew.
                rows = table.quantiles[kind::_CLASSES]
                rows += _SKEW_SHRINKAGE * ((rows - rows[:, ::-1]) / 2 - rows)
        if (is_small := (unit == 1) & (centre < _SMALL_COUNT)).sum() > _FEW_ROWS:
            losses = [
                np.abs(amounts(centre[is_small] - offset, True) - actual[is_small]).sum() for offset in _MEDIAN_OFFSETS
            ]
            table.median_offset = (table.median_offset + float(_MEDIAN_OFFSETS[np.argmin(losses)])) / 2
        # Whole numbers and certain zeros are covered more often than stated, so the tails make up for it.
        median = amounts(centre - table.median_offset * (unit == 1), unit == 1)
        rows, misses = np.maximum(np.bincount(bands, minlength=len(self._slopes)), 1), []
        for tail in _TAILS:
            low, high = (amounts(centre + width * table.errors(level)[cell], unit == 1) for level in (tail, 1 - tail))
            is_covered = (np.minimum(low, median) <= actual) & (actual <= np.maximum(high, median))
            misses.append(np.abs(np.bincount(bands, is_covered, len(rows)) / rows - _COVERAGE))
        table.tails = np.repeat(_TAILS[np.argmin(misses, axis=0)], _CLASSES)

    def _follow_lately(self, scored: Scored) -> None:
        """Volatility clusters, so widths move half way, in logs, to what the last few days would have needed."""
        sizes: list[list[Floats]] = [[] for _ in _BANDS]
        for point, actual in scored:
            _, width, cell = self.located(point)
            errors = np.abs(actual - point.centre) / width
            is_used = ~np.isnan(actual) & (point.centre > _EDGES[3] * point.unit)
            for band, found in enumerate(sizes):
                found.append(errors[is_used & (cell // _CLASSES == band)])
        for band, found in enumerate(sizes):
            lately, always = np.concatenate(found[-_LATELY_DAYS:]), np.concatenate(found)
            if len(lately) >= _FEW_ROWS:
                usual = np.quantile(always, _LATELY_QUANTILE) + _LATELY_FLOOR
                ratio = (np.quantile(lately, _LATELY_QUANTILE) + _LATELY_FLOOR) / usual
                self._slopes[band, 0] += _LATELY_WEIGHT * np.log(np.clip(ratio, _LEAST_RATIO, _MOST_RATIO))

    def _fit_totals(self, scored: Scored) -> None:
        """The 80% quantile of totals' absolute errors. Days that ran high or low say little of the next one's sign."""
        errors: list[list[Floats]] = [[] for _ in TOTAL_HOURS]
        hour, near = self._spans.hour, self._spans.near
        for point, actual in scored:
            centre, width, cell = self.located(point)
            means = self.table.mean_of(centre, width, cell, point.unit == 1)
            firsts = np.flatnonzero(point.leads == near) + 1 - near
            for found, hours in zip(errors, TOTAL_HOURS, strict=True):
                starts = firsts[:, None] + np.arange(0, near - hours * hour + 1, _TOTAL_STRIDE * hour)
                mean = means[rows := np.arange(hours * hour)[:, None] + starts.ravel()].sum(axis=0)
                deviation = near_deviation(mean, width[rows], point.variation, self._spans.per_day)
                found.append(((actual[rows].sum(axis=0) - mean) / deviation)[mean > point.unit])
        for at, found in enumerate(map(np.concatenate, errors)):
            sizes = _shrunk(np.abs(found[~np.isnan(found)]), stdtrit(_TOTAL_PRIOR_FREEDOM, 0.5 + TABLE_LEVELS / 2))
            self.table.total_widths[at] = np.interp(_TOTAL_COVERAGE, TABLE_LEVELS, sizes)

    def _fit_noise_width(self, scored: Scored) -> None:
        """From the second day's errors once that day's total is put right, so that only its shape is wrong."""
        sizes, day = [], self._spans.per_day
        for point, actual in scored:
            for end in np.flatnonzero(point.leads == self._spans.near) + 1:
                came, said, scale = (each[end - day : end] for each in (actual, point.centre, point.scale))
                ratio = share(filled(came).sum(axis=0), (said * ~np.isnan(came)).sum(axis=0), 1.0)
                sizes.append((np.abs(came - ratio * said) / scale)[said > _EDGES[2] * point.unit])
        if len(known := (found := np.concatenate([[], *sizes]))[~np.isnan(found)]):
            seen = float(np.quantile(known, _TOTAL_COVERAGE)) / PRIOR_HALF_INTERVAL
            self.noise_width += len(scored) / (len(scored) + _NOISE_PRIOR_DAYS) * (seen - self.noise_width)


def _classes(units: Floats) -> Ints:
    """With so few edges, counting those passed is quicker than a search."""
    return (units > _EDGES[:, None, None]).sum(axis=0, dtype=np.int8)


def _shrunk(errors: Floats, prior: Floats, prior_rows: int = _CLASS_PRIOR_ROWS) -> Floats:
    return shrunk_quantiles(np.clip(errors, -_WILD, _WILD), TABLE_LEVELS, prior, prior_rows)
