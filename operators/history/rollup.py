"""Sums hours into days, and notes which five minutes each sum holds, so that none is ever added twice."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.arrow import pc
from ..core.periods import DAY, HOUR, MINUTE, Calendar

# The shortest period that volumes may have. An hour's slots are the low bits of one 16-bit word.
SLOT = 5 * MINUTE
# The top bit of that word says that the hour has a volume, and not only withdrawals.
_KNOWN = np.uint16(0x8000)
# A day has a word for each hour since its midnight. Further words are for hours that a change of zone has left over.
_DAY_WORDS = 26

ROLLED = pa.schema(
    {
        "node": pa.string(),
        "day": pa.int32(),
        "volume": pa.float64(),
        "hours": pa.int16(),
        "zone": pa.string(),
        # The words, little-endian. Most days have the same, so they take little room.
        "slots": pa.binary(),
    }
)


class Era(NamedTuple):
    """The days before `end_day`, and after any earlier era, were cut in this zone."""

    end_day: int
    zone: str


def upgraded(rolled: pa.Table) -> pa.Table:
    """Format 3 held the words as lists."""
    if "slots" not in rolled.column_names or rolled["slots"].type == pa.binary():
        return rolled
    words = pc.list_flatten(rolled["slots"]).to_numpy().reshape(len(rolled), -1)
    return rolled.set_column(ROLLED.get_field_index("slots"), "slots", _as_bytes(words))


def in_days(rows: pa.Table, eras: Sequence[Era], calendar: Calendar) -> pa.Table:
    """Gives hourly rows their `day`, its `zone`, and their `word` and `bit` in it.

    A time without an offset has the same day in any zone. Hours that lie between an era's end and the next zone's
    midnight go to the first day after the era, so the days of an era stay as they were cut and no hour is lost.
    """
    times, is_reading = rows["time"].to_numpy(), (rows["local"].to_numpy() & 1).astype(bool)
    distinct, places = pd.factorize(times)[::-1]
    readings = calendar.wall(distinct) // DAY
    days, elapsed = readings[places], (distinct - calendar.from_wall(readings * DAY))[places]
    zones, is_open, first_day = np.full(len(rows), len(eras)), ~is_reading, None
    for number, (end_day, zone) in enumerate([*eras, (None, calendar.zone.key)] if eras else ()):
        cut = Calendar(zone)
        own = cut.wall(distinct) // DAY
        own = own if first_day is None else np.maximum(own, first_day)
        is_its = is_open if end_day is None else is_open & (own < end_day)[places]
        days = np.where(is_its, own[places], days)
        elapsed = np.where(is_its, (distinct - cut.from_wall(own * DAY))[places], elapsed)
        zones[is_its], is_open, first_day = number, is_open & ~is_its, end_day
    hour, rest = np.divmod(elapsed, HOUR)
    placed = {
        "day": days.astype(np.int32),
        "zone": pa.array([*(era.zone for era in eras), calendar.zone.key]).take(zones),
        "word": np.where(hour < 0, _DAY_WORDS - 1 - hour, hour),
        "bit": (1 << rest // SLOT).astype(np.uint16),
    }
    return pa.table({name: rows[name] for name in ("node", "volume", "deleted")} | placed)


def is_counted(rolled: pa.Table, hours: pa.Table) -> np.ndarray:
    """Which of `in_days`' rows fall in five minutes that a day's sum already holds."""
    _, _, of_hours, slots = _aligned(rolled, hours)
    return (slots[of_hours, hours["word"].to_numpy()] & hours["bit"].to_numpy()) > 0


def with_hours(rolled: pa.Table, hours: pa.Table) -> pa.Table:
    """Adds those of `in_days`' rows that are not counted yet."""
    days, of_rolled, of_hours, slots = _aligned(rolled, hours)
    cells, bits = of_hours * slots.shape[1] + hours["word"].to_numpy(), hours["bit"].to_numpy()
    is_new = ((slots.ravel()[cells] & bits) == 0) & ~hours["deleted"].to_numpy()
    np.bitwise_or.at(slots.ravel(), cells, bits | is_new * _KNOWN)
    volume = np.zeros(len(days))
    volume[of_rolled] = rolled["volume"].to_numpy()
    # One at a time and in order, so that a day sums to the very same figure however its hours were divided.
    np.add.at(volume, of_hours[is_new], hours["volume"].to_numpy()[is_new])
    return _table(days, volume, slots)


