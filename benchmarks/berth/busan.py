"""The Busan calls, as the berth job sees them."""

import csv

from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.operators.berth.models import BerthLessons
from quaycast.operators.settings import SiteSettings

from ..data import data_folder


def latest_calls(count: int) -> BerthLessons:
    """The last `count` calls of the file, each with its features as they stood at its arrival."""
    with (data_folder() / "busan-calls" / "calls.csv").open(encoding="utf-8") as file:
        rows = [{name: value for name, value in row.items() if value} for row in csv.DictReader(file)][-count:]
    tables = record_rows({"calls": rows}, "busan").sites["busan"]
    playback = Playback("busan", tables, SiteSettings(timezone="Asia/Seoul"), ["berth"])
    playback.advance(int(playback.steps()[-1]), train=False)
    lessons = playback.site.runners["berth"].start().job.lessons("berth")
    assert isinstance(lessons, BerthLessons)
    return lessons
