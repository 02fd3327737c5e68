"""The check of a running site. It changes no record: what arrives next may explain what looks wrong now."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import Struct

from ..core.arrow import pc
from ..core.periods import DAY
from ..history.history import History
from ..history.spelling import in_force
from ..records.columns import stored_schema
from .findings import SiteRecords
from .names import REFERENCES
from .rules import RULES, findings

# The edges of what is read here are not those of an export.
STORED_RULES = [name for name in RULES if name != "period-ends"]
# The newest blocks of each kind are read up to this many rows, or blocks, which bounds what a check costs.
_MOST_ROWS, _MOST_BLOCKS = 50_000, 120
# With so few volumes retained, a stray date may have made all the others expire into their days.
_FEW_ROWS, _DAYS_BACK = 100, 800


class Doubt(Struct, frozen=True):
    rule: str
    kind: str
    records: int
    text: str


def doubts(history: History) -> list[Doubt]:
    kinds = {kind for rule in RULES.values() for kind in rule.kinds}
    tables = {kind: rows for kind in kinds if (rows := _newest(history, kind))}
    if "volumes" in tables and len(tables["volumes"]) <= _FEW_ROWS:
        tables["volumes"] = _with_expired_days(history, tables["volumes"])
    is_zero, known = history.settings.absent == "zero", history.names()
    records = SiteRecords(tables, history.calendar, absent_is_zero=is_zero, is_stored=True, known_names=known)
    found = findings(records, skipped=RULES.keys() - STORED_RULES)
    return [Doubt(rule, kind, len(finding.rows), finding.text) for rule, kind, finding in found]


def names_of(history: History) -> dict[str, list[str]]:
    """By kind, the names that records which join this history may refer to."""
    return history.names() | {"routes": route_nodes(history.facts["routes"].read()["routes"].to_pylist())}


def route_nodes(plans: Iterable[Iterable[Mapping[str, Any]]]) -> list[str]:
    return list({str(route.get(end)) for plan in plans for route in plan for end in REFERENCES["routes"]})


def _newest(history: History, kind: str) -> pa.Table | None:
    facts, parts, count = history.facts[kind], [], 0
    for block in facts.newest_pages():
        rows, is_kept = block.select(stored_schema(facts.kind).names), in_force(block)
        parts.append(rows if is_kept.all() else rows.filter(is_kept))
        if (count := count + len(parts[-1])) >= _MOST_ROWS or len(parts) == _MOST_BLOCKS:
            break
    return pa.concat_tables(parts[::-1]) if count else None


def _with_expired_days(history: History, volumes: pa.Table) -> pa.Table:
    end = int(history.calendar.wall([pc.min(volumes["time"]).as_py()])[0]) // DAY
    days = history.days.read(end - _DAYS_BACK, end)
    times = history.calendar.from_wall(days["day"].to_numpy().astype(np.int64) * DAY)
    own = {"node": days["node"], "time": times, "volume": days["volume"], "period": np.full(len(days), "day")}
    alike = volumes.take(np.zeros(len(days), int))
    rows = pa.table({name: own.get(name, alike[name]) for name in volumes.column_names})
    return pa.concat_tables([rows.cast(volumes.schema), volumes])
