"""The sites of one partition, and the ledger by which each batch and command counts exactly once."""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from msgspec import Struct, field

from ..history.shelf import ShelvedFields
from ..history.store import Store, Writes
from .errors import RefusedError
from .results import Emitter, Message
from .settings import SiteSettings
from .site import Site
from .warnings import WarningResult, cleared

log = logging.getLogger(__name__)

MAX_SITES_PER_PARTITION = 2_000
_KEPT_REPLIES = 50

Fields = dict[str, bytes]
# Those of an open site, which may be on a shelf.
SiteFields = Fields | ShelvedFields


class Command(Struct, frozen=True):
    id: str
    action: Literal["retrain", "pin", "unpin", "rollback", "import", "drop"]
    task: str = ""
    version: int = 0


class Upload(NamedTuple):
    """The fields that an imported site still has as they were uploaded."""

    command_id: str
    names: list[str]


class Ledger(Struct):
    """What the partition itself keeps. An offset is that of the next message to read."""

    # Sites that were dropped, and the offset before which nothing of theirs counts any more.
    dropped: dict[str, int] = field(default_factory=dict)
    # Sites whose state was refused, and the first message that they have missed.
    held: dict[str, int] = field(default_factory=dict)
    # By site, the offset after its last command. A rewind replays facts, and never commands.
    commanded: dict[str, int] = field(default_factory=dict)
    # By command id: None for done, or why not.
    replies: dict[str, str | None] = field(default_factory=dict)
    # Sites that were refused when the topic was made anew, and so still hold an offset of the old one.
    outdated: list[str] = field(default_factory=list)


