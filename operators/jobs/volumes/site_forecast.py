"""All that is forecast from one origin, as arrays of periods by nodes."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from propcache.api import cached_property

from ...core.capacities import read_capacities
from ...core.job import Context
from ...core.periods import HOUR
from ...forecasting.calibration import LEVELS
from ...forecasting.distribution import HIGH, LOW, Forecast
from ...forecasting.events import EVERYWHERE
from ...forecasting.location_scale import amounts
from ...forecasting.metrics import WITHOUT_OVERRIDES
from ...forecasting.numerics.arrays import Flags, Floats, Ints, filled
from ...forecasting.numerics.slicing import slices
from ...forecasting.overrides import Overrides
from ...forecasting.predictor import Predictor
from ...forecasting.pretrained.combined import CombinedForecast
from ...forecasting.reconciliation import Recentred
from ...forecasting.volume_forecast import VolumeForecast
from ...forecasting.volume_panel import VolumePanel
from .baselines import SimpleBaselines
from .horizon import period_edges
from .idle_periods import IdlePeriods
from .parts import OTHER_MODEL, rounded, settled, without_overrides
from .rosters.roster import Roster, make_roster
from .routes.openings import Opening

# A model that won its place without a long range of its own answers this far ahead, and the default one beyond.
NEAR_SECONDS = 48 * HOUR
# Parts are many arrays, so their slices are smaller than others by this factor.
PARTS_WEIGHT = 8


class DayInputs(NamedTuple):
    """What a forecast takes from the history before the last midnight, whichever model serves."""

    history: VolumePanel
    baselines: SimpleBaselines
    # Each node's 90th percentile, or NaN.
    high_load: Floats
    idle: IdlePeriods
    openings: tuple[Opening, ...] = ()


class Serving(NamedTuple):
    predictor: Predictor
    default: Predictor
    is_near_only: bool


class SiteForecast:
    def __init__(self, context: Context, inputs: DayInputs, serving: Serving, is_active: Flags, origin: int) -> None:
        history, settings = inputs.history, context.settings.volumes
        self.context, self.history, self.period, self.origin = context, history, history.period, origin
        openings = [opening for opening in inputs.openings if not opening.has_reported(history)]
        own = np.array(history.names, object)[is_active].tolist()
        self.names = np.array([*own, *sorted({opening.name for opening in openings}.difference(own))], object)
        # A node that only a route plan knows borrows the first one's column of the history, and none of its volume.
        self.is_planned = np.arange(len(self.names)) >= len(own)
        self.columns = np.append(np.flatnonzero(is_active), np.full(self.is_planned.sum(), is_active.argmax()))
        self.edges = period_edges(settings, self.period, context.calendar, origin)
        self.times = self.edges[:-1]
        self.slots = self.period.slots(context.calendar, self.times)
        # An hour that the clock repeats has its rows twice, and one that it skips has none.
        self._rows = np.maximum(self.slots - self.slots[0], 0)
        # `own` is of one of quaycast's own models, which says what is usual, and `_is_own` where it is what serves.
        self.distribution, self.own, self._is_own = self._predict(serving)
        self.model, self.traits = serving.predictor.label, self.own.traits
        self._is_shut = inputs.idle.is_shut[:, self.columns][self.slots % len(inputs.idle.is_shut)] & ~self.is_planned
        self._opened = self._open(openings) if openings else None
        self._add_pretrained()
        self._has_other_model = self.distribution is not self.own
        if overrides := history.covariates.overrides:
            self._is_shut = self._is_shut & ~overrides.opened(self.slots, history.nodes)[:, self.columns]
        if self._is_shut.any():
            self.distribution = Recentred(self.distribution, self.distribution.mean * ~self._is_shut, self._is_shut)
        self.is_counts = self.traits.is_counts
        self.median, self.low, self.high = (
            amounts(values, self.is_counts) for values in (self.distribution.median, *self.distribution.interval())
        )
        self.mean = self.rounded(self.distribution.mean)
        self.baselines = inputs.baselines.columns(self.slots, self.columns)
        for values in self.baselines.values():
            values[:, self.is_planned] = np.nan
        self.capacity = read_capacities(context, self.names.tolist(), self.edges)
        high_load = np.maximum(np.where(self.is_planned, np.nan, inputs.high_load[self.columns]), self.traits.unit)
        self.threshold = filled(self.capacity, np.where(self.is_counts, high_load.round(1), high_load.round(6)))
        self.probability = self.distribution.exceedance(self.threshold).round(3)
        self.warned = self.probability >= settings.warn_probability

    def frame(self, scored_leads: int) -> pd.DataFrame:
        leads, nodes = self.median.shape
        shown = {"forecast": self.median, "low": self.low, "high": self.high, "mean": self.mean, **self.baselines}
        shown |= {name: getattr(self, name) for name in ("threshold", "probability", "warned", "capacity")}
        if (unmoved := self.without_overrides(scored_leads)) is not None:
            shown[WITHOUT_OVERRIDES] = unmoved
        columns = {
            "series": np.tile(self.names, leads),
            "origin": self.origin,
            "time": np.repeat(self.times, nodes),
            "lead": np.repeat(np.arange(1, leads + 1), nodes),
        }
        return pd.DataFrame(columns | {name: values.ravel() for name, values in shown.items()}, copy=False)

    def total(self, rows: slice) -> tuple[Floats, Floats, Floats]:
        """The sum of those periods' means, and its interval."""
        mean = self.rounded(self.mean[rows].sum(axis=0))
        if rows.stop - rows.start == 1:
            low, high = self.low[rows.start], self.high[rows.start]
        elif self._is_own is None or not (is_own := self._is_own[rows].all(axis=0)).any():
            _, low, high = self.distribution.total(rows)
        else:
            _, low, high = np.where(is_own, self.own.total(rows), self.distribution.total(rows))
        return (
            mean,
            np.minimum(self.rounded(low), mean),
            np.maximum(self.rounded(high), mean) * ~self._is_shut[rows].all(axis=0),
        )

    def headcount(self, rows: slice, work: float) -> Floats:
        """For those periods' total, where each person handles that much."""
        return np.ceil(self.rounded(self.mean[rows].sum(axis=0)) / work)

    def open_periods(self, rows: slice) -> Ints:
        """How many of them each node is expected to report."""
        return (~self._is_shut[rows]).sum(axis=0)

    def rounded(self, values: Floats) -> Floats:
        return rounded(values, self.is_counts)

    def parts(self, rows: slice = slice(None), nodes: slice = slice(None)) -> dict[str, Floats]:
        """Of those periods and nodes. They add up to `mean`."""
        own, mean, is_open = self.own.take(rows, nodes), self.mean[rows, nodes], ~self._is_shut[rows, nodes]
        parts = {name: values * is_open for name, values in own.parts().items()}
        if self._opened is not None:
            parts = {name: values * ~self.is_planned[nodes] for name, values in parts.items()}
            parts["event"] -= self._opened[rows, nodes] * ~self.is_planned[nodes]
            parts["route_change"] += self._opened[rows, nodes]
        if self._has_other_model:
            parts[OTHER_MODEL] = mean - own.mean * is_open
        return settled(parts, mean, self.is_counts[nodes])

    def without_overrides(self, leads: int) -> Floats | None:
        """For live scores, so NaN after that many leads. None where nothing is announced for those."""
        covariates, start = self.history.covariates, self.history.end
        if not (
            covariates.has_any(start, start + leads)
            or len(covariates.overrides.events.overlapping(start, start + leads))
        ):
            return None
        rows, found = slice(leads), np.full(self.median.shape, np.nan)
        for nodes in slices(len(self.names), PARTS_WEIGHT * leads):
            found[rows, nodes] = without_overrides(
                self.parts(rows, nodes), self.median[rows, nodes], self.mean[rows, nodes]
            )
        return found

    @cached_property
    def roster(self) -> Roster | None:
        """Of a site that has a rate, and periods short enough to staff shifts by."""
        settings, calendar = self.context.settings, self.context.calendar
        if settings.volumes.rate_per_person is None or self.period.seconds > HOUR or not settings.shifts:
            return None
        level = settings.roster.quantile
        hours, firsts = np.unique(calendar.floor(self.times, HOUR), return_index=True)
        if self.period.seconds == HOUR:
            volumes = self.median if level == 0.5 else amounts(self.distribution.quantile(level), self.is_counts)
        else:
            ends = np.append(firsts[1:], len(self.times))
            mean, low, high = np.stack([self.total(slice(*rows)) for rows in zip(firsts, ends, strict=True)], axis=1)
            # An hour that the horizon cuts is staffed for the pace of the part within it.
            pace = HOUR / ((ends - firsts) * self.period.seconds)
            volumes = Forecast(mean, {LOW: low, 0.5: mean, HIGH: high}).quantile(level) * pace[:, None]
        return make_roster(settings, calendar, self.names.tolist(), hours, volumes)

    def _add_pretrained(self) -> None:
        if added := self.context.pretrained.contribution(self.history, int(self._rows.max()) + 1):
            combined = CombinedForecast.of(
                self.distribution, self.own, added.take(self._rows, self.columns[~self.is_planned])
            )
            self.distribution, self.model = combined, added.label(self.model)
            self._is_own = None if self._is_own is None else self._is_own & ~combined.is_mixed

    def _open(self, openings: list[Opening]) -> Floats:
        """Adds what route plans send to nodes that have had nothing, and gives that."""
        added, deviation = np.zeros(self._is_shut.shape), np.zeros(len(self.names))
        events = self.history.covariates.overrides.events
        everywhere = Overrides(events.where(events.node == EVERYWHERE)).factors(self.slots, 1)[:, 0]
        for opening in openings:
            volumes = opening.volumes(self.slots, self._of_donors(opening)) * everywhere
            added[:, self.names == opening.name] += volumes[:, None]
            deviation[self.names == opening.name] = opening.deviation
        factors = np.broadcast_to(1.0 * ~self.is_planned, added.shape)
        own = self.own.adjusted(factors, added, deviation)
        self.distribution = (
            own if self.distribution is self.own else self.distribution.adjusted(factors, added, deviation)
        )
        self.own, self._is_shut = own, self._is_shut & (added == 0)
        return added

    def _of_donors(self, opening: Opening) -> Floats | None:
        """What they would have without the plan and their own events, while that is known of all of them."""
        places = pd.Index(self.columns[~self.is_planned]).get_indexer(pd.Index(opening.donors))
        if opening.start < self.history.end or (places < 0).any():
            return None
        parts = self.own.take(slice(None), places).parts()
        ordinary = np.sum([parts[name] for name in ("level", "trend", "season", "holiday")], axis=0)
        return np.maximum(ordinary, 0) * ~self._is_shut[:, places]

    def _predict(self, serving: Serving) -> tuple[Forecast, VolumeForecast, Flags | None]:
        history, rows = self.history, self._rows

        def predicted(predictor: Predictor, rows: Ints) -> Forecast:
            return predictor.predict(history, history.covariates, int(rows.max()) + 1).take(rows, self.columns)

        near = rows[: NEAR_SECONDS // self.period.seconds] if serving.is_near_only else rows
        forecast = predicted(serving.predictor, near)
        if isinstance(forecast, VolumeForecast) and len(near) == len(rows):
            return forecast, forecast, None
        own = predicted(serving.default, rows)
        assert isinstance(own, VolumeForecast)
        forecast, is_own = _completed(forecast, own)
        return forecast, own, is_own


def _completed(forecast: Forecast, default: VolumeForecast) -> tuple[Forecast, Flags | None]:
    """The default answers where the model does not, and for a node that has sent only days' totals."""

    def padded(values: Floats) -> Floats:
        return np.pad(values, ((0, len(default.mean) - len(values)), (0, 0)), constant_values=np.nan)

    is_blank = np.isnan(padded(forecast.mean)) | ((default.traits.days_seen == 0) & ~default.traits.is_unseen)
    if not is_blank.any():
        return forecast, None
    quantiles = {
        level: np.where(is_blank, default.quantile(level), padded(forecast.quantile(level))) for level in LEVELS
    }
    return Forecast(np.where(is_blank, default.mean, padded(forecast.mean)), quantiles), is_blank
