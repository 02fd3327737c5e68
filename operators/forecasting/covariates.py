"""What is known of a period in advance, besides the series themselves."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .events import Events
from .numerics.arrays import Flags, Floats, Ints


class Rerouting(NamedTuple):
    """From `start` on, a route plan is expected to multiply the volume of each of `nodes` by its factor."""

    start: int
    nodes: Ints
    factors: Floats
    touched: Flags
    # The standard deviation of each factor.
    deviations: Floats

    def of_nodes(self, nodes: Ints) -> "Rerouting":
        _, places, kept = np.intersect1d(nodes, self.nodes, return_indices=True)
        return Rerouting(self.start, places, self.factors[kept], self.touched[kept], self.deviations[kept])


@dataclass(frozen=True)
class Covariates:
    """All that is known in advance."""

    holidays: tuple[int, ...] = ()
    events: Events = field(default_factory=Events.none)
    reroutings: tuple[Rerouting, ...] = ()
    # Each node's place in the route network and the measures of its latest change, by name.
    topology: dict[str, Floats] = field(default_factory=dict)

    def has_any(self, start: int, end: int) -> bool:
        """Whether a holiday, an event or a change of routes falls within those hours."""
        is_holiday = any(start // 24 <= day <= (end - 1) // 24 for day in self.holidays)
        is_rerouted = any(start <= rerouting.start < end for rerouting in self.reroutings)
        return is_holiday or is_rerouted or bool(len(self.events.overlapping(start, end)))

    def of_nodes(self, nodes: Ints) -> "Covariates":
        return Covariates(
            self.holidays,
            self.events.of_nodes(nodes),
            tuple(rerouting.of_nodes(nodes) for rerouting in self.reroutings),
            {name: values[nodes] for name, values in self.topology.items()},
        )
