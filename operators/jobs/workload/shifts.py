"""Shifts as spans of time, and what was done in past ones."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.periods import DAY, HOUR, Calendar
from ...forecasting.models.ship_work.terminal import MACHINES, Terminal
from ...records.types import Shift, Shifts

_WHOLE_DAYS = (Shift("day", "00:00", 24),)
MOVES = ("lifts", "gate", "rail")


class ShiftSpan(NamedTuple):
    start: int
    end: int
    name: str


def shifts_from(calendar: Calendar, shifts: Shifts, since: int, until: int) -> list[ShiftSpan]:
    """Those that begin from `since` to before `until`, in order. A site that names none has days."""
    first, last = (calendar.wall([since, until]) // DAY).tolist()
    named = [(day * 24 + shift.start_hour, shift) for day in range(first, last + 1) for shift in shifts or _WHOLE_DAYS]
    edges = calendar.from_wall([(hour + later) * HOUR for hour, shift in named for later in (0, shift.hours)])
    pairs = zip(edges.reshape(-1, 2).tolist(), named, strict=True)
    spans = (ShiftSpan(start, end, shift.name) for (start, end), (_, shift) in pairs)
    return sorted(span for span in spans if since <= span.start < min(until, span.end))


def one_at_a_time(spans: list[ShiftSpan]) -> list[ShiftSpan]:
    """A table has one row for a series and a time, so of the shifts that begin together it shows the longest."""
    return list({span.start: span for span in spans}.values())


def done_in(terminal: Terminal, spans: list[ShiftSpan]) -> pd.DataFrame:
    """By shift, its moves and the most machines at work at once. NaN where the hours do not cover it."""
    moves, machines = (terminal.hours.loc[:, list(names)].to_numpy(float) for names in (MOVES, MACHINES))
    done = np.full((len(spans), len(MOVES + MACHINES)), np.nan)
    for row, span in enumerate(spans):
        first, end = ((instant - terminal.start) // HOUR for instant in span[:2])
        if first >= 0 and end <= len(moves):
            done[row] = *moves[first:end].sum(axis=0), *machines[first:end].max(axis=0)
    return pd.DataFrame(done, columns=pd.Index(MOVES + MACHINES))
