"""What the latest hours say against the profile. These are the features, for training and serving alike."""

from typing import NamedTuple

import numpy as np

from .arrays import Flags, Floats, Ints, filled, quantile, share, spread_evenly, weighted
from .past import Past, weekday
from .profile import Profile
from .shifts import level_shifts

MEMORY = 36
# Beyond this lead only the profile and a change of level count.
REACH = 48
_ANALOGUE_DAYS = 28
_PEERS = 200

_AGES = np.arange(MEMORY)[::-1]
_KERNELS = {
    "hour": _AGES == 0,
    "hour_before": _AGES == 1,
    "hours": 0.5 ** (_AGES / 2),
    "shift": 0.5 ** (_AGES / 6),
    "day": _AGES < 24,
}


class Signals(NamedTuple):
    """Arrays of (origin, lead) pairs by nodes. Each hint is a correction to `base`, in units of `scale`."""

    today: "Today"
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

    def at(self, pairs: Flags, values: Floats) -> Floats:
        """Any array that broadcasts to `base`, for the flagged pairs, as one column of rows."""
        return np.broadcast_to(values, self.base.shape)[pairs].ravel()


class Today:
    """One local day's profile, and all else that can be worked out at its midnight."""

    def __init__(self, past: Past, day: int) -> None:
        self.profile = profile = Profile(past, day)
        self.midnight = day * 24
        self.mean = profile.level / 24
        self.weeks = {name: (shape * profile.size).astype(np.float32) for name, shape in profile.shapes.others.items()}
        slots = np.arange(self.midnight - _ANALOGUE_DAYS * 24, self.midnight)
        hours, expected = past.slots(slots[0], self.midnight), profile.expected(slots)
        days = hours.reshape(_ANALOGUE_DAYS, 24, -1)
        self.median = quantile(days[-7:])
        errors = filled(np.clip((hours - expected) / profile.scale(expected, slots, self.mean), -4, 4))
        errors[profile.is_occasion(slots)] = 0
        self.errors = errors.reshape(days.shape)
        trusted = self.errors * np.sqrt(np.pad(profile.trust, (_ANALOGUE_DAYS, 0))[-_ANALOGUE_DAYS:, None, None])
        self.carry = _carry(trusted)
        self.drift = _drift(trusted)
        errors = trusted.reshape(errors.shape)
        self.peers = spread_evenly(past.nodes, _PEERS)
        self.ties = _ties(errors, self.peers)
        self.links = _links(errors, self.peers)
        self.ranges = np.stack([quantile(self.errors[-14:], level) for level in (0.15, 0.5, 0.85)])

    def signals(self, recent: Floats, origins: Ints, leads: Ints) -> Signals:
        """`recent` holds the slots from `MEMORY` before midnight. Each origin sees only those before it."""
        profile = self.profile
        distinct, which = np.unique(origins, return_inverse=True)
        targets = origins + leads - 1
        slots = np.arange(self.midnight - MEMORY, targets.max() + 1)
        at = targets - slots[0]
        expected = profile.expected(slots)
        is_occasion = profile.is_occasion(slots)
        states = [self._state(recent, expected, is_occasion, origin) for origin in distinct.tolist()]
        rows = which if len(states) > 1 else which[:1]
        state = {name: np.stack([one[name] for one in states])[rows] for name in states[0]}

        # What was learnt during an event says nothing of the hours after it, nor the reverse.
        carries = is_occasion[at] == is_occasion[origins - 1 - slots[0]]
        is_today = (targets < self.midnight + 24)[:, None]
        hour = targets % 24
        shift = np.where(carries, state.pop("shift_of_level"), 1)
        swing = state.pop("swing") * is_today * self._swing(targets)
        base = np.maximum(expected[at] + swing, 0) * shift
        scale = profile.scale(base, targets, self.mean * shift)
        clarity = base / scale
        hints = {name: state[name] * clarity * carries for name in state if name.startswith(("own", "all", "peers"))}
        hints["error"] = state["error"] * carries
        hints["carried"] = hints["error"] * np.where(
            leads[:, None] == 1,
            self.carry[hour],
            np.maximum(self.carry.mean(axis=0), 0) ** leads[:, None].astype(np.float32),
        )
        hints["upstream"] = state["upstream"] * carries
        hints["drift"] = self.drift[hour]
        hints["swing"] = swing / scale
        hints["analogue"] = self._analogue(states, which, hour) * is_today
        to_hint = shift / scale
        for name, week in self.weeks.items():
            week = np.broadcast_to(week, profile.week.shape)
            hints[name] = (profile.expected(targets, week) - expected[at]) * to_hint
        hints["median"] = np.clip(filled((self.median[hour] - expected[at]) * to_hint), -5, 5)
        hints["skew"] = self.ranges[1][hour]
        yesterday = origins - 24 + (leads - 1) % 24
        before = yesterday - slots[0]
        was = expected[before] * shift
        hints["yesterday"] = filled(np.clip((recent[before] - was) / profile.scale(was, targets, self.mean), -4, 4))
        setting = {
            "lead": leads[:, None],
            "clock": hour[:, None],
            "rhythm": profile.rhythm[weekday(targets // 24)],
            "volume": base / profile.unit,
            "clarity": clarity,
            "peakiness": base / (self.mean * shift),
            "slope": (expected[at] - expected[at - 1]) * to_hint,
            "age": profile.days_seen[None],
            "raw_error": state["raw_error"],
            "low": self.ranges[0][hour],
            "high": self.ranges[2][hour],
            "unrest": state["unrest"],
            "network_unrest": state["network_unrest"],
        }
        return Signals(self, recent, origins, leads, base, scale, hints, setting, shift)

    def _swing(self, slots: Ints) -> Floats:
        """From each slot's expectation to that of the other kind of day: a holiday, or a working one."""
        profile = self.profile
        usual = profile.ordinary(slots)
        is_resting = weekday(slots // 24) == profile.rest_day
        other = profile.week[np.where(is_resting, profile.busy_day, profile.rest_day), slots % 24]
        return (other - usual) * profile.planned(slots)

    def _state(self, recent: Floats, expected: Floats, is_occasion: Flags, origin: int) -> dict[str, Floats]:
        profile, so_far = self.profile, origin - self.midnight
        window, slots = np.s_[so_far : so_far + MEMORY], np.arange(origin - MEMORY, origin)
        is_occasion = is_occasion[window]
        actual, expected = np.where(is_occasion == is_occasion[-1], recent[window], np.nan), expected[window].copy()
        swing = self._swing_so_far(actual[MEMORY - so_far :], expected[MEMORY - so_far :], slots[MEMORY - so_far :])
        if swing:
            expected[MEMORY - so_far :] += swing * self._swing(slots[MEMORY - so_far :])
            expected = np.maximum(expected, 0)
        shift = level_shifts(profile, actual, expected, slots)
        expected *= shift
        scale = profile.scale(expected, slots, self.mean * shift)
        is_seen = ~np.isnan(actual)
        raw = filled((actual - expected) / scale)
        errors = _tamed(raw, self.peers)
        clarity = expected / scale * is_seen
        kernels = np.stack(list(_KERNELS.values()))
        pulls, weights = weighted(kernels, errors * clarity), weighted(kernels, clarity * clarity)
        own = pulls / (weights + 12)
        everyone = pulls.sum(axis=1, keepdims=True) / (weights.sum(axis=1, keepdims=True) + 50)
        peers = (pulls[[0, 2]][:, self.peers] @ self.ties) / (weights[[0, 2]][:, self.peers] @ self.ties + 12)
        unrest, count = (weighted(kernels[3], part) for part in (np.abs(errors), np.minimum(clarity, 1)))
        return {
            **{f"own_{name}": row for name, row in zip(_KERNELS, own, strict=True)},
            **{f"all_{name}": row for name, row in zip(_KERNELS, everyone, strict=True)},
            "peers_hour": peers[0],
            "peers_hours": peers[1],
            "error": errors[-1],
            "raw_error": raw[-1],
            "upstream": np.clip(errors[-1, self.peers], -4, 4) @ self.links,
            "unrest": (unrest + 1.6) / (count + 2),
            "network_unrest": (unrest.sum(keepdims=True) + 1.6) / (count.sum(keepdims=True) + 2),
            "shift_of_level": shift,
            "swing": np.full(1, swing, np.float32),
            "likeness": self._likeness(errors[MEMORY - so_far :]),
        }

    def _swing_so_far(self, actual: Floats, expected: Floats, slots: Ints) -> float:
        """How far today has run like the other kind of day, which catches a holiday that no calendar names."""
        if len(slots) < 2:
            return 0.0
        towards = self._swing(slots)[:, self.peers]
        actual, expected = actual[:, self.peers], expected[:, self.peers]
        noise = self.profile.shapes.noise
        scale = (
            noise.form(expected + np.maximum(towards, 0), self.mean[self.peers])
            * noise.sizes[slots % 24][:, self.peers]
        )
        is_seen = ~np.isnan(actual) & ~self.profile.is_unseen[self.peers]
        towards, errors = towards / scale * is_seen, np.clip(filled(actual - expected) / scale, -20, 20) * is_seen
        ridge = 6 * np.sqrt(is_seen.any(axis=0).sum()) + 6
        swing = float((towards * errors).sum() / (np.square(towards).sum() + ridge))
        if self.profile.day in self.profile.agenda.holidays:
            return float(np.clip(swing, -2, 1.2))
        # It must explain a good part of the day's errors, and no less than a plain change of level does.
        level = expected / scale * is_seen
        left = np.square(errors - swing * towards).sum()
        by_level = np.square(errors - level * (level * errors).sum() / (np.square(level).sum() + ridge)).sum()
        belief = np.clip(4 * (1 - share(left, np.square(errors).sum(), 1.0)) - 0.4, 0, 1) * (left <= 1.05 * by_level)
        return float(belief * np.clip(2 * (swing - 0.2), 0, np.clip(swing, 0, 1.2)))

    def _likeness(self, errors: Floats) -> Floats:
        """The mix of past days whose departures from the profile best match today's so far."""
        decay = (0.5 ** (_AGES[MEMORY - len(errors) :] / 8))[:, None]
        days = (self.errors[:, : len(errors), self.peers] * decay).reshape(_ANALOGUE_DAYS, -1)
        gram = days @ days.T
        ridge = 1.5 * np.trace(gram) / _ANALOGUE_DAYS + 30
        today = (errors[:, self.peers] * decay).ravel()
        return np.linalg.solve(gram + ridge * np.eye(_ANALOGUE_DAYS), days @ today).astype(np.float32)

    def _analogue(self, states: list[dict[str, Floats]], which: Ints, hours: Ints) -> Floats:
        return weighted(np.stack([state["likeness"] for state in states]), self.errors)[which, hours]


def _tamed(errors: Floats, peers: Ints) -> Floats:
    """Cuts back an error that neither the hour before nor the rest of the network bears out."""
    before = np.concatenate([errors[:1] * 0, errors[:-1]])
    common = np.median(errors[:, peers], axis=1, keepdims=True) * (len(peers) >= 5)
    return np.clip(
        errors, -4 + 2 * np.minimum(np.minimum(before, common), 0), 4 + 2 * np.clip(np.maximum(before, common), 0, 20)
    )


def _carry(errors: Floats) -> Floats:
    """For each hour and node, how much of the last hour's error has tended to carry over, or to be made up."""
    before = np.roll(errors.reshape(-1, errors.shape[2]), 1, axis=0).reshape(errors.shape)
    moved, spread = (errors * before).sum(axis=0), np.square(before).sum(axis=0)
    node = (moved.sum(axis=0) + 50 * share(moved.sum(), spread.sum())) / (spread.sum(axis=0) + 50)
    return (moved + 12 * node) / (spread + 12)


def _drift(errors: Floats) -> Floats:
    """Each hour's recent errors, as far as such errors have lasted from day to day at that node."""
    running = np.zeros_like(errors[0])
    moved, spread = np.zeros((2, errors.shape[2]), np.float32)
    for day in errors:
        moved, spread = 0.9 * moved + (running * day).sum(axis=0), 0.9 * spread + np.square(running).sum(axis=0)
        running += 0.4 * (day - running)
    return running * np.clip(moved / (spread + 10), 0, 1.2)


def _links(errors: Floats, peers: Ints) -> Floats:
    """Peers by nodes: a ridge regression of each node's error on the errors of all an hour earlier."""
    earlier = errors[:-1, peers]
    gram = earlier.T @ earlier
    return (
        np.linalg.solve(gram + (2 * gram.diagonal().mean() + 100) * np.eye(len(peers), dtype=np.float32), earlier.T)
        @ errors[1:]
    )


def _ties(errors: Floats, peers: Ints) -> Floats:
    """Peers by nodes: how closely their errors have moved together, beyond what all have in common."""
    own = errors - errors.mean(axis=1, keepdims=True)
    own = own[1:] + own[:-1]
    own /= np.linalg.norm(own, axis=0) + 1e-3
    ties = np.maximum(own[:, peers].T @ own, 0) ** 3
    ties[np.arange(len(peers)), peers] = 0
    return 5 * share(ties, ties.sum(axis=0))
