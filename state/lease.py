"""Owning a partition in Redis: the claim, the load, and the one fenced commit."""

import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
from redis.exceptions import NoPermissionError, OutOfMemoryError

from ..operators.core.arrow import pack, unpack
from ..operators.core.partition import Upload
from ..operators.core.results import Message
from ..operators.history.shelf import ShelfError, ShelvedFields
from ..operators.history.store import Writes
from .connection import REDIS_ERRORS, Client
from .format import SEAL, StateError, check_seal, checked, seal, verified
from .keys import Keys
from .reading import StoredPartition, expecting_hash

COMMIT_SCRIPT = Path(__file__).with_name("commit.lua").read_text("utf-8")
_MESSAGES_AN_ENTRY = 1000
# A site is loaded this many fields at a time, so that neither Redis nor the worker holds a second copy of it.
_FIELDS_A_READ = 32
# Half the usual session, so that a page tells of a lost owner before the group does.
_ATTENDED_SECONDS = 15


# A command, its key and its field; and its value, or for a copy the key to copy from.
_Write = tuple[str, str, str, bytes | str]


class FencedError(Exception):
    """Another worker has claimed the partition, or Redis no longer holds this worker's last commit."""


@dataclass
class Shown:
    """What the API serves of a partition, as it changes: by site, its status and the fields of its details."""

    statuses: dict[str, bytes | None] = field(default_factory=dict)
    details: dict[str, Writes] = field(default_factory=dict)
    cleared: set[str] = field(default_factory=set)


@dataclass
class Commit:
    own: Writes = field(default_factory=dict)
    sites: Mapping[str, Writes] = field(default_factory=dict)
    # How many fields the partition (under None) and each written site then have.
    counts: Mapping[str | None, int] = field(default_factory=dict)
    # Sites whose stored state is removed before anything is written.
    replaced: Iterable[str] = ()
    statuses: Mapping[str, bytes | None] = field(default_factory=dict)
    outbox: Sequence[Message] = ()
    details: Mapping[str, Writes] = field(default_factory=dict)
    # Sites whose details are removed before any is written.
    cleared: Iterable[str] = ()
    # What replaced sites start from. Redis copies it, since it may be hundreds of megabytes.
    uploads: Mapping[str, Upload] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any((self.own, self.sites, self.replaced, self.statuses, self.outbox, self.details))