def joined(rolled: pa.Table, other: pa.Table) -> pa.Table:
    """Two copies of a day add up if they share no slot. Otherwise the fuller one stands, and of equals the other."""
    days, ours, theirs, slots = _aligned(rolled, other)
    volume, added = np.zeros(len(days)), _slots_of(other, slots.shape[1])
    volume[ours] = rolled["volume"].to_numpy()
    is_apart = _counts(slots[theirs] & added) == 0
    is_taken = is_apart | (_counts(added) >= _counts(slots[theirs]))
    places, is_apart = theirs[is_taken], is_apart[is_taken]
    volume[places] = volume[places] * is_apart + other["volume"].to_numpy()[is_taken]
    slots[places] = slots[places] * is_apart[:, None] | added[is_taken]
    return _table(days, volume, slots)


def node_days(nodes: pa.ChunkedArray, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each node and day, in the order of node and then day, and each row's place among those."""
    coded = pc.dictionary_encode(nodes.combine_chunks())
    ranks = pc.rank(coded.dictionary).to_numpy().astype(np.int64)[coded.indices.to_numpy()]
    places, keys = pd.factorize((ranks << 32) + days, sort=True)
    firsts = np.full(len(keys), len(days))
    np.minimum.at(firsts, places, np.arange(len(days)))
    return firsts, places


def _aligned(rolled: pa.Table, added: pa.Table) -> tuple[pa.Table, np.ndarray, np.ndarray, np.ndarray]:
    """All the days of both, where each one's rows lie among them, and the slots that `rolled` holds."""
    both = pa.concat_tables(rows.select(["node", "day", "zone"]) for rows in (rolled, added))
    firsts, places = node_days(both["node"], both["day"].to_numpy())
    slots = np.zeros((len(firsts), max(_width(rolled), _width(added))), np.uint16)
    slots[places[: len(rolled)]] = _slots_of(rolled, slots.shape[1])
    return both.take(firsts), places[: len(rolled)], places[len(rolled) :], slots


def _width(rows: pa.Table) -> int:
    if not len(rows):
        return 0
    return len(rows["slots"][0].as_py()) // 2 if "slots" in rows.column_names else pc.max(rows["word"]).as_py() + 1


def _slots_of(rolled: pa.Table, width: int) -> np.ndarray:
    coded = pc.dictionary_encode(rolled["slots"].combine_chunks())
    distinct = np.frombuffer(b"".join(coded.dictionary.to_pylist()), "<u2")
    slots = distinct.reshape(len(coded.dictionary), _width(rolled))[coded.indices.to_numpy()]
    return np.pad(slots, ((0, 0), (0, width - slots.shape[1])))


def _counts(slots: np.ndarray) -> np.ndarray:
    return np.unpackbits((slots & ~_KNOWN).view(np.uint8), axis=1).sum(axis=1)


def _table(days: pa.Table, volume: np.ndarray, slots: np.ndarray) -> pa.Table:
    hours = (slots >= _KNOWN).sum(axis=1).astype(np.int16)
    return pa.table([days["node"], days["day"], volume, hours, days["zone"], _as_bytes(slots)], schema=ROLLED)


def _as_bytes(slots: np.ndarray) -> pa.Array:
    words = pa.py_buffer(np.ascontiguousarray(slots, "<u2"))
    return pa.Array.from_buffers(pa.binary(2 * slots.shape[1]), len(slots), [None, words]).cast(pa.binary())
