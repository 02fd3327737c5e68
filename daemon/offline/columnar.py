"""A table of volumes, checked at the cost of its distinct values. Millions of rows repeat a few thousand."""

import numpy as np
import pyarrow as pa

from ...operators.records.columns import stored_schema
from ...operators.records.decode import Decoded, Provenance, decode_rows
from ...operators.records.kinds import KINDS
from ..files.source import TableRows
from ..files.table import Table, groups_of

_KIND = KINDS["volumes"]
# A record's checks look at the fields of one part at a time. Each part has the stored columns that it decides.
_PARTS = {
    ("site",): (),
    ("node",): ("node",),
    ("time", "period"): ("time", "period", "local"),
    ("volume", "deleted"): ("volume", "deleted"),
    ("id",): ("id",),
}
_SOUND = {"node": "any", "time": "2000-01-01T00:00:00", "volume": 0}


def decode_volumes(source: Provenance, table: Table, default_site: str) -> Decoded:
    """Gives what `decode_rows` gives, by handing it each part's distinct values in a record that is otherwise sound."""
    columns: dict[str, pa.ChunkedArray | pa.Array | np.ndarray] = {}
    is_sound = np.ones(len(table), bool)
    of_site: dict[str, np.ndarray] = {}
    for fields, stored in _PARTS.items():
        cells = {name: table.columns[name] for name in fields if name in table.columns}
        groups = groups_of(list(cells.values()), len(table))
        examples = np.zeros(groups.max() + 1, int)
        examples[groups] = np.arange(len(table))
        values = Table("", np.arange(len(examples)), {name: column[examples] for name, column in cells.items()})
        others = {name: value for name, value in _SOUND.items() if name not in fields}
        sites = decode_rows(_KIND, source, ((n, others | row) for n, row in TableRows(values)), default_site).sites
        if not sites:
            return decode_rows(_KIND, source, TableRows(table), default_site)
        checked = pa.concat_tables(sites.values())
        places = np.full(len(examples), -1)
        places[checked["offset"].to_numpy()] = np.arange(len(checked))
        is_sound &= (places := places[groups]) >= 0
        columns |= {name: checked[name].take(places.clip(0)) for name in stored}
        if "site" in fields:
            of_site = {site: np.isin(groups, rows["offset"].to_numpy()) for site, rows in sites.items()}
    whole = pa.table(columns | _origins(source, table.lines)).select(stored_schema(_KIND).names)
    faulty = Table(table.name, table.lines, table.columns)
    faulty.keep(~is_sound)
    return Decoded(
        {site: rows for site, is_its in of_site.items() if len(rows := whole.filter(is_its & is_sound))},
        decode_rows(_KIND, source, TableRows(faulty), default_site).rejections,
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
