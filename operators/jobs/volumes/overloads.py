"""High-load warnings: one for each overload, from when it becomes likely until it is over or unlikely."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

import numpy as np

from ...core.periods import HOUR
from ...core.results import result_key
from ...core.warnings import WarningResult
from ...forecasting.models.seasonal_profile.profile import LOOK_BACK_DAYS
from ...forecasting.numerics.arrays import Floats, quantile
from ...forecasting.numerics.slicing import gathered, slices
from ...forecasting.volume_panel import VolumePanel
from .site_forecast import SiteForecast

# A warning stays while the chance is at least this share of what it takes to raise one.
_HOLD = 0.3
# Hours of high load with no longer a lull between them are one overload.
_LULL_HOURS = 2
# The 90th percentile is passed at most daily peaks, which is no news further ahead than this.
_NOTICE_HOURS = 24
_UNUSUAL_RATIO, _UNUSUAL_ERRORS = 1.25, 2.5
_EVENTS_NAMED = 10
_LEAST_HOURS = 48
# Without a capacity, this quantile of a node's hours is its threshold.
_HIGH_LOAD_QUANTILE = 0.9
# A warning is unchanged while its peak moves by at most this share plus a margin, and its chance by less than this.
_PEAK_TOLERANCE, _PEAK_MARGIN, _CHANCE_TOLERANCE = 0.1, 1, 0.2
# A cause is named from this factor on, and a route change for this many days.
_NOTABLE_FACTOR, _RECENT_ROUTE_DAYS = 1.08, 7


def high_loads(history: VolumePanel) -> Floats:
    """Each node's 90th percentile before the last midnight, once it has two days of hours."""
    end = history.end // 24 * 24
    start = max(end - LOOK_BACK_DAYS * 24, history.start)
    return gathered(lambda nodes: _high_loads(history.read(start, end, nodes)), slices(history.nodes, end - start))


def _high_loads(hours: Floats) -> Floats:
    return np.where(
        (~np.isnan(hours)).sum(axis=0) >= _LEAST_HOURS, quantile(hours, _HIGH_LOAD_QUANTILE).astype(float), np.nan
    )


class _Episode(NamedTuple):
    node: int
    first: int
    last: int
    known: WarningResult | None


