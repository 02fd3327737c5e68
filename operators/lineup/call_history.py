"""The calls, with all that has been worked out from them, revised from the first instant that a change touches."""

from typing import NamedTuple

import numpy as np

from ..core.job import Context
from ..core.periods import Span
from ..forecasting.base import Model
from ..forecasting.models.handling_rates.calls import Calls, revise, splice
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
            self._estimates[:, unknown] = self.starting_at(unknown, self.calls["arrival"][unknown])
        return PointForecasts(*self._estimates[:, rows])

    def starting_at(self, rows: Ints, instants: Floats) -> PointForecasts:
        features = self.features(rows, instants)
        naive = np.minimum(features.naive_hours, MAX_STAY_HOURS)
        return PointForecasts(self.regressor.predict(self.model.artifact, features), to_hours(features.log_stay), naive)

    def features(self, rows: Ints, instants: Floats) -> Features:
        calls = self.calls.take(rows)
        return features_of(calls, self._inputs(calls, instants), instants, self._rates)

    def _holds_oldest(self) -> bool:
        return bool(self._facts.read(until=int(self.calls.anchors[0]) + 1, columns=["call"]))

    def _reload(self) -> None:
        self.calls = Calls.read(self._facts)
        self._skipped = -1
        self._learn()

    def _learn(self) -> None:
        calls = self.calls
        done = np.flatnonzero(calls["departure"] > calls["arrival"])
        done = done[np.argsort(calls["departure"][done], kind="stable")]
        skipped = max(0, len(done) - _TRAINING_CALLS) // _STRIDE_CALLS * _STRIDE_CALLS
        self.training_rows: Ints = done[skipped:]
        if skipped != self._skipped:
            self._skipped, self._rates = skipped, Rates()
            self._estimates = np.full((len(PointForecasts._fields), len(calls)), np.nan)
        if len(news := calls.take(self.training_rows[len(self._rates) :])):
            self._rates.learn(news, for_regression(self._inputs(news, news["arrival"])))

    def _inputs(self, calls: Calls, instants: Floats) -> Floats:
        context = self._context
        return call_inputs(self.calls, calls, instants, context.calendar, context.settings.berth.use_planned_departure)
