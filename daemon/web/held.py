"""Statuses that are held in memory, each at its own clock, for the API to answer from."""

from .player import Player
from .status import SiteStatus


class HeldSites:
    def __init__(self, mode: str) -> None:
        self.mode, self.player = mode, Player()
        # Replaced whole and never changed, so that other threads can read it.
        self.shown: dict[str, tuple[SiteStatus, float]] = {}

    def hold(self, status: SiteStatus, now: float) -> None:
        self.shown = self.shown | {status.site: (status, now)}

    def site_names(self) -> list[str]:
        return list(self.shown)

    def status_json(self, site: str) -> bytes | None:
        return self.shown[site][0].json if site in self.shown else None

    def detail(self, site: str, name: str) -> bytes | None:
        return self.shown[site][0].details.get(name) if site in self.shown else None

    def is_attended(self, site: str) -> bool:
        return True

    def now(self, site: str) -> float:
        return self.shown[site][1]

    def unready(self) -> list[str]:
        return [] if self.shown else ["starting"]
