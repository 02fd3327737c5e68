"""Volumes as a job's table takes them."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from ...core.arrow import pc
from ...core.periods import Calendar, Seconds
from ...forecasting.numerics.arrays import Flags, Floats
from ...history.facts import Facts


class Readings(NamedTuple):
    nodes: pa.ChunkedArray
    times: Seconds
    amounts: Floats
    # Where a reading is a whole day's.
    is_total: Flags
    # Where a reading is only a part of its period.
    is_part: Flags


def read_volumes(facts: Facts, calendar: Calendar, seconds: int, since: int, until: int) -> Iterator[Readings]:
    for rows in facts.scan(since, until, ["node", "time", "volume", "period", "id"]):
        is_total = pc.equal(rows["period"], "day").to_numpy()
        times = rows["time"].to_numpy()
        is_part = pc.is_valid(rows["id"]).to_numpy() | (times != calendar.floor(times, seconds))
        yield Readings(rows["node"], times, rows["volume"].to_numpy(), is_total, is_part)
