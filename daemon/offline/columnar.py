"""Volumes or covariates, checked at the cost of their distinct values. Millions of rows repeat a few thousand."""

import numpy as np
import pyarrow as pa

from ...operators.records.columns import stored_schema
from ...operators.records.decode import Decoded, Provenance, decode_rows
from ...operators.records.kinds import Kind
from ..files.source import TableRows
from ..files.table import Table, groups_of

# By kind, the parts of a record. Its checks look at the fields of one part at a time.
PARTS = {
    "volumes": (("site",), ("node",), ("time", "period"), ("volume", "deleted"), ("id",)),
    "covariates": (("site",), ("name", "node"), ("time",), ("known_from",), ("value", "deleted")),
}
_ANY_TIME = "2000-01-01T00:00:00Z"
_SOUND = {
    "volumes": {"node": "any", "time": _ANY_TIME, "volume": 0},
    "covariates": {"name": "any", "time": _ANY_TIME, "value": 0},
}


def decode_columns(kind: Kind, source: Provenance, table: Table, default_site: str) -> Decoded:
    """Gives what `decode_rows` gives, by handing it each part's distinct values in a record that is otherwise sound."""
    columns: dict[str, pa.ChunkedArray | pa.Array | np.ndarray] = {}
    is_sound = np.ones(len(table), bool)
    of_site: dict[str, np.ndarray] = {}
    local = np.zeros(len(table), np.uint8)
    for fields in PARTS[kind.name]:
        cells = {name: table.columns[name] for name in fields if name in table.columns}
        groups = groups_of(list(cells.values()), len(table))
        examples = np.zeros(groups.max() + 1, int)
        examples[groups] = np.arange(len(table))
        values = Table("", np.arange(len(examples)), {name: column[examples] for name, column in cells.items()})
        others = {name: value for name, value in _SOUND[kind.name].items() if name not in fields}
        sites = decode_rows(kind, source, ((n, others | row) for n, row in TableRows(values)), default_site).sites
        if not sites:
            return decode_rows(kind, source, TableRows(table), default_site)
        checked = pa.concat_tables(sites.values())
        places = np.full(len(examples), -1)
        places[checked["offset"].to_numpy()] = np.arange(len(checked))
        is_sound &= (places := places[groups]) >= 0
        columns |= {name: checked[name].take(places.clip(0)) for name in fields if name != "site"}
        local |= checked["local"].to_numpy()[places]
        if "site" in fields:
            of_site = {site: np.isin(groups, rows["offset"].to_numpy()) for site, rows in sites.items()}
    whole = pa.table(columns | {"local": local} | _origins(source, table.lines)).select(stored_schema(kind).names)
    faulty = Table(table.name, table.lines, table.columns)
    faulty.keep(~is_sound)
    chosen = ((site, is_its & is_sound) for site, is_its in of_site.items())
    return Decoded(
        {site: whole if is_own.all() else whole.filter(is_own) for site, is_own in chosen if is_own.any()},
        decode_rows(kind, source, TableRows(faulty), default_site).rejections,
    )


def _origins(source: Provenance, lines: np.ndarray) -> dict[str, pa.Array | np.ndarray]:
    count = len(lines)
    return {
        "sent": np.full(count, source.sent),
        "topic": pa.repeat(source.topic, count),
        "partition": np.full(count, source.partition, np.int32),
        "offset": lines,
        # A wide table's line gives many records.
        "place": (np.arange(count) - np.searchsorted(lines, lines)).astype(np.int32),
        "appended": np.full(count, source.sent // 1000),
    }
