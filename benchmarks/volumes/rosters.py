"""The time that rosters take, and how many are proved to be the smallest."""

import time

import numpy as np
from quaycast.operators.core.periods import HOUR, Calendar
from quaycast.operators.core.settings import RosterSettings, SiteSettings
from quaycast.operators.jobs.volumes.rosters.roster import make_roster
from quaycast.operators.jobs.volumes.settings import VolumeSettings
from quaycast.operators.records.types import Shift

from .networks import SORTING

_SHIFTS = {"the six shifts": (0, 5, 8, 12, 14, 16), "shifts that overlap at midnight": (2, 6, 10, 14, 18, 22)}
_STAFF = {"one rate": RosterSettings(), "60 regular": RosterSettings(max_regular=60, temporary_rate=20)}


def main() -> None:
    """On the sorting network's November, and on 88 scaled copies of its last two days."""
    month = SORTING.table().to_numpy()
    copies = np.tile(month[-48:], 88)
    for volumes in (month, copies * np.random.default_rng(0).uniform(0.5, 1.5, copies.shape[1])):
        hours, nodes = HOUR * np.arange(len(volumes)), list(map(str, range(volumes.shape[1])))
        for title, starts in _SHIFTS.items():
            shifts = tuple(Shift(str(hour), f"{hour}:00") for hour in starts)
            for staff, roster in _STAFF.items():
                settings = SiteSettings(shifts=shifts, roster=roster, volumes=VolumeSettings(rate_per_person=25))
                began = time.process_time()
                found = make_roster(settings, Calendar("UTC"), nodes, hours, volumes)
                print(
                    f"{len(nodes):,} nodes, {len(hours)} hours, {title}, {staff}: {time.process_time() - began:.1f} "
                    f"CPU s, {found.people.sum():,} people, {found.staffing.is_optimal.mean():.0%} of nodes proved",
                    flush=True,
                )


if __name__ == "__main__":
    main()
