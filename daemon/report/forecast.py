"""`forecast`'s page: each site as the status page would show it at the end of the history."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...operators.core.job import Job
from ...operators.core.warnings import LOAD_PEAK, WarningResult, scored_kind
from ..offline.about import About
from ..offline.forecast_tables import ForecastTable, Question, shown_by
from ..offline.playback import Playback
from ..offline.scenarios import with_base
from ..web import api
from ..web.details import WARNINGS, PageReader, listing_field
from ..web.held import HeldSites
from ..web.sheets import Sheets, Viewer, listing, sheets_of
from ..web.status_builder import StatusBuilder
from .page import Report

# Of a series' line in the base, these are shown beside the scenario's.
_OF_THE_BASE = ("total", "peak", "probability", "expected_berthing", "wait_hours", "departure")


class ForecastReport:
    def __init__(self, question: Question) -> None:
        self._question, self._report, self._sites = question, Report("forecast"), HeldSites("report")

    def add(self, playback: Playback, tables: Sequence[ForecastTable], base: Playback | None = None) -> None:
        """With a `base`, the playback is a scenario."""
        site, now, report = playback.site.name, int(playback.steps()[-1]), self._report
        for runner in playback.site.runners.values():
            runner.issue(None, now)
        status = StatusBuilder(playback.site, viewer=_ReportViewer(self._question, playback, base)).build()
        self._sites.hold(status, now)
        changes = {table.job: table.overloads for table in tables}
        report.add("site", api.site(self._sites, {"site": site}) | {"changes": changes}, site=site)
        report.add("warnings", api.warnings(self._sites, {"site": site, "limit": str(2**53)}), site=site)
        for job in status.jobs:
            report.add("listing", api.listing(self._sites, {"site": site, "job": job}), site=site, job=job)
        for field, data in status.details.items():
            if field != WARNINGS and field != listing_field(job := field.partition("/")[0]):
                page = PageReader(data, playback.calendar)
                for name in page.lines:
                    report.add("series", page.series(name), site=site, job=job, series=name)

    def render(self, about: About) -> str:
        self._report.add("overview", api.overview(self._sites, {}))
        return self._report.render(about, by="roster" if self._question.roster else self._question.by)


class _ReportViewer(Viewer):
    def __init__(self, question: Question, playback: Playback, base: Playback | None) -> None:
        self._question, self._playback, self._base = question, playback, base

    def warnings(self, job: Job, told: Mapping[str, WarningResult]) -> list[WarningResult]:
        """Every overload within the horizon, and no ordinary daily peak."""
        return [warning for warning in job.all_warnings() if scored_kind(warning) != LOAD_PEAK]

    def figures(self, name: str, job: Job, period: str) -> tuple[Sheets, list[dict[str, Any]]]:
        sheets, lines = self._own(name, job, period)
        if not (running := self._base and self._base.site.runners[name].running):
            return sheets, lines
        bases, base_lines = self._own(name, running.job, period)
        for title in sheets.keys() & bases.keys():
            if figure := next((column for column in ("forecast", "people") if column in sheets[title]), None):
                sheets[title] = with_base(sheets[title], bases[title], figure, are_calls=False)
        before = {line["name"]: {f"base_{k}": line[k] for k in _OF_THE_BASE if k in line} for line in base_lines}
        return sheets, [line | before.get(line["name"], {}) for line in lines]

    def _own(self, name: str, job: Job, period: str) -> tuple[Sheets, list[dict[str, Any]]]:
        sheets = sheets_of(job, period, shown_by(self._playback, name, self._question.by), self._question.explain)
        return sheets, listing(sheets, job.particulars(), job.context.calendar)
