"""The contract between a site and its jobs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..forecasting.base import Model
from ..forecasting.pretrained.member import PretrainedMember
from ..forecasting.registry import Task
from ..forecasting.selection import TrainingSet
from ..history.days import Days
from ..history.facts import Facts
from ..history.store import Store
from .periods import Calendar, Span
from .results import Result
from .settings import SiteSettings
from .warnings import Incident, OpenWarnings, Outcome, WarningResult

FORECAST_COLUMNS = ["series", "origin", "time", "lead", "forecast", "low", "high", "baseline"]


@dataclass(frozen=True)
class Context:
    """What a job may know. A job is made anew whenever the site's settings change."""

    site: str
    settings: SiteSettings
    calendar: Calendar
    facts: Mapping[str, Facts]
    # Each node's total for each day, also long after its hours have expired. Changes are reported as `volumes`.
    days: Days
    # (kind, period length) to the instant until which such periods have closed by grace or heartbeat.
    closed_until: Callable[[str, int], int | None]
    # A task's name to its serving model.
    model: Callable[[str], Model]
    # For the first task. A job mixes its contribution into the serving model's forecast, where there is one.
    pretrained: PretrainedMember
    warnings: OpenWarnings
    # For the little that cannot be recomputed, such as what has been published. Never for forecasts.
    memo: Store


class Job(ABC):
    """Turns a site's facts into forecasts. All that it holds is a cache.

    A job made afresh from the same facts and models gives the same answers as one that was updated
    step by step. It may raise: the site then drops it, undoes its writes, and makes it again later.
    """

    # A job may suit these to its site when it is made. Live scores, drift and fall-back concern the first task.
    tasks: tuple[Task, ...]
    # The name of the baseline in the column `baseline` of `forecasts`.
    baseline_name: str = "naive"
    # The leads kept for live scores, shortest first, and how long an actual is waited for.
    scored_leads: tuple[int, ...]
    patience_seconds: int
    # The kinds of record that can change its forecasts, but none of its actuals.
    unscored_kinds: tuple[str, ...] = ()

    # The instant before which actuals are known, or None while there is nothing to forecast from.
    watermark: int | None = None
    # A wall time at which to be updated even if nothing arrives.
    wake_at: float | None = None

    def __init__(self, context: Context) -> None:
        self.context = context

    @classmethod
    def tasks_at(cls, settings: SiteSettings, facts: Mapping[str, Facts]) -> tuple[Task, ...]:
        """As they are at one site."""
        return cls.tasks

    @abstractmethod
    def update(self, changes: Mapping[str, Span], now: float) -> None:
        """Brings the caches up to date with the facts, the closed periods and the serving models.

        `changes` holds, by kind, what was revised since the last update, also across a restart. It is
        empty if only a period closed or a model changed. History that expires is not reported. A job may
        be updated many times before its forecasts are asked for, so they are best computed on demand.
        """

    @abstractmethod
    def results(self) -> Iterable[Result]:
        """What to publish after an update: forecasts for the newest origin only, and warnings' news.

        The site holds back a result that repeats what was just said under its key. It reads them once and
        at once, so a job with many may make them as they are read. A backtest reads none, so warnings go to
        `context.warnings` before this returns.
        """

    @abstractmethod
    def forecasts(self) -> pd.DataFrame:
        """The current forecasts, with `OUTLOOK_COLUMNS`: times in epoch seconds, the median, the 80% interval.

        A job that warns adds `threshold`, the `probability` of reaching it, and whether it `warned`.
        Where the median is a poor thing to add up, `mean` gives the expected value. Further simple baselines go in
        columns `baseline:NAME`, and scores are given beside whichever does best.
        """

    @abstractmethod
    def actuals(self, since: int) -> pd.DataFrame:
        """`series, time, actual` for at least every period or call that ended after `since`, once each."""

    @abstractmethod
    def training_set(self, task: str) -> TrainingSet | None:
        """A snapshot to train on, or (quickly) None while there is too little history."""

    def came_true(self, warning: WarningResult) -> bool | None:
        """Whether the trouble came, or None while that cannot be told. Kinds earn the severity `alert` by this.

        It is asked from when a warning is cleared until it answers, or `patience_seconds` after the warning's end.
        The warning is as last told, but its span is all that it has ever covered.
        """
        return None

    def incidents(self, since: int) -> Iterable[Incident]:
        """For recall: the trouble that has become known since the watermark was `since`, each only once."""
        return ()

    def hindcast_warnings(self, until: int) -> Iterable[Outcome]:
        """How warnings would have fared before `until`, oldest first, where that is cheap to work out.

        It is asked once, when the job first proposes an alert of a kind with too short a record.
        """
        return ()

    def drop_forecasts(self) -> None:  # noqa: B027
        """The pretrained model has answered, so a job that asks it forecasts and tells its results again."""

    def model_label(self) -> str:
        """Of the model that made the current forecasts, which may have stood in for the serving one."""
        return self.context.model(self.tasks[0].name).label

    def is_outdated(self, changes: Mapping[str, Span]) -> bool:
        """Whether what was settled when the job was made no longer holds, so that it must be made anew."""
        return False

    def notes(self) -> list[str]:
        """What it has assumed about the records that their owner should know."""
        return []

    def totals(self, by: str) -> pd.DataFrame | None:
        """The forecasts by `hour`, `shift`, `day` or `week`, with the shift's `name`, where the job has such totals."""
        return None

    def parts(self, by: str | None) -> pd.DataFrame | None:
        """Columns that add up to `mean`, row for row with `forecasts` or with those `totals`."""
        return None

    def roster(self) -> pd.DataFrame | None:
        """The `people` for each series and shift, where the job and its settings give any."""
        return None

    def all_warnings(self) -> list[WarningResult]:
        """For scenarios, once results have been asked for. A job that holds some warnings back gives those too."""
        return list(self.context.warnings.open().values())

    def restated_warnings(self) -> list[WarningResult]:
        """The open warnings with the current forecast's figures, where a job publishes only their larger changes."""
        return list(self.context.warnings.open().values())

    def past_days(self, count: int) -> pd.DataFrame | None:
        """The totals of that many days before the watermark, as local days by series, where the job has totals."""
        return None

    def particulars(self) -> Mapping[str, Mapping[str, Any]]:
        """By series, what is worth showing besides its forecast, as JSON-ready data. Unlike `view`, it has no cap."""
        return {}

    def view(self) -> Mapping[str, Any]:
        """Whatever else is worth showing of the present, as small JSON-ready data for the API and metrics."""
        return {}
