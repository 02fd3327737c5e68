"""What the complexity job publishes."""

from msgspec import Struct, field

from ...core.results import Result
from ...papers.handling_complexity.classes import ClassName
from ...papers.handling_complexity.series import Network


class Busy(Struct, gc=False):
    """A crane or a block, and its lifts in the window. A twin lift is one."""

    name: str
    tasks: int


class Estimate(Struct, gc=False):
    """The expected value, and the 80% interval."""

    forecast: float
    low: float
    high: float


class ComingWindow(Struct, kw_only=True):
    """The forecast for the window that starts at `time`. Its `class` is the likeliest one."""

    time: str
    lead: int
    nodes: Estimate
    degree: Estimate
    clustering: Estimate
    communities: Estimate
    class_name: ClassName = field(name="class")
    probabilities: dict[ClassName, float]


class ComplexityResult(Result, kw_only=True):
    """One network in the 20 minutes that start at `time`.

    Only the newest window has a `forecast`, with its `model` and the `drivers` behind it. A class is
    `provisional` until the site has enough history to learn its own.
    """

    network: Network
    time: str
    nodes: int
    degree: float
    clustering: float
    communities: int
    class_name: ClassName = field(name="class")
    provisional: bool
    class_model: str
    cranes: int
    tasks: int
    busiest_cranes: list[Busy]
    busiest_blocks: list[Busy]
    model: str | None = None
    forecast: list[ComingWindow] = field(default_factory=list)
    drivers: list[str] = field(default_factory=list)
    topic = "complexity"
