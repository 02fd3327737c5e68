"""Rolling-origin backtests: what the daemon would have said at each origin, beside what then happened."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from ...operators.core.job import FORECAST_COLUMNS
from ...operators.core.periods import DAY, Seconds
from ...operators.core.runner import Runner
from ...operators.forecasting.memo import sharing
from ...operators.forecasting.metrics import with_best_baseline
from .playback import Playback
from .spans import Duration, origins

_COLUMNS = ["site", *FORECAST_COLUMNS, "model", "actual"]
# Actuals are collected at least this often, since a job of periods below a day holds twelve weeks of them.
_COLLECT_DAYS = 56


def issue_at_origins(
    playback: Playback, job: str, since: int, every: Duration = 1, before: Callable[[int], object] = lambda _: None
) -> Iterator[tuple[int, Runner]]:
    """Stops at every `every`-th origin, knowing only what had happened by then."""
    runner = playback.site.runners[job]
    for origin in origins(playback, job, since, every).tolist():
        before(origin)
        playback.advance(origin)
        with sharing(playback.memo):
            runner.issue(None, origin)
        yield origin, runner


def backtest(
    playback: Playback,
    job: str,
    since: int,
    every: Duration = 1,
    on_origin: Callable[[], object] = lambda: None,
    by: str | None = None,
) -> pd.DataFrame:
    """The job's forecasts, with `site`, `model`, the best baseline and `actual` (NaN where it never became known)."""
    runner, by = playback.site.runners[job], playback.totals_by(job, by)
    issued: list[pd.DataFrame] = []
    models: list[str] = []
    actuals = _JobActuals(playback, runner, since)
    for origin, _ in issue_at_origins(playback, job, since, every, lambda to: issued and actuals.approach(to)):
        if (running := runner.running) and running.job.watermark is not None and runner.period == playback.period(job):
            if issued:
                actuals.collect()
            rows = running.job.totals(by) if by else running.job.forecasts()
            if rows is not None and len(rows):
                is_new = (rows["origin"].to_numpy() == origin) & (rows["lead"].to_numpy() >= 1)
                if is_new.any():
                    issued.append(rows if is_new.all() else rows.loc[is_new])
                    models.append(running.job.model_label())
        on_origin()
    if not issued:
        return pd.DataFrame(columns=pd.Index(_COLUMNS))
    forecasts = pd.concat(issued, ignore_index=True).astype({"series": object})
    forecasts["model"] = np.repeat(np.array(models, object), [len(rows) for rows in issued])
    forecasts["site"] = playback.site.name
    known = actuals.all()
    if by:
        forecasts = forecasts.assign(actual=_summed(known, forecasts))
    else:
        forecasts = forecasts.merge(known, on=["series", "time"], how="left")
    return playback.labelled(job, with_best_baseline(forecasts, runner.start().job.baseline_name), by)


class _JobActuals:
    """Gathered from the job along the way, since its history expires."""

    def __init__(self, playback: Playback, runner: Runner, since: int) -> None:
        self._playback, self._runner, self._collected_until = playback, runner, since
        self._frames = [pd.DataFrame({"series": np.empty(0, object), "time": np.empty(0, int), "actual": np.empty(0)})]

    def collect(self) -> None:
        if (running := self._runner.running) and running.job.watermark is not None:
            if len(rows := running.job.actuals(self._collected_until - 1)):
                self._frames.append(rows)
            self._collected_until = running.job.watermark

    def approach(self, to: int) -> None:
        """Stops on the way to a far origin, without forecasting."""
        descriptor, kept = self._runner.descriptor, self._playback.site.history.settings.retention_days
        if descriptor.has_totals and self._runner.period != "day":
            stride = max(min(_COLLECT_DAYS, getattr(kept, descriptor.kinds[0]) - 3), 1) * DAY
            for stop in range(self._collected_until + stride, to, stride):
                self._playback.advance(stop, train=False)
                self.collect()

    def all(self) -> pd.DataFrame:
        self.approach(end := int(self._playback.steps()[-1]))
        self._playback.advance(end, is_last=True, train=False)
        self.collect()
        rows = pd.concat(self._frames[1:] or self._frames).loc[:, ["series", "time", "actual"]]
        return rows.astype({"series": object}).drop_duplicates(["series", "time"], keep="last")


def _summed(actuals: pd.DataFrame, totals: pd.DataFrame) -> np.ndarray:
    """Each total's actual, which is known once every period in which its node is not shut is."""
    sums, own = np.full(len(totals), np.nan), actuals.sort_values("time").groupby("series")
    for series, rows in totals.groupby("series").indices.items():
        if series in own.groups:
            known, wanted = pd.DataFrame(own.get_group(series)), totals.iloc[rows]
            times: Seconds = known["time"].to_numpy()
            first, end = (np.searchsorted(times, wanted[name].to_numpy()) for name in ("time", "end"))
            running = np.append(0, known["actual"].to_numpy().cumsum())
            is_known = end - first >= np.maximum(wanted["periods"].to_numpy(), 1)
            sums[rows] = np.where(is_known, (running[end] - running[first]).round(6), np.nan)
    return sums
