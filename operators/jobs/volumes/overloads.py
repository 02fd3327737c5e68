"""High-load warnings: one for each overload, from when it becomes likely until it is over or unlikely."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

import numpy as np
from propcache.api import cached_property

from ...core.periods import DAY, HOUR, WEEK
from ...core.results import result_key
from ...core.warnings import WarningResult
from ...forecasting.numerics.arrays import Floats, Ints, quantile
from ...forecasting.numerics.slicing import gathered, slices
from ...forecasting.panel import DAYS, HOURS
from ...forecasting.volume_panel import VolumePanel
from .load_outcomes import LULL_SECONDS, UNUSUAL_ERRORS, UNUSUAL_RATIO
from .site_forecast import SiteForecast

# A warning stays while the chance is at least this share of what it takes to raise one.
_HOLD = 0.3
# The 90th percentile is passed at most daily peaks, which is no news further ahead than this.
_NOTICE = DAY
# Further ahead than this, below a day and by the day, only a node's first overload is warned of.
_NEAR, _NEAR_BY_DAY = 2 * DAY, WEEK
_EVENTS_NAMED = 10
# Without a capacity, a node's threshold is this quantile of its periods over these days.
_HIGH_LOAD_QUANTILE, _HIGH_LOAD_DAYS = 0.9, 56
# The days' worth of periods that it takes, below a day and by the day.
_LEAST_DAYS, _LEAST_DAYS_BY_DAY = 2, 14
# A warning is unchanged while its peak moves by at most this share plus a margin, and its chance by less than this.
_PEAK_TOLERANCE, _PEAK_MARGIN, _CHANCE_TOLERANCE = 0.1, 1, 0.2
# A cause is named once it adds this share.
_NOTABLE_GAIN = 0.08
# From this gain on, it is given as an amount.
_LARGEST_GAIN = 3


def high_loads(history: VolumePanel) -> Floats:
    """Each node's 90th percentile before the last midnight, or NaN while it has too few periods."""
    per_day = history.period.per_day
    end, least = history.end // per_day * per_day, _LEAST_DAYS_BY_DAY if per_day == 1 else _LEAST_DAYS * per_day
    start = min(max(end - _HIGH_LOAD_DAYS * per_day, history.start), end)

    def of_nodes(nodes: slice) -> Floats:
        values = history.read(start, end, nodes)
        is_enough = (~np.isnan(values)).sum(axis=0) >= least
        return np.where(is_enough, quantile(values, _HIGH_LOAD_QUANTILE).astype(float), np.nan)

    return gathered(of_nodes, slices(history.nodes, end - start))


class _Episode(NamedTuple):
    node: int
    first: int
    last: int
    known: WarningResult | None


