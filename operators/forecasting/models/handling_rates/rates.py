"""Recent handling rates of the terminal and of each service, carrier, ship and berth, learned call by call.

The constants here were set by hand.
"""

from bisect import bisect_left
from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
from river.stats import Mean

from ....core.periods import DAY
from ...numerics.arrays import TINY, Floats, Ints
from ...numerics.ridge import ridge
from .calls import MOST_MOVES, Calls
from .regression import StayRegression, nominal_hours, to_log

# The regression is fitted to so many of the latest calls, and again after every so many.
_REGRESSION_CALLS, _REFIT_CALLS = 1200, 16
# The naive rate's calls, of which none counts as more than so many times its nominal stay.
_BASELINE_CALLS, _LONGEST_COUNTED = 200, 10
# Residuals are winsorised at this, in log stay.
_LARGEST_RESIDUAL = 0.5
_GAIN_CALLS, _GAIN_PENALTY, _LARGEST_GAIN = 600, 0.3, 3


class Group(NamedTuple):
    name: str
    # None for the whole terminal.
    label: str | None
    half_life_days: float
    # A member's mean is shrunk towards zero, which counts as this many calls.
    prior_calls: float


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
TIMETABLE_GROUPS = (Group("service", "service", 45, 0), Group("vessel", "vessel", 90, 0))


class _FadingMean:
    """One member's exponentially weighted mean, with its state after each call, so any past moment can be recalled."""

    def __init__(self, group: Group) -> None:
        self._fade, self._prior_calls = 0.5 ** (1 / (group.half_life_days * DAY)), group.prior_calls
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
        return mean * weight / (weight + self._prior_calls)

    def learn(self, place: int, instant: float, value: float) -> None:
        running = Mean()
        if self._states:
            since, mean, weight = self._states[-1]
            running.update(mean, max(weight * self._fade ** (instant - since), TINY))
        running.update(value)
        self._places.append(place)
        self._states.append((instant, running.get(), running.n))

    def rewind(self, count: int) -> None:
        kept = bisect_left(self._places, count)
        del self._places[kept:], self._states[kept:]


class RateEstimates(NamedTuple):
    """What earlier calls say of some calls, a row each."""

    # The log stay by the regression, and what each of `GROUPS` adds to it.
    regression: Floats
    effects: Floats
    # The regression's optional columns, and what each adds to it.
    deviations: Floats
    terms: Floats
    # For each of `TIMETABLE_GROUPS`: the last departure, and the mean log stay.
    last_departures: Floats
    usual_log_stays: Floats
    naive_hours: Floats


