"""`forecast`, `replay` and `backtest`: the commands that need no service."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import UserError
from .options import Absent, Columns, Config, Country, Files, Horizon, Job, Kind, Model, Site, Timezone


def forecast(
    files: Files,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write CSV here, instead of a table.")] = None,
    horizon: Horizon = None,
    by: Annotated[str, Option(metavar="hour|shift|day", help="Give volumes as totals.")] = "hour",
    model: Model = None,
    job: Job = None,
    config: Config = None,
    site: Site = None,
    timezone: Timezone = None,
    absent: Absent = None,
    country: Country = None,
    column: Columns = None,
    kind: Kind = None,
) -> None:
    """History in, what comes next out."""
    import pandas as pd

    from ..files.spreadsheets import write_csv
    from ..offline.outlooks import final_outlook
    from .inputs import Inputs, read_sources
    from .terminal import progress, show_table

    if by not in ("hour", "shift", "day"):
        raise UserError(f"--by {by} is not hour, shift or day.")
    inputs = Inputs(read_sources(files, kind, column), config, site, timezone=timezone, absent=absent, country=country)
    with progress() as bars:
        playbacks = inputs.playbacks(inputs.jobs(job), horizon, model)
        tracked = bars.track(playbacks, len(inputs.recording.sites), description="Learning")
        frames = [frame for playback in tracked for frame in final_outlook(playback, by)]
    if not frames:
        whole = f"no whole {by} lies within the horizon, or " if by != "hour" else ""
        raise UserError(f"There is nothing to forecast: {whole}the files hold no hourly history or open call.")
    table = pd.concat(frames, ignore_index=True)
    if out:
        write_csv(table, out)
    else:
        shown = table.drop(columns="origin")
        show_table("Medians, with 80% intervals", list(shown), shown.itertuples(index=False))


def replay(
    files: Files,
    out: Annotated[Path, Option(metavar="DIR", help="Gets a .jsonl file for each output topic.")],
    since: Annotated[str | None, Option("--from", metavar="TIME", help="Only learn from what is earlier.")] = None,
    config: Config = None,
    site: Site = None,
    timezone: Timezone = None,
    absent: Absent = None,
    country: Country = None,
    column: Columns = None,
    kind: Kind = None,
) -> None:
    """Every output that the daemon would have published."""
    from ...operators.catalogue import JOBS
    from ...operators.results import rejected_message
    from ..files.topics import TopicFiles
    from .inputs import Inputs, instant_of, read_sources
    from .terminal import errors, progress

    inputs = Inputs(read_sources(files, kind, column), config, site, timezone=timezone, absent=absent, country=country)
    inputs.jobs(None)
    with TopicFiles(out) as topics, progress() as bars:
        topics.write(map(rejected_message, inputs.recording.rejections))
        for playback in inputs.playbacks(list(JOBS)):
            steps = playback.steps()
            steps = steps[steps >= instant_of(since, playback.calendar)] if since else steps
            for step in bars.track(steps.tolist(), description=playback.site.name):
                topics.write(playback.publish(step, is_last=step == steps[-1]))
            topics.write(map(rejected_message, playback.rejections))
    errors.print(f"Wrote {', '.join(f'{n:,} {topic}' for topic, n in topics.counts.items()) or 'nothing'} to {out}.")


def backtest(
    files: Files,
    since: Annotated[str, Option("--from", metavar="TIME", help="The first origin.")],
    out: Annotated[Path, Option(metavar="DIR", help="Gets forecasts.csv, scores.json and report.html.")],
    horizon: Horizon = None,
    every: Annotated[int, Option(min=1, help="Periods from one origin to the next.")] = 1,
    model: Model = None,
    job: Job = None,
    config: Config = None,
    site: Site = None,
    timezone: Timezone = None,
    absent: Absent = None,
    country: Country = None,
    column: Columns = None,
    kind: Kind = None,
) -> None:
    """Score what the daemon would have said, knowing only what had happened by then."""
    from functools import partial

    from ..offline import backtest as engine
    from ..offline.findings import Findings
    from .inputs import Inputs, instant_of, read_sources
    from .terminal import errors, progress, show_table

    inputs = Inputs(read_sources(files, kind, column), config, site, timezone=timezone, absent=absent, country=country)
    out.mkdir(parents=True, exist_ok=True)
    findings = Findings()
    with progress() as bars:
        for name in inputs.jobs(job):
            for playback in inputs.playbacks([name], horizon, model):
                start = instant_of(since, playback.calendar)
                bar = bars.add_task(f"{playback.site.name}: {name}", total=len(playback.origins(name, start)[::every]))
                rows = engine.backtest(playback, name, start, every, partial(bars.advance, bar))
                findings.add(name, rows, playback.calendar)
    if not findings:
        raise UserError(f"There is no origin from {since} on with history before it and data after it.")
    header = ["job", "forecasts", "WAPE %", "baseline's WAPE %", "MAPE %", "MAE", "RMSE", "80% interval covers %"]
    rows = [
        (name, s["count"], s["wape"], s["baseline"]["wape"], s["mape"], s["mae"], s["rmse"], s["coverage"])
        for name, s in findings.write(out).items()
    ]
    show_table("Scores", header, rows)
    errors.print(f"Wrote forecasts.csv, scores.json and report.html to {out}.")
