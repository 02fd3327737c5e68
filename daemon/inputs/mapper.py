"""Applies one `[[inputs]]` table to a message's content."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from propcache.api import cached_property

from ...operators.records.columns import time_columns
from ...operators.records.decode import Mapped, Provenance
from ...operators.records.kinds import KINDS
from .events import ABSENT, SourceEvent, at, is_given, version_of
from .mappings import MAPPINGS
from .settings import Conditions, Input, listed
from .times import TimeReader

# A path that starts so leads into the message's key.
_KEY = "$key"


@dataclass
class SourceMessage:
    # None for a tombstone.
    content: Any
    read_key: Callable[[bool], Any]

    @cached_property
    def key(self) -> Any:
        return self.read_key(True)


class _Field(NamedTuple):
    """What the table says of one of our fields."""

    name: str
    paths: list[str] | None
    # ABSENT if it has none.
    constant: Any
    is_converted: bool


# By path, the values that match, as text.
_Filter = dict[str, set[str]]


class Mapper:
    def __init__(self, source: Input) -> None:
        self.source, self.kind = source, KINDS[source.kind]
        is_debezium = "debezium" in source.mappings
        self.is_partial = source.partial or (source.kind == "calls" and bool(source.mappings))
        # A change holds its row as it now is, so a null in it is meant.
        self._null_clears = source.null_clears or is_debezium
        self.tombstones = source.tombstones or ("ignore" if is_debezium else "reject")
        self._times, self._version_paths = TimeReader(source), listed(source.version)
        # Reading a time here costs as much as all the rest, and only a call's may be placeholders.
        has_own_times = is_debezium or source.time_unit or source.time_format or source.time_zone or source.local_epochs
        self._time_names = time_columns(self.kind) if has_own_times or source.kind == "calls" else ()
        self._mappings = [MAPPINGS[name] for name in source.mappings]
        self._where, self._unless, self._delete_when = map(_filter, (source.where, source.unless, source.delete_when))
        self._records_path, self._has_event_lists = source.records, "dcsa" in source.mappings
        self._all = self._fields_named(*source.field_names)
        self._lasting = self._fields_named("site", self.kind.lasting_id) if self.kind.lasting_id else []
        self._identifying = self._fields_named("site", *self.kind.identity)

    def records_in(self, message: SourceMessage) -> list[Any]:
        path, content = self._records_path, message.content
        if path is None and self._has_event_lists and isinstance(at(content, "events"), list):
            path = "events"
        records = at(content, path) if path else content
        if is_given(records):
            return listed(records)
        if not self._is_wanted(None, message):
            return []
        raise ValueError(f"it has nothing at `{path}`" if path else "it holds no record")

    def mapped(self, theirs: Any, message: SourceMessage, origin: Provenance) -> Iterator[Mapped]:
        """Raises ValueError, with the reason, for a record that cannot be mapped."""
        events = [SourceEvent(theirs)]
        for mapping in self._mappings:
            events = [found for event in events for found in mapping(event)]
        for event in events:
            if paths := self._version_paths:
                is_skipped = not event.is_deleted and not self._is_wanted(event.record, message)
                version = None if is_skipped else version_of(paths, [_find([p], event.record, message) for p in paths])
                event = replace(event, version=version)
            yield from self._changes(event, message, origin)

    def withdrawal(self, message: SourceMessage, origin: Provenance) -> Mapped:
        """A tombstone's key is an object with the identity at its usual paths, or else the record's one name."""
        if not is_given(key := message.key):
            raise ValueError("it is empty and has no key, so it cannot name a record to withdraw")
        fields = self._identity(SourceEvent(key), message, origin)
        if not isinstance(key, dict) and self.kind.lasting_id and not self.source.site_from_key:
            fields.setdefault(self.kind.lasting_id, self._coded(self.kind.lasting_id, key))
        return Mapped(origin, fields | {"deleted": True})

    def _fields_named(self, *names: str) -> list[_Field]:
        source, paths = self.source, {name: listed(paths) for name, paths in self.source.fields.items()}
        converted = {*source.codes, *self._time_names}
        return [_Field(name, paths.get(name), source.constants.get(name, ABSENT), name in converted) for name in names]

    def _changes(self, event: SourceEvent, message: SourceMessage, origin: Provenance) -> Iterator[Mapped]:
        version = event.version or (None, None)
        is_deleted = event.is_deleted or (self._delete_when and _matches(self._delete_when, event.record, message))
        # A database's delete may hold nothing but the key, which says nothing for or against a filter.
        is_wanted = self._is_wanted(event.record, message, may_lack=event.is_deleted)
        identity = self._identity(event, message, origin) if is_wanted and (is_deleted or event.before) else {}
        if event.before and self._is_wanted(event.before, message):
            former = self._identity(SourceEvent(event.before), message, origin)
            if not is_wanted or (former.keys() == identity.keys() and former != identity):
                yield Mapped(origin, former | {"deleted": True}, *version)
        if is_wanted and is_deleted:
            yield Mapped(origin, identity | {"deleted": True}, *version)
        elif is_wanted:
            fields = self._fields(self._all, event, message, origin)
            carried = [name for name in fields if name != "site"] if self.is_partial else None
            yield Mapped(origin, _without_nulls(fields), *version, carried)

    def _is_wanted(self, record: Any, message: SourceMessage, may_lack: bool = False) -> bool:
        where, unless = self._where, self._unless
        if may_lack:
            where = {path: value for path, value in where.items() if is_given(_find([path], record, message))}
        return (not where or _matches(where, record, message)) and not (unless and _matches(unless, record, message))

    def _identity(self, event: SourceEvent, message: SourceMessage, origin: Provenance) -> dict[str, Any]:
        """Nothing else of a withdrawn record is read, so nothing else can stand in its way."""
        lasting = self.kind.lasting_id
        found = self._fields(self._lasting, event, message, origin)
        if lasting is None or found.get(lasting) is None:
            found = self._fields(self._identifying, event, message, origin)
        return _without_nulls(found)

    def _fields(
        self, fields: list[_Field], event: SourceEvent, message: SourceMessage, origin: Provenance
    ) -> dict[str, Any]:
        """Those that the event has. None is a field that it clears."""
        found, record, known = {}, event.record, event.fields
        own = record if isinstance(record, dict) else {}
        for name, paths, constant, is_converted in fields:
            if name == "site" and self.source.site_from_key:
                if not is_given(value := message.read_key(False)):
                    raise ValueError("it has no key, and the key is its site")
            elif paths is not None:
                value = _find(paths, record, message)
            elif name in known:
                if (value := known[name]) is None:
                    found[name] = None
            elif constant is not ABSENT:
                value = ABSENT
            # Under a ready mapping, one of our names may mean something else, as DCSA's `vessel` does.
            elif name in own and (not known or name == "site"):
                value = own[name]
            else:
                continue
            if is_converted and is_given(value):
                value = self._coded(name, value)
                if name in self._time_names and is_given(value):
                    value = self._times.read(name, value, origin.sent / 1000)
            if is_given(value):
                found[name] = value
            elif constant is not ABSENT:
                found[name] = constant
            elif value is not ABSENT and self._null_clears:
                found[name] = None
        return found

    def _coded(self, name: str, value: Any) -> Any:
        codes = self.source.codes.get(name)
        return codes.get(str(value), codes.get(_text(value), value)) if codes else value


def _find(paths: list[str], record: Any, message: SourceMessage) -> Any:
    """The first value that is given. A path that a record lacks is looked up in its message, which may share it."""
    nothing = ABSENT
    for path in paths:
        is_in_key = _KEY in path and path.partition(".")[0] == _KEY
        for content in ({_KEY: message.key},) if is_in_key else (record, message.content):
            if content is not None and (value := at(content, path)) is not ABSENT:
                if value is not None and value != "":
                    return value
                nothing = None
    return nothing


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None} if None in fields.values() else fields


def _filter(conditions: Conditions) -> _Filter:
    return {path: set(map(_text, listed(wanted))) for path, wanted in conditions.items()}


def _matches(conditions: _Filter, record: Any, message: SourceMessage) -> bool:
    for path, wanted in conditions.items():
        if not is_given(value := _find([path], record, message)) or _text(value) not in wanted:
            return False
    return True


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