class Lease(StoredPartition):
    """Commits are a compare-and-set on a random owner id and the last commit's random id.

    A counter would not do, because it repeats after Redis is restored from an older copy.
    """

    def __init__(self, client: Client, keys: Keys, partitions: int) -> None:
        super().__init__(client, keys)
        self._script = client.register_script(COMMIT_SCRIPT)
        self._owner, self._attend_at = secrets.token_hex(16), 0.0
        self.check_partitions(partitions)
        client.hset(keys.head, mapping={"owner": self._owner, "partitions": partitions})
        owner, commit, sequence = client.hmget(keys.head, "owner", "commit", "sequence")
        if owner != self._owner.encode():
            raise FencedError
        self.last_commit: str = (commit or b"").decode()
        # Counts commits, only to notice that Redis has gone back in time.
        self.sequence = int(sequence or 0)

    def verify(self) -> None:
        owner, commit = self._client.hmget(self._keys.head, "owner", "commit")
        if owner != self._owner.encode() or (commit or b"").decode() != self.last_commit:
            raise FencedError

    @property
    def is_due_to_attend(self) -> bool:
        return time.monotonic() >= self._attend_at

    def attend(self) -> None:
        """Tells readers for a while that the partition has an owner at work. A full Redis may refuse even this."""
        self._attend_at = time.monotonic() + _ATTENDED_SECONDS / 5
        with suppress(OutOfMemoryError):
            self._client.hset(self._keys.attended, "owner", self._owner)
            self._client.expire(self._keys.attended, _ATTENDED_SECONDS)

    def commit(self, commit: Commit) -> None:
        """Stores state, offsets and the outputs still to publish, or nothing."""
        keys = self._keys
        writes: list[_Write] = [("UNLINK", keys.site(name), "", b"") for name in commit.replaced]
        for site, (command_id, names) in commit.uploads.items():
            writes += [("COPY", keys.site(site), name, keys.upload(command_id)) for name in names]
        for name, changed in ({None: commit.own} | dict(commit.sites)).items():
            if changed:
                key = keys.own if name is None else keys.site(name)
                stored = {name: None if value is None else checked(name, value) for name, value in changed.items()}
                writes += _hash_writes(key, stored | {SEAL: seal(commit.counts[name])})
        writes += _hash_writes(keys.statuses, commit.statuses)
        writes += [("UNLINK", keys.details(name), "", b"") for name in commit.cleared]
        writes += [write for name, own in commit.details.items() for write in _hash_writes(keys.details(name), own)]
        for start in range(0, len(commit.outbox), _MESSAGES_AN_ENTRY):
            columns = zip(*commit.outbox[start : start + _MESSAGES_AN_ENTRY], strict=True)
            entry = pack(pa.table(list(columns), Message._fields))
            writes.append(("HSET", keys.outbox, f"{self.sequence + 1:020} {start:010}", entry))
        self._write(writes, secrets.token_hex(16), self.sequence + 1)

    def outbox(self) -> list[Message]:
        """What was committed and may not have been published."""
        entries = self._read_hash(self._keys.outbox)
        try:
            return [Message(**row) for key in sorted(entries) for row in unpack(entries[key]).to_pylist()]
        except (pa.ArrowException, OSError):
            raise StateError(f"the key {self._keys.outbox} is damaged; delete it") from None

    def strike_outbox(self) -> None:
        self._write([("UNLINK", self._keys.outbox, "", b"")], self.last_commit, self.sequence)

    def no_fields(self, site: str) -> ShelvedFields:
        """For a site whose every write will be committed here."""
        return self._shelved_in(self._keys.site(site))

    def uploaded(self, site: str, command_id: str) -> ShelvedFields | None:
        """Its bulk is read from the upload until a commit has copied that to the site."""
        key = self._keys.upload(command_id)
        try:
            return self._filled(self._shelved_in(key, self._keys.site(site)), key)
        except StateError:
            return None

    def _loaded(self, name: str) -> ShelvedFields:
        return self._filled(self.no_fields(name), self._keys.site(name))

    def _shelved_in(self, *keys: str) -> ShelvedFields:
        def fetch(name: str) -> Iterator[bytes | None]:
            for key in keys:
                try:
                    stored = self._client.hget(key, name)
                    value = stored and verified(name, stored)
                except (*REDIS_ERRORS, StateError) as error:
                    raise ShelfError(f"the field {name!r} of the key {key} cannot be read: {error}") from error
                yield value

        return ShelvedFields(fetch)

    def _filled(self, fields: ShelvedFields, key: str) -> ShelvedFields:
        """Only the owner writes a site, so its pieces are all of one commit."""
        with expecting_hash(key):
            try:
                names = self._read("HKEYS", key)
            except NoPermissionError:
                # The rules that were published for format 3 lack that command.
                names = list(self._read_hash(key))
        check_seal(self._read("HGET", key, SEAL), len(names))
        for start in range(0, len(names), _FIELDS_A_READ):
            some = names[start : start + _FIELDS_A_READ]
            for raw, stored in zip(some, self._read("HMGET", key, *some), strict=True):
                if (text := raw.decode(errors="replace")) != SEAL:
                    fields[text] = verified(text, stored or b"")
            fields.shelve()
        return fields

    def _read_hash(self, key: str) -> dict[bytes, bytes]:
        return self._read("HGETALL", key)

    def _read(self, *command: str | bytes) -> Any:
        """With the head, on one connection, since after a failover another may still lead to the old primary."""
        reads = self._client.pipeline(transaction=False)
        found, owner = reads.execute_command(*command).hget(self._keys.head, "owner").execute()
        if owner != self._owner.encode():
            raise FencedError
        return found

    def _write(self, writes: Sequence[_Write], commit_id: str, sequence: int) -> None:
        places = {self._keys.head: 1}
        arguments: list[str | bytes | int] = [self._owner, self.last_commit, commit_id, sequence]
        for command, key, name, value in writes:
            given = places.setdefault(value, len(places) + 1) if isinstance(value, str) else value
            arguments += [command, places.setdefault(key, len(places) + 1), name, given]
        if not self._script(list(places), arguments):
            raise FencedError
        self.last_commit, self.sequence = commit_id, sequence


def _hash_writes(key: str, fields: Mapping[str, bytes | None]) -> list[_Write]:
    return [("HDEL", key, name, b"") if value is None else ("HSET", key, name, value) for name, value in fields.items()]
