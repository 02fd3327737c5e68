"""From message bytes to checked columns per site, with a reason for whatever cannot be used."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from ..core.arrow import pc, split
from .columns import ORIGIN, UPDATE, to_table
from .kinds import ALL_SITES, Kind
from .types import Record

MAX_MESSAGE_BYTES = 8 * 2**20

# Their records are objects until they are columns, and so many still fit in the processor's cache.
_MESSAGES_A_PASS = 2000
_UNREADABLE = (msgspec.MsgspecError, ValueError, RecursionError)
_ORIGIN_NUMBERS = attrgetter("sent", "offset", "place")
_AT_FIELD = re.compile(r"(.*) - at `\$\.(.*)`", re.DOTALL)


class Provenance(NamedTuple):
    """Where a record came from. In a file, `topic` is the file and `offset` the line."""

    sent: int
    topic: str
    partition: int
    offset: int
    place: int = 0


class Rejection(NamedTuple):
    origin: Provenance
    content: bytes
    reason: str
    site: str | None = None


class Mapped(NamedTuple):
    """A record made from a producer's own message. `columns.UPDATE` describes the last three."""

    origin: Provenance
    fields: dict[str, Any]
    scale: str | None = None
    version: str | None = None
    carried: list[str] | None = None


class Decoded(NamedTuple):
    sites: dict[str, pa.Table]
    rejections: list[Rejection]


@cache
def _decoder(shape: Any) -> Callable[[Any], Any]:
    return msgspec.json.Decoder(shape, strict=False).decode


def decode_messages(
    kind: Kind,
    topic: str,
    partition: int,
    messages: Iterable[tuple[int, int, bytes | None]],
    default_site: str | None,
    clock: int | None = None,
) -> Decoded:
    """Decodes one partition's (milliseconds, offset, value) messages. Never raises on their content.

    `clock` stands in for the time of appending, where the timestamps are the producers' own.
    """
    remaining, tables, rejections = iter(messages), [], list[Rejection]()
    while (some := list(islice(remaining, _MESSAGES_A_PASS))) or not tables:
        records, origins = _records_in(kind, topic, partition, some, rejections)
        tables.append(_checked(kind, records, _origin_table(topic, partition, origins, clock), rejections))
    return _as_messages(kind, _by_site(kind, pa.concat_tables(tables), default_site, rejections))


def _records_in(
    kind: Kind, topic: str, partition: int, messages: list[tuple[int, int, bytes | None]], rejections: list[Rejection]
) -> tuple[list[Record], list[int]]:
    decode = _decoder(kind.record | list[kind.record])
    records: list[Record] = []
    origins: list[int] = []
    for sent, offset, value in messages:
        try:
            decoded = decode(value if value and len(value) <= MAX_MESSAGE_BYTES else b"")
        except _UNREADABLE:
            for place, record in _salvage(kind, Provenance(sent, topic, partition, offset), value, rejections):
                records.append(record)
                origins += sent, offset, place
            continue
        if type(decoded) is list:
            records += decoded
            origins += chain.from_iterable(zip(repeat(sent), repeat(offset), range(len(decoded))))
        else:
            records.append(decoded)
            origins += sent, offset, 0
    return records, origins


def decode_mapped(kind: Kind, mapped: Sequence[Mapped], default_site: str | None, clock: int | None) -> Decoded:
    """Checks one partition's mapped records just as messages are checked."""
    decode, records, usable, rejections = _decoder(kind.record), [], [], []
    for each in mapped:
        try:
            records.append(decode(msgspec.json.encode(each.fields)))
            usable.append(each)
        except (*_UNREADABLE, TypeError) as error:
            rejections.append(Rejection(each.origin, b"", _plain(error)))
    if not usable:
        return Decoded({}, rejections)
    origins = [number for each in usable for number in _ORIGIN_NUMBERS(each.origin)]
    table = _origin_table(usable[0].origin.topic, usable[0].origin.partition, origins, clock)
    if any(each.version or each.carried is not None for each in usable):
        for field in UPDATE:
            table = table.append_column(field, pa.array([getattr(each, field.name) for each in usable], field.type))
    return _as_messages(kind, _by_site(kind, _checked(kind, records, table, rejections), default_site, rejections))


def _as_messages(kind: Kind, found: Decoded) -> Decoded:
    if kind.name == "covariates":
        found.sites.update({site: _known_when_sent(rows) for site, rows in found.sites.items()})
    return found


def _known_when_sent(rows: pa.Table) -> pa.Table:
    """Null is left for a withdrawal of every vintage, and for a value that states `KNOWN_AHEAD`."""
    stated, nothing = rows["known_from"], pa.scalar(None, pa.int64())
    known = pc.coalesce(stated, pc.if_else(rows["deleted"], nothing, pc.divide(rows["sent"], 1000)))
    known = pc.if_else(pc.equal(known, 0), nothing, known)
    return rows.set_column(rows.schema.get_field_index("known_from"), "known_from", known)


