"""Sends recorded rows to the input topics."""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from ...operators.history.facts import Facts, anchors_of
from ...operators.history.spelling import is_local, is_period
from ...operators.history.store import Store
from ...operators.records.decode import placed
from ...operators.records.kinds import KINDS, Kind
from ...operators.records.types import KNOWN_AHEAD
from ..files.reader import RecordSource
from ..offline.recording import Recording
from ..settings import Settings
from .clients import producer, read_topic
from .topics import ensure_topics

_MESSAGE_BYTES = 2**18

# (time, kind, site, fields)
Dated = tuple[int, str, str, dict[str, Any]]


def in_time_order(recording: Recording, sources: Sequence[RecordSource]) -> list[Dated]:
    """Each record's last version only, since sorting by time could otherwise put an earlier line after it."""
    lines = {(one.name, one.kind.name): {(n, place): row for n, place, row in placed(one.rows)} for one in sources}

    def of_one(site: str, kind: str) -> Iterator[Dated]:
        facts = Facts(KINDS[kind], Store())
        facts.merge(recording.sites[site][kind])
        for rows in facts.versions():
            places = zip(*(rows[name].to_pylist() for name in ("topic", "offset", "place")), strict=True)
            corrected = _correctable(facts.kind, rows) if (site, kind) in recording.corrected else repeat({})
            for time, (name, line, place), own in zip(
                anchors_of(facts.kind, rows).tolist(), places, corrected, strict=False
            ):
                fields = lines[name, kind][line, place] | own
                if kind == "covariates" and not fields.get("deleted"):
                    # Otherwise all of its history would count as known only from now, and could teach nothing.
                    fields = {"known_from": KNOWN_AHEAD} | fields
                yield from ((time, kind, site, part) for part in _in_parts(fields))

    streams = [of_one(site, kind) for site, tables in recording.sites.items() for kind in tables]
    return list(heapq.merge(*streams, key=lambda dated: dated[0]))


def _correctable(kind: Kind, rows: pa.Table) -> list[dict[str, Any]]:
    """The fields that the check of meaning may have changed since they were read: figures, and a volume's time."""
    found = rows.select([field.name for field in rows.schema if field.type == pa.float64()]).to_pylist()
    if kind.name == "volumes":
        spelt = zip(found, rows["time"].to_pylist(), is_local(kind, rows, "time"), is_period(rows, "hour"), strict=True)
        for fields, time, is_reading, is_hourly in spelt:
            fields |= {"time": str(np.datetime64(time, "s")) if is_reading else time} if is_hourly else {}
    return found


def _in_parts(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """A route plan may be too large for one message."""
    routes = fields.get("routes")
    count = len(msgspec.json.encode(routes)) // _MESSAGE_BYTES + 1 if routes else 1
    if not routes or count == 1:
        return [fields]
    return [fields | {"routes": routes[part::count], "part": part + 1, "parts": count} for part in range(count)]


def feed(
    settings: Settings,
    records: Sequence[Dated],
    site_settings: Mapping[str, dict[str, Any]],
    on_sent: Callable[[int], object],
) -> None:
    """Returns once the broker has every record."""
    ensure_topics(settings, {"sites", *(kind for _, kind, _, _ in records)})
    with producer(settings) as client:

        def send(kind: str, site: str, parts: list[bytes]) -> None:
            client.send(settings.topic(kind), b"[%b]" % b",".join(parts), site.encode()).get()

        for site, fields in _over_earlier(settings, site_settings).items():
            send("sites", site, [msgspec.json.encode(fields)])
        waiting: dict[tuple[str, str], list[bytes]] = {}
        size = 0
        for number, (_, kind, site, fields) in enumerate(records, 1):
            waiting.setdefault((kind, site), []).append(part := msgspec.json.encode(fields | {"site": site}))
            size += len(part)
            if size >= _MESSAGE_BYTES or number == len(records):
                for place, parts in waiting.items():
                    send(*place, parts)
                    on_sent(len(parts))
                waiting, size = {}, 0


def _over_earlier(settings: Settings, stated: Mapping[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """A `sites` record replaces the last one whole, so it repeats what this feed does not mention."""
    earlier: dict[str, dict[str, Any]] = {}
    for value in read_topic(settings, settings.topic("sites")) if any(stated.values()) else ():
        with suppress(msgspec.MsgspecError, ValueError):
            decoded = msgspec.json.decode(value, type=dict[str, Any] | list[dict[str, Any]])
            for record in decoded if isinstance(decoded, list) else [decoded]:
                msgspec.convert(record, KINDS["sites"].record, strict=False)
                earlier[str(record.get("site") or settings.site)] = {} if record.get("deleted") else record
    return {site: earlier.get(site, {}) | fields | {"site": site} for site, fields in stated.items() if fields}
