"""The Busan calls, as the berth job sees them."""

import csv

from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.jobs.berth.training import CallTrainingSet

from ..data import data_folder


def read_calls() -> list[dict[str, str]]:
    with (data_folder() / "busan-calls" / "calls.csv").open(encoding="utf-8") as file:
        return [{name: value for name, value in row.items() if value} for row in csv.DictReader(file)]


def playback_of(calls: list[dict[str, str]], model: str | None = None) -> Playback:
    settings = SiteSettings(timezone="Asia/Seoul", models={"berth": model} if model else {})
    return Playback("busan", record_rows({"calls": calls}, "busan").sites["busan"], settings, ["berth"])


def latest_calls(count: int) -> CallTrainingSet:
    """The last `count` calls of the file, each with its features as they stood at its arrival."""
    playback = playback_of(read_calls()[-count:])
    playback.advance(int(playback.steps()[-1]), train=False)
    training_set = playback.site.runners["berth"].start().job.training_set("berth")
    assert isinstance(training_set, CallTrainingSet)
    return training_set
