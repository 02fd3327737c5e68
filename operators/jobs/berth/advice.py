"""How many cranes would hold a planned departure."""

import numpy as np

from ...core.periods import HOUR, MINUTE
from ...forecasting.models.handling_rates.regression import MOST_ASSUMED_CRANES, MOST_CRANES
from ...forecasting.numerics.arrays import Floats
from ...lineup.call_history import CallHistory
from ...lineup.line_up import MOST_SHIPS, ShipForecast

# Set by hand: cranes cannot work closer together than this.
_METRES_A_CRANE = 40


class CraneAdvice:
    """Asks the serving model for the stay with each number of cranes. It holds until the calls or the model change."""

    def __init__(self, history: CallHistory, last_event: float) -> None:
        self._history, self._last_event = history, last_event
        # By row: the stay as the call stands, and then with 1 to `MOST_CRANES`.
        self._stays: dict[int, Floats] = {}

    def cranes_needed(self, ships: list[ShipForecast], overrun_minutes: int) -> dict[str, int | None]:
        """For each ship that is expected to overrun, the fewest cranes in all that would do, or None if none would."""
        calls = self._history.calls
        limits = calls["planned_departure"] + overrun_minutes * MINUTE
        counted = (ship for ship in ships[:MOST_SHIPS] if ship.stay.is_counted)
        late = [ship for ship in counted if ship.departure is not None and ship.leaves_at() > limits[ship.row]]
        if not late:
            return {}
        if len(rows := np.array([ship.row for ship in late if ship.row not in self._stays])):
            choices, chosen = np.append(np.nan, np.arange(1, MOST_CRANES + 1)), calls.take(rows)
            starts = np.where(np.isnan(chosen["arrival"]), np.fmax(chosen.start, self._last_event), chosen["arrival"])
            cranes = np.where(np.isnan(choices), chosen["cranes"][:, None], choices).ravel()
            stays = self._history.with_cranes(rows.repeat(len(choices)), starts.repeat(len(choices)), cranes)
            self._stays |= dict(zip(rows.tolist(), stays.reshape(len(rows), -1), strict=True))
        most = np.fmax.reduce(calls["cranes"], initial=MOST_ASSUMED_CRANES)
        return {ship.call: self._fewest(ship, most) for ship in late}

    def _fewest(self, ship: ShipForecast, most: float) -> int | None:
        """More cranes shorten what is left of the stay as they would the whole."""
        calls, stays = self._history.calls, self._stays[ship.row]
        coming = calls["cranes_from_now"][ship.row] if ship.stay.basis != "plan" else 0
        working = min(round(coming) if coming >= 1 else ship.stay.cranes_at_work, MOST_CRANES)
        start = max(ship.berths_at() or 0, ship.stay.clock)
        left = ((ship.leaves_at() or 0) - start) / HOUR
        counts = np.arange(len(stays))
        would_do = (
            (counts > (working or ship.cranes))
            & (counts <= np.fmin(most, calls["length"][ship.row] / _METRES_A_CRANE))
            & (left * stays / stays[working] <= (calls["planned_departure"][ship.row] - start) / HOUR)
        )
        return int(would_do.argmax()) if would_do.any() else None
