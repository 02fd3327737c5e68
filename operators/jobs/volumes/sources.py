"""Where volumes come from: volume records, or counts of moves."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...core.arrow import pc
from ...core.periods import HOUR, Calendar, Seconds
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


def read_moves(facts: Facts, calendar: Calendar, since: int, until: int) -> Iterator[Readings]:
    for rows in facts.scan(since, until, ["time", "quay_crane", "block"]):
        for column, prefix in (("quay_crane", "crane"), ("block", "block")):
            if count := len(named := rows.filter(pc.is_valid(rows[column]))):
                nodes = pc.binary_join_element_wise(prefix, named[column], ":")
                hours = calendar.floor(named["time"].to_numpy(), HOUR)
                yield Readings(nodes, hours, np.ones(count), np.zeros(count, bool), np.ones(count, bool))
