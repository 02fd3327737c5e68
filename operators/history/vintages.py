"""Covariates, of which only the vintages that some origin can use are kept."""

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.arrow import pc
from ..core.periods import ALL_TIME, DAY, HOUR, Calendar, Seconds, Span
from ..records.kinds import KINDS
from .facts import Facts
from .rollup import SLOT
from .store import Store
from .versions import oldest_first

# Origins may come every five minutes for the next hours, hourly for the next days, and daily beyond.
# A value that was revised more than `_NEAR` after its time is history, whichever revision it is.
_IMMINENT, _NEAR = 6 * HOUR, 3 * DAY


class Vintages(Facts):
    """`store` is the history's own."""

    def __init__(self, store: Store, calendar: Calendar) -> None:
        super().__init__(KINDS["covariates"], store.within("facts/covariates"))
        self._marks, self._calendar = store, calendar
        self._daily_before = store.read("thinned_until", int, ALL_TIME.first)

    def thin_before(self, instant: int) -> Span | None:
        """Earlier hours have expired, so only daily origins are left there. Returns the span, if it changed."""
        since, self._daily_before = self._daily_before, instant - instant % self.kind.block_seconds
        self._marks.write("thinned_until", until := self._daily_before)
        has_dropped = self.drop_rows(lambda rows: ~np.isin(np.arange(len(rows)), self._winners(rows)[0]), since, until)
        return Span(self.starts()[0], until) if has_dropped else None

    def _winners(self, rows: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        kept, aside = super()._winners(rows)
        values = _values_of(rows)
        is_needed = ~_is_withdrawn(rows, values)[kept]
        live = np.flatnonzero(is_needed & ~aside & ~rows["deleted"].to_numpy()[kept])
        times, figures = (rows[name].take(kept[live]).to_numpy() for name in ("time", "value"))
        known = pc.fill_null(rows["known_from"], ALL_TIME.first).to_numpy()[kept[live]]
        is_needed[live] = _is_usable(values[kept[live]], times, known, self._first_origins(times, known), figures)
        return kept[is_needed], aside[is_needed]

    def _first_origins(self, times: Seconds, known: Seconds) -> Seconds:
        calendar, is_dated = self._calendar, known > ALL_TIME.first
        places, distinct = pd.factorize(known * is_dated)
        midnights = calendar.from_wall(-(-calendar.wall(distinct) // DAY) * DAY)[places]
        is_daily = is_dated & ((times - known > _NEAR) | (times < self._daily_before))
        is_hourly = np.abs(times - known) > _IMMINENT
        return np.select([is_daily, is_hourly], [midnights, calendar.ceil(known, HOUR)], calendar.ceil(known, SLOT))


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


def _is_usable(
    values: np.ndarray, times: Seconds, known: Seconds, first_use: Seconds, figures: np.ndarray
) -> np.ndarray:
    """Keeps the last vintage before each origin. Of a run of equal or late ones, it keeps the first and the last.

    The last of a run must stay, or a vintage from within the run that was read out of turn would seem the newest.
    """
    order = np.lexsort((known, values))
    order = order[~_is_as_next(order, values, first_use)]
    for key in (np.where(known > times + _NEAR, -1, np.arange(len(values))), figures):
        is_as_next = _is_as_next(order, values, key)
        order = order[~(is_as_next & np.roll(is_as_next, 1))]
    return np.bincount(order, minlength=len(values)) > 0


def _is_as_next(order: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    is_alike = np.zeros(len(order), bool)
    is_alike[:-1] = np.logical_and.reduce([key[order[:-1]] == key[order[1:]] for key in keys])
    return is_alike
