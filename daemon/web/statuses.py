"""What each site of a partition looks like now, for the metrics and the API."""

from collections.abc import Iterable, Mapping

from ...operators.core.partition import PartitionState
from .status import SiteStatus, to_stored


class Statuses:
    def __init__(self) -> None:
        # Replaced whole and never changed, so that other threads can read it.
        self.sites: Mapping[str, SiteStatus] = {}
        self._stored_hashes: dict[str, int] = {}

    def update(
        self, state: PartitionState, made: Mapping[str, SiteStatus], replaced: Iterable[str]
    ) -> dict[str, bytes | None]:
        """Called after each step, with the statuses that it made. What it returns is stored with the commit."""
        fresh = {**made, **{name: SiteStatus(name, refused=reason) for name, reason in state.refused.items()}}
        gone = {name for name in (*self.sites, *replaced) if name not in state.sites and name not in state.refused}
        fresh = {name: status for name, status in fresh.items() if status != self.sites.get(name) and name not in gone}
        if not fresh and not gone:
            return {}
        self.sites = {name: status for name, status in {**self.sites, **fresh}.items() if name not in gone}
        writes: dict[str, bytes | None] = dict.fromkeys(gone)
        for name in gone:
            self._stored_hashes.pop(name, None)
        for name, status in fresh.items():
            # Forecasts that were worked out again may well say the same.
            if hash(stored := to_stored(status)) != self._stored_hashes.get(name):
                writes[name], self._stored_hashes[name] = stored, hash(stored)
        return writes
