"""`forecast`, `replay` and `backtest`: the commands that need no service."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from ..errors import UserError
from .options import By, FileOptions, Horizon, Host, Job, Model, Period, Port, Redis, reads_files

_OTHER_SCORES = ("mape", "mae", "rmse", "coverage")


@reads_files
def forecast(
    given: FileOptions,
    out: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Instead of a table, write FILE.csv, or a report as FILE.html.")
    ] = None,
    period: Period = None,
    horizon: Horizon = None,
    by: By = None,
    model: Model = None,
    job: Job = None,
    scenario: Annotated[
        list[str] | None, Option(metavar="FILE", help="Records to lay over the rest. Rows gain base and difference.")
    ] = None,
    live: Annotated[
        str | None, Option(metavar="SITE", help="Start from a copy of this running site, and change nothing.")
    ] = None,
    redis: Redis = None,
    explain: Annotated[bool, Option("--explain", help="Add the parts that add up to the mean.")] = False,
    roster: Annotated[bool, Option("--roster", help="Give the fewest people for each node and shift.")] = False,
) -> None:
    """History in, what comes next out."""
    from ..files.forecasts import check_target, is_page, write_forecasts
    from ..offline.forecast_tables import Question
    from ..offline.planning import answer
    from .console import errors, printable, progress, show_records, show_table
    from .inputs import read_inputs

    if not given.files and live is None:
        raise BadParameter("give the history as one or more files, or name a running site with --live.")
    for path in out or ():
        check_target(path, [*(given.files or ()), *(scenario or ())])
    inputs = read_inputs(given, period=period, live=live, scenarios=scenario or (), redis=redis)
    question, report = Question(by, explain, roster), None
    if any(map(is_page, out or ())):
        from ..report.forecast import ForecastReport

        report = ForecastReport(question)
    with progress() as bars:
        tables = answer(
            *(inputs, question, job, horizon, model),
            # One site is one step of unknown length, so its bar pulses.
            track=lambda playbacks, sites: bars.track(playbacks, sites if sites > 1 else None, description="Learning"),
            show=report.add if report else lambda *_: None,
        )
    for path in out or ():
        if report and is_page(path):
            path.write_text(report.render(inputs.about), "utf-8")
        else:
            write_forecasts(tables, path)
        count = sum(len(table.forecasts) for table in tables)
        errors.print(printable(f"Wrote {count:,} {'shifts' if roster else 'forecasts'} to {path}."))
    for table in tables:
        site = f"{table.forecasts['site'].iloc[0]}: " if len(inputs.recording.sites) > 1 else ""
        if not out:
            rows = table.on_screen
            show_table(site + table.title, list(rows), rows.itertuples(index=False))
        for remark in (*table.remarks, *table.assumptions):
            (errors.print if out else print)(printable(site * bool(out) + remark))
        if table.overloads:
            show_records(f"{site}Overloads that the scenario changes", list(table.overloads[0]), table.overloads)
        elif table.overloads is not None:
            print(printable(f"{site}The scenario changes no warning of the {table.job} job."))


@reads_files
def replay(
    given: FileOptions,
    out: Annotated[Path | None, Option(metavar="DIR", help="Gets a .jsonl file for each output topic.")] = None,
    since: Annotated[str | None, Option("--from", metavar="TIME", help="Publish from this time on.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="End at this time, knowing nothing later.")] = None,
    period: Period = None,
    serve: Annotated[bool, Option("--serve", help="Show the status page while playing, and afterwards.")] = False,
    paused: Annotated[bool, Option("--paused", help="With --serve, wait at the first step for the page.")] = False,
    host: Host = None,
    port: Port = None,
) -> None:
    """Every output that the daemon would have published."""
    from contextlib import ExitStack

    from ...operators.core.results import rejected_message
    from ...operators.jobs.catalogue import JOBS
    from ..files.topics import TopicFiles
    from ..offline.checks import check_time, instant_of
    from .console import errors, printable, progress
    from .inputs import read_inputs

    if not out and not serve:
        raise UserError("Say where the outputs go: --out DIR writes them, and --serve shows them on the status page.")
    if (host or port is not None or paused) and not serve:
        raise UserError("--host, --port and --paused belong to --serve.")
    check_time(since)
    check_time(until)
    inputs = read_inputs(given, period=period)
    inputs.jobs(None)
    played = 0
    with ExitStack() as stack:
        page = None
        if serve:
            from ..web.local import serve_sites
            from ..web.player import Steering

            page = stack.enter_context(serve_sites(inputs.settings, host=host, port=port))
            if paused:
                page.player.steer(Steering("step"))
            errors.print(f"Status page: {page.url}")
        with TopicFiles(out) as topics, progress() as bars:
            topics.write(map(rejected_message, inputs.recording.rejections))
            for playback in inputs.playbacks(list(JOBS)):
                recorded = playback.steps().tolist()
                first, last = (instant_of(time, playback.calendar) if time else None for time in (since, until))
                steps = [step for step in recorded if (first or step) <= step <= (last or step)]
                played += len(steps)
                for step in bars.track(steps, description=printable(playback.site.name)):
                    if page:
                        page.wait_for_turn(step, playback.calendar)
                    topics.write(playback.publish(step, is_last=step == recorded[-1]))
                    if page:
                        page.show(playback.site, step, is_last=step == steps[-1])
                topics.write(map(rejected_message, playback.rejections))
        if not played:
            span = " ".join(f"{word} {time}" for word, time in (("from", since), ("until", until)) if time)
            reason = f"no data lies {span}" if until else f"the data ends before {since}" if since else None
            raise UserError(f"There is nothing to replay: {reason or 'every row was left out'}.")
        if out:
            counts = ", ".join(f"{count:,} {topic}" for topic, count in topics.counts.items())
            errors.print(printable(f"Wrote {counts or 'nothing'} to {out}."))
        if page:
            page.wait()


@reads_files
def backtest(
    given: FileOptions,
    since: Annotated[str, Option("--from", metavar="TIME", help="The first origin.")],
    out: Annotated[Path, Option(metavar="DIR", help="Gets forecasts.csv, scores.json and report.html.")],
    period: Period = None,
    horizon: Horizon = None,
    every: Annotated[str, Option(metavar="SPAN", help="From one origin to the next, in periods or with a unit.")] = "1",
    by: By = None,
    model: Model = None,
    job: Job = None,
    compare: Annotated[
        list[str] | None, Option(metavar="FILE", help="Score these forecasts too, such as a Nixtla cross-validation.")
    ] = None,
) -> None:
    """Score what the daemon would have said, knowing only what had happened by then."""
    from functools import partial

    from ..offline.backtest_files import BacktestFiles
    from ..offline.checks import check_time
    from ..offline.comparison import compared_rows
    from ..offline.forecast_tables import check_totals
    from .console import errors, printable, progress, show_records, show_table
    from .inputs import read_inputs

    check_time(since)
    inputs = read_inputs(given, period=period)
    check_totals(by, jobs := inputs.jobs(job))
    comparison = inputs.read_comparison(compare or ())
    out.mkdir(parents=True, exist_ok=True)
    files = BacktestFiles()
    with progress() as bars:

        def start_bar(title: str, origins: int) -> partial[None]:
            return partial(bars.advance, bars.add_task(printable(title), total=origins))

        for name, found, calendar in inputs.backtests(jobs, since, every, horizon, model, start_bar, by):
            files.add(name, comparison.joined(name, found, calendar), calendar)
        comparison.report()
        bars.add_task("Scoring", total=None)
        scores = files.write(out, inputs.warnings, comparison, inputs.about)
    header = ["job", "forecasts", "WAPE %", "baseline's WAPE %", "MAPE %", "MAE", "RMSE", "80% interval covers %"]
    rows = [
        (
            name,
            own["count"],
            own["wape"],
            own["baseline"]["wape"],
            *map(own.get, _OTHER_SCORES),
            own["baseline"]["name"],
        )
        for job_name, whole in scores.items()
        for name, own in ((job_name, whole), (f"{job_name}: groups", whole.get("groups")))
        if own
    ]
    show_table("Scores", [*header, "baseline"], rows)
    if compared := list(compared_rows(scores)):
        show_records("Other forecasts, each beside ours", list(compared[0]), compared)
    if kinds := inputs.warnings.rows(scores):
        show_records("Warnings, each counted once", list(kinds[0]), kinds)
    errors.print(printable(f"Wrote forecasts.csv, scores.json and report.html to {out}."))
