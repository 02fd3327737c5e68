"""What period a row stands for: how far apart the rows are, which end they are stamped with, and whether it is over."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.durations import duration_text
from ..core.periods import DAY, HOUR, MINUTE, WEEK, WINDOW, Seconds
from ..history.spelling import is_period, times_of, with_column
from .findings import MONTH, Cut, Finding, Series, SiteRecords

_LONGER_MONTHS = {2: "two months", 3: "quarters", 4: "four months", 6: "half years", 12: "years"}
# These were set by hand. So many equal steps in a row are a period, and no run of gaps.
_EVEN_MONTHS, _EVEN_STEPS = 3, 10
# Rows that lie on a finer step than this are single scans.
_FINEST = 5 * MINUTE
# A log stops short where this many more rows were to be expected, and this share of the period is left.
_ROWS_EXPECTED, _SHARE_LEFT = 10, 0.1
# A last period is suspect below this share of the least of its like, where that least is too large for chance.
_LOW_SHARE, _LEAST_USUAL = 0.6, 100


def longer_periods(records: SiteRecords, kind: str, is_told: bool) -> Iterator[Finding]:
    """A quarter's total that is read as a month's is three times too large, and a week's as a day's seven times."""
    series, is_monthly = records.series(kind), kind == "throughput"
    if len(series) < 2:
        return
    steps = np.diff(series.times) * series.follows
    if is_monthly:
        runs = np.cumsum(np.diff(steps, prepend=0) != 0)
        is_long = np.isin(steps // MONTH, list(_LONGER_MONTHS))
        is_long &= (
            np.bincount(runs)[runs] >= np.minimum(series.count(steps > 0).clip(2), _EVEN_MONTHS)[series.codes[1:]]
        )
    else:
        is_day = is_period(records.tables[kind], "day")[series.rows[1:]]
        is_long = steps >= 2 * np.where(is_day, DAY, HOUR)
        count = series.count(is_long)
        is_long &= ((count >= _EVEN_STEPS) & (count == series.count(steps > 0)))[series.codes[1:]]
        # A node that is seldom busy has uneven gaps.
        even = pd.Series(steps[is_long]).groupby(series.codes[1:][is_long])
        is_long[is_long] = np.asarray(even.transform("median")) <= np.asarray(even.transform("min")) + HOUR
        is_long &= not records.absent_is_zero
    if is_long.any():
        rows, step = series.rows[1:][is_long], int(steps[is_long][0])
        if is_monthly:
            apart = f"are {step // MONTH} months apart, as the totals of {_LONGER_MONTHS[step // MONTH]} are"
            text = f"the figures of {records.names(kind, rows)} {apart}, and throughput needs a row for each month"
        else:
            one = "a day's" if is_period(records.tables[kind], "day")[rows[0]] else "an hour's"
            text = (
                f"the volumes of {records.names(kind, rows)} are {duration_text(step)} apart, yet each counts as {one}"
            )
        yield Finding("ambiguous" if is_monthly else "possible", text, rows)


def period_ends(records: SiteRecords, kind: str, is_told: bool) -> Iterator[Finding]:
    """Whole days of rows that are stamped with their periods' ends begin a step after midnight, and end on it."""
    table, times = records.tables[kind], np.unique(_below_a_day(records).times)
    if len(times) < 2 or (step := _step(times)) < _FINEST:
        return
    first, last = records.calendar.wall(times[[0, -1]]) % DAY
    if is_told or (step <= HOUR and (first, last) == (step, 0) and times[-1] - times[0] >= DAY - step):
        is_moved = is_period(table, "hour")
        moved = with_column(table, "time", pa.array(times_of(table, "time") - min(step, HOUR) * is_moved))
        span = " to ".join(records.text(kind, time) for time in times[[0, -1]].tolist())
        text = f"the volumes run from {span}, so each time may be the end of its period, and not its start"
        # One in 24 of all exports of the last so many days has such hours, and a move of one hour changes no total.
        certainty = "ambiguous" if step < HOUR else "possible"
        remedy = f"moves each back by {duration_text(min(step, HOUR))}"
        yield Finding(certainty, text, np.flatnonzero(is_moved), remedy, corrected=moved)


def incomplete_periods(records: SiteRecords, kind: str, is_told: bool) -> Iterator[Finding]:
    """A last period that the records cover only in part would pass for a collapse."""
    # A running site's newest period is always so, and waits for its grace.
    if kind != "throughput" and not records.is_stored:
        # The shortest that is cut holds the longer one back too.
        periods = (WINDOW, HOUR) if kind == "moves" else (records.volume_seconds,)
        yield from islice((found for period in periods for found in _cut_short(records, kind, period)), 1)
        if kind == "volumes" and not records.absent_is_zero:
            yield from _lagging_nodes(records)
    if kind == "throughput":
        yield from _too_low(records, kind, records.series(kind), MONTH, is_told)
    elif kind == "volumes":
        series = records.series(kind)
        is_day = is_period(records.tables[kind], "day")[series.rows]
        if is_day.all():
            yield from _too_low(records, kind, series, DAY, is_told)
        elif (step := _step(np.unique(series.times[~is_day]))) >= _FINEST and not records.is_stored:
            yield from _too_low(records, kind, series[~is_day], step, is_told)


