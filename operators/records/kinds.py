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
    # When a replay takes a record as known: at the first of these fields that it has, else that many months after
    # its `month` begins, and else from the start. Volumes wait for their period's end, and calls come in stages.
    known_at: tuple[str, ...] = ()
    known_after_months: int | None = None


KINDS = {
    kind.name: kind
    for kind in (
        Kind("sites", types.SiteRecord),
        Kind("volumes", types.Volume, ("node", "period", "time", "id"), ("time",), 6 * HOUR, ("time",)),
        Kind("routes", types.RoutePlan, ("valid_from", "part"), ("valid_from",), known_at=("known_from", "valid_from")),
        Kind("capacities", types.Capacity, ("node", "valid_from")),
        Kind("events", types.Event, ("name", "from", "node")),
        Kind(
            "covariates",
            types.CovariateValue,
            identity=("name", "node", "time", "known_from"),
            anchors=("time",),
            block_seconds=7 * DAY,
            known_at=("known_from",),
        ),
        Kind("groups", types.Membership, ("group", "node")),
        Kind("moves", types.Move, ("id", "container", "kind", "time"), ("time",), 2 * HOUR, ("time",), "id", ("time",)),
        Kind(
            "calls",
            types.Call,
            identity=("call",),
            anchors=("arrival", "planned_arrival"),
            block_seconds=30 * DAY,
            observed=("arrival", "departure"),
            lasting_id="call",
        ),
        Kind("throughput", types.Throughput, ("month", "flow"), known_after_months=1),
        Kind("indicators", types.Indicator, ("month", "name"), known_at=("published",), known_after_months=2),
        Kind("heartbeats", types.Heartbeat, observed=("complete_until",), known_at=("complete_until",)),
    )
}