class Overloads:
    def __init__(self, site: SiteForecast, source: str, is_unlimited: bool = False) -> None:
        """If `is_unlimited`, it gives every overload in the horizon, whatever has been told before."""
        self._site, self._source, self._context = site, source, site.context
        self._is_unlimited = is_unlimited
        self._lull = LULL_SECONDS // site.period.seconds
        self._near = (_NEAR_BY_DAY if site.period == DAYS else _NEAR) // site.period.seconds
        self._peaks: list[tuple[int, int]] = []
        self._usual, noise = site.own.usual()
        self._is_unusual = site.median > np.maximum(UNUSUAL_RATIO * self._usual, self._usual + UNUSUAL_ERRORS * noise)
        self._is_alert = ~np.isnan(site.capacity) | self._is_unusual
        self._holds = (site.probability >= _HOLD * site.context.settings.volumes.warn_probability) & (site.median > 0)

    def current(self, is_exact: bool = False) -> list[WarningResult]:
        """Unless `is_exact`, an open warning whose figures have hardly moved stays as it was told."""
        site, settings = self._site, self._context.settings.volumes
        # A crane or a block at its 90th percentile is simply at work.
        notice = 0 if self._source == "equipment" else _NOTICE // site.period.seconds
        is_news = self._is_alert | (np.arange(len(site.times)) < notice)[:, None]
        raises = site.warned & is_news
        opened: dict[str, list[WarningResult]] = defaultdict(list)
        most = site.warned.size if self._is_unlimited else settings.max_warnings
        for warning in () if self._is_unlimited else self._context.warnings.open().values():
            opened[warning.subject].append(warning)
        # Alerts first, then what is already open, so that the limit does not make warnings come and go.
        is_open = np.array([name in opened for name in site.names], bool)
        rank = (
            4 * (raises & self._is_alert).any(axis=0) + 2 * is_open + np.where(raises, site.probability, 0).max(axis=0)
        )
        nodes = np.argsort(-rank, kind="stable")[: min(np.count_nonzero(rank), most)]
        episodes = [
            episode
            for node in nodes.tolist()
            for episode in self._episodes(node, raises[:, node], opened.get(str(site.names[node]), []))
        ]
        episodes.sort(key=self._urgency)
        episodes = episodes[:most]
        self._peaks = [(first + int(site.median[first : last + 1, at].argmax()), at) for at, first, last, _ in episodes]
        return [self._warning(each, peak, is_exact) for each, (peak, _) in zip(episodes, self._peaks, strict=True)]

    def _urgency(self, episode: _Episode) -> tuple[bool, bool, bool]:
        node, first, last, known = episode
        return not self._is_alert[first : last + 1, node].any(), first >= self._near, known is None

    @cached_property
    def _parts(self) -> tuple[Ints, Ints, dict[str, Floats]]:
        """The rows and the nodes of the peaks, and the parts of the forecast there."""
        rows, nodes = (np.unique(each) for each in zip(*self._peaks, strict=True))
        return rows, nodes, self._site.own.take(rows, nodes).parts()

    def _episodes(self, node: int, raises: np.ndarray, opened: list[WarningResult]) -> list[_Episode]:
        spans = [(self._row(warning.start), self._row(warning.end) - 1, warning) for warning in opened]
        is_in = raises.copy()
        for first, last, _ in spans:
            held = slice(max(first, 0), max(last + 1, 0))
            is_in[held] |= self._holds[held, node]
        episodes, runs = [], []
        for row in is_in.nonzero()[0].tolist():
            if runs and row - runs[-1][-1] <= self._lull + 1:
                runs[-1].append(row)
            else:
                runs.append([row])
        for run in runs:
            first, last = run[0], run[-1]
            near = [span for span in spans if span[0] - self._lull - 1 <= last and first <= span[1] + self._lull + 1]
            if near:
                spans.remove(oldest := min(near, key=lambda span: span[0]))
                episodes.append(_Episode(node, first, last, oldest[2]))
            elif raises[run].any():
                episodes.append(_Episode(node, first, last, None))
        return (
            episodes if self._is_unlimited else episodes[: sum(episode.first < self._near for episode in episodes) + 1]
        )

    def _row(self, text: str) -> int:
        """Negative before the origin. It is rounded, since days differ in length."""
        return round((datetime.fromisoformat(text).timestamp() - self._site.origin) / self._site.period.seconds)

    def _warning(self, episode: _Episode, peak: int, is_exact: bool) -> WarningResult:
        site, text = self._site, self._context.calendar.text
        node, first, last, known = episode
        cells = np.s_[first : last + 1, node]
        likeliest = first + int(site.probability[cells].argmax())
        chance, expected = float(site.probability[likeliest, node]), float(site.median[peak, node])
        threshold = float(site.threshold[likeliest, node])
        has_capacity = not np.isnan(site.capacity[likeliest, node])
        was_unusual = known is not None and bool(known.details.get("unusual"))
        is_unusual = bool(self._is_unusual[cells].any()) or was_unusual
        has_begun = known is not None and self._row(known.start) < 0
        start = known.start if known and has_begun else text(site.times[first])
        end = text(site.edges[last + 1])
        details = {"against": "capacity" if has_capacity else "90th percentile", "unusual": is_unusual}
        if known and (known.start, known.end) == (start, end) and details.items() <= known.details.items():
            is_steady = (
                abs(expected - (known.expected_peak or 0)) <= _PEAK_TOLERANCE * expected + _PEAK_MARGIN
                and abs(chance - known.probability) < _CHANCE_TOLERANCE
            )
            if is_steady and not is_exact and (known.threshold == threshold or not has_capacity):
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
            lead_hours=0 if has_begun else _hours(int(site.times[first]) - site.origin),
            threshold=threshold,
            probability=chance,
            expected_peak=expected,
            why=self._reasons(node, peak, threshold, has_capacity, chance),
            valid_until=end,
            details=details | {"peak_at": text(site.times[peak]), "origin": text(site.origin)},
        )

    def _new_key(self, name: str, start: str) -> str:
        # With the origin, because an open warning may have moved away from the period that its key names.
        return result_key(self._context.site, "load", self._source, name, start, str(self._site.origin))

    def _reasons(self, node: int, row: int, threshold: float, has_capacity: bool, chance: float) -> list[str]:
        site = self._site
        covariates, column, slot = site.history.covariates, site.columns[node], int(site.slots[row])
        start = datetime.fromtimestamp(int(site.times[row]), self._context.calendar.zone)
        noun = {DAYS: "day", HOURS: "hour"}.get(site.period, "time of day")
        when, expected = f"on {start:%A}" if noun == "day" else f"at {start:%H:%M}", site.median[row, node]
        limit = f"{'a capacity' if has_capacity else 'a 90th percentile'} of {_amount(threshold)}"
        events = covariates.events.names_at(slot, column) + covariates.overrides.events.names_at(slot, column)
        reasons = [
            f"{_amount(expected)} expected {when}, against {limit}"
            if expected >= threshold
            else f"a {chance:.0%} chance of reaching {limit}, though the likely peak {when} is {_amount(expected)}",
            *self._causes(node, row),
            *(f"the event {name!r} is on" for name in list(dict.fromkeys(events))[:_EVENTS_NAMED]),
        ]
        if slot // site.period.per_day in covariates.holidays:
            reasons.append("it is a public holiday")
        kind = f"unusual for this {noun}, which" if self._is_unusual[row, node] else f"this {noun}"
        return [*reasons, f"{kind} normally brings about {_amount(float(self._usual[row, node]))}"]

    def _causes(self, node: int, row: int) -> list[str]:
        """The parts that raise the forecast notably, the largest first, each as a share of the rest."""
        site, (rows, nodes, parts) = self._site, self._parts
        cell = np.searchsorted(rows, row), np.searchsorted(nodes, node)
        is_past = all(rerouting.start < site.history.end for rerouting in site.history.covariates.reroutings)
        sentences = {
            "trend": "the trend adds about {}",
            "route_change": "a recent route change has added about {}" if is_past else "a route change adds about {}",
            "workload": "the work that is coming adds about {}",
            "latest": f"recent {'days' if site.period == DAYS else 'hours'} point to {{}} more than usual",
        }
        mean, causes = float(site.own.mean[row, node]), []
        for name, values in parts.items():
            gain = float(values[cell]) / max(mean - float(values[cell]), float(site.traits.unit[node]))
            # A share of next to nothing says nothing.
            size = f"{gain:.0%}" if gain < _LARGEST_GAIN else _amount(float(values[cell]))
            if gain >= _NOTABLE_GAIN and name in sentences:
                causes.append((gain, sentences[name].format(size)))
            elif gain >= _NOTABLE_GAIN and name.startswith("covariate:"):
                causes.append((gain, f"the covariate {name.partition(':')[2]!r} adds about {size}"))
        return [cause for _, cause in sorted(causes, reverse=True)]


def _hours(seconds: int) -> float:
    return round(seconds / HOUR, 2) if seconds % HOUR else seconds // HOUR


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
