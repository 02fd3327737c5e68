"""Reading what is stored. Anyone may; only a partition's owner writes it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from redis.exceptions import ResponseError

from ..operators.core.partition import Fields, Ledger, SiteFields
from ..operators.history.store import Store
from .connection import Client
from .format import StateError, sealed, unsealed
from .keys import Keys, partition_of

_UPLOAD_SECONDS = 24 * 3600
_DISCARD_SCRIPT = Path(__file__).with_name("discard.lua").read_text("utf-8")


class StoredPartition:
    def __init__(self, client: Client, keys: Keys) -> None:
        self._client, self._keys = client, keys

    def partition_count(self) -> int | None:
        count = self._client.hget(self._keys.head, "partitions")
        return count and int(count)

    def check_partitions(self, partitions: int) -> None:
        if (stored := self.partition_count()) not in (None, partitions):
            raise StateError(
                f"the internal topic has {partitions} partitions, and the state in Redis is laid out for {stored}. "
                f"Run `quaycast state export FILE`, start the workers on a new internal topic with a new `group`, "
                f"and run `quaycast state import FILE`"
            )

    def own(self) -> Fields:
        stored = self._hash(self._keys.own)
        try:
            return unsealed(stored) if stored else {}
        except StateError as error:
            raise StateError(f"the key {self._keys.own} is refused: {error}") from None

    def site_names(self, own: Fields | None = None) -> list[str]:
        return Store(self.own() if own is None else own).read("sites", list[str], [])

    def ledger(self) -> Ledger:
        return Store(self.own()).read("ledger", Ledger, Ledger())

    def site(self, name: str) -> Fields:
        """One site as of one commit."""
        return unsealed(self._hash(self._keys.site(name)))

    def load(self) -> tuple[Fields, dict[str, SiteFields], dict[str, str]]:
        """The partition's own fields, its readable sites, and why each other site is refused."""
        own, sites, refused = self.own(), {}, {}
        for name in self.site_names(own):
            try:
                sites[name] = self._loaded(name)
            except StateError as error:
                refused[name] = str(error)
        return own, sites, refused

    def status(self, site: str) -> bytes | None:
        return self._client.hget(self._keys.statuses, site)

    def detail(self, site: str, name: str) -> bytes | None:
        return self._client.hget(self._keys.details(site), name)

    def is_attended(self) -> bool:
        return self._client.hget(self._keys.attended, "owner") is not None

    def upload(self, command_id: str, fields: Mapping[str, bytes]) -> None:
        """Leaves a site's state where its owner will look when the command to import it arrives."""
        key = self._keys.upload(command_id)
        for name, value in sealed(fields):
            self._client.hset(key, name, value)
            self._client.expire(key, _UPLOAD_SECONDS)

    def discard_upload(self, command_id: str) -> None:
        self._client.unlink(self._keys.upload(command_id))

    def discard_ahead_of(self, command_id: str, site: str) -> None:
        """Frees the memory of a site whose drop waits on the topic, since its owner cannot commit to a full Redis."""
        commit = self._client.hget(self._keys.head, "commit") or b""
        self._client.unlink(self._keys.details(site))
        if command_id not in self.ledger().replies:
            self._client.register_script(_DISCARD_SCRIPT)([self._keys.head, self._keys.site(site)], [commit])

    def _loaded(self, name: str) -> SiteFields:
        return self.site(name)

    def _read_hash(self, key: str) -> dict[bytes, bytes]:
        return self._client.hgetall(key)

    def _hash(self, key: str) -> dict[str, bytes]:
        with expecting_hash(key):
            return {name.decode(errors="replace"): value for name, value in self._read_hash(key).items()}


@contextmanager
def expecting_hash(key: str) -> Iterator[None]:
    try:
        yield
    except ResponseError as error:
        if "WRONGTYPE" in str(error):
            raise StateError(f"the key {key} holds something else") from None
        raise


class StoredState:
    """All partitions of one deployment."""

    def __init__(self, client: Client, group: str) -> None:
        self._client, self._group = client, group
        self.partitions = self.partition(0).partition_count() or 0

    def partition(self, number: int) -> StoredPartition:
        return StoredPartition(self._client, Keys(self._group, number))

    def holding(self, site: str) -> StoredPartition:
        return self.partition(partition_of(site, self.partitions or 1))

    def site_names(self) -> Iterator[str]:
        return iter(sorted(name for number in range(self.partitions) for name in self.partition(number).site_names()))
