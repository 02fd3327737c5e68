"""Events whose effect a planner has stated. They are taken out of the history, and laid over any model's forecast."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .distribution import Forecast
from .events import EVERYWHERE, Events
from .numerics.arrays import Flags, Floats, Ints, share

if TYPE_CHECKING:
    from .panel import Panel, Source

# A period with a lower factor says nothing of the usual volume.
_SHUT = 0.2
# A stated volume over this many times the forecast is spread evenly, since the node is usually shut then.
_MOST_FACTOR = 50
# Volume is followed through this many closed nodes, which also ends a cycle.
_LONGEST_CHAIN = 8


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

    def applied(self, forecast: Forecast, history: "Panel") -> Forecast:
        """A volume that ends within the forecast, and a transfer that is yet to begin, are met exactly."""
        (horizon, nodes), events = forecast.mean.shape, self.events
        origin = history.end
        slots, own = origin + np.arange(horizon), events.factor.copy()
        if not len(events.overlapping(origin, origin + horizon)):
            return forecast
        added, is_ahead = np.zeros((horizon, nodes)), events.start >= origin
        transfers = [transfer for transfer in self.transfers if is_ahead[transfer.receiver]]
        own[[transfer.receiver for transfer in transfers]] = 1

        def so_far(entry: int) -> float:
            return (
                0 if is_ahead[entry] else float(history.read(events.start[entry], origin, events.node[[entry]]).sum())
            )

        left = {
            entry: volume - so_far(entry)
            for entry, volume in self.volumes.items()
            if origin < events.end[entry] <= origin + horizon
        }
        exact = [entry for entry, volume in left.items() if not np.isnan(volume)]
        sent = [entry for transfer in transfers for entry in transfer.sources.tolist() if entry not in self.volumes]
        stays = events.diluted(own.copy())
        own[[*exact, *sent]] = 1
        factors = self.factors(slots, nodes, own).astype(float)

        def cells(entry: int) -> tuple[slice, slice]:
            node = events.node[entry]
            rows = slice(max(events.start[entry] - origin, 0), events.end[entry] - origin)
            return rows, slice(None) if node == EVERYWHERE else slice(node, node + 1)

        for entry in exact:
            at, on = cells(entry), events.share[entry]
            usual = (forecast.mean[at] * factors[at]).sum()
            wanted = max(left[entry], 0) + (1 - on) * usual
            is_shut = wanted >= _MOST_FACTOR * usual
            stays[entry] = share(np.array(wanted), usual, 1.0)
            factors[at], added[at] = (0, wanted / len(added[at])) if is_shut else (factors[at] * stays[entry], 0)
        for sources, receiver in self._upstream_first(transfers):
            sent_on = np.zeros_like(added[cells(receiver)])
            for entry in sources.tolist():
                at = cells(entry)
                if entry in self.volumes:
                    whole = forecast.mean[at] * share(factors[at], np.array(stays[entry]), 1.0)
                    lost = whole * (1 - stays[entry])
                else:
                    # Of what is still there, so that nothing is sent twice, and what was received is passed on.
                    lost = (forecast.mean[at] * factors[at] + added[at]) * (1 - stays[entry])
                    factors[at] *= stays[entry]
                    added[at] *= stays[entry]
                sent_on += np.maximum(lost, 0).sum(axis=1, keepdims=True)
            added[cells(receiver)] += sent_on
        return forecast.adjusted(factors, added)

    def _upstream_first(self, transfers: list[Transfer]) -> list[Transfer]:
        """By the length of the chain of transfers that leads to each."""
        node, depth = self.events.node, dict[int, int]()

        def depth_of(transfer: Transfer) -> int:
            return max(depth.get(source, 0) for source in node[transfer.sources].tolist())

        for transfer in transfers * _LONGEST_CHAIN:
            receiver = int(node[transfer.receiver])
            depth[receiver] = max(depth.get(receiver, 0), depth_of(transfer) + 1)
        return sorted(transfers, key=depth_of)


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
