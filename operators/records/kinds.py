"""For each kind of record: what identifies it, and how its history is laid out and kept."""

from dataclasses import dataclass

from ..core.periods import DAY, HOUR
from . import types

ALL_SITES = "*"


@dataclass(frozen=True)
class Kind:
    name: str
    record: type[types.Record]
    identity: tuple[str, ...] = ()
    # The first of these that a record has places it in history. Without any, the kind is one block.
    anchors: tuple[str, ...] = ()
    block_seconds: int = DAY
    # Times that say what happened, and so cannot lie in the future.
    observed: tuple[str, ...] = ()
    # The field that names a record wherever in time a correction puts it.
    lasting_id: str | None = None


KINDS = {
    kind.name: kind
    for kind in (
        Kind("sites", types.SiteRecord),
        Kind("volumes", types.Volume, ("node", "period", "time", "id"), ("time",), 6 * HOUR, ("time",)),
        Kind("routes", types.RoutePlan, ("valid_from", "part"), ("valid_from",)),
        Kind("capacities", types.Capacity, ("node", "valid_from")),
        Kind("events", types.Event, ("name", "from", "node")),
        Kind("moves", types.Move, ("id", "container", "kind", "time"), ("time",), 2 * HOUR, ("time",), "id"),
        Kind(
            "calls",
            types.Call,
            identity=("call",),
            anchors=("arrival", "planned_arrival"),
            block_seconds=30 * DAY,
            observed=("arrival", "departure"),
            lasting_id="call",
        ),
        Kind("throughput", types.Throughput, ("month", "flow")),
        Kind("indicators", types.Indicator, ("month", "name")),
        Kind("heartbeats", types.Heartbeat, observed=("complete_until",)),
    )
}
