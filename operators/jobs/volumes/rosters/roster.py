"""A site's roster: its shifts within the horizon, what each hour needs, and the people who cover that."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ....core.periods import DAY, HOUR, Calendar, Seconds
from ....core.settings import SiteSettings
from ....forecasting.numerics.arrays import Flags, Floats, Ints
from ....records.types import Shift
from .covering import Staffing, fewest_people


class Roster(NamedTuple):
    """Every shift with an hour in the horizon, in order of time. One that is cut short is staffed for those hours."""

    names: list[str]
    starts: Seconds
    ends: Seconds
    is_whole: Flags
    staffing: Staffing
    # By node, the volume in hours that no shift holds.
    uncovered: Floats

    @property
    def people(self) -> Ints:
        return self.staffing.regular + self.staffing.temporary

    def headcount(self, start: int, end: int, name: str | None) -> Floats:
        """By node, of the shift of that name that runs over that span, or else of all that start within it."""
        is_counted = (start <= self.starts) & (self.starts < end)
        if name is not None:
            is_counted = (self.starts == start) & (self.ends == end) & (np.array(self.names) == name)
        return self.people[is_counted].sum(axis=0).astype(float)


def make_roster(
    settings: SiteSettings, calendar: Calendar, nodes: Sequence[str], hours: Seconds, volumes: Floats
) -> Roster:
    """For `volumes` of hours by nodes, at a site that has shifts and a rate."""
    own, rate = settings.roster, settings.volumes.rate_per_person
    first, last = calendar.wall(hours[[0, -1]]) // DAY
    dated = sorted(
        (day * DAY + shift.start_hour * HOUR, shift.hours * HOUR, shift.name)
        for day in range(first - 1, last + 1)
        for shift in settings.shifts
    )
    walls = np.array([(start, start + length) for start, length, _ in dated])
    starts, ends = calendar.from_wall(walls.ravel()).reshape(-1, 2).T
    is_on = (starts <= hours[:, None]) & (hours[:, None] < ends)
    kept = np.flatnonzero(is_on.any(axis=0))
    most = np.inf if own.max_regular is None else own.max_regular
    limits = np.array([own.max_regular_by_node.get(node, most) for node in nodes], float)
    pace = Fraction(str(own.temporary_rate or rate)) / Fraction(str(rate))
    staffing = fewest_people(volumes / rate, is_on[:, kept], walls[kept, 0] // DAY, limits, pace)
    is_whole = (hours[0] <= starts) & (ends <= hours[-1] + HOUR)
    names = [dated[at][2] for at in kept.tolist()]
    return Roster(names, starts[kept], ends[kept], is_whole[kept], staffing, volumes[~is_on.any(axis=1)].sum(axis=0))


def do_overlap(shifts: Sequence[Shift]) -> bool:
    hours = [(shift.start_hour + hour) % 24 for shift in shifts for hour in range(shift.hours)]
    return len(set(hours)) < len(hours)
