"""Days' totals, which outlive the hours: those that were sent, and the sums of hours that have expired."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..core.arrow import pc, split
from ..core.periods import ALL_TIME, DAY, HOUR, Calendar, Span
from ..records.kinds import KINDS
from . import rollup
from .admission import ZONE_REACH
from .facts import Facts
from .parquet import stored_rows, to_parquet
from .rollup import ROLLED, Era
from .spelling import is_aside, is_period
from .store import Store
from .versions import latest_versions

# Five years are then 115 fields, and the block that a live site rewrites stays small.
BLOCK_DAYS = 16
TOTALS = replace(KINDS["volumes"], block_seconds=BLOCK_DAYS * DAY)

_SHOWN = ["node", "day", "volume", "hours"]
_OF_HOURS = ["node", "time", "volume", "period", "deleted", "local"]
_FIRST_DAY, _END_DAY = ALL_TIME.first // DAY, ALL_TIME.last // DAY
# Hours are summed about this many rows at a time, since a large site's whole block takes most of a gigabyte.
_ROWS_AT_ONCE = 200_000


class Days:
    """Jobs use `read` and `scan`. The rest is for the site's history."""

    def __init__(self, store: Store, volumes: Facts, calendar: Calendar) -> None:
        self._store, self._volumes, self._calendar = store, volumes, calendar
        # Every total that was sent. Those of the retained days are among the volumes too.
        self.sent = Facts(TOTALS, store.within("sent"))
        self._rolled = store.within("rolled")
        self._blocks = set(map(int, self._rolled.names()))
        self._eras = store.read("eras", list[Era], [])
        if store.get("eras") is None:
            # Earlier formats kept totals only among the volumes.
            store.write("eras", [])
            if totals := [
                rows.filter(is_total) for rows in volumes.versions() if (is_total := is_period(rows, "day")).any()
            ]:
                self.sent.merge(pa.concat_tables(totals, promote_options="default"))

    def read(self, first_day: int = _FIRST_DAY, end_day: int = _END_DAY) -> pa.Table:
        """`node, day, volume, hours` for each node and local day before `end_day`, ordered by node and then day.

        Days count from 1970. `hours` is how many distinct hours have a record, retained or expired, and is null for a
        total that was sent, which wins. The newest day may be unfinished. Days that expire are not reported as changes.
        """
        rows = pa.concat_tables([ROLLED.empty_table().select(_SHOWN), *self.scan(first_day, end_day)])
        return rows.take(rollup.node_days(rows["node"], rows["day"].to_numpy())[0])

    def scan(self, first_day: int = _FIRST_DAY, end_day: int = _END_DAY) -> Iterator[pa.Table]:
        """As `read`, a block at a time."""
        starts, size = [*self._volumes.starts(), *self.sent.starts()], TOTALS.block_seconds
        near = {(start + reach) // size for start in starts for reach in (-ZONE_REACH, 0, ZONE_REACH, size)}
        for block in sorted(self._blocks | near):
            first, end = max(first_day, block * BLOCK_DAYS), min(end_day, (block + 1) * BLOCK_DAYS)
            if first < end and (rows := self._with_totals(self._summed(block, first, end), first, end)):
                yield rows

    def stored_bytes(self) -> int:
        return self.sent.stored_bytes() + sum(self._rolled.size(str(block)) for block in self._blocks)

    def note(self, rows: pa.Table) -> Span | None:
        """Follows a merge of volumes, or their expiry on arrival. Returns the span of the totals that changed."""
        is_total = is_period(rows, "day")
        return self.sent.merge(rows.filter(is_total)).span if is_total.any() else None

    def is_counted(self, rows: pa.Table) -> np.ndarray:
        """Which rows are for hours, or parts of hours, that a day's sum already holds."""
        is_counted, hourly = np.zeros(len(rows), bool), np.flatnonzero(is_period(rows, "hour"))
        for block, hours in self._by_block(rows.take(hourly), position=hourly) if self._blocks else ():
            if block in self._blocks:
                is_counted[hours["position"].to_numpy()] = rollup.is_counted(self._block(block), hours)
        return is_counted

    def roll_up(self, until: int, late: pa.Table | None = None) -> None:
        """Adds the retained hours before `until`, which are about to expire, and the `late` ones that never were."""
        for rows in _gathered(map(_hours_in, self._expiring(until, late))):
            for block, hours in self._by_block(rows):
                self._put(block, rollup.with_hours(self._block(block), hours))

    def drop_before(self, instant: int) -> None:
        """Drops the blocks that end by `instant`."""
        self.sent.drop_before(instant)
        for block in [block for block in self._blocks if block < instant // TOTALS.block_seconds]:
            self._put(block, None)

    def starts(self) -> list[int]:
        return sorted({*self.sent.starts(), *(block * TOTALS.block_seconds for block in self._blocks)})

    def leave_zone(self) -> None:
        """Keeps the sums as they were cut, and removes the totals that were sent, to be placed again."""
        self._store.write("eras", self._eras_so_far())
        self._store.within("sent").clear()

    def take_sums(self, other: "Days") -> Span | None:
        """Returns the span that they cover."""
        if not other._blocks:
            return None
        is_same_zone = other._calendar.zone.key == self._calendar.zone.key
        eras = other._eras if is_same_zone else other._eras_so_far()
        self._eras = [Era(*era) for era in sorted((dict(eras) | dict(self._eras)).items())]
        self._store.write("eras", self._eras)
        for block in sorted(other._blocks):
            if self._rolled.get(str(block)) != other._rolled.get(str(block)):
                self._put(block, rollup.joined(self._block(block), other._block(block)))
        return Span(min(other._blocks) * TOTALS.block_seconds - DAY, (max(other._blocks) + 1) * TOTALS.block_seconds)

    def _eras_so_far(self) -> list[Era]:
        if not self._blocks:
            return []
        end_day = pc.max(self._block(max(self._blocks))["day"]).as_py() + 1
        is_new = not self._eras or end_day > self._eras[-1].end_day
        return [*self._eras, Era(end_day, self._calendar.zone.key)] if is_new else self._eras

    def _by_block(self, hours: pa.Table, **more: np.ndarray) -> Iterator[tuple[int, pa.Table]]:
        placed = rollup.in_days(hours, self._eras, self._calendar)
        for name, values in more.items():
            placed = placed.append_column(name, [values])
        return split(placed, placed["day"].to_numpy() // BLOCK_DAYS)

    def _expiring(self, until: int, late: pa.Table | None) -> Iterator[pa.Table]:
        """In the order of time: each retained block with the late rows of its time, and the runs of those between."""
        starts = np.array(self._volumes.starts(until=until), np.int64)
        arrived = {}
        if late:
            times, ends = late["time"].to_numpy(), starts + self._volumes.kind.block_seconds
            edges = np.union1d(times - times % TOTALS.block_seconds, np.append(starts, ends))
            arrived = dict(split(late, edges[np.searchsorted(edges, times, "right") - 1]))
        for start in sorted({*starts.tolist(), *arrived}):
            retained = self._volumes.versions(None if start in arrived else _OF_HOURS, start, min(start + 1, until))
            if start in arrived:
                rows = pa.concat_tables([*retained, arrived[start]], promote_options="default")
                kept, aside = latest_versions(TOTALS, rows)
                yield rows.take(kept[~aside]).sort_by([("time", "ascending"), ("id", "ascending")])
            else:
                yield from retained

    def _summed(self, block: int, first_day: int, end_day: int) -> pa.Table:
        """The block's sums, which for those days take in the retained hours."""
        since, until = self._calendar.from_wall([first_day * DAY, end_day * DAY]).tolist()
        reach, size = ZONE_REACH if self._eras else HOUR, self._volumes.kind.block_seconds
        retained = self._volumes.versions(_OF_HOURS, since=since - reach - size + 1, until=until + reach)
        rolled = None
        for rows in _gathered(map(_hours_in, retained)):
            rolled, hours = self._block(block) if rolled is None else rolled, dict(self._by_block(rows)).get(block)
            rolled = rollup.with_hours(rolled, hours) if hours else rolled
        return _known(self._block(block, _SHOWN) if rolled is None else rolled)

    def _with_totals(self, summed: pa.Table, first_day: int, end_day: int) -> pa.Table:
        totals = self.sent.read((first_day - 1) * DAY, (end_day + 1) * DAY, ["node", "time", "volume"])
        midnights, places = np.unique(totals["time"].to_numpy(), return_inverse=True)
        days = (self._calendar.wall(midnights) // DAY).astype(np.int32)[places]
        sent = pa.table([totals["node"], days, totals["volume"], pa.nulls(len(totals), pa.int16())], _SHOWN)
        rows = pa.concat_tables([sent, summed])
        days = rows["day"].to_numpy()
        rows = rows.filter((days >= first_day) & (days < end_day))
        if not totals:
            return rows
        firsts, places = rollup.node_days(rows["node"], rows["day"].to_numpy())
        # Totals with different ids are parts of one.
        counts = rows["hours"].is_null().to_numpy()
        counts[firsts] = True
        volume = np.bincount(places, rows["volume"].to_numpy() * counts, len(firsts)).astype(float)
        return rows.take(firsts).set_column(_SHOWN.index("volume"), "volume", [volume])

    def _block(self, block: int, columns: list[str] = ROLLED.names) -> pa.Table:
        data = self._rolled.get(str(block))
        return rollup.upgraded(stored_rows(data, columns)) if data else ROLLED.empty_table()

    def _put(self, block: int, rolled: pa.Table | None) -> None:
        self._rolled.put(str(block), None if rolled is None else to_parquet(rolled))
        self._blocks = self._blocks - {block} if rolled is None else self._blocks | {block}


def _hours_in(rows: pa.Table) -> pa.Table:
    return rows.select(_OF_HOURS).filter(is_period(rows, "hour") & ~is_aside(rows))


def _known(rolled: pa.Table) -> pa.Table:
    """Leaves out days whose hours were all withdrawn."""
    return rolled.select(_SHOWN).filter(pc.greater(rolled["hours"], 0))


def _gathered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    parts, count = list[pa.Table](), 0
    for table in filter(len, tables):
        parts.append(table)
        if (count := count + len(table)) >= _ROWS_AT_ONCE:
            yield pa.concat_tables(parts)
            parts, count = [], 0
    if parts:
        yield pa.concat_tables(parts)
