"""Rolling-origin backtests: what the daemon would have said at each origin, beside what then happened."""

from collections.abc import Callable, Iterator

import pandas as pd

from ...operators.core.job import FORECAST_COLUMNS
from ...operators.core.periods import DAY
from ...operators.core.runner import Runner
from ...operators.forecasting.metrics import OTHER_BASELINE, with_best_baseline
from .playback import Playback

_COLUMNS = ["site", *FORECAST_COLUMNS, "model", "actual"]
_WEEK_DAYS = 7


def issue_at_origins(playback: Playback, job: str, since: int, every: int = 1) -> Iterator[tuple[int, Runner]]:
    """Stops at every `every`-th origin, knowing only what had happened by then."""
    runner = playback.site.runners[job]
    for origin in playback.origins(job, since, every).tolist():
        playback.advance(origin)
        runner.issue(None, origin)
        yield origin, runner


def backtest(
    playback: Playback, job: str, since: int, every: int = 1, on_origin: Callable[[], object] = lambda: None
) -> pd.DataFrame:
    """The job's forecasts, with `site`, `model`, the best baseline and `actual` (NaN where it never became known)."""
    runner, is_daily = playback.site.runners[job], playback.is_daily(job)
    issued: list[pd.DataFrame] = []
    actuals = _DayTotals(playback) if is_daily else _JobActuals(playback, runner, since)
    for origin, _ in issue_at_origins(playback, job, since, every):
        if (running := runner.running) and running.job.watermark is not None:
            if issued:
                actuals.collect()
            rows = running.job.totals("day") if is_daily else running.job.forecasts()
            if rows is not None and len(rows := rows.loc[(rows["origin"] == origin) & (rows["lead"] >= 1)]):
                issued.append(rows.assign(model=running.job.model_label()))
        on_origin()
    if not issued:
        return pd.DataFrame(columns=pd.Index(_COLUMNS))
    forecasts = pd.concat(issued, ignore_index=True).astype({"series": object}).assign(site=playback.site.name)
    return with_best_baseline(actuals.joined(forecasts), actuals.baseline_name)


class _JobActuals:
    """Gathered from the job along the way, since its history expires."""

    def __init__(self, playback: Playback, runner: Runner, since: int) -> None:
        self.baseline_name = runner.descriptor.load().baseline_name
        self._playback, self._runner, self._collected_until = playback, runner, since
        self._frames: list[pd.DataFrame] = []

    def collect(self) -> None:
        if (running := self._runner.running) and running.job.watermark is not None:
            if len(rows := running.job.actuals(self._collected_until - 1)):
                self._frames.append(rows.loc[:, ["series", "time", "actual"]].astype({"series": object}))
            self._collected_until = running.job.watermark

    def joined(self, forecasts: pd.DataFrame) -> pd.DataFrame:
        self._playback.advance(int(self._playback.steps()[-1]), is_last=True, train=False)
        self.collect()
        if not self._frames:
            return forecasts.assign(actual=float("nan"))
        actuals = pd.concat(self._frames).drop_duplicates(["series", "time"], keep="last")
        return forecasts.merge(actuals, on=["series", "time"], how="left")


class _DayTotals:
    """Read from the records, since a job's actuals and baselines are hours'.

    The baselines are the last such weekday before the origin, and the last day before it.
    """

    baseline_name = "last week"

    def __init__(self, playback: Playback) -> None:
        self._playback = playback

    def collect(self) -> None:
        """The records are all at hand at the end."""

    def joined(self, forecasts: pd.DataFrame) -> pd.DataFrame:
        calendar = self._playback.calendar
        totals = self._playback.timeline.day_totals(calendar)
        day, first = (calendar.wall(forecasts[name].to_numpy()) // DAY for name in ("time", "origin"))
        weeks_back = (day - first) // _WEEK_DAYS + 1
        days = {"actual": day, "baseline": day - weeks_back * _WEEK_DAYS, f"{OTHER_BASELINE}last day": first - 1}
        columns = {
            name: totals.reindex(pd.MultiIndex.from_arrays([forecasts["series"], each])).to_numpy()
            for name, each in days.items()
        }
        return forecasts.assign(**columns).loc[:, list(dict.fromkeys([*_COLUMNS, *columns]))]
