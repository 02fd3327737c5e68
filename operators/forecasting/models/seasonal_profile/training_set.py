"""The snapshot that batch models are fitted and judged on."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ...base import Model
from ...numerics.arrays import Floats
from .boosted import fit_boosted
from .hindcasts import hindcast
from .models import predictor_of
from .past import Past
from .signals import Signals
from .today import Today

MOST_NODES = 150
# Bounds the training rows whatever the size of the site.
_MOST_NODE_DAYS = 3500
_HOURS = np.arange(24)
# For each hour of each day, one lead is drawn from each of these ranges.
_LEAD_RANGES = ((1, 1), (2, 4), (5, 12), (13, 24), (25, 48))


@dataclass
class VolumeLessons:
    past: Past
    holdout: int
    holdout_slot: int
    _judged: list[tuple[Signals, Floats]] = field(default_factory=list)

    def is_enough(self) -> bool:
        """Whether there is anything to learn from after the first day, and anything to judge by."""
        days, end = self.past.reported_days(), self.past.end_day * 24
        if len(days) < 2:
            return False
        taught = self.past.slots(days[1] * 24, max(self.holdout_slot, days[1] * 24))
        is_repeat = (~np.isnan(taught)).sum(axis=0) >= 24
        return bool(
            np.count_nonzero(taught[:, is_repeat] > 0) >= 30 and (self.past.slots(self.holdout_slot, end) > 0).any()
        )

    def fit(self, name: str, threads: int) -> dict[str, bytes]:
        if name == "forest":
            from .forest import fit_forest

            return fit_forest(self._training_cases(), threads)
        return fit_boosted(self._training_cases(), self.holdout_slot, threads)

    def loss(self, model: Model) -> float:
        """The WAPE of forecasts issued during the holdout, at leads up to a day."""
        if not self._judged:
            for day in self.past.reported_days().tolist():
                if day >= self.holdout_slot // 24:
                    signals, actual = self._case(day, _LEAD_RANGES[:-1])
                    actual[signals.origins < self.holdout_slot] = np.nan
                    self._judged.append((signals, actual))
        predict = predictor_of(model)
        error = sum(float(np.nansum(np.abs(predict(signals) - actual))) for signals, actual in self._judged)
        return 100 * error / max(sum(float(np.nansum(actual)) for _, actual in self._judged), 1e-9)

    def _training_cases(self) -> Iterator[tuple[Signals, Floats]]:
        days = self.past.reported_days()[1:]
        for day in days[days * 24 < self.holdout_slot][-(_MOST_NODE_DAYS // self.past.nodes) :].tolist():
            signals, actual = self._case(day, _LEAD_RANGES)
            actual[signals.targets >= self.holdout_slot] = np.nan
            yield signals, actual

    def _case(self, day: int, ranges: tuple[tuple[int, int], ...]) -> tuple[Signals, Floats]:
        rng = np.random.default_rng(abs(day))
        leads = np.concatenate([rng.integers(first, last + 1, 24) for first, last in ranges])
        return hindcast(self.past, Today(self.past, day), np.tile(_HOURS, len(ranges)), leads)
