"""The features, defined once for training and serving."""

from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Floats, Ints, filled, weighted
from .guards import Guards, guards_of
from .state import MEMORY, states_at
from .today import Today

# Beyond this lead only the profile and a change of level count.
REACH = 48


class Signals(NamedTuple):
    """Arrays of (origin, lead) pairs by nodes. Each hint is a correction to `base`, in units of `scale`."""

    today: Today
    recent: Floats
    origins: Ints
    leads: Ints
    base: Floats
    scale: Floats
    hints: dict[str, Floats]
    # What tells a tree how far to trust the hints. Each broadcasts to the shape of `base`.
    setting: dict[str, Floats]
    # The part of `base` that is due to a change of level since the profile was fitted.
    shift: Floats
    guards: Guards

    @property
    def targets(self) -> Ints:
        return self.origins + self.leads - 1


def signals_of(today: Today, recent: Floats, origins: Ints, leads: Ints) -> Signals:
    """`recent` holds the slots from `MEMORY` before today's midnight. Each origin sees only those before it."""
    profile, first, targets = today.profile, today.midnight - MEMORY, origins + leads - 1
    slots = np.arange(first, today.midnight + 24)
    lately, towards, was_occasion = (
        profile.expected(slots),
        profile.towards_other_day(slots),
        profile.is_occasion(slots),
    )
    distinct, which = np.unique(origins, return_inverse=True)
    windows = np.arange(-MEMORY, 0)[:, None] + distinct - first
    # What is learnt during an event says nothing of the hours after it, nor the reverse.
    actual = np.where(was_occasion[windows] == was_occasion[windows[-1]], recent[windows], np.nan)
    states = states_at(today, windows + first, actual, lately[windows], towards[windows])
    analogues = weighted(states.pop("analogues"), today.errors)
    state = {name: rows[which] if len(distinct) > 1 else rows for name, rows in states.items()}
    carries = profile.is_occasion(targets) == was_occasion[origins - 1 - first]

    hour, is_today = targets % 24, (targets < today.midnight + 24)[:, None]
    expected, shift = profile.expected(targets), np.where(carries, state["level"], 1)
    planned = profile.planned(targets)
    swing = state["swing"] * is_today * towards[MEMORY + hour]
    base = np.maximum(expected + swing, 0)
    if state["has_opened"].any():
        base = np.where(state["has_opened"], profile.expected(targets, profile.common_week), base)
    base *= shift
    scale = profile.scale(base, targets, today.mean * shift)
    clarity = base / scale
    carried_clarity, error = clarity * carries, state["error"] * carries
    lingering = np.maximum(today.carry.mean(axis=0), 0) ** np.minimum(leads[:, None], 12).astype(np.float32)
    hints = {name: state[name] * carried_clarity for name in state if name.startswith(("own_", "all_", "peers_"))}
    hints |= {
        "error": error,
        "carried": error * np.where(leads[:, None] == 1, today.carry[hour], lingering),
        "upstream": state["upstream"] * carries,
        "swing": swing / scale,
    }

    # Other readings of the node's past, which say nothing once it has left that behind.
    is_same = ~state["has_opened"]
    to_hint = shift / scale * is_same
    hints |= {name: (profile.expected(targets, week) - expected) * to_hint for name, week in profile.others.items()}
    day_before = origins - 24 + (leads - 1) % 24 - first
    was = lately[day_before] * shift
    yesterday = (recent[day_before] - was) / profile.scale(was, targets, today.mean)
    hints |= {
        "median": np.clip(filled((today.median[hour] - expected) * to_hint), -5, 5) * (planned == 1),
        "yesterday": filled(np.clip(yesterday, -4, 4)) * is_same,
        "drift": today.drift[hour] * is_same,
        "skew": today.ranges[1][hour] * is_same,
        "analogue": analogues[which, hour] * (is_today & is_same),
    }
    # Medians of small counts lie far below their means, which the spread accounts for.
    for name in ("median", "skew"):
        hints[name] = hints[name] * (base / (base + 3 * profile.unit))
    setting = {
        "clock": hour[:, None],
        "volume": base / profile.unit,
        "clarity": clarity,
        "peakiness": base / (today.mean * shift),
        "slope": (expected - profile.expected(targets - 1)) * to_hint,
        "age": profile.days_seen * is_same,
        "low": today.ranges[0][hour],
        "high": today.ranges[2][hour],
        **{name: state[name] for name in ("raw_error", "unrest", "network_unrest")},
    }
    guards = guards_of(profile, actual[-24:], lately[windows[-24:]], which, leads, planned)
    guards = guards._replace(inertia=guards.inertia * carries)
    return Signals(today, recent, origins, leads, base, scale, hints, setting, shift, guards)