def _below_a_day(records: SiteRecords) -> Series:
    series = records.series("volumes")
    return series[is_period(records.tables["volumes"], "hour")[series.rows]]


def _step(times: Seconds) -> int:
    """The longest that all these distinct times lie on."""
    return int(np.gcd.reduce(np.diff(times)))


def _cut_short(records: SiteRecords, kind: str, period: int) -> Iterator[Finding]:
    times = records.instants(kind, "time")
    is_used = records.live(kind) & (times <= records.present(kind)) & ~is_period(records.tables[kind], "day")
    rows = np.flatnonzero(is_used)
    if len(distinct := np.unique(times := times[rows])) < 2:
        return
    last, step = int(distinct[-1]), _step(distinct)
    start = records.calendar.floor(last, period)
    if not (left := max(start + period - last - step, 0)) or start <= distinct[0]:
        return

    def rest_of_period(days_before: int) -> int:
        return int(((times > last - days_before * DAY) & (times < start + period - days_before * DAY)).sum())

    # A site that stops at this time every day has nothing more to send.
    worked = [days for days in range(1, 8) if (records.calendar.floor(distinct, period) == start - days * DAY).any()]
    if kind == "volumes" and worked:
        expected = np.median([rest_of_period(days) for days in worked])
    else:
        expected = np.count_nonzero(times > last - period) * left / period
    is_regular = kind == "volumes" and step >= _FINEST
    if expected > 0 if is_regular else expected >= _ROWS_EXPECTED and left >= _SHARE_LEFT * period:
        text = (
            f"the {kind} end at {records.text(kind, last)}, so the {duration_text(period)} from "
            f"{records.text(kind, start)} cannot be whole, and the forecast starts there"
        )
        # The last window of a cut hour is whole, or it would have been found first.
        whole_until = records.calendar.floor(last, WINDOW) + WINDOW if (kind, period) == ("moves", HOUR) else last
        if whole_until < start + period:
            yield Finding("certain", text, rows[times == last], cut=Cut(whole_until, period))


def _lagging_nodes(records: SiteRecords) -> Iterator[Finding]:
    """Those that had every part of the two periods before, and stop within one that the others have finished."""
    series, period = _below_a_day(records), records.volume_seconds
    if len(series) < 2 or not _FINEST <= (step := _step(np.unique(series.times))) < period:
        return
    end = records.calendar.floor(int(series.times.max()) + step, period)
    recent = series[series.times >= end - 3 * period]
    is_last = recent.times >= end - period
    before, last = (np.bincount(recent.codes, which) for which in (~is_last, is_last))
    is_short = is_last & ((before == 2 * period // step) & (last < period // step))[recent.codes]
    # Where rows are left out whenever nothing was handled, a lack is no lag.
    is_short &= (series.count(np.diff(series.times) == 2 * step) == 0)[recent.codes]
    if is_short.any():
        since = records.text("volumes", end - period)
        text = f"its node has only some of the rows of the {duration_text(period)} from {since}, which is thus unknown"
        yield Finding("certain", text, recent.rows[is_short], is_left_out=True)


def _too_low(records: SiteRecords, kind: str, series: Series, step: int, is_told: bool) -> Iterator[Finding]:
    """The last period, or all those since the last figure above zero, beside the same series in like periods."""
    if not len(series) or not series.values.any():
        return
    end = int(series.times.max())
    last = series[series.times > min(series.times[series.values > 0].max(), end - step)]
    has_weeks = end - series.times.min() >= 2 * WEEK
    lags = MONTH * np.arange(1, 13) if step == MONTH else WEEK * np.arange(1, 5) if has_weeks else DAY * np.arange(1, 8)
    earlier = series.at(last.codes, last.times - lags[:, None])
    earlier = earlier[np.isnan(earlier).mean(axis=1) < 0.5]
    usual, total = np.nansum(earlier, axis=1), last.values.sum()
    if not is_told and (len(usual) < 2 or usual.min() < _LEAST_USUAL):
        return
    now = int(records.calendar.wall([records.present(kind)])[0]) if step == DAY else records.present(kind)
    is_running = end + step > now and len(usual) > 0 and total < usual.min()
    # A quiet day or a holiday is low in the period before as well.
    before = np.nansum(series.at(last.codes, last.times - step - np.append(0, lags)[:, None]), axis=1)
    is_sudden = total == 0 or step >= DAY or before[0] >= before[1:][before[1:] > 0].min(initial=np.inf) * _LOW_SHARE
    if is_told or is_running or (is_sudden and total < _LOW_SHARE * usual.min()):
        first = int(last.times.min())
        since = str(np.datetime64(first // DAY, "D")) if step == DAY else records.text(kind, first)
        like = f" where {np.median(usual):,.0f} is usual" if len(usual) else ""
        why = "that period is not over" if is_running else "that may not be the whole figure yet"
        text = f"from {since} on the {kind} {'comes' if step == MONTH else 'come'} to {total:,.0f}{like}, and {why}"
        yield Finding("certain" if is_running else "possible", text, last.rows, "leaves it out", is_left_out=True)
