"""The long-range model as fitted at one midnight."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...covariate_effects.effects import covariate_effects
from ...covariates import Covariates
from ...numerics.arrays import Columns, Floats, Ints, filled, known_mean
from ...numerics.smoothing import moving_median
from .breaks import SETTLED, Break, jump_limit, lasting_steps, new_ratio, ongoing_ages, past_survivors
from .decomposition import LOCAL, Decomposition, decompose
from .errors import Hindcasts, relative_deviations
from .levels import Levels
from .week import SHUT

# Nodes are fitted in batches of at most this many, which bounds the memory. They borrow strength within their batch.
BATCH = 256
# The calendar's factors are kept for this many past days, for the short-range model to take out of its history.
KEPT_DAYS = 84
# Days are winsorised at this many deviations from the local level.
_LIMIT = 2.5
# A day is odd from this share of a break's jump.
_ODD = 0.9
# Logs are taken after adding this share of the node's mean, and its unit.
_FLOOR = 0.02


class Terms(NamedTuple):
    """What a batch's forecast is made from, for a batch model to learn from and correct."""

    parts: Decomposition
    hindcasts: Hindcasts
    days: Ints
    horizon: int


class Batch(NamedTuple):
    """Some nodes' days that end before `today`, with covariates by day."""

    values: Floats
    today: int
    horizon: int
    covariates: Covariates
    unit: Floats

    def parts(self) -> Iterator["Batch"]:
        nodes = self.values.shape[1]
        for some in np.array_split(np.arange(nodes), -(-nodes // BATCH) or 1):
            own = self.covariates if len(some) == nodes else self.covariates.of_nodes(some)
            yield Batch(self.values[:, some], self.today, self.horizon, own, self.unit[some])


class LongRangeFit(NamedTuple):
    """Arrays of the coming days by nodes, under today's routes and without events. A node without history has NaN."""

    # The level that held before any break under way, with the weekday's factor and today's season.
    level: Floats
    # The same for the week's mean day.
    flat_level: Floats
    trend: Floats
    # These two begin `KEPT_DAYS` earlier. The season has the rhythms in it.
    season: Floats
    holiday: Floats
    # How unsure that is of the coming days, as a standard deviation.
    holiday_deviation: Floats
    # By name: the factor against the covariate's usual values, and that of those against its neutral value.
    covariates: dict[str, tuple[Floats, Floats]]
    # Relative deviations: of each day by itself, and shared with the days around it.
    daily: Floats
    persistent: Floats
    # For each node.
    noise: Floats
    days_seen: Floats
    ongoing: Break
    # What each past day would have brought without events, where the site has any.
    usual: Floats

    @property
    def ordinary(self) -> Floats:
        values = self.level * self.trend * (self.season * self.holiday)[KEPT_DAYS:]
        return values * np.prod([factors for factors, _ in self.covariates.values()], axis=0)


def fit_long_range(
    values: Floats, today: int, horizon: int, covariates: Covariates, unit: Floats, with_errors: bool = True
) -> LongRangeFit:
    """Errors are a quarter of the work. Without them, `daily` and `persistent` have no rows."""
    whole = Batch(values, today, horizon, covariates, unit)
    return joined(whole, [fit_batch(batch, with_errors)[0] for batch in whole.parts()])


def joined(whole: Batch, batches: list[Columns]) -> LongRangeFit:
    """From the arrays of its parts, which it uses up."""
    blanks = [np.broadcast_to(np.float32(1), (whole.horizon, len(batch["noise"]))) for batch in batches]

    def of_all(name: str) -> Floats:
        return np.concatenate([batch.pop(name, blank) for batch, blank in zip(batches, blanks, strict=True)], -1)

    arrays = {name: of_all(name) for name in LongRangeFit._fields if name not in ("covariates", "ongoing")}
    effects = {name: (of_all(f"effect:{name}"), of_all(f"usual:{name}")) for name in whole.covariates.series}
    return LongRangeFit(**arrays, covariates=effects, ongoing=Break(*map(of_all, Break._fields)))


def fit_batch(batch: Batch, with_errors: bool) -> tuple[Columns, Terms]:
    raw, unit, (_, today, horizon, covariates, _) = batch.values.astype(float), batch.unit.astype(float), batch
    is_heard = ~np.isnan(raw).all(axis=1)
    skipped = int(is_heard.argmax()) if is_heard.any() else len(raw) - 1
    past, nodes = len(raw) - skipped, raw.shape[1]
    days = np.arange(today - past, today + max(horizon, 7))
    routing = covariates.routing(days[:past], today, nodes)
    values = _ordinary_days(raw[skipped:] / routing, covariates.events.are_on(days[:past], nodes))
    parts, found = decompose(values, days, covariates.holidays, unit), {}
    ordinary = values
    # Backfitting: the calendar's first factors have taken in some of what the covariates did.
    for is_last in (False, True) if covariates.series else ():
        usual = parts.past_calendar[:, None]
        effects = covariate_effects(ordinary[:, None], usual, int(days[0]), horizon, covariates.series, unit)
        values = ordinary / math.prod(effect.factors(days[:past]) for effect in effects.values())
        if is_last or not effects:
            for name, effect in effects.items():
                found[f"effect:{name}"] = effect.factors(days[past:][:horizon])
                found[f"usual:{name}"] = effect.factors(days[past:][:horizon], of_usual=True)
            break
        parts = decompose(values, days, covariates.holidays, unit)
    news = np.zeros(values.shape, bool)
    for start, changed, _, touched, _ in covariates.reroutings:
        news[np.ix_(days[:past] == start, changed[touched])] = True
    extrapolated, hindcasts = _extrapolated(values, parts, news, horizon, unit)
    found |= extrapolated | {"daily": np.empty((0, nodes)), "persistent": np.empty((0, nodes))}
    if with_errors:
        found["daily"], found["persistent"] = relative_deviations(
            hindcasts, parts.noise, parts.variance[past:][:horizon]
        )

    def recent(factors: Floats) -> Floats:
        return np.pad(factors, ((KEPT_DAYS, 0), (0, 0)), constant_values=1)[past : past + KEPT_DAYS + horizon]

    usual = parts.level * parts.past_calendar * routing
    found |= {
        "season": recent(parts.rhythms * parts.season / parts.season[past - 1]),
        "holiday": recent(parts.holiday),
        "holiday_deviation": parts.holiday_deviation[past : past + horizon],
        "usual": np.pad(usual, ((skipped, 0), (0, 0)))[: len(raw) * bool(covariates.events)],
    }
    return {name: each.astype(np.float32) for name, each in found.items()}, Terms(parts, hindcasts, days, horizon)


def _ordinary_days(values: Floats, is_event: np.ndarray) -> Floats:
    """Without events, unless a node has nothing else, and without the zeros before it opened."""
    values = np.where(is_event & (~np.isnan(values) & ~is_event).any(axis=0), np.nan, values)
    is_open = filled(values) > 0
    # One reading among zeros is no opening.
    since = np.maximum.accumulate(is_open, axis=0)
    has_opened = (is_open.sum(axis=0) >= 3) & (is_open.sum(axis=0) > since.sum(axis=0) / 2)
    return np.where(has_opened & ~since, np.nan, values)


def _extrapolated(
    values: Floats, parts: Decomposition, news: np.ndarray, horizon: int, unit: Floats
) -> tuple[Columns, Hindcasts]:
    """The level from the days without the calendar's factors, once breaks are dealt with, and its hindcasts."""
    past, ahead = len(values), slice(len(values), len(values) + horizon)
    floor = _FLOOR * filled(known_mean(values)) + unit
    calendar = parts.past_calendar
    variance = parts.variance[:past]
    deviation = np.sqrt(variance)
    adjusted = values / np.where(calendar > SHUT, calendar * parts.season[:past], np.nan)
    logs, limits = np.log(adjusted + floor), np.where(parts.is_intermittent, np.inf, jump_limit(deviation))
    rows = np.arange(past)[:, None]
    ages = np.where(news[-SETTLED:].any(axis=0), 0, ongoing_ages(logs, limits))
    logs[rows >= past - ages] = np.nan
    local = moving_median(logs, LOCAL)
    steps = lasting_steps(logs, local, np.where(parts.is_intermittent, np.inf, jump_limit(parts.noise)), news)
    running = np.cumsum(steps, axis=0)
    running -= running[-1]
    if (has_steps := steps.any(axis=0)).any():
        local[:, has_steps] = moving_median((logs - running)[:, has_steps], LOCAL)
    gaps = logs - running - local
    reach = np.where(parts.is_intermittent, np.inf, _LIMIT * deviation)
    clean = np.maximum(np.exp(local + np.clip(gaps, -reach, reach)) - floor, 0)
    weights = ~np.isnan(clean) * np.minimum(parts.noise / deviation, 1, dtype=float) ** 2
    levels = checked = Levels(clean, weights, floor)
    if not np.array_equal(parts.season[:past], parts.hindcast_season):
        checked = Levels(clean * parts.season[:past] / parts.hindcast_season, weights, floor)
    checked.fit(running)
    levels.coefficients = checked.coefficients
    leads = np.arange(1, horizon + 1)
    level, trend, _ = levels.at(np.full(horizon, past - 1), leads)
    actual = np.where(rows >= past - ages, np.nan, np.maximum((values + floor) / np.exp(running) - floor, 0))
    hindcasts = Hindcasts(checked, actual, calendar * parts.hindcast_season, running, variance, floor)
    is_seen = levels.days_seen[-1] > 0
    sides = np.sign(filled(gaps)) * (np.abs(filled(gaps)) > _ODD * limits)
    return {
        "level": np.where(is_seen, level * parts.week[ahead] * parts.season[past - 1], np.nan),
        "flat_level": filled(level) * parts.week[past : past + 7].mean(axis=0) * parts.season[past - 1],
        "trend": trend,
        "noise": parts.noise,
        "days_seen": (~np.isnan(values)).sum(axis=0),
        "age": ages,
        "ratio": new_ratio(adjusted, level[0], ages, unit),
        "survivors": past_survivors(sides, steps),
    }, hindcasts
