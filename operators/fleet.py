"""The sites of one partition: routes batches and commands to them, each exactly once."""

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

import pyarrow as pa
from msgspec import Struct, field

from .errors import RefusedError
from .history.store import Store, Writes
from .records.decode import Rejection, reject_rows
from .records.kinds import ALL_SITES
from .results import Message, Outlet
from .settings import SiteSettings
from .site import Site
from .warnings import WarningResult, cleared

log = logging.getLogger(__name__)

MAX_SITES_PER_PARTITION = 2_000
_KEPT_REPLIES = 50

Fields = dict[str, bytes]


class Command(Struct, frozen=True):
    id: str
    action: Literal["retrain", "pin", "unpin", "rollback", "import", "drop"]
    task: str = ""
    version: int = 0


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


class Fleet:
    def __init__(
        self,
        own: Fields,
        stored: Mapping[str, Fields],
        refused: Mapping[str, str],
        settings_of: Callable[[str], SiteSettings],
        now: float,
    ) -> None:
        self.store = Store(own)
        self.offset = self.store.read("offset", int, 0)
        self.sites: dict[str, Site] = {}
        # Why each site that cannot be opened cannot be. Its state stays as it is until a command replaces it.
        self.refused = dict(refused)
        self._ledger = self.store.read("ledger", Ledger, Ledger())
        self._settings_of = settings_of
        self._replaced: set[str] = set()
        self._farewells: list[Message] = []
        for name, fields in stored.items():
            try:
                self._open(name, fields, now)
            except Exception as error:
                self.refused[name] = f"its state cannot be read ({type(error).__name__}: {error})"
        for name in self._ledger.held.keys() & self.sites.keys():
            self.offset = min(self.offset, self._ledger.held.pop(name))

    def wants(self, name: str, offset: int) -> bool:
        """Whether a batch at this offset is news to its site."""
        if name in self.refused:
            self._ledger.held.setdefault(name, offset)
            return False
        read = self.sites[name].store.read("offset", int, 0) if name in self.sites else 0
        return offset >= max(read, self._ledger.dropped.get(name, 0))

    def add(self, name: str, batches: Mapping[str, pa.Table], last_offset: int, now: float) -> list[Rejection]:
        if name not in self.sites and len(self.sites) >= MAX_SITES_PER_PARTITION:
            reason = f"the site is new, and a partition may have at most {MAX_SITES_PER_PARTITION:,} sites"
            return [rejection for rows in batches.values() for rejection in reject_rows(rows, reason, name)]
        site = self.sites.get(name) or self._open_new(name, {}, now)
        # Settings first, so that the rest is read in the right time zone.
        ordered = sorted(batches.items(), key=lambda batch: batch[0] != "sites")
        try:
            rejections = [rejection for kind, rows in ordered for rejection in site.add(kind, rows, now)]
        except Exception as error:
            # Its uncommitted changes go with it, and are replayed once it opens again.
            log.exception("Site %r could not store its records, and is set aside", name)
            del self.sites[name]
            self._replaced.discard(name)
            self.refused[name] = f"its records could not be stored ({type(error).__name__}: {error})"
            self._ledger.held[name] = self.offset
            return []
        site.store.write("offset", last_offset + 1)
        if name == ALL_SITES:
            for other in self.sites.values():
                self._share_indicators(other, now)
        return rejections

    def obey(self, name: str, command: Command, offset: int, staged: Callable[[], Fields | None], now: float) -> bool:
        """Carries a command out and stores the reply. Returns whether the partition was rewound."""
        if offset < self._ledger.commanded.get(name, 0):
            return False
        self._ledger.commanded[name] = offset + 1
        reply = None
        try:
            if command.action == "import":
                self._import(name, staged(), now)
            elif name not in self.sites and name not in self.refused:
                raise RefusedError(f"there is no site {name!r}")
            elif command.action == "drop":
                self._remove(name, now)
                self._ledger.dropped[name] = offset + 1
            elif name in self.refused:
                raise RefusedError(f"site {name!r} is refused: {self.refused[name]}")
            else:
                self._steer(self.sites[name], command, now)
        except RefusedError as error:
            reply = str(error)
            log.warning("Did not %s for site %r: %s", command.action, name, reply)
        self._ledger.replies = dict([*self._ledger.replies.items(), (command.id, reply)][-_KEPT_REPLIES:])
        return command.action == "import" and reply is None

    def start_over(self) -> None:
        """The topic is a new one, so no stored offset means anything."""
        self.offset, self._ledger = 0, Ledger(replies=self._ledger.replies)
        for site in self.sites.values():
            site.store.put("offset", None)

    def correct_warnings(self, published: Iterable[WarningResult], now: float) -> list[Message]:
        """After stored state was lost: makes what consumers were last told agree with what holds now."""
        told: dict[str, dict[str, WarningResult]] = {name: {} for name in self.sites}
        for warning in published:
            told.setdefault(warning.site or "", {})[warning.key] = warning
        messages = []
        for name, warnings in told.items():
            if name in self.sites:
                messages += self.sites[name].correct_warnings(warnings, now)
            elif name not in self.refused:
                messages += _clear_all(warnings.values(), int(now * 1000))
        return messages

    def take_farewells(self) -> list[Message]:
        farewells, self._farewells = self._farewells, []
        return farewells

    def take_writes(self) -> tuple[Writes, dict[str, Writes], set[str]]:
        """What has changed: in the partition's own fields, in each site's, and which sites start afresh."""
        self.store.write("offset", self.offset)
        self.store.write("ledger", self._ledger)
        self.store.write("sites", sorted({*self.sites, *self.refused}))
        replaced, self._replaced = self._replaced, set()
        writes = {name: changed for name, site in self.sites.items() if (changed := site.store.take_writes())}
        for name in replaced & self.sites.keys():
            writes[name] = dict(self.sites[name].store.fields)
        return self.store.take_writes(), writes, replaced

    def _open(self, name: str, fields: Fields, now: float) -> Site:
        self.sites[name] = Site(name, self._settings_of(name), now, fields, contain_failures=True)
        return self.sites[name]

    def _open_new(self, name: str, fields: Fields, now: float) -> Site:
        self._share_indicators(site := self._open(name, fields, now), now)
        self._replaced.add(name)
        return site

    def _share_indicators(self, site: Site, now: float) -> None:
        if ALL_SITES in self.sites and site.name != ALL_SITES:
            for rows in self.sites[ALL_SITES].shared_indicators():
                site.add("indicators", rows, now, is_own=False)

    def _remove(self, name: str, now: float) -> None:
        if site := self.sites.pop(name, None):
            self._farewells += _clear_all(site.open_warnings(), site.next_revision(now))
        self.refused.pop(name, None)
        self._ledger.held.pop(name, None)
        self._replaced.add(name)

    def _import(self, name: str, fields: Fields | None, now: float) -> None:
        """Replaces the site, and then replays its messages, so that nothing since the export is lost."""
        if fields is None:
            raise RefusedError("the uploaded state is no longer in Redis; import the file again")
        try:
            Site(name, self._settings_of(name), now, dict(fields))
        except Exception as error:
            raise RefusedError(f"the state cannot be read ({type(error).__name__}: {error})") from None
        # Facts already here may be older than the topic's retention, and newer than the export.
        held = list(self.sites[name].history.as_sent()) if name in self.sites else []
        self._remove(name, now)
        site = self._open_new(name, fields, now)
        for kind, rows in held:
            site.add(kind.name, rows, now)
        site.store.put("offset", None)
        site.store.write("revision", site.next_revision(now) + 1)
        self.store.write("lost_state", True)
        self.offset = 0

    @staticmethod
    def _steer(site: Site, command: Command, now: float) -> None:
        runner = site.runner_of(command.task)
        registry = runner.start().registries[command.task]
        if command.action == "retrain":
            registry.retrain()
            return
        if command.action == "rollback":
            registry.roll_back(now)
        else:
            registry.pin(command.version if command.action == "pin" else None, now)
        runner.model_changed(command.task)


def _clear_all(warnings: Iterable[WarningResult], revision: int) -> list[Message]:
    standing = [warning for warning in warnings if warning.status != "cleared"]
    revision = max([revision, *(warning.revision + 1 for warning in standing)])
    return Outlet(Store()).issue([cleared(warning) for warning in standing], revision)
