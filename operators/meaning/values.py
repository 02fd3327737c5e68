"""Figures that stand for something else: placeholders for the unknown, and running totals."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.arrow import pc
from ..history.spelling import is_period, with_column
from ..records.columns import stored_schema
from ..records.kinds import KINDS
from .findings import FIGURES, MONTH, Finding, Series, SiteRecords

# All nines, and the greatest integers of 16 and 32 bits.
_LARGE = [*(10.0**digits - 1 for digits in range(3, 12)), 999.9, 9999.9, 32767, 65535, 2**31 - 1, 2**32 - 1]
_PLACEHOLDERS = np.array([*_LARGE, *(-value for value in _LARGE), -99, -99.9, -32768, -(2**31)])
# These were set by hand. How many times the range of the other figures a placeholder lies beyond them, if it comes
# once and if it is repeated.
_FAR, _FAR_IF_REPEATED, _REPEATS = 2, 0.2, 3
_FEWEST_OTHERS = 6
# A real series does not rise this often with hardly a fall.
_FEWEST_RISES = 12
_RISES_PER_RESET, _GROWTH = 4, 4
# After a reset, a counter shows about one period's figure, which is at most this many times the largest rise.
_FIRST_PER_RISE = 2
# The share of a counter's rises that are smaller than the one before. A smooth trend has none.
_UNEVEN = 0.15


def placeholder_values(records: SiteRecords, kind: str, is_told: bool) -> Iterator[Finding]:
    if kind == "throughput":
        yield from _months_to_come(records)
    if kind == "calls":
        # A weight or a position may be anything.
        columns = [field.name for field in stored_schema(KINDS[kind]) if field.type == pa.float64()]
        columns = [name for name in columns if name != "gross_tonnage" and not name.startswith("position")]
    else:
        columns = [FIGURES[kind][1]]
    for column in columns:
        table = records.tables[kind]
        values = table[column].to_numpy()
        if not (is_odd := np.isin(values, _PLACEHOLDERS)).any():
            continue
        codes = np.zeros(len(table), np.intp)
        if kind in FIGURES:
            names = table[FIGURES[kind][0][0]]
            codes = 2 * pc.index_in(names, pc.unique(names)).to_numpy() + is_period(table, "day")
        if len(rows := _far_out(values, codes, is_odd, is_told)):
            text = f"`{column}` is {values[rows[0]]:.12g}, far beyond all the others, so it is taken to mean unknown"
            if kind != "calls" or column in KINDS[kind].record.needs:
                yield Finding("certain", text, rows, is_left_out=True)
            else:
                blanked = pa.array(values, mask=np.isin(np.arange(len(table)), rows) | np.isnan(values))
                yield Finding("certain", text, rows, corrected=with_column(table, column, blanked))


def _far_out(values: np.ndarray, codes: np.ndarray, is_odd: np.ndarray, is_told: bool) -> np.ndarray:
    rows = np.flatnonzero(is_odd)
    others = pd.Series(np.where(is_odd, np.nan, values)).groupby(codes).agg(["min", "max", "count"])
    low, high, count = others.loc[codes[rows]].to_numpy().T
    repeats = pd.Series(rows).groupby([codes[rows], values[rows]]).transform("size").to_numpy()
    margin = np.where(repeats >= _REPEATS, _FAR_IF_REPEATED, _FAR) * (high.clip(0) - low.clip(max=0))
    is_far = (values[rows] > high + margin) | (values[rows] < np.minimum(low, 0) - margin)
    return rows[is_told | (is_far & (count >= _FEWEST_OTHERS))]


def _months_to_come(records: SiteRecords) -> Iterator[Finding]:
    """A year's sheet often has zeros for the months that have yet to be filled in."""
    series = records.series("throughput")
    worked = np.unique(series.times[series.values > 0])[-12:]
    # A port with idle months may have more of them.
    if len(worked) < _FEWEST_OTHERS or (np.diff(worked) > MONTH).any():
        return
    if (is_later := series.times > (last := int(worked[-1]))).any():
        text = f"every month after {records.text('throughput', last)} has 0 TEU, which is taken to mean unknown"
        yield Finding("certain", text, series.rows[is_later], is_left_out=True)


def counters(records: SiteRecords, kind: str, is_told: bool) -> Iterator[Finding]:
    """Series that rise unevenly, and fall only to start again, as a day's or a year's running total does."""
    series = records.series(kind)
    if len(series) < 2:
        return
    change = np.diff(series.values)
    is_rise, is_fall = (change > 0) & series.follows, (change < 0) & series.follows
    rises, falls = series.count(is_rise), series.count(is_fall)
    is_counter = rises > _RISES_PER_RESET * falls
    if not is_counter.any():
        return
    certainty = "ambiguous"
    if not is_told:
        largest = np.zeros(len(rises))
        np.maximum.at(largest, series.codes[1:][is_rise], change[is_rise])
        is_reset = _is_reset(series) & (series.values[1:] <= _FIRST_PER_RISE * largest[series.codes[1:]])
        is_counter &= (rises >= _FEWEST_RISES) & (2 * series.count(is_fall & ~is_reset) <= falls)
        # One that is never reset may still be corrected now and then.
        is_counter |= (rises >= _FEWEST_RISES**2) & (rises > _FEWEST_RISES**2 * falls)
        if kind == "throughput":
            # A port may grow every month, but not so many times over.
            sizes = pd.Series(series.values).groupby(series.codes).agg(["min", "max"]).reindex(range(len(rises)))
            is_counter &= np.asarray(sizes["max"] >= _GROWTH * sizes["min"])
        # By more than rounding explains.
        is_less = np.append(False, is_rise[:-1] & ~is_fall[1:] & (change[1:] < change[:-1] - 1))
        is_uneven = series.count(is_less) >= _UNEVEN * rises
        if (is_counter & is_uneven).any():
            is_counter &= is_uneven
        else:
            is_counter &= (falls == 0) & (kind == "volumes")
            certainty = "possible"
    if (is_meant := is_counter[series.codes]).any():
        rows = series.rows[is_meant]
        text = f"the {kind} of {records.names(kind, rows)} only rise, or start again from nothing, as a counter does"
        remedy = "takes each row's rise from the row before"
        yield Finding(certainty, text, rows, remedy, corrected=_differenced(records, kind, series[is_meant]))


def _is_reset(series: Series) -> np.ndarray:
    return (2 * series.values[1:] < series.values[:-1]) & series.follows


def _differenced(records: SiteRecords, kind: str, series: Series) -> pa.Table:
    """A rise over a gap belongs to no one period, so it is unknown, as is the first row's."""
    table, (keys, figure) = records.tables[kind], FIGURES[kind]
    steps = pd.Series(np.diff(series.times)).where(series.follows)
    usual = np.asarray(steps.groupby(series.codes[1:]).transform("median"))
    rises = np.where(_is_reset(series), series.values[1:], np.diff(series.values)).round(6)
    # With absent rows as zeros, a gap hides no other period's figure.
    is_known = series.follows & (rises >= 0) & ((steps < 2 * usual).to_numpy() | records.absent_is_zero)
    values = table[figure].to_numpy().copy()
    # The readings that another file repeats go too.
    is_its = np.all([pc.is_in(table[key], pc.unique(table[key].take(series.rows))).to_numpy() for key in keys], axis=0)
    values[is_its] = np.nan
    values[series.rows[1:][is_known]] = rises[is_known]
    return with_column(table, figure, pa.array(values, from_pandas=True)).filter(
        ~np.isnan(values) | ~records.live(kind)
    )
