"""Ready mappings. Each takes one of a producer's records, and gives the events that it holds."""

from collections.abc import Callable, Iterable

from ..events import SourceEvent
from . import dcsa, debezium, n4

MAPPINGS: dict[str, Callable[[SourceEvent], Iterable[SourceEvent]]] = {
    "debezium": debezium.changes,
    "dcsa": dcsa.call_events,
    "n4": n4.moves,
}
