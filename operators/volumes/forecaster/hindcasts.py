"""Forecasts of hours already past, made as they would have been: for training, judging and calibrating."""

from collections.abc import Callable, Iterable

import numpy as np

from .arrays import Floats, Ints, spread_evenly
from .past import Past
from .signals import Signals, signals_of
from .state import MEMORY
from .today import Today

Case = tuple[Signals, Floats]


def rows_of(cases: Iterable[Case], columns_of: Callable[[Signals], dict[str, Floats]]) -> dict[str, Floats]:
    """Named columns with a row for each known outcome, which is the column `actual`."""
    parts = []
    for signals, actual in cases:
        is_known, columns = ~np.isnan(actual), columns_of(signals) | {"actual": actual}
        parts.append({name: np.broadcast_to(values, actual.shape)[is_known] for name, values in columns.items()})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def sample_of(past: Past, most: int) -> Past:
    """At most that many nodes, spread evenly from the smallest to the largest."""
    if past.nodes <= most:
        return past
    sizes = np.nansum(past.hours[-7 * 24 :], axis=0)
    return past.of_nodes(np.sort(np.argsort(sizes, kind="stable")[spread_evenly(past.nodes, most)]))


def hindcast(past: Past, today: Today, hours: Ints, leads: Ints) -> Case:
    """Signals from those hours of the day, and what then happened, for the nodes that had reported by then."""
    midnight = today.midnight
    recent = past.slots(midnight - MEMORY, midnight + 24)
    signals = signals_of(today, recent, midnight + hours, leads)
    actual = past.slots(midnight, midnight + int((hours + leads).max()))[hours + leads - 1]
    has_reported = np.maximum.accumulate(~np.isnan(recent), axis=0)[MEMORY + hours - 1] | ~today.profile.is_unseen
    return signals, np.where(has_reported, actual, np.nan)
