"""The demo's three simulated sites. The dates and the seed are fixed, so that it always tells the same story."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from ...operators.core.periods import DAY
from ...operators.core.settings import SiteSettings
from .parcels import simulate_parcels
from .port import simulate_port
from .terminal import simulate_terminal

_SEED = 3
_ZONE = "Europe/Amsterdam"
_PARCEL_DAYS, _TERMINAL_DAYS = 32, 18

# The parcel network's routes change at the next midnight, a depot opens two days later, and then a month ends.
OPENS = datetime(2025, 5, 26, 14, tzinfo=ZoneInfo(_ZONE))
ENDS = datetime(2025, 6, 4, tzinfo=ZoneInfo(_ZONE))


class SimulatedSite(NamedTuple):
    name: str
    settings: SiteSettings
    records: dict[str, list[dict[str, Any]]]


def demo_sites() -> Iterator[SimulatedSite]:
    """Each is simulated when its turn comes, the quickest to show first."""
    settings = SiteSettings(timezone=_ZONE)
    yield SimulatedSite(
        "simulated-parcels", settings, simulate_parcels(_SEED, ENDS - timedelta(_PARCEL_DAYS), _PARCEL_DAYS)
    )
    yield SimulatedSite(
        "simulated-terminal", settings, simulate_terminal(_SEED, ENDS - timedelta(_TERMINAL_DAYS), _TERMINAL_DAYS)
    )
    yield SimulatedSite(
        "simulated-port", SiteSettings(timezone=_ZONE, stale_seconds=45 * DAY), simulate_port(_SEED, ENDS)
    )
