"""What quaycast's own forecasters of volumes give, beyond a distribution."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

from .distribution import Forecast
from .numerics.arrays import Flags, Floats, Ints


class NodeTraits(NamedTuple):
    """What was learnt of each node."""

    # The smallest amount that matters: 1 for counts.
    unit: Floats
    is_counts: Flags
    # How many days' worth of periods it has reported lately. It is 0 for a node known only by its days' totals.
    days_seen: Floats
    # It has no history before the last midnight, so it is forecast from the other nodes.
    is_unseen: Flags
    # Its level over the one before a sudden change that may not last, and else 1.
    break_ratio: Floats

    def of_nodes(self, nodes: Ints | slice) -> "NodeTraits":
        return NodeTraits._make(values[nodes] for values in self)


class VolumeForecast(Forecast, ABC):
    """`total` is calibrated for any run of leads. The methods here work on demand, so `take` what is needed first."""

    traits: NodeTraits

    @abstractmethod
    def take(self, leads: Ints | slice, series: Ints | slice) -> Self: ...

    @abstractmethod
    def adjusted(self, factors: Floats, added: Floats, deviation: Floats | float = ...) -> Self: ...

    @abstractmethod
    def usual(self) -> tuple[Floats, Floats]:
        """What each period normally brings, with nothing planned, and the usual error around that."""

    @abstractmethod
    def parts(self) -> dict[str, Floats]:
        """Volumes that add up to the mean.

        In order, they are `level`, `trend`, `season`, `holiday`, `event`, `route_change`, `covariate:NAME` for each
        covariate, and `latest`, which is what the latest periods add.
        """
