"""Forecasts of hours already past, made as they would have been: for training, judging and calibrating."""

from collections.abc import Callable, Iterable

import numpy as np

from ...numerics.arrays import Columns, Flags, Floats, Ints, spread_evenly
from .past import Past
from .signals import Signals, signals_of
from .state import MEMORY
from .today import Today

Case = tuple[Signals, Floats]


def rows_of(cases: Iterable[Case], columns_of: Callable[[Signals], Columns]) -> Columns:
    """Named columns with a row for each known outcome, which is the column `actual`."""
    parts = []
    for signals, actual in cases:
        is_known, columns = ~np.isnan(actual), columns_of(signals) | {"actual": actual}
        parts.append({name: np.broadcast_to(values, actual.shape)[is_known] for name, values in columns.items()})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def sample_of(past: Past, most: int) -> Past:
    """A snapshot of at most that many nodes, spread evenly from the smallest to the largest."""
    if past.nodes <= most:
        return past.of_nodes(np.arange(past.nodes))
    sizes = np.nansum(past.slots(max(past.end_day - 7, past.first_day) * 24, past.end_day * 24), axis=0)
    return past.of_nodes(np.sort(np.argsort(sizes, kind="stable")[spread_evenly(past.nodes, most)]))


def hindcast(past: Past, today: Today, hours: Ints, leads: Ints) -> Case:
    """Signals from those hours of the day, and what then happened."""
    signals = past_signals(past, today, hours, leads)
    return signals, outcomes_of(past, signals.targets, had_reported(signals))


def past_signals(past: Past, today: Today, hours: Ints, leads: Ints) -> Signals:
    recent = past.slots(today.midnight - MEMORY, today.midnight + 24)
    return signals_of(today, recent, today.midnight + hours, leads)


def had_reported(signals: Signals) -> Flags:
    """Only a node that had reported by the origin would have had a forecast."""
    today = signals.today
    lately = np.maximum.accumulate(~np.isnan(signals.recent), axis=0)
    return lately[MEMORY + signals.origins - today.midnight - 1] | ~today.profile.is_unseen


def outcomes_of(past: Past, targets: Ints, is_scored: Flags) -> Floats:
    first = int(targets.min())
    return np.where(is_scored, past.slots(first, int(targets.max()) + 1)[targets - first], np.nan)
