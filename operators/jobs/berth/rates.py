"""Recent handling rates of the terminal and of each service, carrier, ship and berth, learned call by call."""

from bisect import bisect_left
from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
from river.stats import Mean

from ...core.periods import DAY
from .calls import Calls, Floats, Rows
from .curve import Curve, nominal_hours, to_level

_CURVE_CALLS = 1200
_REFIT_CALLS = 16
_BASELINE_CALLS = 200
_LARGEST_SURPRISE = 0.5
_GAIN_CALLS = 600
_GAIN_PENALTY = 0.3


class Group(NamedTuple):
    name: str
    # None for the whole terminal.
    label: str | None
    half_life_days: float
    # The weight, in calls, of the belief that a member of the group is like any other.
    doubt: float


GROUPS = (
    Group("season", None, 30, 25),
    Group("day", None, 1, 5),
    Group("service", "service", 180, 12),
    Group("carrier", "carrier", 180, 60),
    Group("vessel_type", "vessel_type", 180, 30),
    Group("vessel", "vessel", 240, 25),
    Group("berth", "berth", 15, 40),
)
# Some ships keep to a timetable whatever their moves, so their plain stays are followed too.
HABITS = (Group("service", "service", 45, 0), Group("vessel", "vessel", 90, 0))


class _Trail:
    """One member's fading mean, with its state after each of its calls, so that any past moment can be recalled."""

    def __init__(self, group: Group) -> None:
        self._fade, self._doubt = 0.5 ** (1 / (group.half_life_days * DAY)), group.doubt
        self._places: list[int] = []
        self._states: list[tuple[float, float, float]] = []

    def state(self, count: int) -> tuple[float, float, float] | None:
        """The member's last departure, mean and weight, among the site's first `count` departures."""
        known = bisect_left(self._places, count)
        return self._states[known - 1] if known else None

    def effect(self, count: int, instant: float) -> float:
        if (state := self.state(count)) is None:
            return 0.0
        since, mean, weight = state
        weight *= self._fade ** (instant - since)
        return mean * weight / (weight + self._doubt)

    def learn(self, place: int, instant: float, value: float) -> None:
        running = Mean()
        if self._states:
            since, mean, weight = self._states[-1]
            running.update(mean, max(weight * self._fade ** (instant - since), 1e-9))
        running.update(value)
        self._places.append(place)
        self._states.append((instant, running.get(), running.n))

    def rewind(self, count: int) -> None:
        kept = bisect_left(self._places, count)
        del self._places[kept:], self._states[kept:]


class Recalled(NamedTuple):
    """What earlier calls say of some calls, a row each."""

    # The stay's level (see `to_level`) by the curve, and what each of `GROUPS` adds to it.
    curve: Floats
    effects: Floats
    deviations: Floats
    # For each of `HABITS`: the last departure, and the usual level.
    last_departures: Floats
    usual_levels: Floats
    naive_hours: Floats


