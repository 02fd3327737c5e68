"""How a terminal works its ships, by its own log. Each prior was set by hand, and counts as one call or a few hours."""

from typing import NamedTuple

import numpy as np

from ....core.periods import HOUR, MINUTE
from ...numerics.arrays import Floats
from .terminal import Terminal

# From berthing to the first move, and from the last move to the departure.
_ASSUMED_MARGIN = 40 * MINUTE
# A planning norm for a quay crane's lifts an hour, and the cranes of a middling call.
_ASSUMED_PACE, _ASSUMED_CRANES = 25.0, 3.0
_ASSUMED_VOLATILITY, _PRIOR_HOURS = 0.3, 6
# Of the disturbance to a ship's pace, from one hour to the next.
AUTOCORRELATION = 0.6


class Habits(NamedTuple):
    # In seconds: from berthing to the first move, and from the last move to the departure.
    set_up: float
    cast_off: float
    # The moves that are logged for each that a call states. A log of discharges alone has about a half.
    logged_share: float
    pace: float
    cranes: float
    # The standard deviation of a working ship's hourly lifts, as a share of their mean.
    volatility: float

    @classmethod
    def of(cls, terminal: Terminal) -> "Habits":
        hours, calls = terminal.hours, terminal.calls.join(terminal.worked, rsuffix="_done", how="inner")
        calls["departure"] = calls["departure"].where(calls["departure"] <= terminal.origin)
        whole = calls.loc[calls["arrival"] >= terminal.start]
        ended = whole.loc[whole["departure"].notna() & (whole["moves"] > 0)]
        lifts, gangs = hours["lifts"].to_numpy(float), hours["gangs"].to_numpy(float)
        stated = terminal.calls["cranes"].to_numpy(float)
        return cls(
            max(_median((whole["first"] - whole["arrival"]).to_numpy(float), _ASSUMED_MARGIN), 0),
            max(_median((calls["departure"] - calls["last"]).to_numpy(float), _ASSUMED_MARGIN), 0),
            _median((ended["moves_done"] / ended["moves"]).to_numpy(float), 1),
            (lifts[gangs > 0].sum() + _PRIOR_HOURS * _ASSUMED_PACE) / (gangs.sum() + _PRIOR_HOURS),
            _median(stated[stated > 0], _ASSUMED_CRANES),
            _volatility(terminal),
        )


def _median(values: Floats, prior: float) -> float:
    return float(np.median(np.append(values[~np.isnan(values)], prior)))


def _volatility(terminal: Terminal) -> float:
    """From the changes between a ship's successive hours, leaving out its first and last."""
    rows = terminal.ships.sort_values(["call", "time"])
    moves, call = rows["moves"].to_numpy(float), rows["call"].to_numpy()
    follows = (call[1:] == call[:-1]) & (np.diff(rows["time"].to_numpy()) == HOUR)
    inner = 1 + np.flatnonzero(follows[:-2] & follows[1:-1] & follows[2:])
    if not len(inner):
        return _ASSUMED_VOLATILITY
    variance = np.square(moves[inner + 1] - moves[inner]).mean() / (2 - 2 * AUTOCORRELATION) / moves[inner].mean() ** 2
    return float(np.sqrt((len(inner) * variance + _PRIOR_HOURS * _ASSUMED_VOLATILITY**2) / (len(inner) + _PRIOR_HOURS)))