def decode_rows(
    kind: Kind, source: Provenance, rows: Iterable[tuple[int, dict[str, Any]]], default_site: str | None
) -> Decoded:
    """Checks (line, fields) rows of a file or a simulation just as messages are checked."""
    records: list[Record] = []
    origins: list[int] = []
    rejections: list[Rejection] = []
    for line, place, row in placed(rows):
        try:
            records.append(msgspec.convert(row, kind.record, strict=False))
            origins += source.sent, line, place
        except msgspec.ValidationError as error:
            origin = source._replace(offset=line, place=place)
            rejections.append(Rejection(origin, msgspec.json.encode(row), _plain(error)))
    table = _origin_table(source.topic, source.partition, origins)
    return _by_site(kind, _checked(kind, records, table, rejections), default_site, rejections)


def placed(rows: Iterable[tuple[int, dict[str, Any]]]) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Numbers the records of each line, of which a wide table has many."""
    last_line, place = None, 0
    for line, row in rows:
        place, last_line = place + 1 if line == last_line else 0, line
        yield line, place, row


def _salvage(
    kind: Kind, origin: Provenance, value: bytes | None, rejections: list[Rejection]
) -> list[tuple[int, Record]]:
    """One bad record does not cost the others in its array."""
    if not value:
        reason = 'the message is empty; to withdraw a record, send its identity with "deleted": true'
        rejections.append(Rejection(origin, b"", reason))
        return []
    if len(value) > MAX_MESSAGE_BYTES:
        reason = f"the message has {len(value):,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}"
        rejections.append(Rejection(origin, value, reason))
        return []
    try:
        parts = _decoder(list[msgspec.Raw])(value)
    except _UNREADABLE:
        parts = [value]
    saved = []
    for place, part in enumerate(parts):
        try:
            saved.append((place, _decoder(kind.record)(part)))
        except _UNREADABLE as error:
            rejections.append(Rejection(origin._replace(place=place), bytes(part), _plain(error)))
    return saved


def _plain(error: Exception) -> str:
    if isinstance(error, UnicodeError):
        return "the message is not valid UTF-8"
    if isinstance(error, RecursionError):
        return "the message is nested too deeply"
    if not isinstance(error, msgspec.ValidationError):
        return f"the message is not valid JSON ({str(error).removeprefix('JSON is malformed: ')})"
    text = re.sub(r"Object missing required field (`.*?`)", r"\1 is missing", str(error))
    for theirs, ours in (
        (" | null", ""),
        ("`float`", "a number"),
        ("`str`", "text"),
        ("`int | str`", "text"),
        ("`float | str`", "a time"),
        ("`bool`", "true or false"),
        ("`object`", "an object"),
        ("Expected", "expected"),
    ):
        text = text.replace(theirs, ours)
    return _AT_FIELD.sub(r"`\2`: \1", text)


def _origin_table(topic: str, partition: int, origins: Sequence[int], clock: int | None = None) -> pa.Table:
    """`origins` holds each record's `sent`, `offset` and `place` in turn."""
    count = len(origins) // 3
    sent, offset, place = np.fromiter(origins, np.int64, 3 * count).reshape(count, 3).T.copy()
    columns = [sent, pa.repeat(topic, count), np.full(count, partition, np.int32), offset, place]
    table = pa.table(columns, schema=ORIGIN)
    appended = sent // 1000 if clock is None else np.full(count, clock)
    return table.append_column("appended", [appended])


def _checked(kind: Kind, records: list[Record], origins: pa.Table, rejections: list[Rejection]) -> pa.Table:
    table, problems = to_table(kind, records, origins)
    places = origins.select(ORIGIN.names).take(list(problems)).to_pylist() if problems else []
    for (row, reason), origin in zip(problems.items(), places, strict=True):
        rejections.append(Rejection(Provenance(**origin), _content(msgspec.to_builtins(records[row])), reason))
    return table


def _by_site(kind: Kind, table: pa.Table, default_site: str | None, rejections: list[Rejection]) -> Decoded:
    coded = pc.dictionary_encode(table["site"].combine_chunks(), null_encoding="encode")
    sites: dict[str, pa.Table] = {}
    for code, rows in split(table.drop_columns("site"), coded.indices.to_numpy()):
        site = coded.dictionary[code].as_py() or default_site
        if site is None:
            rejections += reject_rows(rows, "`site` is missing, and no default site is set")
        elif site == ALL_SITES and kind.name != "indicators":
            rejections += reject_rows(rows, "only indicators can be sent to the site `*`")
        else:
            sites[site] = pa.concat_tables([sites[site], rows]) if site in sites else rows
    return Decoded(sites, rejections)


def reject_rows(rows: pa.Table, reason: str, site: str | None = None) -> list[Rejection]:
    """For rows whose bytes are gone: the content is their fields, as they were understood."""
    rejections = []
    for row in rows.drop_columns(
        [n for n in ("local", "appended", *UPDATE.names) if n in rows.schema.names]
    ).to_pylist():
        origin = Provenance(*(row.pop(name) for name in ORIGIN.names))
        rejections.append(Rejection(origin, _content(row), reason, site))
    return rejections


def _content(fields: dict[str, Any]) -> bytes:
    return msgspec.json.encode({name: value for name, value in fields.items() if value is not None})
