"""A plan's routes as arrays, by themselves and laid over those of the plan before."""

from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from propcache.api import cached_property

from ....core.arrow import pc
from ....forecasting.numerics.arrays import Flags, Floats, Ints, filled


@dataclass(frozen=True)
class Routes:
    """Distinct routes, between places in `nodes`."""

    nodes: pd.Index
    origins: Ints
    destinations: Ints

    def __len__(self) -> int:
        return len(self.origins)

    def outbound(self, values: Floats | Flags) -> Floats:
        """For each node, the sum of a value of each route."""
        return np.bincount(self.origins, values, len(self.nodes)).astype(float)

    def inbound(self, values: Floats | Flags) -> Floats:
        return np.bincount(self.destinations, values, len(self.nodes)).astype(float)

    def flows(self, values: Floats | Flags) -> Floats:
        """Inbound and outbound, as two rows."""
        return np.stack([self.inbound(values), self.outbound(values)])


@dataclass(frozen=True)
class RouteGraph(Routes):
    # NaN until a route that states no volume has been weighed.
    weights: Floats
    # For each node, whether all the routes that leave it state their volume.
    is_stated: Flags
    # The stated volume that a weight of 1 stands for, or None while no plan has stated any.
    unit: float | None = None

    @classmethod
    def of(cls, routes: pa.StructArray) -> "RouteGraph":
        """From a record's routes. The volumes of one that is listed twice add up."""
        names = pc.dictionary_encode(pa.concat_arrays([routes.field("origin"), routes.field("destination")]))
        nodes = pd.Index(names.dictionary.to_numpy(zero_copy_only=False), dtype=object)
        origins, destinations = names.indices.to_numpy().astype(np.intp).reshape(2, len(routes))
        places, pairs = pd.factorize(origins * len(nodes) + destinations)
        volumes = routes.field("volume").to_numpy(zero_copy_only=False)
        weights = np.where(np.bincount(places, ~np.isnan(volumes)) > 0, np.bincount(places, filled(volumes)), np.nan)
        origins, destinations = np.divmod(pairs, len(nodes))
        return cls(nodes, origins, destinations, weights, np.bincount(origins, np.isnan(weights), len(nodes)) == 0)

    @cached_property
    def digest(self) -> bytes:
        arrays = (each.tobytes() for each in (self.origins, self.destinations, self.weights))
        return blake2b(b"".join([repr(self.nodes.tolist()).encode(), *arrays]), digest_size=8).digest()

    def receives(self, name: str) -> bool:
        return name in self.nodes and bool((self.destinations == self.nodes.get_loc(name)).any())


NO_ROUTES = RouteGraph(
    pd.Index([], dtype=object), np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0), np.empty(0, bool)
)


class PlanChange(NamedTuple):
    """Two plans' nodes and routes, with the later one's first. A route weighs 0 in a plan that lacks it."""

    routes: Routes
    was_on: Flags
    is_on: Flags
    old: Floats
    new: Floats
    # For each node, whether the later plan has it and states all that it sends.
    is_stated: Flags

    @classmethod
    def of(cls, before: RouteGraph, graph: RouteGraph) -> "PlanChange":
        places, nodes = pd.factorize(np.concatenate([graph.nodes, before.nodes]))
        former, size = places[len(graph.nodes) :], len(nodes)
        keys = [graph.origins * size + graph.destinations, former[before.origins] * size + former[before.destinations]]
        rows, pairs = pd.factorize(np.concatenate(keys))
        was_on, is_on = np.zeros((2, len(pairs)), bool)
        old, new, is_stated = np.zeros(len(pairs)), np.zeros(len(pairs)), np.zeros(size, bool)
        was_on[rows[len(graph) :]], old[rows[len(graph) :]] = True, before.weights
        is_on[: len(graph)], new[: len(graph)], is_stated[: len(graph.nodes)] = True, graph.weights, graph.is_stated
        return cls(Routes(pd.Index(nodes, dtype=object), *np.divmod(pairs, size)), was_on, is_on, old, new, is_stated)

    @property
    def is_added(self) -> Flags:
        return self.is_on & ~self.was_on

    @property
    def is_removed(self) -> Flags:
        return ~self.is_on