class Overloads:
    def __init__(self, site: SiteForecast, source: str) -> None:
        self._site, self._source, self._context = site, source, site.context
        profile, columns, slots = site.profile, site.columns, site.slots
        usual = profile.ordinary(slots)
        self._usual, noise = usual[:, columns], profile.scale(usual, slots, profile.level / 24)[:, columns]
        self._is_unusual = site.median > np.maximum(_UNUSUAL_RATIO * self._usual, self._usual + _UNUSUAL_ERRORS * noise)
        self._is_alert = ~np.isnan(site.capacity) | self._is_unusual

    def current(self) -> list[WarningResult]:
        site, settings = self._site, self._context.settings.volumes
        is_news = self._is_alert | (np.arange(len(site.times)) < _NOTICE_HOURS)[:, None]
        raises = site.warned & is_news
        opened: dict[str, list[WarningResult]] = defaultdict(list)
        for warning in self._context.warnings.open().values():
            opened[warning.subject].append(warning)
        # Alerts first, then what is already open, so that the limit does not make warnings come and go.
        is_open = np.array([name in opened for name in site.names], bool)
        rank = (
            4 * (raises & self._is_alert).any(axis=0) + 2 * is_open + np.where(raises, site.probability, 0).max(axis=0)
        )
        nodes = np.argsort(-rank, kind="stable")[: min(np.count_nonzero(rank), settings.max_warnings)]
        episodes = [
            episode
            for node in nodes.tolist()
            for episode in self._episodes(node, raises[:, node], opened.get(str(site.names[node]), []))
        ]
        episodes.sort(key=lambda one: (not self._is_alert[one.first : one.last + 1, one.node].any(), one.known is None))
        return [self._warning(episode) for episode in episodes[: settings.max_warnings]]

    def _episodes(self, node: int, raises: np.ndarray, opened: list[WarningResult]) -> list[_Episode]:
        site = self._site
        holds = site.probability[:, node] >= _HOLD * self._context.settings.volumes.warn_probability
        spans = [(self._row(warning.start), self._row(warning.end) - 1, warning) for warning in opened]
        is_in = raises.copy()
        for first, last, _ in spans:
            held = slice(max(first, 0), max(last + 1, 0))
            is_in[held] |= holds[held]
        episodes = []
        hours = np.flatnonzero(is_in)
        for run in np.split(hours, np.flatnonzero(np.diff(hours) > _LULL_HOURS + 1) + 1) if len(hours) else ():
            first, last = int(run[0]), int(run[-1])
            near = [span for span in spans if span[0] - _LULL_HOURS - 1 <= last and first <= span[1] + _LULL_HOURS + 1]
            if near:
                spans.remove(oldest := min(near, key=lambda span: span[0]))
                episodes.append(_Episode(node, first, last, oldest[2]))
            elif raises[run].any():
                episodes.append(_Episode(node, first, last, None))
        return episodes

    def _row(self, text: str) -> int:
        return (int(datetime.fromisoformat(text).timestamp()) - self._site.origin) // HOUR

    def _warning(self, episode: _Episode) -> WarningResult:
        site, text = self._site, self._context.calendar.text
        node, first, last, known = episode
        hours = np.s_[first : last + 1, node]
        likeliest, peak = (
            first + int(site.probability[hours].argmax()),
            first + int(site.median[hours].argmax()),
        )
        chance, expected = float(site.probability[likeliest, node]), float(site.median[peak, node])
        threshold = float(site.threshold[likeliest, node])
        has_capacity = not np.isnan(site.capacity[likeliest, node])
        was_unusual = known is not None and bool(known.details.get("unusual"))
        is_unusual = bool(self._is_unusual[hours].any()) or was_unusual
        has_begun = known is not None and self._row(known.start) < 0
        start = known.start if known and has_begun else text(site.times[first])
        end = text(site.times[last] + HOUR)
        details = {"against": "capacity" if has_capacity else "90th percentile", "unusual": is_unusual}
        if known and (known.start, known.end) == (start, end) and details.items() <= known.details.items():
            is_steady = (
                abs(expected - (known.expected_peak or 0)) <= _PEAK_TOLERANCE * expected + _PEAK_MARGIN
                and abs(chance - known.probability) < _CHANCE_TOLERANCE
            )
            if is_steady and (known.threshold == threshold or not has_capacity):
                return known
        name = site.names[node]
        return WarningResult(
            site=self._context.site,
            key=known.key if known else self._new_key(name, start),
            kind="load",
            subject=name,
            severity="alert" if has_capacity or is_unusual else "notice",
            start=start,
            end=end,
            lead_hours=0 if has_begun else first,
            threshold=threshold,
            probability=chance,
            expected_peak=expected,
            why=self._reasons(node, peak, threshold, has_capacity),
            valid_until=end,
            details=details | {"peak_at": text(site.times[peak]), "origin": text(site.origin)},
        )

    def _new_key(self, name: str, start: str) -> str:
        # With the origin, because an open warning may have moved away from the hour that its key names.
        return result_key(self._context.site, "load", self._source, name, start, str(self._site.origin))

    def _reasons(self, node: int, row: int, threshold: float, has_capacity: bool) -> list[str]:
        site = self._site
        profile, column, slot = site.profile, site.columns[node], site.slots[row]
        expected, usual = site.median[row, node], float(self._usual[row, node])
        causes: list[tuple[float, str]] = []
        for start, nodes, factors, *_ in profile.covariates.reroutings:
            factor = float(factors[nodes == column].prod())
            if profile.day * 24 < start <= slot:
                causes.append((factor, "a route change adds about {:.0%}"))
            elif slot - _RECENT_ROUTE_DAYS * 24 < start <= slot:
                causes.append((factor, "a recent route change has added about {:.0%}"))
        planned = (
            float(profile.planned(site.slots[row : row + 1])[0, column]) if causes or profile.covariates.events else 1
        )
        unit = float(profile.unit[column])
        causes.append((expected / max(usual * planned, unit), "recent hours point to {:.0%} more than usual"))
        reasons = [
            f"{_amount(expected)} expected at {slot % 24:02}:00, against "
            f"{'a capacity' if has_capacity else 'a 90th percentile'} of {_amount(threshold)}",
            *(cause.format(factor - 1) for factor, cause in sorted(causes, reverse=True) if factor >= _NOTABLE_FACTOR),
        ]
        reasons += [
            f"the event {name!r} is on" for name in profile.covariates.events.names_at(slot, column)[:_EVENTS_NAMED]
        ]
        if slot // 24 in profile.covariates.holidays:
            reasons.append("it is a public holiday")
        kind = "unusual for this hour, which" if self._is_unusual[row, node] else "this hour"
        return [*reasons, f"{kind} normally brings about {_amount(usual)}"]


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
