"""Covariates, of which only the vintages that some origin can use are kept."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.arrow import pc
from ..core.periods import ALL_TIME, DAY, HOUR, Calendar, Seconds
from ..records.kinds import Kind
from .facts import Facts
from .store import Store
from .versions import oldest_first

# Further ahead than this, forecasts are worked out daily. Further back, a value is history whichever revision it is.
_NEAR = 3 * DAY


class Origins(NamedTuple):
    """When a site forecasts: at each period, but only at midnights for times before `daily_before`."""

    calendar: Calendar
    period: int
    daily_before: int


class Vintages(Facts):
    def __init__(self, kind: Kind, store: Store, origins: Callable[[], Origins]) -> None:
        super().__init__(kind, store)
        self._origins = origins

    def thin(self, since: int, until: int) -> bool:
        """For blocks that only daily origins now use. Returns whether any vintage was dropped."""
        return self.drop_rows(lambda rows: ~np.isin(np.arange(len(rows)), self._winners(rows)[0]), since, until)

    def _winners(self, rows: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        kept, aside = super()._winners(rows)
        values = _values_of(rows)
        is_needed = ~_is_withdrawn(rows, values)[kept]
        live = np.flatnonzero(is_needed & ~aside & ~rows["deleted"].to_numpy()[kept])
        is_needed[live] = _is_usable(
            rows.select(["time", "known_from", "value"]).take(kept[live]), values[kept[live]], self._origins()
        )
        return kept[is_needed], aside[is_needed]


def _values_of(rows: pa.Table) -> np.ndarray:
    """The same number for all the vintages of one name, node and time."""
    keys = rows.select(["name", "node", "time"]).to_pandas(strings_to_categorical=True)
    return keys.groupby(list(keys.columns), dropna=False, observed=True, sort=False).ngroup().to_numpy()


def _is_withdrawn(rows: pa.Table, values: np.ndarray) -> np.ndarray:
    """A withdrawal without `known_from` takes every vintage that was sent before it."""
    takes_all = rows["deleted"].to_numpy() & rows["known_from"].is_null().to_numpy()
    if not takes_all.any():
        return takes_all
    rank, last = np.argsort(oldest_first(rows)), np.full(len(rows), -1)
    np.maximum.at(last, values[takes_all], rank[takes_all])
    return rank < last[values]


def _is_usable(rows: pa.Table, values: np.ndarray, origins: Origins) -> np.ndarray:
    """Keeps the last vintage before each origin. Of a run of equal or late ones, it keeps the first and the last.

    The last of a run must stay, or a vintage from within the run that was read out of turn would seem the newest.
    """
    times, known = rows["time"].to_numpy(), pc.fill_null(rows["known_from"], ALL_TIME.first).to_numpy()
    order = np.lexsort((known, values))
    first_use = _first_origins(times, known, origins)
    order = order[~_is_as_next(order, values, first_use)]
    for key in (np.where(known > times + _NEAR, -1, np.arange(len(rows))), rows["value"].to_numpy()):
        is_as_next = _is_as_next(order, values, key)
        order = order[~(is_as_next & np.roll(is_as_next, 1))]
    return np.bincount(order, minlength=len(rows)) > 0


def _first_origins(times: Seconds, known: Seconds, origins: Origins) -> Seconds:
    calendar, is_dated = origins.calendar, known > ALL_TIME.first
    places, distinct = pd.factorize(known * is_dated)
    midnights = calendar.from_wall(-(-calendar.wall(distinct) // DAY) * DAY)[places]
    is_daily = (times - known > _NEAR) | (times < origins.daily_before)
    # A site that forecasts by the day may yet be asked for hours.
    return np.where(is_daily & is_dated, midnights, calendar.ceil(known, min(origins.period, HOUR)))


def _is_as_next(order: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    is_alike = np.zeros(len(order), bool)
    is_alike[:-1] = np.logical_and.reduce([key[order[:-1]] == key[order[1:]] for key in keys])
    return is_alike
