"""A site's calls as arrays, and what a revision of the facts changed in them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.periods import ALL_TIME, DAY, HOUR, Span
from ....history.facts import Facts, anchors_of
from ...numerics.arrays import Flags, Floats, Ints

# How far ahead another ship's plan is taken to have been known. Set by hand.
PLAN_NOTICE = 3 * DAY
# More moves than any ship has, so that a wild count weighs no more than this.
MOST_MOVES = 30_000

LABELS = ("call", "vessel", "service", "carrier", "berth", "vessel_type")
BOX_COUNTS = ("discharge_20", "load_20", "discharge_40", "load_40", "discharge_special", "load_special")
NUMBERS = (
    *("departure", "arrival", "planned_arrival", "planned_departure"),
    *("discharge_moves", "load_moves", "shift_moves", "gross_tonnage", "length"),
    *("position_from", "position_to", "cranes_from_now"),
    *("cranes", "vehicles", "yard_cranes", "weather", *BOX_COUNTS),
)
_NUMBER = {name: place for place, name in enumerate(NUMBERS)}
_LABEL = {name: place for place, name in enumerate(LABELS)}


@dataclass(frozen=True)
class Calls:
    """One column a call, in the order of history. An absent number is NaN, and an absent label None."""

    numbers: Floats
    labels: NDArray[np.object_]
    anchors: NDArray[np.int64]

    @classmethod
    def read(cls, facts: Facts, since: int = ALL_TIME.first, until: int = ALL_TIME.last) -> "Calls":
        table = facts.read(since, until, [*NUMBERS, *LABELS, "appended"])
        return cls(
            np.array([table[name].to_numpy() for name in NUMBERS], float),
            np.array([table[name].to_numpy() for name in LABELS], object),
            anchors_of(facts.kind, table),
        )

    def __len__(self) -> int:
        return len(self.anchors)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.numbers[_NUMBER[name]] if name in _NUMBER else self.labels[_LABEL[name]]

    def take(self, rows: np.ndarray | slice | list[int]) -> "Calls":
        return Calls(self.numbers[:, rows], self.labels[:, rows], self.anchors[rows])

    def with_number(self, name: str, values: Floats) -> "Calls":
        numbers = self.numbers.copy()
        numbers[_NUMBER[name]] = values
        return Calls(numbers, self.labels, self.anchors)

    def spliced(self, place: slice, fresh: "Calls") -> "Calls":
        return Calls(
            splice(self.numbers, place, fresh.numbers),
            splice(self.labels, place, fresh.labels),
            splice(self.anchors, place, fresh.anchors),
        )

    @property
    def moves(self) -> Floats:
        return self["discharge_moves"] + self["load_moves"] + np.fmax(self["shift_moves"], 0)

    @property
    def is_counted(self) -> Flags:
        """False of a call that has come before its move counts."""
        return ~np.isnan(self.moves)

    @property
    def start(self) -> Floats:
        """The arrival, or else the planned one."""
        return np.where(np.isnan(self["arrival"]), self["planned_arrival"], self["arrival"])

    @property
    def stay(self) -> Floats:
        return (self["departure"] - self["arrival"]) / HOUR


class Revision(NamedTuple):
    """How the calls in `place` became `fresh`."""

    place: slice
    fresh: Calls
    # For each fresh call, its row before, or -1 if it is new or more than its departure has changed.
    former_rows: Ints
    # The first instant at which an arriving ship would have found anything different.
    since: float


def revise(calls: Calls, facts: Facts, span: Span) -> Revision:
    # Whole blocks, because an undated call that is sent again moves within its block unannounced.
    size = facts.kind.block_seconds
    since, until = span.first // size * size, (span.last // size + 1) * size
    place = slice(*np.searchsorted(calls.anchors, [since, until]).tolist())
    old, fresh = calls.take(place), Calls.read(facts, since, until)

    row_of = {call: row for row, call in enumerate(old["call"].tolist())}
    matches = np.array([row_of.get(call, -1) for call in fresh["call"].tolist()], np.intp)
    known = np.flatnonzero(matches >= 0)
    before, after = old.take(matches[known]), fresh.take(known)
    is_equal = (before.numbers == after.numbers) | (np.isnan(before.numbers) & np.isnan(after.numbers))
    is_alike = is_equal[1:].all(axis=0) & (before.labels == after.labels).all(axis=0)

    former_rows = np.full(len(fresh), -1, np.intp)
    former_rows[known[is_alike]] = place.start + matches[known[is_alike]]
    is_gone = np.ones(len(old), bool)
    is_gone[matches[known[is_alike]]] = False
    altered = (old.take(is_gone), fresh.take(former_rows < 0))
    ended = (before.take(~is_equal[0]), after.take(~is_equal[0]))
    first_departure = earliest(*(part["departure"] for part in (*altered, *ended)))
    first_seen = earliest(*(np.fmin(part["arrival"], part["planned_arrival"] - PLAN_NOTICE) for part in altered))
    return Revision(place, fresh, former_rows, min(first_departure, first_seen))


def splice(values: np.ndarray, place: slice, fresh: np.ndarray) -> np.ndarray:
    return np.concatenate([values[..., : place.start], fresh, values[..., place.stop :]], axis=-1)


def earliest(*times: Floats) -> float:
    return float(np.fmin.reduce(np.concatenate(times), initial=np.inf))
