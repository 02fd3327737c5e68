"""What a file tells of its clock, and one record alone cannot: its zone, and the hours when the clocks change."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from ...operators.core.periods import DAY, HOUR, Calendar
from .dates import DATE_LENGTH, LOCAL_LENGTH, seconds_of
from .table import Table, distinct, each, groups_of, listed

# A site's time zone. Rows that name no site ask for "".
ZoneOf = Callable[[str], str]

_TIMES = ("time", "arrival", "departure", "planned_arrival")
# A well-known zone for each usual way of changing the clocks, and for each offset that is no whole hour.
_ZONES = """Europe/London Europe/Berlin Europe/Athens America/New_York America/Chicago America/Denver
    America/Los_Angeles America/Anchorage America/Halifax America/St_Johns America/Santiago Australia/Sydney
    Australia/Darwin Australia/Adelaide Pacific/Auckland Asia/Kolkata Asia/Kathmandu Asia/Tehran Asia/Kabul Asia/Yangon
    Asia/Jerusalem Africa/Cairo""".split()  # noqa: SIM905


def zones_of_offsets(tables: Sequence[Table], is_unstated: Callable[[str], bool]) -> dict[str, str]:
    """By site, a zone in which its times have the offsets that they were written with, unless that is UTC."""
    written: dict[str, tuple[Table, list[str]]] = {}
    for table in tables:
        for times in (table.columns[name] for name in _TIMES if name in table.columns):
            if not any(map(_day_and_offset, distinct(times))):
                continue
            # One time for each day and offset will do.
            sites, days = table.get("site"), each(times, _day_and_offset)
            for row in np.unique(groups_of([sites, days], len(table)), return_index=True)[1].tolist():
                if days[row] and seconds_of([text := str(times[row])]):
                    written.setdefault(str(sites[row]), (table, []))[1].append(text)
    zones = {site: _zone_with(*found) for site, found in written.items() if is_unstated(site)}
    return {site: zone for site, zone in zones.items() if zone}


def _day_and_offset(text: str) -> str:
    return text[:DATE_LENGTH] + text[LOCAL_LENGTH:] if len(text) > LOCAL_LENGTH and text[4] == "-" else ""


def _zone_with(table: Table, texts: list[str]) -> str | None:
    moments = [datetime.fromisoformat(text) for text in texts]
    if not (offsets := [int(offset.total_seconds()) for moment in moments if (offset := moment.utcoffset())]):
        return None
    for zone in (*table.zones, f"Etc/GMT{-offsets[0] // HOUR:+}", *_ZONES):
        with suppress(KeyError, ValueError):
            if all(moment.astimezone(ZoneInfo(zone)).utcoffset() == moment.utcoffset() for moment in moments):
                if zone not in table.zones:
                    table.note(
                        f"no zone is stated, so days and times are those of {zone}, which has the file's offsets "
                        f"({listed(sorted({text[LOCAL_LENGTH:] for text in texts}))}); --timezone names the site's own."
                    )
                return zone
    table.note("the times' offsets fit no one zone, so days and times are those of UTC; --timezone names the site's.")
    return None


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
