"""A model's forecasts before they have a distribution, and those of recent days beside what then happened."""

from typing import NamedTuple

import joblib
import numpy as np

from ...numerics.arrays import Flags, Floats, Ints, spread_evenly
from .hindcasts import had_reported, outcomes_of, past_signals
from .models import Predictor
from .past import Past, weekday
from .profile import LOOK_BACK_DAYS
from .signals import REACH, Signals
from .today import Today

_DAYS, _NODES = 10, 64


class Draft(NamedTuple):
    """Arrays of (origin, lead) pairs by nodes."""

    leads: Ints
    centre: Floats
    # The node's usual error around such a centre, and what else the size of an error depends on.
    scale: Floats
    terms: dict[str, Floats]
    widest: Floats
    unit: float
    wobble: Floats


Trial = tuple[Draft, Floats]


def draft_of(signals: Signals, predict: Predictor) -> Draft:
    centre, hints, setting, profile = predict(signals), signals.hints, signals.setting, signals.today.profile
    terms = {
        "constant": np.ones((1, 1), np.float32),
        "unrest": np.log(setting["unrest"]),
        "network_unrest": np.log(setting["network_unrest"]),
        "correction": np.log1p(np.abs(centre - signals.base) / signals.scale),
        "last_error": np.log1p(np.abs(hints["error"])),
        "wobble": np.log1p(setting["clarity"] * profile.wobble),
        "youth": 1 / (1 + setting["age"]),
        "error_yesterday": np.log1p(np.abs(hints["yesterday"])),
        "disagreement": np.log1p(np.abs(hints["same_weekday"]) + np.abs(hints["recent_days"])),
        "network_novelty": 1 / (1 + profile.days_alike[weekday(signals.targets // 24), None]),
        "beyond_reach": np.log(np.maximum(signals.leads[:, None].astype(np.float32) / REACH, 1)),
    }
    scale = profile.scale(centre, signals.targets, signals.today.mean * signals.shift)
    widest = signals.guards.ceiling.max(axis=1, keepdims=True) / 4 + profile.unit
    return Draft(signals.leads, centre, scale, terms, widest, profile.unit, profile.wobble)


class Trials:
    """One model's hindcasts. Each day's is kept under a hash of all that it rests on, so a midnight adds only one."""

    def __init__(self, predict: Predictor) -> None:
        self.predict = predict
        self._kept: dict[str | None, tuple[Draft, Ints, Flags]] = {}

    def before(self, past: Past, day: int) -> list[Trial]:
        past, kept = past.of_nodes(spread_evenly(past.nodes, _NODES)), {}
        days = past.reported_days()[1:]
        for one in days[days < day][-_DAYS:].tolist():
            first = one - LOOK_BACK_DAYS
            key = joblib.hash((one, past.slots(first * 24, one * 24 + 24), past.day_totals(first, one), past.agenda))
            kept[key] = self._kept.get(key) or self._hindcast(past, one)
        self._kept = kept
        trials = [(draft, outcomes_of(past, targets, is_scored)) for draft, targets, is_scored in kept.values()]
        return [(draft, actual) for draft, actual in trials if not np.isnan(actual).all()]

    def _hindcast(self, past: Past, day: int) -> tuple[Draft, Ints, Flags]:
        signals = past_signals(past, Today(past, day), *_pairs(day))
        return draft_of(signals, self.predict), signals.targets, had_reported(signals)


def _pairs(day: int) -> tuple[Ints, Ints]:
    """Hours and leads: the nearest leads from every hour, and all leads from four."""
    whole = np.arange(day % 6, 24, 6)
    others = np.setdiff1d(np.arange(24), whole)
    hours = np.concatenate([np.repeat(whole, REACH), others, others])
    return hours, np.concatenate([np.tile(np.arange(1, REACH + 1), len(whole)), others * 0 + 1, others % 2 + 2])
