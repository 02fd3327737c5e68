"""The calls, with all that has been worked out from them, revised from the first instant that a change touches."""

from typing import NamedTuple

import numpy as np

from ...core.job import Context
from ...core.periods import Span
from ...forecasting.base import Model
from .calls import Calls, Floats, Rows, revise, splice
from .curve import MAX_STAY_HOURS, to_hours
from .features import Features, features_of, for_curve, situations
from .models import predict
from .rates import Rates

# The rates are learnt from the latest departures. Their start moves in strides, because each move is a rebuild.
_TAUGHT_CALLS = 4000
_STRIDE_CALLS = 500


class Estimates(NamedTuple):
    """Hours of stay, as seen at each call's start."""

    served: Floats
    online: Floats
    naive: Floats


class Logbook:
    def __init__(self, context: Context, model: Model) -> None:
        self._context, self._facts = context, context.facts["calls"]
        self.model = model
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

    def serve(self, model: Model) -> None:
        self.model = model
        self._estimates[:] = np.nan

    def at_arrival(self, rows: Rows) -> Estimates:
        """For calls that have arrived, from what was known then."""
        if len(unknown := rows[np.isnan(self._estimates[0, rows])]):
            self._estimates[:, unknown] = self.starting_at(unknown, self.calls["arrival"][unknown])
        return Estimates(*self._estimates[:, rows])

    def starting_at(self, rows: Rows, instants: Floats) -> Estimates:
        features = self.features(rows, instants)
        naive = np.minimum(features.naive_hours, MAX_STAY_HOURS)
        return Estimates(predict(self.model, features), to_hours(features.level), naive)

    def features(self, rows: Rows, instants: Floats) -> Features:
        calls = self.calls.take(rows)
        return features_of(calls, self._situations(calls, instants), instants, self._rates)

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
        skipped = max(0, len(done) - _TAUGHT_CALLS) // _STRIDE_CALLS * _STRIDE_CALLS
        self.taught: Rows = done[skipped:]
        if skipped != self._skipped:
            self._skipped, self._rates = skipped, Rates()
            self._estimates = np.full((len(Estimates._fields), len(calls)), np.nan)
        if len(news := calls.take(self.taught[len(self._rates) :])):
            self._rates.learn(news, for_curve(self._situations(news, news["arrival"])))

    def _situations(self, calls: Calls, instants: Floats) -> Floats:
        context = self._context
        return situations(self.calls, calls, instants, context.calendar, context.settings.berth.use_planned_departure)
