"""What moved an estimate, and what a call gave that could not be used."""

from collections.abc import Iterator

import numpy as np

from ...forecasting.models.handling_rates.drivers import DRIVERS
from ...forecasting.models.handling_rates.percentiles import MEDIAN
from ...lineup.call_history import CallHistory
from ...lineup.line_up import ShipForecast

# The optional numbers whose effect has to be learnt. Those of one group are of use only together.
_LEARNT = (
    *(("gross_tonnage",), ("length",), ("vehicles",), ("yard_cranes",), ("weather",)),
    *(("discharge_40", "load_40"), ("discharge_special", "load_special")),
)
_ENDS = ("position_from", "position_to")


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

        def has(name: str) -> bool:
            return not np.isnan(self._calls[name][ship.row])

        found = {name: reason for name, reason in self._reasons.items() if has(name)}
        for group in _LEARNT:
            if absent := [name for name in group if not has(name)]:
                found |= {name: f"it needs {absent[0]} too" for name in group if has(name)}
        if len(ends := list(filter(has, _ENDS))) == 1:
            found.pop("length", None)
            found |= {} if has("length") else {ends[0]: "it needs the other end, or the length"}
        if has("cranes") and 0 < ship.stay.cranes_seen != ship.cranes:
            found["cranes"] = f"the moves show {ship.stay.cranes_seen}, and count for more as the work goes on"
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
