"""Live scores: each actual against the forecast that was issued for it, beside the simple baselines.

They follow revised facts: a period's forecasts are kept for a while after it is scored, and scored again.
"""

import weakref
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import Struct, field

from ..core.arrow import pack_whole, split
from ..history.parquet import stored_rows
from ..history.store import Store
from .metrics import WITHOUT_OVERRIDES, ErrorSums, baseline_columns, error_sums

_ISSUED = ("forecast", "low", "high", "threshold", "warned")
# Older actuals fade by this much with each newer period scored: a half-life of about 140.
_FADE = 0.995
_KEPT_PERIODS = 200
_PERIODS_TO_FALL_BACK = 24
# A model is clearly worse with a quarter more error than the baseline, and more in two periods of three.
_CLEARLY_WORSE, _MOSTLY = 1.25, 2 / 3
# Of the Page-Hinkley test on the model's share of the two errors: the change that it ignores, and its alarm level.
_DRIFT_DELTA, _DRIFT_THRESHOLD = 0.05, 4
# A period stays open to revision for the job's patience, or this many times as long while few rows are held.
_PATIENCE_OF_SMALL_SITES, _FEW_ROWS = 7, 50_000
_MOST_LEADS = 2**15

# A forecast's time and lead.
Slot = tuple[int, int]


class Scores(Struct):
    leads: dict[int, ErrorSums] = field(default_factory=dict)
    # The serving model's and the best baseline's error in each recent period, at the shortest lead.
    recent: list[tuple[float, float]] = field(default_factory=list)
    # The first time whose errors are the serving model's own.
    serving_since: int | None = None


