"""The calls, with all that has been worked out from them, revised from the first instant that a change touches."""

from typing import NamedTuple

import numpy as np

from ..core.job import Context
from ..core.periods import Span
from ..forecasting.base import Model
from ..forecasting.models.handling_rates.calls import Calls, revise, splice
from ..forecasting.models.handling_rates.drivers import DRIVERS
from ..forecasting.models.handling_rates.features import Features, call_inputs, features_of, for_regression
from ..forecasting.models.handling_rates.rates import Rates
from ..forecasting.models.handling_rates.regression import MAX_STAY_HOURS, to_hours
from ..forecasting.models.handling_rates.regressors import Regressor
from ..forecasting.numerics.arrays import Floats, Ints

# The rates are learnt from the latest departures. Their start moves in strides, because each move is a rebuild.
_TRAINING_CALLS = 4000
_STRIDE_CALLS = 500


class PointForecasts(NamedTuple):
    """Hours of stay, as seen at each call's start."""

    served: Floats
    online: Floats
    naive: Floats
    # A row for each of `DRIVERS`. They add up to `served`.
    drivers: Floats

    @classmethod
    def from_rows(cls, rows: Floats) -> "PointForecasts":
        return cls(rows[0], rows[1], rows[2], rows[3:])


class CallHistory:
    def __init__(self, context: Context, model: Model, regressor: Regressor) -> None:
        self._context, self._facts = context, context.facts["calls"]
        self.model, self.regressor = model, regressor
        self._reload()

    def follow(self, span: Span) -> None:
        # Expiry is not announced, and it takes the oldest call first.
        if not len(self.calls) or not self._holds_oldest():
            self._reload()
            return
        place, fresh, former_rows, since = revise(self.calls, self._facts, span)
        self.calls = self.calls.spliced(place, fresh)
        carried = np.where(former_rows >= 0, np.take(self._estimates, former_rows, axis=1), np.nan)
        self._estimates = splice(self._estimates, place, carried)
        self._estimates[:, self.calls["arrival"] >= since] = np.nan
        self._rates.rewind(since)
        self._learn()

    def serve(self, model: Model, regressor: Regressor) -> None:
        self.model, self.regressor = model, regressor
        self._estimates[:] = np.nan

    def at_arrival(self, rows: Ints) -> PointForecasts:
        """For calls that have arrived, from what was known then."""
        if len(unknown := rows[np.isnan(self._estimates[0, rows])]):
            self._estimates[:, unknown] = np.vstack(self.starting_at(unknown, self.calls["arrival"][unknown]))
        return PointForecasts.from_rows(self._estimates[:, rows])

    def starting_at(self, rows: Ints, instants: Floats) -> PointForecasts:
        features = self.features(rows, instants)
        naive = np.minimum(features.naive_hours, MAX_STAY_HOURS)
        served, drivers = self.regressor.predict(self.model.artifact, features), features.drivers.T.copy()
        drivers[1:] *= self.regressor.follows_rates
        return PointForecasts(served, to_hours(features.log_stay), naive, np.vstack([drivers, served - sum(drivers)]))

    def with_cranes(self, rows: Ints, instants: Floats, cranes: Floats) -> Floats:
        """The served hours of stay, if the calls stated these cranes."""
        calls = self.calls.take(rows).with_number("cranes", cranes)
        return self.regressor.predict(self.model.artifact, self._features(calls, instants))

    @property
    def learnt_from(self) -> Calls:
        """The calls from which the effects of a call's particulars are learnt."""
        return self.calls.take(self.training_rows[self._rates.fitted])

    def features(self, rows: Ints, instants: Floats) -> Features:
        return self._features(self.calls.take(rows), instants)

    def _features(self, calls: Calls, instants: Floats) -> Features:
        return features_of(calls, self._inputs(calls, instants), instants, self._rates)

    def _holds_oldest(self) -> bool:
        return bool(self._facts.read(until=int(self.calls.anchors[0]) + 1, columns=["call"]))

    def _reload(self) -> None:
        self.calls = Calls.read(self._facts)
        self._skipped = -1
        self._learn()

    def _learn(self) -> None:
        calls = self.calls
        done = np.flatnonzero((calls["departure"] > calls["arrival"]) & calls.is_counted)
        done = done[np.argsort(calls["departure"][done], kind="stable")]
        skipped = max(0, len(done) - _TRAINING_CALLS) // _STRIDE_CALLS * _STRIDE_CALLS
        self.training_rows: Ints = done[skipped:]
        if skipped != self._skipped:
            self._skipped, self._rates = skipped, Rates()
            self._estimates = np.full((len(PointForecasts._fields) - 1 + len(DRIVERS), len(calls)), np.nan)
        if len(news := calls.take(self.training_rows[len(self._rates) :])):
            self._rates.learn(news, for_regression(self._inputs(news, news["arrival"])))

    def _inputs(self, calls: Calls, instants: Floats) -> Floats:
        context = self._context
        return call_inputs(self.calls, calls, instants, context.calendar, context.settings.berth.use_planned_departure)
