"""What each site of a partition looks like now, for the metrics and the API."""

from collections.abc import Iterable

import msgspec

from ...operators.fleet import Fleet


class Statuses:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet

    def refresh(self, changed: Iterable[str], now: float) -> dict[str, bytes | None]:
        """Called on the partition's thread after each step. What it returns is stored with the commit."""
        sites = self._fleet.sites
        return {
            name: msgspec.json.encode({"last_heard": sites[name].last_heard}) if name in sites else None
            for name in changed
        }