class LiveScores:
    def __init__(self, store: Store, leads: tuple[int, ...], patience_seconds: int, of_groups: bool = False) -> None:
        """Sums of series would swamp the series' own errors, so they are scored by themselves."""
        self._of_groups = of_groups
        self._store, self._issued, self._scored = store, store.within("issued"), store.within("scored")
        self._leads, self._patience = leads, patience_seconds
        # Of the periods that can no longer be revised.
        self._final = store.read("scores", Scores, Scores())
        self._open = {_slot_of(name): self._scored.read(name, ErrorSums, ErrorSums()) for name in self._issued.names()}
        # Weak, so that a large site's last forecasts are gone before the next are made.
        self._last_issued: weakref.ref[pd.DataFrame] | None = None

    @property
    def leads(self) -> dict[int, ErrorSums]:
        return self._added(self._final.leads, self._open)

    def issue(self, forecasts: pd.DataFrame, completes: bool = False) -> None:
        """Keeps the scored leads.

        A reissue does not replace what consumers were told first, unless it `completes` that from the same facts.
        """
        if self._last_issued and forecasts is self._last_issued():
            return
        self._last_issued = weakref.ref(forecasts)
        if not len(forecasts):
            return
        is_group = forecasts["is_group"].to_numpy() if "is_group" in forecasts else False
        if self._of_groups and not np.any(is_group):
            return
        leads = forecasts["lead"].to_numpy(np.int64)
        if not len(rows := np.flatnonzero(np.isin(leads, self._leads) & (is_group == self._of_groups))):
            return
        names, blank = (*_ISSUED, *baseline_columns(forecasts.columns)), np.full(len(rows), np.nan)
        names += (WITHOUT_OVERRIDES,) * (WITHOUT_OVERRIDES in forecasts)
        values = {
            name: forecasts[name].to_numpy()[rows].astype(float) if name in forecasts else blank for name in names
        }
        table = pa.table({"series": pa.array(forecasts["series"].to_numpy(object)[rows], pa.string()), **values})
        slots = forecasts["time"].to_numpy(np.int64)[rows] * _MOST_LEADS + leads[rows]
        for number, fresh in split(table, slots):
            if (slot := divmod(number, _MOST_LEADS)) in self._open:
                held = self._rows(slot)
                if completes and "actual" not in held.column_names:
                    held = held.filter(_positions(fresh["series"].to_numpy(), held["series"].to_numpy()) < 0)
                fresh = fresh.filter(_positions(held["series"].to_numpy(), fresh["series"].to_numpy()) < 0)
                if not len(fresh):
                    continue
                fresh = pa.concat_tables([held, fresh], promote_options="default")
            self._issued.put(_name_of(slot), pack_whole(fresh))
            self._open.setdefault(slot, ErrorSums())

    def settle(self, actuals_since: Callable[[int], pd.DataFrame], since: int, watermark: int) -> bool:
        """Scores what has become known or been revised from `since` on. Returns whether any score changed."""
        due = sorted(slot for slot in self._open if slot[0] < watermark)
        if not due:
            return False
        actuals, is_changed = actuals_since(max(since, due[0][0])), False
        times, series = actuals["time"].to_numpy(np.int64), actuals["series"].to_numpy(object)
        values, mentioned = actuals["actual"].to_numpy(float), set(np.unique(times).tolist())
        for slot in (slot for slot in due if slot[0] >= since or slot[0] in mentioned):
            known, rows = times == slot[0], self._rows(slot)
            before = rows["actual"].to_numpy() if "actual" in rows.column_names else np.full(len(rows), np.nan)
            places = _positions(series[known], rows["series"].to_numpy())
            actual = np.append(values[known], np.nan)[places]
            # Before `since`, that an actual is not mentioned does not mean that it was withdrawn.
            actual = actual if slot[0] >= since else np.where(places < 0, before, actual)
            if not np.array_equal(actual, before, equal_nan=True):
                columns = {name: rows[name] for name in rows.column_names} | {"actual": actual}
                self._issued.put(_name_of(slot), pack_whole(pa.table(columns)))
                self._open[slot], is_changed = error_sums(columns), True
                self._scored.write(_name_of(slot), self._open[slot])
        self._close(due, watermark)
        return is_changed

    def is_clearly_worse(self) -> bool:
        """By the running losses of the latest periods: in total and in most of them, so that no one shock decides."""
        from river import stats, utils  # Slow to import, and many commands never score.

        means: list[Any] = [utils.Rolling(stats.Mean, _PERIODS_TO_FALL_BACK) for _ in range(3)]
        ours, baseline, losing = means
        for own, theirs in (recent := self._recent()[-_PERIODS_TO_FALL_BACK:]):
            ours.update(own)
            baseline.update(theirs)
            losing.update(own > theirs)
        is_worse = ours.get() > _CLEARLY_WORSE * baseline.get() and round(losing.get(), 6) > round(_MOSTLY, 6)
        return len(recent) == _PERIODS_TO_FALL_BACK and is_worse

    def has_drifted(self) -> bool:
        """Whether the model has just begun to lose ground against the baseline, by the Page-Hinkley test."""
        from river.drift import PageHinkley

        detector = PageHinkley(_PERIODS_TO_FALL_BACK, _DRIFT_DELTA, _DRIFT_THRESHOLD, mode="up")
        for ours, baseline in self._recent():
            detector.update(ours / (ours + baseline) if ours + baseline else 0.5)
        return detector.drift_detected

    def start_afresh(self) -> None:
        """A new model does not answer for the last one's errors."""
        scored = [time + 1 for (time, _), sums in self._open.items() if sums.count]
        self._final.recent, self._final.serving_since = [], max(scored, default=self._final.serving_since)
        self._store.write("scores", self._final)

    def _recent(self, slots: Iterable[Slot] | None = None) -> list[tuple[float, float]]:
        """Against the one baseline that did best over the open periods."""
        since, first = self._final.serving_since, self._leads[0]
        own = {slot: sums for slot, sums in sorted(self._open.items()) if slot[1] == first and sums.count}
        names = {name: 0 for sums in own.values() for name in sums.other_baselines}
        best = min([None, *names], key=lambda name: sum(sums.error_of(name) for sums in own.values()))
        shown = (slot for slot in (own if slots is None else slots) if slot in own)
        errors = [(own[slot].error, own[slot].error_of(best)) for slot in shown if since is None or slot[0] >= since]
        return [*self._final.recent, *errors][-_KEPT_PERIODS:]

    def _close(self, due: list[Slot], watermark: int) -> None:
        """Adds the periods that are too old to be revised to the final sums, and forgets their forecasts."""
        is_small = sum(self._open[slot].count for slot in due) <= _FEW_ROWS
        oldest_scored = watermark - self._patience * (_PATIENCE_OF_SMALL_SITES if is_small else 1)
        closed = {slot: self._open[slot] for slot in due if slot[0] < oldest_scored}
        if closed:
            self._final.recent, self._final.leads = self._recent(closed), self._added(self._final.leads, closed)
            self._store.write("scores", self._final)
        for slot in closed:
            del self._open[slot]
            self._issued.put(_name_of(slot), None)
            self._scored.put(_name_of(slot), None)

    @staticmethod
    def _added(leads: dict[int, ErrorSums], slots: dict[Slot, ErrorSums]) -> dict[int, ErrorSums]:
        leads = dict(leads)
        for (_, lead), sums in sorted(slots.items()):
            if sums.count:
                leads[lead] = leads.get(lead, ErrorSums()).followed_by(sums, _FADE)
        return dict(sorted(leads.items()))

    def _rows(self, slot: Slot) -> pa.Table:
        return stored_rows(self._issued.get(_name_of(slot)) or b"")


def _name_of(slot: Slot) -> str:
    return f"{slot[0]} {slot[1]}"


def _slot_of(name: str) -> Slot:
    time, lead = name.split()
    return int(time), int(lead)


def _positions(among: np.ndarray, names: np.ndarray) -> np.ndarray:
    if len(among) == len(names) and (among == names).all():
        return np.arange(len(names))
    return pd.Index(among).get_indexer(pd.Index(names))