class PartitionState:
    def __init__(
        self,
        own: Fields,
        stored: Mapping[str, SiteFields],
        refused: Mapping[str, str],
        settings_of: Callable[[str], SiteSettings],
        now: float,
        no_fields: Callable[[str], SiteFields] = lambda _: {},
    ) -> None:
        self.store = Store(own)
        self.offset = self.store.read("offset", int, 0)
        # Whether consumers may hold warnings that the stored state knows nothing of.
        self.has_lost_state = self.store.read("lost_state", bool, False)
        self.sites: dict[str, Site] = {}
        # Why each site that cannot be opened cannot be. Its state stays as it is until a command replaces it.
        self.refused = dict(refused)
        self._ledger = self.store.read("ledger", Ledger, Ledger())
        self._settings_of, self._no_fields = settings_of, no_fields
        # Sites whose stored state is to be removed, and sites that have none yet.
        self._removed: set[str] = set()
        self._unstored: set[str] = set()
        # By site, the id of the import that has yet to be stored.
        self._imports: dict[str, str] = {}
        self._final_messages: list[Message] = []
        for name, fields in stored.items():
            try:
                self._open(name, fields, now)
            except Exception as error:
                self.refused[name] = f"its state cannot be read ({type(error).__name__}: {error})"
        for name in self.sites.keys() & set(self._ledger.outdated):
            self.sites[name].store.put("offset", None)
        self._ledger.outdated = [name for name in self._ledger.outdated if name in self.refused]
        for name in self._ledger.held.keys() - self.refused.keys():
            self.offset = min(self.offset, self._ledger.held.pop(name))

    def wants(self, name: str, offset: int) -> bool:
        """Whether a batch at this offset is news to its site."""
        if name in self.refused:
            self._ledger.held.setdefault(name, offset)
            return False
        read = self.sites[name].store.read("offset", int, 0) if name in self.sites else 0
        return offset >= max(read, self._ledger.dropped.get(name, 0))

    def open_new(self, name: str, now: float) -> str | None:
        """Returns why not, if it cannot."""
        if len(self.sites) >= MAX_SITES_PER_PARTITION:
            return f"the site is new, and a partition may have at most {MAX_SITES_PER_PARTITION:,} sites"
        self._open_new(name, self._no_fields(name), now)
        return None

    def set_aside(self, name: str, error: BaseException, offset: int) -> None:
        """Its uncommitted changes go with it, and are replayed from `offset` once it opens again."""
        del self.sites[name]
        self.refused[name] = f"its records could not be stored ({type(error).__name__}: {error})"
        self._ledger.held[name] = offset

    def forget(self, name: str) -> None:
        """Lets go of a site that is about to be dropped, without looking into it."""
        if self.sites.pop(name, None):
            self.refused[name] = "it is being dropped"

    def has_applied(self, name: str, offset: int) -> bool:
        return offset < self._ledger.commanded.get(name, 0)

    def apply(
        self, name: str, command: Command, offset: int, staged: Callable[[], SiteFields | None], now: float
    ) -> bool:
        """Carries a command out and stores the reply. Returns whether it was an import, which needs a replay."""
        if self.has_applied(name, offset):
            return False
        self._ledger.commanded[name] = offset + 1
        reply = None
        try:
            if command.action == "import":
                self._import(name, staged(), now)
                self._imports[name] = command.id
            elif name not in self.sites and name not in self.refused:
                raise RefusedError(f"there is no site {name!r}")
            elif command.action == "drop":
                self._remove(name, now)
                self._ledger.dropped[name] = offset + 1
            elif name in self.refused:
                raise RefusedError(f"site {name!r} is refused: {self.refused[name]}")
            else:
                with self.sites[name].changing_models():
                    self._steer(self.sites[name], command, now)
        except RefusedError as error:
            reply = str(error)
            log.warning("Did not %s for site %r: %s", command.action, name, reply)
        self.reply(command, reply)
        return command.action == "import" and reply is None

    def reply(self, command: Command, refusal: str | None) -> None:
        self._ledger.replies = dict([*self._ledger.replies.items(), (command.id, refusal)][-_KEPT_REPLIES:])

    def start_over(self) -> None:
        """The topic is a new one, so no stored offset means anything."""
        self.offset, self._ledger = 0, Ledger(replies=self._ledger.replies, outdated=sorted(self.refused))
        for site in self.sites.values():
            site.store.put("offset", None)

    def take_final_messages(self) -> list[Message]:
        messages, self._final_messages = self._final_messages, []
        return messages

    def take_writes(self, busy: Collection[str] = ()) -> tuple[Writes, dict[str, Writes], set[str]]:
        """What has changed: in the partition's own fields, in each site's but the `busy`, and which start afresh."""
        idle = {name: site for name, site in self.sites.items() if name not in busy}
        writes = {name: changed for name, site in idle.items() if (changed := site.store.take_writes())}
        fresh = self._unstored & idle.keys()
        replaced, self._removed, self._unstored = self._removed | fresh, set(), self._unstored - fresh
        self.store.write("offset", self.offset)
        self.store.write("ledger", self._ledger)
        self.store.write("sites", sorted({*self.sites, *self.refused} - self._unstored))
        self.store.write("lost_state", self.has_lost_state)
        return self.store.take_writes(), writes, replaced

    def take_uploads(self, writes: Mapping[str, Writes]) -> dict[str, Upload]:
        """What those writes start from, for the sites that were imported."""
        return {
            name: Upload(self._imports.pop(name), sorted(self.sites[name].store.fields.keys() - writes[name].keys()))
            for name in self._imports.keys() & writes.keys()
        }

    def _open(self, name: str, fields: SiteFields, now: float) -> Site:
        self.sites[name] = Site(name, self._settings_of(name), now, fields, contain_failures=True)
        return self.sites[name]

    def _open_new(self, name: str, fields: SiteFields, now: float) -> Site:
        self._unstored.add(name)
        return self._open(name, fields, now)

    def _remove(self, name: str, now: float) -> None:
        if site := self.sites.pop(name, None):
            self._final_messages += clear_all(site.open_warnings(), site.next_revision(now))
        self.refused.pop(name, None)
        self._ledger.held.pop(name, None)
        self._removed.add(name)
        self._unstored.discard(name)
        self._imports.pop(name, None)

    def _import(self, name: str, fields: SiteFields | None, now: float) -> None:
        """Replaces the site, and forgets its offset, so that a replay brings all that came since the export."""
        if fields is None:
            raise RefusedError("the uploaded state is no longer in Redis; import the file again")
        try:
            Site(name, self._settings_of(name), now, fields.copy())
        except Exception as error:
            raise RefusedError(f"the state cannot be read ({type(error).__name__}: {error})") from None
        # Facts already here may be older than the topic's retention, and newer than the export.
        earlier = self.sites.get(name)
        self._remove(name, now)
        site = self._open_new(name, fields, now)
        if earlier:
            site.take_over(earlier, now)
        site.store.put("offset", None)
        site.store.write("revision", site.next_revision(now) + 1)

    @staticmethod
    def _steer(site: Site, command: Command, now: float) -> None:
        runner = site.runner_of(command.task)
        versions = runner.start().versions[command.task]
        if command.action == "retrain":
            versions.retrain()
            return
        if command.action == "rollback":
            versions.roll_back(now)
        else:
            versions.pin(command.version if command.action == "pin" else None, now)
        runner.model_changed(command.task)


def clear_all(warnings: Iterable[WarningResult], revision: int) -> list[Message]:
    standing = [warning for warning in warnings if warning.status != "cleared"]
    revision = max([revision, *(warning.revision + 1 for warning in standing)])
    return Emitter(Store()).issue([cleared(warning) for warning in standing], revision)
