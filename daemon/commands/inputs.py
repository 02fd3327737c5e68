"""What the file commands share: their files read, and each site's settings."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...operators.catalogue import JOBS
from ...operators.errors import RefusedError
from ...operators.periods import Calendar
from ...operators.records.times import parse_time
from ..errors import UserError
from ..files.reader import Reading, Source, read_file
from ..offline.playback import Playback
from ..offline.recording import Recording, record_sources
from ..settings import Settings, load_settings
from .terminal import report_rejections

# Asked for by name only, because a move log's first question is its complexity.
_OPTIONAL_JOBS = ("equipment",)


def read_sources(files: Sequence[str], kind: str | None, columns: Sequence[str] | None) -> list[Source]:
    for column in columns or ():
        if not all(column.partition("=")):
            raise UserError(f"--column {column} should look like node=Center.")
    reading = Reading(kind, {name: theirs for name, _, theirs in (c.partition("=") for c in columns or ())})
    return [read_file(file, reading) for file in files]


def instant_of(text: str, calendar: Calendar) -> int:
    """A time from the command line; a month means its first moment."""
    try:
        stamp = parse_time(f"{text}-01" if len(text) == len("2024-10") else text)
    except ValueError:
        raise UserError(f"{text!r} is not a time such as 2024-10, 2024-10-02 or 2024-10-02T08:00.") from None
    return int(calendar.from_wall([stamp.seconds])[0]) if stamp.is_local else stamp.seconds


class Inputs:
    def __init__(self, sources: Sequence[Source], config: Path | None, site: str | None, **stated: str | None) -> None:
        self.settings: Settings = load_settings(config, site=site)
        self.stated = {name: value for name, value in stated.items() if value is not None}
        self.settings.of_site("", **self.stated)
        self.recording: Recording = record_sources(sources, self.settings.site)
        report_rejections(self.recording.rejections)
        if not self.recording.sites:
            raise UserError("The files hold no usable record.")

    def jobs(self, asked: Sequence[str] | None) -> list[str]:
        kinds = {kind for tables in self.recording.sites.values() for kind in tables}
        for job in asked or ():
            if job not in JOBS:
                raise UserError(f"There is no job {job!r}; choose from {', '.join(JOBS)}.")
            if JOBS[job].kinds[0] not in kinds:
                raise UserError(f"The {job} job needs {JOBS[job].kinds[0]}, and the files hold none.")
        found = [name for name, entry in JOBS.items() if entry.kinds[0] in kinds and name not in _OPTIONAL_JOBS]
        if not found:
            raise UserError(f"The files hold only {' and '.join(sorted(kinds))}; add the history to forecast from.")
        return list(asked or found)

    def playbacks(
        self, jobs: Sequence[str], horizon: int | None = None, model: str | None = None
    ) -> Iterator[Playback]:
        """One for each site that has history for any of the jobs."""
        overrides: dict[str, Any] = dict(self.stated)
        for entry in map(JOBS.__getitem__, jobs):
            if horizon is not None and entry.horizon_in:
                overrides[entry.horizon_in] = {"horizon": horizon}
        if model is not None:
            tasks = [task for job in jobs for task in JOBS[job].load().tasks]
            overrides["models"] = {task.name: model for task in tasks if model in task.online + task.batch}
            if not overrides["models"]:
                known = ", ".join(dict.fromkeys(name for task in tasks for name in task.online + task.batch))
                raise UserError(f"There is no model {model!r} for {' or '.join(jobs)}; choose from {known}.")
        for name, tables in self.recording.sites.items():
            if runnable := [job for job in jobs if JOBS[job].kinds[0] in tables]:
                playback = Playback(name, tables, self.settings.of_site(name, **overrides), jobs)
                try:
                    for job in runnable:
                        playback.site.runners[job].start()
                except RefusedError as error:
                    raise UserError(f"{error}.") from None
                yield playback
                report_rejections(playback.rejections)
