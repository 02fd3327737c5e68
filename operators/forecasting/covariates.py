"""What is known of a period in advance, besides the series themselves."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import joblib
import numpy as np
from propcache.api import cached_property

from ..core.periods import DAY
from .events import Events
from .numerics.arrays import Flags, Floats, Ints
from .overrides import Overrides
from .vintages import Vintages

# Even a node that loses all its routes keeps a positive expectation, so that its history can be restated.
_LEAST_FACTOR = 1e-4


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
    """All that is known in advance. Times are slots: the panel's periods, of which a day has `per_day`."""

    # By local day, its name.
    holidays: dict[int, str] = field(default_factory=dict)
    # Those whose effect is to be learnt.
    events: Events = field(default_factory=Events.none)
    reroutings: tuple[Rerouting, ...] = ()
    # Each node's place in the route network and the measures of its latest change, by name.
    topology: dict[str, Floats] = field(default_factory=dict)
    # The site's own covariates, such as the weather, by name.
    series: dict[str, Vintages] = field(default_factory=dict)
    # The engine applies these, so a forecaster must not.
    overrides: Overrides = field(default_factory=Overrides)
    per_day: int = 24

    @cached_property
    def digest(self) -> str | None:
        """Equal only for equal covariates, so it can key a cache."""
        return joblib.hash((replace(self, series={}), {name: each.digest for name, each in self.series.items()}))

    def has_any(self, start: int, end: int) -> bool:
        """Whether a holiday, an event, a change of routes or a covariate falls within those slots."""
        is_holiday = any(start // self.per_day <= day <= (end - 1) // self.per_day for day in self.holidays)
        is_rerouted = any(start <= rerouting.start < end for rerouting in self.reroutings)
        return is_holiday or is_rerouted or bool(self.series) or bool(len(self.events.overlapping(start, end)))

    def known(self, start: int, end: int, origin: int | None = None) -> dict[str, Floats]:
        """Each covariate as periods by nodes, or by 1 where all nodes share it. NaN is not known at the origin."""
        series = (self if origin is None else self.as_of(origin)).series
        return {name: vintages.values(start, end, DAY // self.per_day) for name, vintages in series.items()}

    def as_of(self, origin: int) -> "Covariates":
        """Without the vintages that came after that slot began."""
        instant = origin * (DAY // self.per_day)
        if all((each.known_from[-1:] <= instant).all() for each in self.series.values()):
            return self
        return replace(self, series={name: each.as_of(instant) for name, each in self.series.items()})

    def routing(self, slots: Ints, now: int, nodes: int) -> Floats:
        """Slots by nodes: the volume under the routes of that slot, over that under the routes at `now`."""
        factors = np.ones((len(slots), nodes), np.float32)
        for start, changed, change, *_ in self.reroutings:
            is_past = start < now
            if len(rows := np.flatnonzero(slots < start if is_past else slots >= start)):
                row = np.ones(nodes, np.float32)
                row[changed] = np.maximum(change, _LEAST_FACTOR)
                factors[rows] = factors[rows] / row if is_past else factors[rows] * row
        return factors

    def routing_deviation(self, slots: Ints, now: int, nodes: int) -> Floats:
        """The standard deviation of `routing`, from the changes at or after `now`, of which nothing has been seen."""
        variance, so_far = np.zeros((len(slots), nodes), np.float32), np.ones(nodes, np.float32)
        for start, changed, change, _, deviations in self.reroutings:
            if start >= now:
                # A later plan that adds volume does not multiply an earlier one's error.
                cells = np.ix_(slots >= start, changed)
                variance[cells] = variance[cells] * np.minimum(change, 1) ** 2 + np.square(so_far[changed] * deviations)
                so_far[changed] *= np.maximum(change, _LEAST_FACTOR)
        return np.sqrt(variance)

    def by_day(self) -> "Covariates":
        reroutings = tuple(
            each._replace(start=(each.start + self.per_day // 2) // self.per_day) for each in self.reroutings
        )
        return Covariates(self.holidays, self.events.coarsened(self.per_day), reroutings, {}, self.series, per_day=1)

    def of_nodes(self, nodes: Ints) -> "Covariates":
        """For a sample of a history that has been restated already, so without the overrides."""
        return Covariates(
            self.holidays,
            self.events.of_nodes(nodes),
            tuple(rerouting.of_nodes(nodes) for rerouting in self.reroutings),
            {name: values[nodes] for name, values in self.topology.items()},
            {name: vintages.of_nodes(nodes) for name, vintages in self.series.items()},
            per_day=self.per_day,
        )
