"""Events whose effect a planner has stated. They are taken out of the history, and laid over any model's forecast."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .distribution import Forecast
from .events import EVERYWHERE, Events
from .numerics.arrays import Flags, Floats, Ints, share

if TYPE_CHECKING:
    from .panel import Source

# A period with a lower factor says nothing of the usual volume.
_SHUT = 0.2
# A stated volume over this many times the forecast is spread evenly, since the node is usually shut then.
_MOST_FACTOR = 50


class Transfer(NamedTuple):
    """What the entries `sources` lose goes to the node of the entry `receiver`."""

    sources: Ints
    receiver: int


@dataclass(frozen=True)
class Overrides:
    """Every entry has a `factor`. That of a stated volume, or of a receiver, is what the weeks before imply."""

    events: Events = field(default_factory=Events.none)
    # By entry.
    volumes: dict[int, float] = field(default_factory=dict)
    transfers: tuple[Transfer, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.events)

    def factors(self, slots: Ints, nodes: int, factors: Floats | None = None) -> Floats:
        events = self.events
        return events.combined(
            np.multiply, events.diluted(events.factor if factors is None else factors), 1, slots, nodes
        )

    def opened(self, slots: Ints, nodes: int) -> Flags:
        """Where a volume is stated or sent, so that even a node that is usually shut has work."""
        entries = [*self.volumes, *(transfer.receiver for transfer in self.transfers)]
        return self.events.where(np.array(entries, np.intp)).are_on(slots, nodes)

    def applied(self, forecast: Forecast, origin: int) -> Forecast:
        """A volume or a transfer that is yet to begin is met exactly, as far as the forecast reaches."""
        (horizon, nodes), events = forecast.mean.shape, self.events
        slots, own = origin + np.arange(horizon), events.factor.copy()
        if not len(events.overlapping(origin, origin + horizon)):
            return forecast
        added, is_ahead = np.zeros((horizon, nodes)), events.start >= origin
        transfers = [transfer for transfer in self.transfers if is_ahead[transfer.receiver]]
        own[[transfer.receiver for transfer in transfers]] = 1
        exact = [entry for entry in self.volumes if is_ahead[entry] and events.end[entry] <= origin + horizon]
        own[exact] = 1
        factors = self.factors(slots, nodes, own).astype(float)

        def cells(entry: int) -> tuple[slice, slice]:
            node = events.node[entry]
            rows = slice(events.start[entry] - origin, events.end[entry] - origin)
            return rows, slice(None) if node == EVERYWHERE else slice(node, node + 1)

        for entry in exact:
            at, on = cells(entry), events.share[entry]
            wanted = self.volumes[entry] + (1 - on) * (usual := forecast.mean[at].sum())
            is_shut = wanted >= _MOST_FACTOR * usual
            factors[at], added[at] = (0, wanted / len(added[at])) if is_shut else (wanted / usual, 0)
        for sources, receiver in transfers:
            lost, (rows, column) = np.zeros((horizon, nodes)), cells(receiver)
            for entry in sources.tolist():
                at, stays = cells(entry), events.diluted(own)[entry]
                whole = forecast.mean[at] * share(factors[at], np.array(stays), 1.0)
                lost[at] = forecast.mean[at] * (1 - factors[at]) if entry in exact else whole * (1 - stays)
            if events.node[sources[0]] == EVERYWHERE:
                added[rows, column] += lost[rows, column]
                lost[:, column] = 0
            added[rows, column] += np.maximum(lost[rows], 0).sum(axis=1, keepdims=True)
        return forecast.adjusted(factors, added)


class RestatedSource(NamedTuple):
    """A history as it would have been without the overrides. Each of its rows stands for `span` periods."""

    source: "Source"
    overrides: Overrides
    nodes: int
    span: int = 1

    def read(self, start: int, end: int, series: Ints | slice) -> Floats:
        values, events = self.source.read(start, end, series), self.overrides.events
        if end > start and len(events.overlapping(start * self.span, end * self.span)):
            chosen = np.arange(self.nodes)[series]
            overrides = Overrides(events.coarsened(self.span).of_nodes(chosen))
            factors = overrides.factors(np.arange(start, end), len(chosen))
            values = np.where(factors > _SHUT, values / np.maximum(factors, _SHUT), np.nan).astype(values.dtype)
        return values
