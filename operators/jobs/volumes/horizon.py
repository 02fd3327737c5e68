"""The periods that a forecast covers."""

import numpy as np

from ...core.durations import duration_text, parse_duration
from ...core.errors import RefusedError
from ...core.periods import DAY, Calendar, Seconds
from ...forecasting.panel import DAYS, Period
from .settings import LONGEST_BELOW_A_DAY, VolumeSettings

# Past a month of hours, nodes times periods is limited, since a forecast takes about 200 bytes for each.
_UNLIMITED_LEADS, MOST_CELLS = 744, 5_000_000


def check_horizon(settings: VolumeSettings, period: Period, nodes: int) -> None:
    span = settings.horizon_seconds
    if period != DAYS and span > LONGEST_BELOW_A_DAY:
        raise RefusedError(
            f"The horizon is {duration_text(span)}, and periods below a day reach at most "
            f"{duration_text(LONGEST_BELOW_A_DAY)}; shorten it, or use the period 1d"
        )
    if (leads := span // period.seconds) > _UNLIMITED_LEADS and nodes * leads > MOST_CELLS:
        raise RefusedError(
            f"{nodes:,} nodes times {leads:,} periods ahead is over the limit of {MOST_CELLS:,}; "
            "use a shorter horizon or a longer period"
        )


def period_edges(settings: VolumeSettings, period: Period, calendar: Calendar, origin: int) -> Seconds:
    """The start of each whole period within the horizon, at least one, and then the end of the last."""
    span, wall = settings.horizon_seconds, int(calendar.wall([origin])[0])
    if period == DAYS:
        return calendar.from_wall((wall // DAY + np.arange(max(span // DAY, 1) + 1)) * DAY)
    if settings.horizon and (parse_duration(settings.horizon)[1] or 0) >= DAY:
        # Days are the local clock's, so that `30d` from a midnight holds 30 days also when the clocks go back.
        span = int(calendar.from_wall([wall + span])[0]) - origin
    return origin + period.seconds * np.arange(max(span // period.seconds, 1) + 1)
