"""What the volumes job publishes, besides warnings."""

from typing import Literal

from msgspec import Struct, field

from ...core.results import Result
from .settings import PeriodName


class Total(Struct, gc=False):
    """One shift, day or week: its expected value as `forecast`, so that totals add up, and the 80% interval."""

    name: str
    time: str
    hours: int
    forecast: float
    low: float
    high: float
    headcount: int | None


class NodeForecast(Result, kw_only=True):
    """One node at one origin. The lists run in step with `times`, one for each `period`, from lead 1.

    `forecast` is the median, `low` to `high` the 80% interval, and `probability` the chance of reaching
    `threshold`. `basis` says what the forecast's shape rests on; with `daily totals` there are only totals.
    """

    node: str
    source: Literal["volumes", "equipment"]
    origin: str
    model: str
    basis: Literal["own history", "similar nodes", "daily totals"]
    period: PeriodName = "1h"
    times: list[str]
    forecast: list[float]
    low: list[float]
    high: list[float]
    mean: list[float]
    threshold: list[float | None]
    probability: list[float | None]
    quantiles: dict[str, list[float]] = field(default_factory=dict)
    # With the setting `volumes.explain`: lists that add up to `mean`.
    parts: dict[str, list[float]] = field(default_factory=dict)
    shifts: list[Total]
    days: list[Total]
    weeks: list[Total] = field(default_factory=list)
    topic = "node-forecasts"


class ShiftStaff(Struct, gc=False):
    """A shift that is not `whole` is under way or ends after the horizon, and is staffed for the hours within it."""

    name: str
    time: str
    hours: int
    whole: bool
    people: int
    regular: int
    temporary: int


class NodeRoster(Result, kw_only=True):
    """The fewest people who cover each hour of one node's forecast at `quantile`.

    `uncovered` is the volume in hours that no shift holds. `optimal` is false where the search for fewer was cut short.
    """

    node: str
    origin: str
    quantile: float
    shifts: list[ShiftStaff]
    uncovered: float
    optimal: bool
    topic = "rosters"


class NodeImpact(Struct):
    """`expected_change` and its range are shares of the node's volume, or null for a node without history.

    `change_rate` is the share of its routes that change, `damage` the share of its route volume that is lost,
    and `pressure` their product.
    """

    node: str
    routes_added: int
    routes_removed: int
    change_rate: float
    damage: float
    pressure: float
    expected_change: float | None
    low: float | None
    high: float | None
    expected_change_per_day: float | None


class RouteImpact(Result, kw_only=True):
    """A route plan against the one before it, with the nodes that it touches, the most affected first.

    `knock_on` lists nodes whose own routes stay, but which take up flow from closed ones.
    """

    valid_from: str
    status: Literal["first", "change", "withdrawn"]
    routes: int = 0
    routes_added: int = 0
    routes_removed: int = 0
    nodes_touched: int = 0
    nodes: list[NodeImpact] = field(default_factory=list)
    knock_on: list[NodeImpact] = field(default_factory=list)
    topic = "route-impacts"