class Rates:
    """A fold over departed calls, in order of departure, which can be rewound to any of them."""

    def __init__(self) -> None:
        self._departures = self._excess = self._rows = np.empty(0)
        # Running sums of hours and moves, from zero.
        self._totals = np.zeros((1, 2))
        self._curves: dict[int, Curve] = {}
        # For each call: what the groups said at its arrival, and then its surprise.
        self._hindcasts: list[list[float]] = []
        self._gains: dict[int, Floats] = {}
        self._trails = [defaultdict[str, _Trail](partial(_Trail, group)) for group in (*GROUPS, *HABITS)]
        self._taught: list[list[_Trail]] = []

    def __len__(self) -> int:
        return len(self._departures)

    def rewind(self, instant: float) -> None:
        """Forgets the calls that departed at `instant` or later."""
        count = int(np.searchsorted(self._departures, instant))
        if count == len(self):
            return
        for trails in self._taught[count:]:
            for trail in trails:
                trail.rewind(count)
        del self._taught[count:], self._hindcasts[count:]
        self._departures, self._rows, self._excess = self._departures[:count], self._rows[:count], self._excess[:count]
        self._totals = self._totals[: count + 1]
        self._curves = {fitted: curve for fitted, curve in self._curves.items() if fitted <= count}
        self._gains = {fitted: gains for fitted, gains in self._gains.items() if fitted <= count}

    def learn(self, calls: Calls, rows: Floats) -> None:
        """Takes the next departures, with their rows for the curve."""
        first, levels, nominal = len(self), to_level(calls.stay), nominal_hours(calls)
        excess = levels - to_level(nominal)
        self._rows = np.concatenate([self._rows, rows]) if first else rows
        self._excess = np.concatenate([self._excess, excess])
        self._departures = np.concatenate([self._departures, calls["departure"]])
        work = np.column_stack([np.minimum(calls.stay, 10 * nominal), np.minimum(calls.moves, 30_000)])
        self._totals = np.concatenate([self._totals[:-1], np.vstack([self._totals[-1], work]).cumsum(axis=0)])

        places = np.arange(first, len(self))
        surprises = np.clip(excess - self._on_curve(rows, places)[0], -_LARGEST_SURPRISE, _LARGEST_SURPRISE)
        columns = (places, calls["departure"], surprises, levels)
        for members, place, instant, surprise, level in zip(
            _members(calls), *map(np.ndarray.tolist, columns), strict=True
        ):
            found = [None if name is None else trails[name] for trails, name in zip(self._trails, members, strict=True)]
            sharing, habits = [*filter(None, found[: len(GROUPS)])], [*filter(None, found[len(GROUPS) :])]
            effects = [trail.effect(place, instant) for trail in sharing]
            # Each learns what the others leave unexplained, so that nothing is counted twice.
            unexplained = surprise - sum(effects)
            for trail, effect in zip(sharing, effects, strict=True):
                trail.learn(place, instant, unexplained + effect)
            for trail in habits:
                trail.learn(place, instant, level)
            self._taught.append(sharing + habits)
        effects, _ = self._look_up(calls, calls["arrival"])
        self._hindcasts += np.column_stack([effects, surprises]).tolist()

    def recall(self, calls: Calls, rows: Floats, instants: Floats) -> Recalled:
        """Uses only the calls that had departed by each instant."""
        counts, nominal = np.searchsorted(self._departures, instants, "right"), nominal_hours(calls)
        excess, deviations = self._on_curve(rows, counts)
        effects, (last_departures, usual_levels, _) = self._look_up(calls, instants)
        effects *= np.array([self._gains_after(count) for count in _last_refit(counts).tolist()])
        hours, moves = (self._totals[counts] - self._totals[np.maximum(0, counts - _BASELINE_CALLS)]).T
        naive = np.where(moves >= 1, calls.moves * hours / np.maximum(moves, 1), nominal)
        return Recalled(to_level(nominal) + excess, effects, deviations, last_departures, usual_levels, naive)

    def _look_up(self, calls: Calls, instants: Floats) -> tuple[Floats, Floats]:
        counts, effects, habits = np.searchsorted(self._departures, instants, "right"), [], []
        for count, instant, members in zip(counts.tolist(), instants.tolist(), _members(calls), strict=True):
            found = [trails.get(name) for trails, name in zip(self._trails, members, strict=True)]
            effects.append([trail.effect(count, instant) if trail else 0.0 for trail in found[: len(GROUPS)]])
            habits.append([(trail and trail.state(count)) or (np.nan,) * 3 for trail in found[len(GROUPS) :]])
        return np.array(effects), np.moveaxis(np.array(habits), 2, 0)

    def _gains_after(self, count: int) -> Floats:
        """How much each group has turned out to matter at this site, as a factor on its effect."""
        if count not in self._gains:
            past = np.reshape(self._hindcasts[max(0, count - _GAIN_CALLS) : count], (-1, len(GROUPS) + 1))
            effects, unexplained = past[:, :-1], past[:, -1] - past[:, :-1].sum(axis=1)
            gram = effects.T @ effects + _GAIN_PENALTY * np.eye(len(GROUPS))
            self._gains[count] = np.clip(1 + np.linalg.solve(gram, effects.T @ unexplained), 0, 3)
        return self._gains[count]

    def _on_curve(self, rows: Floats, counts: Rows) -> tuple[Floats, Floats]:
        """Each row's excess and deviations, by the curve as it stood after that many departures."""
        fitted = _last_refit(counts)
        excess, deviations = np.empty(len(rows)), np.empty(0)
        for count in np.unique(fitted).tolist():
            if count not in self._curves:
                past = slice(max(0, count - _CURVE_CALLS), count)
                self._curves[count] = Curve.fit(self._rows[past] if count else rows[:0], self._excess[past])
            curve, chosen = self._curves[count], fitted == count
            if not deviations.size:
                deviations = np.empty((len(rows), len(curve.usual)))
            excess[chosen], deviations[chosen] = curve.apply(rows[chosen])
        return excess, deviations


def _last_refit(counts: Rows) -> Rows:
    return np.where(counts < 2 * _REFIT_CALLS, counts, counts - counts % _REFIT_CALLS)


def _members(calls: Calls) -> list[tuple[str, ...]]:
    names = (calls[group.label].tolist() if group.label else [""] * len(calls) for group in (*GROUPS, *HABITS))
    return list(zip(*names, strict=True))
