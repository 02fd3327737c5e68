"""What every output has, and how it gets its id and revision."""

from collections.abc import Iterable
from hashlib import blake2b
from itertools import chain, islice
from typing import ClassVar, NamedTuple

import msgspec

from ..history.store import Store
from ..records.decode import Rejection

SCHEMA = 1
_UNSTAMPED = b'{"id":"","revision":0,'
_REJECTED_BYTES_SHOWN = 2000
_LEAST_REMEMBERED = 256
# By the digest of each key, oldest first, that of its last result. Before format 4 it was a list of pairs.
_Said = dict[bytes, bytes] | list[tuple[bytes, bytes]]


class Result(msgspec.Struct, kw_only=True):
    """Of the results with one `key`, the one with the highest `revision` is current."""

    id: str = ""
    revision: int = 0
    schema: int = SCHEMA
    site: str | None
    key: str
    # The output topic, without the prefix.
    topic: ClassVar[str]


class Message(NamedTuple):
    topic: str
    key: str
    value: bytes


class RecordOrigin(msgspec.Struct):
    topic: str
    partition: int
    offset: int
    place: int


class Rejected(Result, kw_only=True):
    """A message or record that could not be used. `content` is cut short after 2,000 of its `size` bytes."""

    origin: RecordOrigin
    reason: str
    content: str
    size: int
    topic = "rejected"


def result_key(*parts: str) -> str:
    """Joins names so that no name can pass for two."""
    return "/".join(map(key_part, parts))


def key_part(name: str) -> str:
    return name.replace("%", "%25").replace("/", "%2F")


def rejected_message(rejection: Rejection) -> Message:
    """The same rejection always gives the same message, so a redelivery is an exact duplicate."""
    sent, *place = rejection.origin
    result = Rejected(
        site=rejection.site,
        key=result_key(*map(str, place)),
        origin=RecordOrigin(*place),  # pyright: ignore[reportArgumentType]
        reason=rejection.reason[:_REJECTED_BYTES_SHOWN],
        content=rejection.content[:_REJECTED_BYTES_SHOWN].decode(errors="backslashreplace"),
        size=len(rejection.content),
    )
    body = msgspec.json.encode(result)
    return _stamped(result, body, _digest(body), sent)


class Emitter:
    """Stamps one job's results, and holds back those that say what was last said under their key."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def issue(self, results: Iterable[Result], revision: int) -> list[Message]:
        remaining = iter(results)
        if (first := next(remaining, None)) is None:
            return []
        said = dict(self._store.read("said", _Said, {}))  # pyright: ignore[reportArgumentType]
        messages, count = [], 0
        for result in chain([first], remaining):
            count += 1
            body = msgspec.json.encode(result)
            name, digest = _digest(f"{result.topic}/{result.key}".encode()), _digest(body)
            if said.pop(name, None) != digest:
                messages.append(_stamped(result, body, digest, revision))
            said[name] = digest
        if messages:
            forgotten = max(len(said) - max(_LEAST_REMEMBERED, count), 0)
            self._store.write("said", dict(islice(said.items(), forgotten, None)))
        return messages

    def forget(self) -> None:
        self._store.put("said", None)


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=8).digest()


def _stamped(result: Result, body: bytes, digest: bytes, revision: int) -> Message:
    message_id = blake2b(b"%b%d" % (digest, revision), digest_size=16).hexdigest().encode()
    stamp = b'{"id":"%b","revision":%d,' % (message_id, revision)
    return Message(result.topic, result.key, stamp + body.removeprefix(_UNSTAMPED))
