"""Warnings of every kind, and the book that raises, changes and clears them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, NamedTuple

from msgspec import field
from msgspec.structs import replace

from ..history.store import Store
from .results import Result

# Load is scored as three kinds: against a stated capacity, unusual for its time, and an ordinary peak.
LOAD_CAPACITY, LOAD_UNUSUAL, LOAD_PEAK = "load-capacity", "load-unusual", "load-peak"


class WarningResult(Result, kw_only=True):
    """One episode of trouble, under one key from when it is raised until it is cleared.

    A warning that is neither renewed nor cleared by `valid_until` has lapsed.
    """

    kind: Literal["load", "complexity", "overrun", "conflict", "stoppage", "silence"]
    subject: str
    status: Literal["raised", "changed", "cleared"] = "raised"
    # `alert` is worth waking someone for; a `notice` is not. A job proposes it, and its `TrackRecord` may lower it.
    severity: Literal["notice", "alert"]
    start: str = field(name="from")
    end: str = field(name="to")
    lead_hours: float
    threshold: float | None
    probability: float
    expected_peak: float | None
    why: list[str]
    valid_until: str
    details: dict[str, Any] = field(default_factory=dict)
    topic = "warnings"


class Incident(NamedTuple):
    """Trouble that came, whether or not it was warned of. A warning of its subject that meets its span caught it."""

    # As `scored_kind` names it.
    kind: str
    subject: str
    start: int
    end: int


class Outcome(NamedTuple):
    """A warning that a hindcast would have raised."""

    # As `scored_kind` names it.
    kind: str
    came_true: bool
    # Whether the job would have proposed it as an alert.
    is_alert: bool


def scored_kind(warning: WarningResult) -> str:
    if warning.kind != "load":
        return warning.kind
    if warning.details.get("against") == "capacity":
        return LOAD_CAPACITY
    return LOAD_UNUSUAL if warning.details.get("unusual") else LOAD_PEAK


def chance_text(probability: float) -> str:
    """As the page writes it. No forecast is certain, however it was rounded."""
    return ">99%" if probability > 0.99 else f"{probability:.0%}"


def span_of(warning: WarningResult) -> tuple[int, int]:
    """Its `from` and `to` as instants."""
    return int(datetime.fromisoformat(warning.start).timestamp()), int(datetime.fromisoformat(warning.end).timestamp())


def unstamped(warning: WarningResult) -> WarningResult:
    return replace(warning, id="", revision=0)


def cleared(warning: WarningResult) -> WarningResult:
    return replace(unstamped(warning), status="cleared")


class OpenWarnings:
    """One job's open warnings."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def open(self) -> dict[str, WarningResult]:
        return self._store.read("warnings", dict[str, WarningResult], {})

    def replace_all(self, current: Iterable[WarningResult]) -> list[WarningResult]:
        """Takes the warnings that hold now, and returns what consumers must be told.

        To keep a warning as it is, pass it back from `open`.
        """
        before, after, news = self.open(), {}, []
        for warning in current:
            known = before.pop(warning.key, None)
            if known is None or replace(warning, status=known.status) != known:
                known = replace(warning, status="raised" if known is None else "changed")
                news.append(known)
            after[warning.key] = known
        news += map(cleared, before.values())
        if news:
            self._store.write("warnings", after)
        return news
