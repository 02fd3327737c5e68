"""Local times on the days when the clocks change. A file's order tells what one record alone cannot."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ...operators.core.periods import DAY, Calendar
from .dates import LOCAL_LENGTH
from .table import Table, distinct, each

# A site's time zone. Rows that name no site ask for "".
ZoneOf = Callable[[str], str]


def settle_clock_changes(table: Table, kind: str, zone_of: ZoneOf) -> None:
    if kind not in ("volumes", "moves", "covariates") or "time" not in table.columns:
        return
    zones = each(table.get("site"), zone_of)
    is_void = np.zeros(len(table), bool)
    for zone in set(distinct(zones)) - {"UTC"}:
        calendar = Calendar(zone)
        rows = np.flatnonzero((zones == zone) & each(table.columns["time"], _is_local, bool))
        codes, texts = pd.factorize(table.columns["time"][rows])
        wall = np.array(texts, "datetime64[s]").astype(np.int64)
        first, second = calendar.from_wall(wall, "first"), calendar.from_wall(wall, "second")
        if kind != "moves":
            skipped = rows[(calendar.wall(first) != wall)[codes]]
            is_void[skipped] = np.isin(table.get("volume")[skipped], np.array([0, ""], object))
        if not (is_twice := (first != second)[codes]).any():
            continue
        # Some exports put the newest row first.
        direction = 1 if np.sign(np.diff(wall[codes])).sum() >= 0 else -1
        rows, codes = rows[is_twice][::direction], codes[is_twice][::direction]
        passes = (_passes_of_moves if kind == "moves" else _passes_of_volumes)(table, rows, wall[codes])
        if (is_settled := passes > 0).any():
            instants = np.where(passes == 1, first[codes], second[codes])[is_settled]
            table.columns["time"][rows[is_settled]] = calendar.texts(instants)
            table.note(f"the hour that the clocks repeat in {zone} is told apart by the order of the rows.")
    table.keep(~is_void)


def _is_local(text: str) -> bool:
    return len(text) == LOCAL_LENGTH and text[10] == "T" and "1900" <= text < "2200"


def _passes_of_volumes(table: Table, rows: np.ndarray, wall: np.ndarray) -> np.ndarray:
    """1 or 2 for the first or second time that the clock showed this, and 0 where that cannot be told."""
    alike = pd.Series(wall).groupby([*(table.get(name)[rows] for name in ("site", "node", "name", "known_from")), wall])
    return np.where(alike.transform("size") == 2, alike.cumcount() + 1, 0)


def _passes_of_moves(table: Table, rows: np.ndarray, wall: np.ndarray) -> np.ndarray:
    """In a log that is in order, the time goes back exactly once."""
    night = [table.get("site")[rows], wall // DAY]
    turns = (pd.Series(wall).groupby(night).diff() < 0).groupby(night)
    return np.where(turns.transform("sum") == 1, turns.cumsum() + 1, 0)
