"""How warnings have fared, counted by warning and not by period. Live scores and backtests share this."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from msgspec import Struct, field

_COUNTS = ("came_true", "false", "alerts_true", "alerts_false", "caught", "missed")
_DIGITS = 4


class WarningScore(Struct, frozen=True):
    """Ratios are out of 1, and None until there is something to divide by."""

    kind: str
    # Warnings that have been judged, and the share of them that came true.
    warnings: int
    precision: float | None
    # The same for those that were alerts at any time.
    alerts: int
    alert_precision: float | None
    # Times that the trouble came, and the share of them that had been warned of.
    incidents: int
    recall: float | None
    # The median notice that the warnings which came true gave when they were raised.
    lead_hours: float | None


class WarningTally(Struct):
    came_true: int = 0
    false: int = 0
    alerts_true: int = 0
    alerts_false: int = 0
    caught: int = 0
    missed: int = 0
    # How many true warnings had each lead, to two significant digits so that this stays small.
    leads: dict[float, int] = field(default_factory=dict)

    def add_warning(self, came_true: bool, was_alert: bool, lead_hours: float) -> None:
        self.came_true += came_true
        self.false += not came_true
        self.alerts_true += was_alert and came_true
        self.alerts_false += was_alert and not came_true
        if came_true:
            lead = float(f"{lead_hours:.2g}")
            self.leads[lead] = self.leads.get(lead, 0) + 1

    def __add__(self, other: "WarningTally") -> "WarningTally":
        counts = {name: getattr(self, name) + getattr(other, name) for name in _COUNTS}
        return WarningTally(**counts, leads=dict(Counter(self.leads) + Counter(other.leads)))

    def score(self, kind: str) -> WarningScore:
        lead = float(np.median(np.repeat(list(self.leads), list(self.leads.values())))) if self.leads else None
        return WarningScore(
            kind,
            *_share(self.came_true, self.false),
            *_share(self.alerts_true, self.alerts_false),
            *_share(self.caught, self.missed),
            lead,
        )


def warning_scores(sites: Iterable[Mapping[str, WarningTally]]) -> list[WarningScore]:
    """Each kind's score, from the tallies of one or more sites."""
    totals: dict[str, WarningTally] = {}
    for tallies in sites:
        for kind, tally in tallies.items():
            totals[kind] = totals.get(kind, WarningTally()) + tally
    return [totals[kind].score(kind) for kind in sorted(totals)]


def _share(good: int, bad: int) -> tuple[int, float | None]:
    return good + bad, round(good / (good + bad), _DIGITS) if good + bad else None
