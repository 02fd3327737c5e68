"""Which of a record's versions wins: last write wins, in the order of their origins.

Where the source numbers its own versions, that order comes first.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.arrow import pc
from ..records.columns import ORIGIN, SCALE, VERSION
from ..records.decode import Provenance
from ..records.kinds import Kind
from .spelling import is_aside, spelling_of


def oldest_first(rows: pa.Table) -> np.ndarray:
    return pc.sort_indices(rows, [(name, "ascending") for name in ORIGIN.names]).to_numpy().astype(np.intp)


def origin_of(row: Mapping[str, Any]) -> Provenance:
    return Provenance(*(row[name] for name in ORIGIN.names))


def sent_by(rows: pa.Table, origin: Provenance) -> np.ndarray:
    """Which rows have this origin or an earlier one."""
    is_earlier = np.ones(len(rows), bool)
    for name, value in reversed(list(zip(ORIGIN.names, origin, strict=True))):
        is_earlier = pc.less(rows[name], value).to_numpy() | (pc.equal(rows[name], value).to_numpy() & is_earlier)
    return is_earlier


def latest_versions(kind: Kind, rows: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """The position of the last version in each spelling, oldest first, and which of those are set aside."""
    order = oldest_first(rows)
    if VERSION in rows.column_names:
        order = _by_own_versions(kind, rows, order)
    rank = np.empty(len(rows), np.intp)
    rank[order] = np.arange(len(rows))
    identity, spelling = _identity(kind, rows), _unless_lasting(kind, rows, spelling_of(kind, rows))
    kept = order[np.sort(_highest(pa.table({**identity, **spelling, "rank": rank})))]
    aside = is_aside(rows)[kept]
    if spelling and not aside.all():
        winners = order[_highest(pa.table({**identity, "rank": rank}).take(kept[~aside]))]
        aside = ~np.isin(kept, winners)
    return kept, aside


def identity_numbers(kind: Kind, rows: pa.Table) -> np.ndarray:
    """For each row, the position of the first row that has its identity."""
    keys = _identity(kind, rows)
    groups = pa.table({**keys, "row": np.arange(len(rows))}).group_by(list(keys), use_threads=False)
    found = groups.aggregate([("row", "list"), ("row", "min")])
    members = found["row_list"].combine_chunks()
    numbers = np.empty(len(rows), np.intp)
    numbers[members.flatten().to_numpy()] = found["row_min"].take(pc.list_parent_indices(members)).to_numpy()
    return numbers


def _by_own_versions(kind: Kind, rows: pa.Table, order: np.ndarray) -> np.ndarray:
    """The rows of one identity and scale trade their places in `order`, so that their versions rise."""
    keys = pa.table({"identity": identity_numbers(kind, rows), SCALE: rows[SCALE], VERSION: rows[VERSION]}).take(order)
    by_origin, by_version = (
        pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names[:count]]).to_numpy()
        for count in (2, 3)
    )
    traded = order.copy()
    traded[by_origin] = order[by_version]
    return traded


def _identity(kind: Kind, rows: pa.Table) -> dict[str, Any]:
    keys = _unless_lasting(kind, rows, {name: rows[name] for name in kind.identity})
    if kind.lasting_id:
        keys[kind.lasting_id] = rows[kind.lasting_id]
    return keys or {"site": np.zeros(len(rows), bool)}


def _unless_lasting(kind: Kind, rows: pa.Table, keys: dict[str, Any]) -> dict[str, Any]:
    """Nothing else tells apart the rows that have a lasting id."""
    if kind.lasting_id is None or rows[kind.lasting_id].null_count == len(rows):
        return keys
    if not rows[kind.lasting_id].null_count:
        return {}
    has_id = pc.is_valid(rows[kind.lasting_id])
    return {name: pc.if_else(has_id, pa.scalar(None, values.type), values) for name, values in keys.items()}


def _highest(ranked: pa.Table) -> np.ndarray:
    """Of the last column, among rows that are alike in the others. Arrow's grouping is slower for so many groups."""
    groups = np.zeros(len(ranked), np.int64)
    for column in ranked.columns[:-1]:
        coded = pc.dictionary_encode(column.combine_chunks(), null_encoding="encode")
        if len(coded.dictionary) > 1:
            groups = pd.factorize(groups * len(coded.dictionary) + coded.indices.to_numpy())[0]
    highest = np.zeros(groups.max(initial=-1) + 1, np.intp)
    np.maximum.at(highest, groups, ranked["rank"].to_numpy())
    return highest
