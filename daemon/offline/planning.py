"""What `forecast` answers: the forecast, its reasons or a roster, and how a scenario changes that."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import pandas as pd

from ...operators.core.warnings import WarningResult
from ...operators.jobs.catalogue import JOBS
from ..errors import UserError
from ..files.table import listed
from .branches import Branch, SiteCopy
from .forecast_tables import ForecastTable, Question, check_totals, final_forecasts, site_tables
from .inputs import Inputs
from .playback import Playback
from .scenarios import Scenario, changed_overloads, marked, named_nodes, with_base
from .spans import Duration

# Takes a site's playback, its tables and, under a scenario, the playback of its base.
Show = Callable[[Playback, Sequence[ForecastTable], Playback | None], object]


def answer(
    inputs: Inputs,
    question: Question,
    asked_jobs: Sequence[str] | None,
    horizon: Duration | None,
    model: str | None,
    track: Callable[[Iterable[Playback], int], Iterable[Playback]] = lambda playbacks, _: playbacks,
    show: Show = lambda *_: None,
) -> list[ForecastTable]:
    """`track` gets the sites' playbacks and their count, to show progress. `show` gets each site's results."""
    jobs = _jobs_for(question, inputs.jobs(asked_jobs), inputs)
    sites, of_site = inputs.sites(jobs), partial(_as_recorded, show)
    if inputs.scenarios is not None:
        of_site = partial(_under_scenario, show, inputs, Scenario(inputs.scenarios, inputs.site_names))
    playbacks = inputs.playbacks(jobs, horizon, model)
    tables = final_forecasts(track(playbacks, len(sites)), question, of_site, inputs.note)
    for table in tables:
        for note in _notes_on(table):
            inputs.note(table.forecasts["site"].iloc[0], note)
    return tables


def _jobs_for(question: Question, jobs: list[str], inputs: Inputs) -> list[str]:
    check_totals(question.by, jobs)
    of_volumes = [job for job in jobs if JOBS[job].has_totals]
    if (question.roster or question.explain) and not of_volumes:
        option = "--roster" if question.roster else "--explain"
        raise UserError(f"{option} is for volumes, and not for {' or '.join(jobs)}.")
    if not question.roster:
        return jobs
    if question.explain or question.by not in (None, "shift"):
        raise UserError("--roster gives people by shift, so it goes with neither --by nor --explain.")
    if any(inputs.settings.of_site(site).volumes.rate_per_person is None for site in inputs.sites(of_volumes)):
        raise UserError(
            "--roster needs what one person handles in an hour: set `volumes.rate_per_person` under [defaults] "
            "in the file of --config."
        )
    return of_volumes


def _notes_on(table: ForecastTable) -> Iterator[str]:
    rows = table.forecasts
    if "other_model" in table.parts:
        yield (
            "A model that has no parts of its own makes some of these forecasts. The parts are the default model's, "
            "and `other_model` is how far the forecast differs from that."
        )
    if "uncovered" in rows and len(nodes := rows.loc[rows["uncovered"] > 0, "series"].unique()):
        yield f"Some hours lie in no shift, so nobody is rostered for the volume that they bring at {listed(nodes)}."
    if "optimal" in rows and len(nodes := rows.loc[rows["optimal"].eq(False), "series"].unique()):
        yield f"The roster covers every shift's hours, but is not proved to be the smallest at {listed(nodes)}."


def _as_recorded(show: Show, playback: Playback, question: Question) -> list[ForecastTable]:
    if tables := list(site_tables(playback, question)):
        show(playback, tables, None)
    return tables


def _under_scenario(
    show: Show, inputs: Inputs, scenario: Scenario, base: Playback, question: Question
) -> list[ForecastTable]:
    """The scenario starts from a copy of the base once that is trained, so they have the same models."""
    if not (bases := {table.job: table for table in site_tables(base, question)}):
        return []
    site, now = base.site, int(base.steps()[-1])
    recording = scenario.over(site, now)
    inputs.check_scenario(recording, base)
    copy = SiteCopy(site.name, dict(site.store.fields), now)
    branch = Branch(copy, recording.sites[site.name], base.settings, list(site.runners))
    changed = {table.job: table for table in site_tables(branch, question)}
    warnings = {job: _warnings(base, job) for job in bases}
    if "groups" in recording.sites[site.name] and "volumes" in bases:
        # A group that only the scenario defines is compared with what its nodes have in the base.
        grouped = Branch(copy, {"groups": recording.sites[site.name]["groups"]}, base.settings, ["volumes"])
        rows = bases["volumes"].forecasts
        for table in site_tables(grouped, question):
            added = table.forecasts.loc[~table.forecasts["series"].isin(rows["series"])]
            bases["volumes"], new = table._replace(forecasts=pd.concat([rows, added])), set(added["series"])
            warnings["volumes"] += [warning for warning in _warnings(grouped, "volumes") if warning.subject in new]
    inputs.report([*recording.rejections, *branch.rejections])
    tables = []
    for job, before in bases.items():
        after, are_calls = (
            changed.get(job, before._replace(forecasts=before.forecasts[:0])),
            JOBS[job].period == "arrival",
        )
        overloads = changed_overloads(warnings[job], _warnings(branch, job))
        rows = with_base(after.forecasts, before.forecasts, "people" if question.roster else "forecast", are_calls)
        tables.append(after._replace(forecasts=marked(rows, overloads, are_calls), overloads=overloads))
    series = {name for table in tables for name in table.forecasts["series"].unique()}
    if strangers := sorted(named_nodes(recording.sites[site.name]) - series):
        inputs.note(site.name, f"The scenario names {listed(strangers)}, of which there is no forecast to change.")
    show(branch, tables, base)
    return tables


def _warnings(playback: Playback, job: str) -> list[WarningResult]:
    runner = playback.site.runners[job]
    runner.issue(None, int(playback.steps()[-1]))
    return runner.start().job.all_warnings()
