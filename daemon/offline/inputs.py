"""What commands and notebooks start from: their data read and checked, and each site's settings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import pandas as pd
import pyarrow as pa

from ...operators.core.errors import RefusedError
from ...operators.core.periods import HOUR, Calendar
from ...operators.core.settings import JOB_SETTINGS, SiteSettings
from ...operators.jobs.catalogue import JOBS
from ...operators.meaning.rules import RULES
from ...operators.meaning.stored import names_of, route_nodes
from ...operators.records.decode import Rejection
from ..errors import UserError
from ..files.comparisons import read_comparisons
from ..files.reader import Data, Reading, RecordSource, read_files, read_scenario_files
from ..files.table import listed
from ..plugins.discovery import register_plugins
from ..plugins.pretrained import supply_pretrained
from ..settings import Settings
from . import spans
from .about import About
from .backtest import backtest
from .backtest_warnings import BacktestWarnings
from .branches import Branch, read_live
from .checks import check_horizon, check_options, instant_of
from .comparison import Comparison
from .forecast_tables import no_whole_total
from .meaning import check_meaning, check_rules
from .model_failures import ModelFailures, plugin_failures_unlogged
from .notes import Reporter, absent_hours, keeping, known_ahead
from .playback import Playback
from .recording import DEFAULT_SITE, Recording, Tables, record_sources
from .rejections import describe_rejections
from .spans import Duration


class Inputs:
    """`stated` holds the site settings that apply over the configured ones, such as `timezone`."""

    def __init__(
        self,
        data: Sequence[Data],
        reading: Reading,
        settings: Settings,
        stated: dict[str, Any],
        reporter: Reporter,
        is_fed: bool = False,
        period: str | None = None,
        live: str | None = None,
        scenarios: Sequence[Data] = (),
    ) -> None:
        """With `live`, the data is laid over a copy of that running site. If it `is_fed`, it goes to running ones."""
        check_rules(reading)
        spans.check_period(period)
        self.period = period
        self.notes: list[str] = []
        files = [] if live is None else [f"A copy of the running site {live!r}."]
        self.about, reporter = About(files, self.notes), keeping(reporter, files, self.notes)
        self.settings, self._reading, self._reporter, self._is_fed = settings, reading, reporter, is_fed
        self.stated = {name: value for name, value in stated.items() if value is not None}
        check_options(self.stated, settings.site)
        register_plugins(settings.plugin_limits)
        pretrained = supply_pretrained(settings.pretrained_model, settings.plugin_limits)
        self.warnings = BacktestWarnings()
        self._model_failures = ModelFailures(reporter.note, pretrained)
        self._live = None if live is None else read_live(settings, live)
        self.sources = read_files(data, reading, self._zone_of) if data else []
        self.recording = record_sources(self.sources, live or settings.site, not is_fed)
        for site, zone in self.sources[0].zones.items() if self.sources else ():
            name, sites = site or settings.site or DEFAULT_SITE, self.settings.sites
            sites = sites | {name: sites.get(name, {}) | {"timezone": zone}}
            self.settings = self.settings.model_copy(update={"sites": sites})
        if live is not None:
            if others := self.recording.sites.keys() - {live}:
                raise UserError(f"--live {live} is one site, and the files have records of {listed(sorted(others))}.")
            self.recording.sites.setdefault(live, {})
        self._reported: set[tuple[Any, str]] = set()
        for source in self.sources:
            reporter.summary(source.summary)
            for note in source.notes:
                reporter.note(note)
        self.report(self.recording.rejections)
        self.scenarios = self._read_scenarios(scenarios) if scenarios and self.recording.sites else None
        # A capacity may be that of a hub which only a scenario's routes open.
        plans = (row.get("routes") or () for source in self.scenarios or () for _, row in source.rows)
        known = dict(self._live.names if self._live else {})
        known["routes"] = [*known.get("routes", ()), *route_nodes(plans)]
        for note in check_meaning(self.recording, reading, self._settings_of, None if is_fed else known):
            reporter.note(note)
        self.report(self.recording.rejections)
        if not self.recording.sites:
            is_indicators = any(source.kind.name == "indicators" for source in self.sources)
            raise UserError(f"The files hold no usable record{' besides indicators' * is_indicators}.")
        for name, tables in self.recording.sites.items():
            if live is None and not self._says_absent(name, tables) and (note := absent_hours(tables)):
                self.note(name, note)
        if not is_fed:
            # The files' cells take more memory than their records, and only feeding sends them on.
            self.sources = []
            pa.system_memory_pool().release_unused()

    @property
    def site_names(self) -> list[str]:
        return list(self.recording.sites)

    def _read_scenarios(self, data: Sequence[Data]) -> list[RecordSource]:
        zone_of = self._zone_of if len(self.site_names) > 1 else lambda _: self._zone_of(self.site_names[0])
        sources = read_scenario_files(data, self._reading, zone_of)
        for source in sources:
            self._reporter.summary(f"Scenario {source.summary}")
            for note in source.notes:
                self._reporter.note(note)
        return sources

    def check_scenario(self, recording: Recording, base: Playback) -> None:
        """It is a few records that are meant to differ from the history, so only its names are checked."""
        reading = replace(self._reading, fix=(), keep=[*RULES.keys() - {"names"}, *self._reading.keep])
        for note in check_meaning(recording, reading, lambda _: base.settings, names_of(base.site.history)):
            self._reporter.note(note)

    def read_comparison(self, data: Sequence[Data]) -> Comparison:
        return Comparison(read_comparisons(data, self._reading), self._reporter.summary, self._reporter.note)

    def jobs(self, asked: Sequence[str] | None) -> list[str]:
        kinds = {kind for name in self.recording.sites for kind in self._kinds(name)}
        for job in asked or ():
            if job not in JOBS:
                raise UserError(f"There is no job {job!r}; choose from {', '.join(JOBS)}.")
            if JOBS[job].kinds[0] not in kinds:
                raise UserError(f"The {job} job needs {JOBS[job].kinds[0]}, and the files hold none.")
        found = [name for name, descriptor in JOBS.items() if descriptor.kinds[0] in kinds and descriptor.runs_unasked]
        if not found and not asked:
            raise UserError(f"The files hold only {' and '.join(sorted(kinds))}; add the history to forecast from.")
        return list(dict.fromkeys(asked or found))

    def sites(self, jobs: Sequence[str]) -> list[str]:
        """Those that have history for any of the jobs."""
        return [name for name in self.recording.sites if any(JOBS[job].kinds[0] in self._kinds(name) for job in jobs)]

    def playbacks(
        self, jobs: Sequence[str], horizon: Duration | None = None, model: str | None = None
    ) -> Iterator[Playback]:
        """One for each of those sites."""
        yield from self._playbacks(jobs, self._overrides(jobs, horizon, model), horizon)
        self._model_failures.report()

    def _kinds(self, site: str) -> set[str]:
        return {*self.recording.sites[site], *(self._live.kinds if self._live else ())}

    def _overrides(self, jobs: Sequence[str], horizon: Duration | None, model: str | None) -> dict[str, Any]:
        """A model is used by those of the jobs that have it."""
        overrides: dict[str, Any] = dict(self.stated)
        if self.period is not None:
            if not any(JOBS[job].kinds[0] == "volumes" for job in jobs):
                raise UserError(f"--period is for volumes, and not for {' or '.join(jobs)}.")
            overrides["volumes"] = {"period": self.period}
        for descriptor in map(JOBS.__getitem__, jobs):
            if horizon is not None and hasattr(JOB_SETTINGS.get(descriptor.settings_section), "horizon"):
                section = descriptor.settings_section
                overrides[section] = overrides.get(section, {}) | {
                    "horizon": spans.horizon_setting(descriptor, horizon)
                }
                for site in self.sites([descriptor.name]):
                    stated = msgspec.to_builtins(getattr(self.settings.of_site(site), section))
                    check_horizon(descriptor, horizon, stated | overrides[section])
        if model is not None:
            tasks = [task for job in jobs for task in JOBS[job].load().tasks]
            overrides["models"] = {task.name: model for task in tasks if model in task.choices}
            if not overrides["models"]:
                known = ", ".join(dict.fromkeys(name for task in tasks for name in task.choices))
                raise UserError(f"There is no model {model!r} for {' or '.join(jobs)}; choose from {known}.")
        return overrides

    def _playbacks(
        self, jobs: Sequence[str], overrides: dict[str, Any], horizon: Duration | None
    ) -> Iterator[Playback]:
        for name in self.sites(jobs):
            tables, settings = self.recording.sites[name], self.settings.of_site(name, **overrides)
            if self._live:
                playback = Branch(self._live.copy, tables, settings, jobs, trains="models" in overrides)
            else:
                playback = Playback(name, tables, settings, jobs)
            for kind, (cut, note) in self.recording.cuts.get(name, {}).items():
                playback.timeline.whole_until[kind] = cut.instant
                own = (playback.period_seconds(job) or HOUR for job in jobs if JOBS[job].kinds[0] == kind)
                if max(own, default=0) >= cut.seconds:
                    self.note(name, note)
            try:
                for job in jobs:
                    if JOBS[job].kinds[0] in self._kinds(name):
                        playback.site.runners[job].start()
            except RefusedError as error:
                raise UserError(f"{error}.") from None
            if "volumes" in tables and any(JOBS[job].kinds[0] == "volumes" for job in jobs):
                self._check_spans(playback, horizon)
            with plugin_failures_unlogged():
                yield playback
            for runner in playback.site.runners.values():
                for note in runner.running.job.notes() if runner.running else ():
                    self.note(name, note)
            self._model_failures.add(playback.site)
            self.report(playback.rejections)

    def backtests(
        self,
        jobs: Sequence[str],
        since: str,
        every: Duration = 1,
        horizon: Duration | None = None,
        model: str | None = None,
        start_bar: Callable[[str, int], Callable[[], object]] = lambda *_: lambda: None,
        by: str | None = None,
    ) -> Iterator[tuple[str, pd.DataFrame, Calendar]]:
        """Each job's rows at each site. `start_bar` gets a title and a count, and gives what to call at each origin."""
        is_empty, has_origins, ends = True, False, []
        skipped: dict[str, str] = {}
        if note := known_ahead(self.recording.sites.values()):
            self._reporter.note(note)
        overrides = self._overrides(jobs, horizon, model)
        for job in jobs:
            for playback in self._playbacks([job], overrides, horizon):
                if reason := playback.why_no_totals(by):
                    skipped[playback.site.name] = reason
                    continue
                start = instant_of(since, playback.calendar)
                count = len(spans.origins(playback, job, start, every))
                advance, has_origins = start_bar(f"{playback.site.name}: {job}", count), has_origins or count > 0
                if len(rows := backtest(playback, job, start, every, advance, by)):
                    is_empty = False
                    self.warnings.add(job, playback.site.runners[job])
                    yield job, rows, playback.calendar
                elif len(steps := playback.steps()):
                    ends += playback.calendar.texts(steps[[0, -1]] - 1)
        for site, reason in skipped.items():
            if is_empty:
                raise UserError(f"There is nothing to score: {reason}.")
            self.note(site, f"This site is left out: {reason}.")
        if is_empty and has_origins and by:
            raise UserError(f"There is nothing to score: {no_whole_total(by)}.")
        if is_empty:
            span = f"; the data runs from {min(ends)[:10]} to {max(ends)[:10]}" if ends else ""
            raise UserError(f"There is no origin from {since} on with history before it and data after it{span}.")
        self._model_failures.report()

    def _check_spans(self, playback: Playback, horizon: Duration | None) -> None:
        notes = list(spans.check_rows(playback))
        if said := spans.bare_horizon(playback, horizon):
            # Where the rows are hours, that the horizon counts hours surprises nobody.
            if notes or playback.has_only_days:
                notes.append(said)
            else:
                self._reporter.summary(said)
        for note in notes:
            self.note(playback.site.name, note)

    def note(self, site: str, note: str) -> None:
        self._reporter.note(f"{site}: {note}" if len(self.recording.sites) > 1 else note)

    def report(self, rejections: Sequence[Rejection]) -> None:
        """Once each, though every job of a backtest plays the same records."""
        news = {(rejection.origin, rejection.reason): rejection for rejection in rejections}
        untold = [rejection for key, rejection in news.items() if key not in self._reported]
        if sentences := describe_rejections(untold, can_replay=bool(self.recording.sites)):
            self._reporter.rejections(sentences)
        self._reported |= news.keys()

    def _zone_of(self, site: str) -> str:
        if self._live and "timezone" not in self.stated:
            return self._live.zone
        zone = self.settings.of_site(site or self.settings.site or DEFAULT_SITE, **self.stated).timezone
        # A running site may have a zone of its own, which a file's offsets must not replace.
        return str(zone) if self._is_fed else zone

    def _settings_of(self, site: str) -> SiteSettings:
        period = {"volumes": {"period": self.period}} if self.period else {}
        return self.settings.of_site(site, **self.stated | period | {"timezone": str(self._zone_of(site))})

    def _says_absent(self, site: str, tables: Tables) -> bool:
        in_file = "sites" in tables and tables["sites"]["absent"].null_count < len(tables["sites"])
        return in_file or "absent" in self.settings.as_site_record(site) | self.stated
