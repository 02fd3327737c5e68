"""What the workload job publishes, besides warnings."""

from msgspec import Struct

from ...core.results import Result


class ExpectedMoves(Struct, gc=False):
    """The expected value, so shifts add up, and the 80% interval."""

    forecast: float
    low: float
    high: float


class Need(ExpectedMoves):
    """The most machines at work at once, against those `available`, with the `probability` of needing more.

    Unless it is `stated`, `available` is the most that the log has shown at work at once.
    """

    available: float
    stated: bool
    probability: float


class CallLifts(Struct, gc=False):
    call: str
    lifts: float


class ShiftWorkload(Struct, kw_only=True):
    """The shift that starts at `time`. What the log has never shown is null, and not zero.

    `calls` gives the lifts that are expected of each, the most first. The rest are of ships without a record.
    """

    name: str
    time: str
    hours: int
    lifts: ExpectedMoves
    gangs: Need | None = None
    vehicles: Need | None = None
    yard_cranes: Need | None = None
    gate: ExpectedMoves | None = None
    rail: ExpectedMoves | None = None
    calls: list[CallLifts]


class TerminalWorkload(Result, kw_only=True):
    """One terminal at one origin: the shifts that begin from then on."""

    origin: str
    model: str
    shifts: list[ShiftWorkload]
    topic = "workload"
