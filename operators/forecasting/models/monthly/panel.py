"""A port's flows and indicators by month. Months are counted from January 1970."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from ...numerics.arrays import Floats, Ints
from ...panel import MONTHS, ArraySource, Panel

YEAR = 12
# How far a forecast looks back. Twelve years did no better on real ports before 2015, and take longer.
LOOK_BACK = 8 * YEAR


@dataclass(frozen=True, eq=False)
class Flow:
    """One series' value in each month from `first` on, with NaN where none is known. It can key a cache."""

    first: int
    values: Floats

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Flow) and (self.first, self.values.tobytes()) == (other.first, other.values.tobytes())

    def __hash__(self) -> int:
        return hash(self.values.tobytes())

    @property
    def origin(self) -> int:
        return self.first + len(self.values)

    @property
    def months(self) -> Ints:
        return np.arange(self.first, self.origin)

    @property
    def months_with_cargo(self) -> int:
        return int((self.values > 0).sum())

    def at(self, months: Ints) -> Floats:
        places = months - self.first
        return np.append(self.values, np.nan)[np.where((places >= 0) & (places < len(self.values)), places, -1)]

    def logs(self, months: Ints) -> Floats:
        """A month without cargo is a closure or a placeholder. It says nothing of demand, so it is NaN too."""
        values = self.at(months)
        return np.log(np.where(values > 0, values, np.nan))

    def window(self, origin: int, length: int = LOOK_BACK) -> "Flow":
        """That many months before `origin`, from the first with cargo, if there is one."""
        values = self.at(np.arange(origin - length, origin))
        start = int(np.argmax(values > 0))
        return Flow(origin - length + start, values[start:])


class Releases(NamedTuple):
    """An indicator's values in the order in which they came out, with the first origin that knew each."""

    known_from: Ints
    values: Floats

    def as_of(self, origins: Ints) -> Floats:
        return np.append(self.values, np.nan)[np.searchsorted(self.known_from, origins, "right") - 1]


@dataclass(frozen=True, kw_only=True)
class PortPanel(Panel):
    # All of the port's, also those that are not to be forecast from this origin.
    flows: Mapping[str, Flow]
    indicators: Mapping[str, Releases] = field(default_factory=dict)
    # Whose public holidays apply.
    country: str | None = None

    @classmethod
    def of_flows(cls, flows: Mapping[str, Flow]) -> "PortPanel":
        start, end = min(flow.first for flow in flows.values()), max(flow.origin for flow in flows.values())
        source = ArraySource(start, np.column_stack([flow.at(np.arange(start, end)) for flow in flows.values()]))
        return cls(period=MONTHS, names=list(flows), start=start, end=end, source=source, flows=flows)

    @classmethod
    def of(cls, panel: Panel) -> "PortPanel":
        """A plain panel is a port without indicators or public holidays."""
        if isinstance(panel, PortPanel):
            return panel
        columns = zip(panel.names, panel.values.T.astype(float), strict=True)
        return cls.of_flows({name: Flow(panel.start, values) for name, values in columns})

    def before(self, end: int) -> Self:
        flows = {name: Flow(each.first, each.values[each.months < end]) for name, each in self.flows.items()}
        indicators = {
            name: Releases(known_from[known_from <= end], values[known_from <= end])
            for name, (known_from, values) in self.indicators.items()
        }
        return replace(super().before(end), flows=flows, indicators=indicators)


def interpolated(values: Floats) -> Floats:
    """Linearly across the gaps, and with the nearest value beyond the ends."""
    known = np.flatnonzero(np.isfinite(values))
    return np.interp(np.arange(len(values)), known, values[known])
