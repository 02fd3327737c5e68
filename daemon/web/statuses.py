"""What each site of a partition looks like now, for the metrics and the API."""

import logging
from collections.abc import Iterable, Mapping

from ...operators.fleet import Fleet
from ...operators.records.kinds import ALL_SITES
from .status import SiteStatus, to_stored
from .watch import Watch

log = logging.getLogger(__name__)

# News waits this long to be shown. That gathers a burst into one write, and keeps it from delaying the results.
DELAY_SECONDS = 1


class Statuses:
    def __init__(self, fleet: Fleet) -> None:
        self.partition = 0
        self.lag = 0
        # Replaced whole and never changed, so that other threads can read it.
        self.sites: Mapping[str, SiteStatus] = {}
        self._fleet = fleet
        self._watches: dict[str, Watch] = {}
        self._news_since: dict[str, float] = {}
        self._stored_hashes: dict[str, int] = {}

    def refresh(self, changed: Iterable[str], now: float) -> dict[str, bytes | None]:
        """Called on the partition's thread after each step. What it returns is stored with the commit."""
        fleet, changed = self._fleet, set(changed)
        fresh = {name: SiteStatus(name, refused=reason) for name, reason in fleet.refused.items()}
        for name in fleet.sites.keys() - {ALL_SITES}:
            try:
                if self._is_due(name, name in changed, now):
                    fresh[name] = self._watches[name].look()
            except Exception:
                log.exception("Could not make the status of site %r", name)
        fresh = {name: status for name, status in fresh.items() if status != self.sites.get(name)}
        gone = {name for name in (*self.sites, *changed) if name not in fleet.sites and name not in fleet.refused}
        if not fresh and not gone:
            return {}
        self.sites = {name: status for name, status in {**self.sites, **fresh}.items() if name not in gone}
        writes: dict[str, bytes | None] = dict.fromkeys(gone)
        for name in gone:
            for held in (self._watches, self._news_since, self._stored_hashes):
                held.pop(name, None)
        for name, status in fresh.items():
            # An outlook that was worked out again may well say the same.
            if hash(stored := to_stored(status)) != self._stored_hashes.get(name):
                writes[name], self._stored_hashes[name] = stored, hash(stored)
        return writes

    def _is_due(self, name: str, is_changed: bool, now: float) -> bool:
        site, watch = self._fleet.sites[name], self._watches.get(name)
        if watch is None or watch.site is not site:
            self._watches[name] = Watch(site)
            return True
        if not (is_changed or name in self._news_since or watch.has_news):
            return False
        # Also if the clock has been set back.
        if not 0 <= now - self._news_since.setdefault(name, now) < DELAY_SECONDS or watch.has_first_news:
            del self._news_since[name]
            return True
        return False
