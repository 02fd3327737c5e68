"""What the berth job publishes."""

from typing import Literal

from msgspec import Struct

from ...core.results import Result

Status = Literal["planned", "at_berth", "departed", "withdrawn", "lapsed", "uncounted"]


class Progress(Struct):
    """The quay moves seen for a call, out of those it planned."""

    moves_done: int
    moves_planned: int
    last_move: str


class BerthTime(Result, kw_only=True):
    """One call's stay and departure: expected while it is `planned` or `at_berth`, and actual once it has `departed`.

    A cancelled call is `withdrawn`. One that is so overdue that a record must be missing has `lapsed`. Neither has
    an estimate. `arrival` is the berthing, or for a plan the `expected_berthing`. That, `wait_hours`, `stay_hours` and
    `departure` are medians, and the quantiles are keyed by probability, from "0.05" to "0.95". `blocked_by` is the call
    that a plan waits for. `drivers` are hours by cause, and `unused` says why a field that was given had no effect.
    An open call that lacks its move counts is `uncounted`. Its stay is its berth window, or else a typical one.
    """

    call: str
    status: Status
    vessel: str | None = None
    service: str | None = None
    berth: str | None = None
    arrival: str | None = None
    planned_departure: str | None = None
    stay_hours: float | None = None
    departure: str | None = None
    stay_quantiles: dict[str, float] | None = None
    departure_quantiles: dict[str, str] | None = None
    # The latest thing that the estimate has taken in.
    basis: Literal["plan", "arrival", "elapsed", "moves"] | None = None
    progress: Progress | None = None
    overrun_probability: float | None = None
    model: str | None = None
    expected_berthing: str | None = None
    wait_hours: float | None = None
    blocked_by: str | None = None
    cranes_needed: int | None = None
    drivers: dict[str, float] | None = None
    unused: dict[str, str] | None = None
    topic = "berth-times"
