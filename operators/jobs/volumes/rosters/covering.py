"""The shift-covering integer programme (Dantzig, 1954), for regular and temporary staff."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import milp
from scipy.sparse.csgraph import connected_components

from ....forecasting.numerics.arrays import Flags, Floats, Ints

# The solver's tolerance: less than this much of a person is none. Past the second, that is lost in rounding.
_SLACK, _MOST_PEOPLE = 1e-6, 1e9
# Each is tried in turn. Halves and quarters are common in a relaxation, and rounding errors would tip them either way.
_ROUNDING_POINTS = 0.501, 0.999, 0.251, 0.751
# Linear programmes are solved about this many variables at a time, which is the quickest for each.
_VARIABLES_AT_ONCE = 3000
# Searches stop by count and never by the clock, so that a roster is a function of its forecast. One takes about a
# millisecond for each shift. This many nodes are searched, or as many as have this many shifts between them.
_NODES_SEARCHED, _SHIFTS_SEARCHED = 100, 2000
# A search's branches times its shifts. A day's is done long before, and a month's would never be.
_SEARCH_SIZE = 4000


class Staffing(NamedTuple):
    """Shifts by nodes."""

    regular: Ints
    temporary: Ints
    # By node: whether it is proved that no fewer people would do.
    is_optimal: Flags


def fewest_people(needs: Floats, is_on: Flags, days: Ints, limits: Floats, temporary_pace: Fraction) -> Staffing:
    """The fewest people, summed over shifts, whose work in each hour meets its need.

    `needs` is hours by nodes, in regular people. `is_on` is hours by shifts, and an hour in no shift is left out.
    A node has at most its limit of regular people on the shifts of each of `days`. A temporary person does
    `temporary_pace` of the work of a regular one.
    """
    if not len(days):
        nobody = np.zeros((0, len(limits)), np.int64)
        return Staffing(nobody, nobody, np.ones(len(limits), bool))
    spans, needs = _by_span(is_on, np.minimum(needs, _MOST_PEOPLE))
    pace, is_day = float(temporary_pace), np.unique(days)[:, None] == days
    # Among equals, the fewest hours. All of them together weigh less than one person.
    costs = 1 + is_on.sum(axis=0) / (is_on.sum() + 1)
    people = _cover(spans, needs / max(pace, 1), costs)
    is_optimal = np.ones(len(limits), bool)
    if pace > 1:
        return Staffing(np.zeros_like(people), people, is_optimal)
    regular = np.zeros_like(people)
    if pace < 1:
        # Shifts that share neither an hour nor a day's limit are problems of their own.
        links = sparse.csr_array(np.vstack([spans, is_day]), dtype=float)
        count, blocks = connected_components(links.T @ links, directed=False)
        searches = max(_NODES_SEARCHED, _SHIFTS_SEARCHED // len(days))
        for shifts in (np.flatnonzero(blocks == block) for block in range(count)):
            own_spans, own_days = spans[:, shifts].any(axis=1), is_day[:, shifts].any(axis=1)
            mixed = _Mixed(spans[np.ix_(own_spans, shifts)], is_day[np.ix_(own_days, shifts)], temporary_pace)
            over = np.flatnonzero((mixed.is_day @ people[shifts] > limits).any(axis=0))
            cells = np.ix_(shifts, over)
            found = mixed.solve(needs[np.ix_(own_spans, over)], limits[over], searches)
            regular[cells], people[cells] = found.regular, found.regular + found.temporary
            is_optimal[over] &= found.is_optimal
    regular = _regulars_first(people, regular, is_day, limits)
    return Staffing(regular, people - regular, is_optimal)


class _Mixed(NamedTuple):
    """Two kinds of staff. The variables are each shift's regular people, and then its temporary ones."""

    spans: Flags
    is_day: Flags
    pace: Fraction

    def solve(self, needs: Floats, limits: Floats, searches: int) -> Staffing:
        """Rounds the relaxation by its regular staff, then by its heads, and searches where both miss its bound."""
        spans, pace, steps = self.spans, float(self.pace), self.pace.denominator
        matrix = np.block([[spans, pace * spans], [spans, spans], [-1.0 * self.is_day, 0 * self.is_day]])
        # Work comes in steps and people are whole, which tightens the relaxation (Chvátal-Gomory cuts).
        least = np.vstack([_up(needs * steps) / steps, _up(needs), np.tile(-limits, (len(self.is_day), 1))])
        costs = np.ones(matrix.shape[1])
        relaxed = _relaxed(matrix, least, costs)
        # Rounding the running sum moves no day's sum past its limit.
        regular = _rounded(relaxed[: spans.shape[1]], _ROUNDING_POINTS[0])
        temporary = _cover(spans, (needs - spans @ regular) / pace, costs[: spans.shape[1]])
        people = np.vstack([regular, temporary])
        totals = np.add(*np.split(relaxed, 2))
        bounds = _up(totals.sum(axis=0))
        is_optimal = people.sum(axis=0) <= bounds
        for point in _ROUNDING_POINTS:
            left = np.flatnonzero(~is_optimal)
            heads = _rounded(totals[:, left] * bounds[left] / np.maximum(totals[:, left].sum(axis=0), _SLACK), point)
            regular, is_enough = self._regulars_among(heads, needs[:, left], limits[left])
            people[:, left[is_enough]] = np.vstack([regular, heads - regular])[:, is_enough]
            is_optimal[left] = is_enough
        for node in np.flatnonzero(~is_optimal)[:searches].tolist():
            constraint = (matrix, least[:, node], np.inf)
            options = {"mip_rel_gap": 0, "node_limit": 1 + _SEARCH_SIZE // spans.shape[1]}
            found = milp(costs, constraints=constraint, integrality=costs, options=options)
            if found.x is not None and round(found.fun) <= people[:, node].sum():
                people[:, node], is_optimal[node] = found.x.round(), found.success
        regular, temporary = np.split(people, 2)
        return Staffing(regular, temporary, is_optimal)

    def _regulars_among(self, heads: Ints, needs: Floats, limits: Floats) -> tuple[Ints, Flags]:
        """The fewest of each shift's `heads` who must be regular, and by node whether that meets needs and limits."""
        present, pace = self.spans @ heads, float(self.pace)
        wanted = np.maximum(_up((needs - pace * present) / (1 - pace)), 0)
        regular = _cover(self.spans, np.minimum(wanted, present), np.ones(len(heads)), heads)
        return regular, np.logical_and((wanted <= present).all(axis=0), (self.is_day @ regular <= limits).all(axis=0))


def _rounded(values: Floats, point: float) -> Ints:
    """By their running sum along the shifts, so that the errors of rounding do not add up."""
    return np.diff(np.floor(values.cumsum(axis=0) + point), axis=0, prepend=0).astype(np.int64)


def _by_span(is_on: Flags, needs: Floats) -> tuple[Flags, Floats]:
    """Of a run of hours with the same shifts on, only the busiest matters."""
    firsts = np.flatnonzero(np.append(True, (is_on[1:] != is_on[:-1]).any(axis=1)))
    is_staffed = is_on[firsts].any(axis=1)
    return is_on[firsts][is_staffed], np.maximum.reduceat(needs, firsts)[is_staffed]


def _cover(spans: Flags, needs: Floats, costs: Floats, most: Ints | None = None) -> Ints:
    """One kind of staff. A shift's hours are consecutive, so the matrix is totally unimodular: no search is needed."""
    return _up(_relaxed(spans, np.maximum(_up(needs), 0), costs, most)).astype(np.int64)


def _relaxed(matrix: Floats | Flags, least: Floats, costs: Floats, most: Ints | None = None) -> Floats:
    """The linear relaxation for each column of `least`, as variables by nodes, which `most` may bound."""
    solutions, step = [np.empty((0, len(costs)))], max(_VARIABLES_AT_ONCE // len(costs), 1)
    for first in range(0, least.shape[1], step):
        some = least[:, first : first + step].T
        blocks = sparse.kron(sparse.eye_array(len(some)), sparse.csr_array(matrix, dtype=float), format="csc")
        bounds = 0, np.inf if most is None else most[:, first : first + step].T.ravel()
        found = milp(np.tile(costs, len(some)), bounds=bounds, constraints=(blocks, some.ravel(), np.inf))
        solutions.append(found.x.reshape(len(some), -1))
    return np.concatenate(solutions).T


def _regulars_first(people: Ints, regular: Ints, is_day: Flags, limits: Floats) -> Ints:
    """A regular person who is free takes a temporary one's place."""
    for shifts in is_day:
        free, places = limits - regular[shifts].sum(axis=0), people[shifts] - regular[shifts]
        regular[shifts] += np.clip(free - (places.cumsum(axis=0) - places), 0, places).astype(np.int64)
    return regular


def _up(values: Floats) -> Floats:
    return np.ceil(values - _SLACK)
