"""Where volumes come from: volume records, or counts of moves."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...core.arrow import pc
from ...core.periods import HOUR, Calendar, Seconds
from ...forecasting.models.ship_work.terminal import BLOCK, CRANE
from ...forecasting.numerics.arrays import Flags, Floats
from ...history.facts import Facts
from ...workload.move_counts import flows_of

# The columns of a move that name a series, with its prefix; and the flows that are series.
_MACHINES, _FLOWS = {"quay_crane": CRANE, "block": BLOCK}, pa.array(["gate", "rail"])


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
    for rows in facts.scan_joined(since, until, ["time", "kind", "quay_crane", "block"]):
        flows, hours = flows_of(rows), calendar.floor(rows["time"].to_numpy(), HOUR)
        cranes, blocks = (pc.binary_join_element_wise(prefix, rows[name], "") for name, prefix in _MACHINES.items())
        for nodes in (cranes, blocks, pc.if_else(pc.is_in(flows, _FLOWS), flows, None)):
            if count := len(times := hours[pc.is_valid(nodes).to_numpy()]):
                yield Readings(nodes.drop_null(), times, np.ones(count), np.zeros(count, bool), np.ones(count, bool))
