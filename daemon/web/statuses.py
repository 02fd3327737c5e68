"""What each site of a partition looks like now, for the metrics and the API."""

from collections.abc import Iterable, Mapping

from ...operators.core.partition import PartitionState
from ...state.lease import Shown
from .status import SiteStatus


class Statuses:
    def __init__(self) -> None:
        # Replaced whole and never changed, so that other threads can read it.
        self.sites: Mapping[str, SiteStatus] = {}
        self._stored_hashes: dict[str, int] = {}
        self._stored_details: dict[str, Mapping[str, bytes]] = {}

    def update(self, state: PartitionState, made: Mapping[str, SiteStatus], replaced: Iterable[str]) -> Shown:
        """Called after each step, with the statuses that it made. What it returns is stored with the commit."""
        fresh = {**made, **{name: SiteStatus(name, refused=reason) for name, reason in state.refused.items()}}
        gone = {name for name in (*self.sites, *replaced) if name not in state.sites and name not in state.refused}
        fresh = {name: status for name, status in fresh.items() if status != self.sites.get(name) and name not in gone}
        if not fresh and not gone:
            return Shown()
        self.sites = {name: status for name, status in {**self.sites, **fresh}.items() if name not in gone}
        # What an earlier owner left may have other names, so it goes first.
        shown = Shown(dict.fromkeys(gone), {}, gone | (fresh.keys() - self._stored_details.keys()))
        for name in gone:
            self._stored_hashes.pop(name, None)
            self._stored_details.pop(name, None)
        for name, status in fresh.items():
            # Forecasts that were worked out again may well say the same.
            if hash(stored := status.stored) != self._stored_hashes.get(name):
                shown.statuses[name], self._stored_hashes[name] = stored, hash(stored)
            before, self._stored_details[name] = self._stored_details.get(name, {}), status.details
            changed = {field: data for field, data in status.details.items() if data != before.get(field)}
            if writes := dict.fromkeys(before.keys() - status.details.keys()) | changed:
                shown.details[name] = writes
        return shown
