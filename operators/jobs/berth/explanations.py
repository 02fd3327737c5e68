"""What moved an estimate, and what a call gave that could not be used."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from ...forecasting.models.handling_rates.calls import NUMBERS
from ...forecasting.models.handling_rates.drivers import DRIVERS
from ...forecasting.models.handling_rates.percentiles import MEDIAN
from ...lineup.call_history import CallHistory
from ...lineup.line_up import ShipForecast
from ...records.types import MOVE_COUNTS

# The optional numbers whose effect has to be learnt. Those of a pair are of use only together.
_PAIRS = (("discharge_40", "load_40"), ("discharge_special", "load_special"))
_LEARNT = (("gross_tonnage",), ("length",), ("vehicles",), ("yard_cranes",), ("weather",), *_PAIRS)
_ENDS = {"position_from", "position_to"}


def drivers_of(ship: ShipForecast) -> dict[str, float]:
    """Hours, largest first. All but `lateness` and `wait` add up to the stay, apart from rounding."""
    stay = ship.stay
    hours = dict(zip(DRIVERS, stay.drivers.tolist(), strict=True))
    hours["progress"] = float(stay.stays[MEDIAN] - stay.drivers.sum()) if stay.basis in ("elapsed", "moves") else 0
    hours |= {"lateness": ship.late_hours, "wait": ship.wait_hours or 0}
    ordered = sorted(hours.items(), key=lambda pair: -abs(pair[1]))
    return {name: round(value, 1) for name, value in ordered if round(value, 1)}


class UnusedFields:
    """It holds until the calls or the model change."""

    def __init__(self, history: CallHistory) -> None:
        self._calls, self._reasons = history.calls, dict(_unusable(history))

    def of(self, ship: ShipForecast) -> dict[str, str]:
        """Each field, with the reason."""
        given = set(compress(NUMBERS, (~np.isnan(self._calls.numbers[:, ship.row])).tolist()))
        if lacking := " and ".join(name for name in MOVE_COUNTS if name not in given):
            return {"call": f"until it has {lacking}, it stays as planned, or else as long as is typical"}
        found = {name: reason for name, reason in self._reasons.items() if name in given}
        for one, other in (*_PAIRS, *(pair[::-1] for pair in _PAIRS)):
            if one in given and other not in given:
                found[one] = f"it needs {other} too"
        if len(ends := given & _ENDS) == 1:
            found.pop("length", None)
            found |= {} if "length" in given else {ends.pop(): "it needs the other end, or the length"}
        if "cranes" in given and 0 < ship.stay.cranes_seen != ship.cranes:
            found["cranes"] = f"the moves show {ship.stay.cranes_seen}, and count for more as the work goes on"
        if "cranes_from_now" in given and ship.stay.basis == "plan":
            found["cranes_from_now"] = "the ship has not berthed, so `cranes` holds"
        return found


def _unusable(history: CallHistory) -> Iterator[tuple[str, str]]:
    past = history.learnt_from
    for group in _LEARNT:
        values = np.sum([past[name] for name in group], axis=0)
        if len(distinct := np.unique(values[~np.isnan(values)])) < 2:
            reason = (
                "it has not varied in this site's past calls" if len(distinct) else "this site's past calls lack it"
            )
            yield from ((name, reason) for name in group)
    for name in history.regressor.ignores:
        yield name, f"the model {history.model.name} does not read it"
