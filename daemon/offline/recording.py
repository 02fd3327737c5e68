"""Checked records from files or a simulation, by site and kind."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa

from ...operators.meaning.findings import Cut
from ...operators.records.decode import Decoded, Provenance, Rejection, decode_rows
from ...operators.records.kinds import ALL_SITES, KINDS
from ..files.source import RecordSource, TableRows
from .columnar import PARTS, decode_columns

DEFAULT_SITE = "default"

Tables = dict[str, pa.Table]


@dataclass
class Recording:
    sites: dict[str, Tables] = field(default_factory=dict)
    rejections: list[Rejection] = field(default_factory=list)
    # The sites and kinds in which the check of meaning has changed fields.
    corrected: set[tuple[str, str]] = field(default_factory=set)
    # By site and kind, where the records stop within a period, and the note for a job that has such periods.
    cuts: dict[str, dict[str, tuple[Cut, str]]] = field(default_factory=dict)


def record_sources(
    sources: Iterable[RecordSource], default_site: str | None = None, share_indicators: bool = True
) -> Recording:
    """Of two versions of a record, the later file's wins, and within a file the later line's."""
    sources = list(sources)
    sent = int(time.time() * 1000)
    parts: dict[str, dict[str, list[pa.Table]]] = defaultdict(lambda: defaultdict(list))
    recording = Recording()
    for number, source in enumerate(sources):
        # Indicators that name no site apply to all.
        site = ALL_SITES if source.kind.name == "indicators" else default_site or DEFAULT_SITE
        recording.rejections += source.rejections
        for decoded in _decoded(source, Provenance(sent + number, source.name, 0, 0), site):
            recording.rejections += decoded.rejections
            for name, table in decoded.sites.items():
                parts[name][source.kind.name].append(table)
    for_all = parts.pop(ALL_SITES, {}) if share_indicators else {}
    for name, kinds in sorted(parts.items()):
        for kind, tables in for_all.items():
            kinds[kind] += tables
        recording.sites[name] = {kind: pa.concat_tables(kinds[kind]) for kind in KINDS if kind in kinds}
    return recording


def _decoded(source: RecordSource, origin: Provenance, site: str) -> Iterator[Decoded]:
    kind, rows = source.kind, source.rows
    if kind.name in PARTS and isinstance(rows, TableRows) and len(rows):
        yield decode_columns(kind, origin, rows.table, site)
    elif kind.name == "routes":
        # A line at a time, since plans take far more memory as objects than as columns.
        yield from (decode_rows(kind, origin, plans, site) for _, plans in groupby(rows, itemgetter(0)))
    else:
        yield decode_rows(kind, origin, rows, site)


def record_rows(records: Mapping[str, Iterable[dict[str, Any]]], site: str | None = None) -> Recording:
    """From JSON-ready records by kind, as the simulators give them."""
    sources = (RecordSource(kind, KINDS[kind], list(enumerate(rows))) for kind, rows in records.items())
    return record_sources(sources, site)
