"""A roster as `rosters` results, and as a table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ....core.periods import HOUR
from ....core.results import result_key
from ..results import NodeRoster, ShiftStaff
from ..site_forecast import SiteForecast
from .roster import Roster


def node_rosters(site: SiteForecast, roster: Roster) -> Iterator[NodeRoster]:
    context, (regular, temporary, is_optimal) = site.context, roster.staffing
    origin, times = context.calendar.text(site.origin), context.calendar.texts(roster.starts)
    shifts = list(zip(roster.names, times, _hours(roster).tolist(), roster.is_whole.tolist(), strict=True))
    for at, node in enumerate(site.names.tolist()):
        staff = zip(shifts, regular[:, at].tolist(), temporary[:, at].tolist(), strict=True)
        yield NodeRoster(
            site=context.site,
            key=result_key(context.site, node, origin),
            node=node,
            origin=origin,
            quantile=context.settings.roster.quantile,
            shifts=[ShiftStaff(*shift, own + hired, own, hired) for shift, own, hired in staff],
            uncovered=round(float(roster.uncovered[at]), 2),
            optimal=bool(is_optimal[at]),
        )


def roster_frame(site: SiteForecast, roster: Roster) -> pd.DataFrame:
    shifts = {"name": np.array(roster.names, object), "time": roster.starts, "end": roster.ends}
    shifts |= {"lead": (roster.starts - site.origin) // site.period.seconds + 1}
    shifts |= {"hours": _hours(roster), "whole": roster.is_whole}
    nodes = {"series": site.names, "uncovered": roster.uncovered, "optimal": roster.staffing.is_optimal}
    cells = {"people": roster.people, "regular": roster.staffing.regular, "temporary": roster.staffing.temporary}
    columns = nodes | {name: values[:, None] for name, values in shifts.items()} | cells
    rows = {name: np.broadcast_to(values, roster.people.shape).ravel() for name, values in columns.items()}
    return pd.DataFrame(rows).assign(origin=site.origin)


def _hours(roster: Roster) -> np.ndarray:
    return (roster.ends - roster.starts) // HOUR
