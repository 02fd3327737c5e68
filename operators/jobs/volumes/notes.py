"""What the job has assumed about a site's records, in words."""

from collections.abc import Sequence

import numpy as np

from ...core.durations import duration_text
from ...forecasting.numerics.arrays import Flags, Floats
from ...forecasting.volume_panel import weekday
from .site_forecast import DayInputs

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_NODES_NAMED = 3
ONLY_DAYS = "There is no forecast, because all the volumes are days' totals and the period is shorter. State 1d."


def notes_on(inputs: DayInputs, is_active: Flags) -> list[str]:
    history, idle, notes = inputs.history, inputs.idle, []
    if (shut := idle.shut_days()).any():
        days = " or ".join(f"a {_WEEKDAYS[day]}" for day in np.sort(weekday(np.flatnonzero(shut.any(axis=1)))))
        notes.append(
            f"There is never a record on {days} for {_named(history.names, np.asarray(shut.any(axis=0)))}, "
            "so such days are forecast as closed."
        )
    if idle.is_coarse.any():
        notes.append(
            f"There is no forecast for {_named(history.names, idle.is_coarse)}, whose records are further apart "
            f"than the period of {duration_text(history.period.seconds)}. State a longer period."
        )
    if (is_retired := ~is_active & ~idle.is_coarse).any():
        notes.append(
            f"There is no forecast for {_named(history.names, is_retired)}, whose records have stopped. "
            "The setting volumes.retire_days says when a silent node retires."
        )
    return notes


def notes_on_breaks(names: Sequence[str], ratios: Floats) -> list[str]:
    return [
        f"The volume has suddenly {change} at {_named(names, is_meant)}. That may not last, so the forecast leans back "
        "to the earlier level with each day, and its interval allows for both. If you know the cause, state an event."
        for change, is_meant in (("risen", ratios > 1), ("fallen", ratios < 1))
        if is_meant.any()
    ]


def _named(names: Sequence[str], is_meant: Flags) -> str:
    chosen = np.flatnonzero(is_meant)
    more = f" and {len(chosen) - _NODES_NAMED:,} more" if len(chosen) > _NODES_NAMED else ""
    return ", ".join(repr(names[at]) for at in chosen[:_NODES_NAMED].tolist()) + more
