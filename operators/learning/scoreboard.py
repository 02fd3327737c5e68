"""Live scores: each outcome against the forecast that was issued for it, beside the naive baseline."""

import weakref
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import Struct, field

from ..arrow import pack, split, unpack
from ..history.store import Store

_ISSUED = ("forecast", "low", "high", "baseline", "threshold", "warned")
# Older outcomes fade by this much with each newer period scored: a half-life of about 140.
_FADE = 0.995
_KEPT_PERIODS = 200
_PERIODS_TO_FALL_BACK = 24
_CLEARLY_WORSE = 1.25


class LeadScore(Struct):
    """Fading sums over scored forecasts, and plain counts of warnings."""

    count: float = 0
    actual: float = 0
    error: float = 0
    signed_error: float = 0
    covered: float = 0
    baseline_error: float = 0
    hit: int = 0
    missed: int = 0
    false: int = 0

    def summary(self) -> dict[str, float | None]:
        return {
            "mae": self.error / self.count,
            "wape": self.error / self.actual if self.actual else None,
            "bias": self.signed_error / self.count,
            "coverage": self.covered / self.count,
            "skill": 1 - self.error / self.baseline_error if self.baseline_error else None,
        }


class Scores(Struct):
    leads: dict[int, LeadScore] = field(default_factory=dict)
    # The serving model's and the baseline's error in each recent period, at the shortest lead.
    recent: list[tuple[float, float]] = field(default_factory=list)


class Scoreboard:
    def __init__(self, store: Store, leads: tuple[int, ...], patience_seconds: int) -> None:
        self._store, self._issued = store, store.within("issued")
        self._leads, self._patience = leads, patience_seconds
        self.scores = store.read("scores", Scores, Scores())
        self._pending = {(int(time), int(lead)) for time, lead in map(str.split, self._issued.names())}
        # Weak, so that a large site's last outlook is gone before the next is made.
        self._last_outlook: weakref.ref[pd.DataFrame] | None = None

    def issue(self, outlook: pd.DataFrame) -> None:
        """Keeps the scored leads. A reissue does not replace what consumers were told first."""
        if self._last_outlook and outlook is self._last_outlook():
            return
        self._last_outlook = weakref.ref(outlook)
        kept = np.flatnonzero(np.isin(outlook["lead"].to_numpy(), self._leads))
        if not len(kept):
            return
        rows = outlook.iloc[kept]
        values = {name: rows[name].to_numpy(float) if name in rows else np.full(len(rows), np.nan) for name in _ISSUED}
        table = pa.table({"series": pa.array(rows["series"].to_numpy(object), pa.string()), **values})
        slots = rows["time"].to_numpy(np.int64) * 1024 + rows["lead"].to_numpy(np.int64)
        for slot, fresh in split(table, slots):
            time, lead = divmod(slot, 1024)
            if (held := self._held(time, lead)) is not None:
                is_new = _positions(held["series"].to_numpy(), fresh["series"].to_numpy()) < 0
                if not is_new.any():
                    continue
                fresh = pa.concat_tables([held, fresh.filter(is_new)])
            self._hold(time, lead, fresh)

    def settle(self, outcomes_since: Callable[[], pd.DataFrame], frontier: int) -> bool:
        """Scores what has an outcome by now. Returns whether anything had."""
        due = sorted(slot for slot in self._pending if slot[0] < frontier)
        if not due:
            return False
        outcomes = outcomes_since()
        times, series = outcomes["time"].to_numpy(np.int64), outcomes["series"].to_numpy(object)
        actuals, is_scored = outcomes["actual"].to_numpy(float), False
        for time, lead in due:
            known = np.flatnonzero(times == time)
            if len(known) and (held := self._held(time, lead)) is not None:
                places = _positions(series[known], held["series"].to_numpy())
                if (found := places >= 0).any():
                    self._score(lead, held.filter(found), actuals[known][places[found]])
                    self._hold(time, lead, held.filter(~found))
                    is_scored = True
            if time < frontier - self._patience:
                self._hold(time, lead, None)
        if is_scored:
            self._store.write("scores", self.scores)
        return is_scored

    def is_clearly_worse(self) -> bool:
        """Over the latest periods, in total and in most of them, so that one shock does not decide."""
        if len(self.scores.recent) < _PERIODS_TO_FALL_BACK:
            return False
        ours, baseline = np.array(self.scores.recent[-_PERIODS_TO_FALL_BACK:]).T
        return bool(ours.sum() > _CLEARLY_WORSE * baseline.sum() and np.mean(ours > baseline) > 2 / 3)

    def has_drifted(self) -> bool:
        """Whether the model has just begun to lose ground against the baseline."""
        from river.drift import PageHinkley  # Slow to import, and many commands never score.

        detector = PageHinkley(min_instances=_PERIODS_TO_FALL_BACK, delta=0.05, threshold=4, mode="up")
        for ours, baseline in self.scores.recent:
            detector.update(ours / (ours + baseline) if ours + baseline else 0.5)
        return detector.drift_detected

    def start_afresh(self) -> None:
        """A new model does not answer for the last one's errors."""
        self.scores.recent = []
        self._store.write("scores", self.scores)

    def _score(self, lead: int, issued: pa.Table, actual: np.ndarray) -> None:
        forecast, low, high, baseline, threshold, warned = (issued[name].to_numpy() for name in _ISSUED)
        error = float(np.abs(forecast - actual).sum())
        baseline_error = float(np.abs(np.where(np.isnan(baseline), forecast, baseline) - actual).sum())
        score = self.scores.leads.setdefault(lead, LeadScore())
        score.count = _FADE * score.count + len(actual)
        score.actual = _FADE * score.actual + float(actual.sum())
        score.error = _FADE * score.error + error
        score.signed_error = _FADE * score.signed_error + float((forecast - actual).sum())
        score.covered = _FADE * score.covered + int(((low <= actual) & (actual <= high)).sum())
        score.baseline_error = _FADE * score.baseline_error + baseline_error
        is_over, is_warned = actual >= threshold, warned == 1
        score.hit += int((is_over & is_warned).sum())
        score.missed += int((is_over & ~is_warned).sum())
        score.false += int((~is_over & is_warned).sum())
        if lead == self._leads[0]:
            self.scores.recent = [*self.scores.recent, (error, baseline_error)][-_KEPT_PERIODS:]

    def _held(self, time: int, lead: int) -> pa.Table | None:
        data = self._issued.get(f"{time} {lead}")
        return None if data is None else unpack(data)

    def _hold(self, time: int, lead: int, rows: pa.Table | None) -> None:
        self._issued.put(f"{time} {lead}", pack(rows) if rows else None)
        (self._pending.add if rows else self._pending.discard)((time, lead))


def _positions(among: np.ndarray, names: np.ndarray) -> np.ndarray:
    return pd.Index(among).get_indexer(pd.Index(names))
