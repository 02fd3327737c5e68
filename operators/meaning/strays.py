"""Dates that lie far from all the others. One that is late would be taken for the present."""

from collections.abc import Iterator

import numpy as np

from ..core.periods import DAY, HOUR, Seconds
from .findings import MONTH, Finding, SiteRecords, time_column

# These were set by hand. A gap counts from this many times the second longest one in the bulk of the rows.
_GAP_RATIO = 3
# The share of the rows at either end that is outside the bulk.
_EDGE = 0.1
_FEWEST_TIMES, _FEW_TIMES = 6, 3
# Longer than a weekend, than a holiday's shutdown, and than any pause but a mistyped year.
_SHORT_GAP, _LONG_GAP, _YEAR_GAP = 2 * DAY, 20 * DAY, 300 * DAY
# Work that has been going for a tenth of the pause before it has really begun again.
_PAUSE_PER_SPAN = 10


def stray_dates(records: SiteRecords, kind: str, is_told: bool) -> Iterator[Finding]:
    """Splits the times at their unusual gaps, and takes small clusters off either end."""
    for is_late in (True, False):
        table, sign = records.tables[kind], 1 if is_late else -1
        columns = ("arrival", "departure") if kind == "calls" else (time_column(kind),)
        times = np.concatenate([records.instants(kind, column) for column in columns])
        is_given = np.concatenate([records.live(kind) & table[column].is_valid().to_numpy() for column in columns])
        places = np.flatnonzero(is_given & ((times <= records.present(kind)) | (kind == "covariates")))
        if not (found := _beyond(sign * times[places], kind, is_late)):
            continue
        edge, is_certain = found
        strays = places[sign * times[places] > edge]
        rows = np.unique(strays % len(table))
        nearest, edge = sign * int((sign * times[strays]).min()), sign * edge
        text = (
            f"{records.text(kind, nearest)} lies {abs(nearest - edge) // DAY:,} days "
            f"{'after' if is_late else 'before'} the rest of the {kind}, which {'end' if is_late else 'begin'} at "
            f"{records.text(kind, edge)}, so the date {'is taken to' if is_certain else 'may'} be mistyped"
        )
        # A covariate or an indicator does not move the present, and may well be sparse.
        is_harmless = kind in ("covariates", "indicators")
        certainty = "possible" if is_harmless else "certain" if is_certain else "ambiguous"
        yield Finding(certainty, text, rows, "leaves out what lies so far off", is_left_out=True)


def _beyond(all_times: Seconds, kind: str, is_late: bool) -> tuple[int, bool] | None:
    """The last time before the strays at the upper end, and whether they are certain."""
    times, counts = np.unique(all_times, return_counts=True)
    if len(times) <= _FEWEST_TIMES:
        return None
    gaps, running = np.diff(times), counts.cumsum()
    few = max(_EDGE * running[-1], 1)
    first, last = np.searchsorted(running, few, "right"), np.searchsorted(running, running[-1] - few)
    if last - first < _FEW_TIMES:
        return None
    least = max(_GAP_RATIO * np.sort(gaps[first:last])[-2], MONTH if time_column(kind) == "month" else _SHORT_GAP)
    end, is_certain = len(times), True
    for start in (last + 1 + np.flatnonzero(gaps[last:] >= least))[::-1].tolist():
        gap, rows = int(times[start] - times[last if end < len(times) else start - 1]), counts[start:end].sum()
        is_few, is_log = end - start <= _FEW_TIMES, kind in ("moves", "calls")
        # Work that begins again does so at most nodes, or with many moves.
        is_lone = rows < _FEW_TIMES if kind == "moves" else not is_log and 2 * rows <= np.median(counts)
        # The month that was meant is then missing.
        meant = times[start] - 12 * MONTH
        is_lone |= time_column(kind) == "month" and times[0] < meant < times[last] and meant not in times
        if not (is_few and (is_lone or gap >= _YEAR_GAP)):
            is_brief = is_few or gap >= _PAUSE_PER_SPAN * (times[end - 1] - times[start] + HOUR)
            if not (is_late and is_brief and gap >= _LONG_GAP):
                break
            is_certain = False
        end = start
    return (int(times[end - 1]), is_certain) if end < len(times) else None
