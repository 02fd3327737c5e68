"""Copies of a site that go their own way: of one that runs in Redis, or of one that was played from files."""

import time
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ...operators.core.inspection import as_stored
from ...operators.core.partition import Fields
from ...operators.core.periods import Seconds
from ...operators.core.settings import SiteSettings
from ...operators.forecasting.panel import DAYS
from ...operators.meaning.stored import names_of
from ..errors import UserError
from ..settings import Settings
from .playback import Playback
from .recording import Tables


class SiteCopy(NamedTuple):
    name: str
    fields: Fields
    now: int


class LiveSite(NamedTuple):
    copy: SiteCopy
    # Those that it has records of.
    kinds: set[str]
    zone: str
    names: dict[str, list[str]]


def read_live(settings: Settings, name: str) -> LiveSite:
    """Only reads Redis, and never connects to Kafka."""
    from ..commands.stored import deployment  # Slow to import, and files need none of it.

    with deployment(settings) as stored:
        stored.site_names(name)
        copy = SiteCopy(name, stored.fields(name), int(time.time()))
    history = as_stored(name, settings.of_site(name), dict(copy.fields)).history
    if not (kinds := {kind for kind, facts in history.facts.items() if facts}):
        raise UserError(f"The site {name!r} has no records yet.")
    return LiveSite(copy, kinds, history.calendar.zone.key, names_of(history))


class Branch(Playback):
    """Takes further records. It keeps the copy's models, and trains only if `trains`, for a model that was named."""

    def __init__(
        self, copy: SiteCopy, tables: Tables, settings: SiteSettings, jobs: Collection[str], trains: bool = False
    ) -> None:
        super().__init__(copy.name, tables, settings, jobs, dict(copy.fields), copy.now)
        self._now, self._trains = copy.now, trains
        if (runner := self.site.runners.get("volumes")) and runner.is_active:
            runner.start()
            self.has_only_days = runner.period == DAYS.name and "volumes" not in self.timeline.last

    def steps(self) -> Seconds:
        """The copy's present, unless the records hold later history."""
        return np.concatenate([[self._now], *map(self._steps_of, self.timeline.known)]).max(keepdims=True)