class Rates:
    """A fold over departed calls, in order of departure, which can be rewound to any of them."""

    def __init__(self) -> None:
        self._departures = self._excess = self._rows = np.empty(0)
        # Running sums of hours and moves, from zero.
        self._totals = np.zeros((1, 2))
        self._regressions: dict[int, StayRegression] = {}
        # For each call: what the groups said at its arrival, and then its residual.
        self._hindcasts: list[list[float]] = []
        self._gains: dict[int, Floats] = {}
        self._means = [
            defaultdict[str, _FadingMean](partial(_FadingMean, group)) for group in (*GROUPS, *TIMETABLE_GROUPS)
        ]
        self._updated: list[list[_FadingMean]] = []

    def __len__(self) -> int:
        return len(self._departures)

    @property
    def fitted(self) -> slice:
        """The departures that the latest regression is fitted to."""
        count = int(_last_refit(np.array(len(self))))
        return slice(max(0, count - _REGRESSION_CALLS), count)

    def rewind(self, instant: float) -> None:
        """Forgets the calls that departed at `instant` or later."""
        count = int(np.searchsorted(self._departures, instant))
        if count == len(self):
            return
        for means in self._updated[count:]:
            for member in means:
                member.rewind(count)
        del self._updated[count:], self._hindcasts[count:]
        self._departures, self._rows, self._excess = self._departures[:count], self._rows[:count], self._excess[:count]
        self._totals = self._totals[: count + 1]
        self._regressions = {fitted: regression for fitted, regression in self._regressions.items() if fitted <= count}
        self._gains = {fitted: gains for fitted, gains in self._gains.items() if fitted <= count}

    def learn(self, calls: Calls, rows: Floats) -> None:
        """Takes the next departures, with their rows for the regression."""
        first, log_stays, nominal = len(self), to_log(calls.stay), nominal_hours(calls)
        excess = log_stays - to_log(nominal)
        self._rows = np.concatenate([self._rows, rows]) if first else rows
        self._excess = np.concatenate([self._excess, excess])
        self._departures = np.concatenate([self._departures, calls["departure"]])
        work = np.column_stack(
            [np.minimum(calls.stay, _LONGEST_COUNTED * nominal), np.minimum(calls.moves, MOST_MOVES)]
        )
        self._totals = np.concatenate([self._totals[:-1], np.vstack([self._totals[-1], work]).cumsum(axis=0)])

        places = np.arange(first, len(self))
        residuals = np.clip(excess - self._regress(rows, places)[0], -_LARGEST_RESIDUAL, _LARGEST_RESIDUAL)
        columns = (places, calls["departure"], residuals, log_stays)
        for members, place, instant, residual, log_stay in zip(
            _members(calls), *map(np.ndarray.tolist, columns), strict=True
        ):
            found = [None if name is None else means[name] for means, name in zip(self._means, members, strict=True)]
            sharing, timetabled = [*filter(None, found[: len(GROUPS)])], [*filter(None, found[len(GROUPS) :])]
            effects = [member.effect(place, instant) for member in sharing]
            # Backfitting: each learns what the others leave unexplained, so that nothing is counted twice.
            unexplained = residual - sum(effects)
            for member, effect in zip(sharing, effects, strict=True):
                member.learn(place, instant, unexplained + effect)
            for member in timetabled:
                member.learn(place, instant, log_stay)
            self._updated.append(sharing + timetabled)
        effects, _ = self._look_up(calls, calls["arrival"])
        self._hindcasts += np.column_stack([effects, residuals]).tolist()

    def estimate(self, calls: Calls, rows: Floats, instants: Floats) -> RateEstimates:
        """Uses only the calls that had departed by each instant."""
        counts, nominal = np.searchsorted(self._departures, instants, "right"), nominal_hours(calls)
        excess, deviations, terms = self._regress(rows, counts)
        effects, (last_departures, usual_log_stays, _) = self._look_up(calls, instants)
        effects *= np.array([self._gains_after(count) for count in _last_refit(counts).tolist()])
        hours, moves = (self._totals[counts] - self._totals[np.maximum(0, counts - _BASELINE_CALLS)]).T
        naive = np.where(moves >= 1, calls.moves * hours / np.maximum(moves, 1), nominal)
        return RateEstimates(
            to_log(nominal) + excess, effects, deviations, terms, last_departures, usual_log_stays, naive
        )

    def _look_up(self, calls: Calls, instants: Floats) -> tuple[Floats, Floats]:
        counts, effects, timetabled = np.searchsorted(self._departures, instants, "right"), [], []
        for count, instant, members in zip(counts.tolist(), instants.tolist(), _members(calls), strict=True):
            found = [means.get(name) for means, name in zip(self._means, members, strict=True)]
            effects.append([member.effect(count, instant) if member else 0.0 for member in found[: len(GROUPS)]])
            timetabled.append([(member and member.state(count)) or (np.nan,) * 3 for member in found[len(GROUPS) :]])
        return np.array(effects), np.moveaxis(np.array(timetabled), 2, 0)

    def _gains_after(self, count: int) -> Floats:
        """Stacking: a factor on each group's effect, by ridge regression towards 1 on what they said at arrival."""
        if count not in self._gains:
            past = np.reshape(self._hindcasts[max(0, count - _GAIN_CALLS) : count], (-1, len(GROUPS) + 1))
            effects, unexplained = past[:, :-1], past[:, -1] - past[:, :-1].sum(axis=1)
            change = ridge(effects.T @ effects, effects.T @ unexplained, _GAIN_PENALTY)
            self._gains[count] = np.clip(1 + change, 0, _LARGEST_GAIN)
        return self._gains[count]

    def _regress(self, rows: Floats, counts: Ints) -> tuple[Floats, Floats, Floats]:
        """Each row's excess, deviations and terms, by the regression as it stood after that many departures."""
        fitted = _last_refit(counts)
        excess, deviations, terms = np.empty(len(rows)), np.empty(0), np.empty(0)
        for count in np.unique(fitted).tolist():
            if count not in self._regressions:
                past = slice(max(0, count - _REGRESSION_CALLS), count)
                self._regressions[count] = StayRegression.fit(
                    self._rows[past] if count else rows[:0], self._excess[past]
                )
            regression, chosen = self._regressions[count], fitted == count
            if not deviations.size:
                deviations, terms = np.empty((2, len(rows), len(regression.usual)))
            excess[chosen], deviations[chosen], terms[chosen] = regression.apply(rows[chosen])
        return excess, deviations, terms


def _last_refit(counts: Ints) -> Ints:
    return np.where(counts < 2 * _REFIT_CALLS, counts, counts - counts % _REFIT_CALLS)


def _members(calls: Calls) -> list[tuple[str, ...]]:
    names = (
        calls[group.label].tolist() if group.label else [""] * len(calls) for group in (*GROUPS, *TIMETABLE_GROUPS)
    )
    return list(zip(*names, strict=True))
