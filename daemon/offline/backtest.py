"""Rolling-origin backtests: what the daemon would have said at each origin, beside what then happened."""

from collections.abc import Callable, Iterator

import pandas as pd

from ...operators.core.job import FORECAST_COLUMNS
from ...operators.core.periods import DAY
from ...operators.core.runner import Runner
from ...operators.forecasting.metrics import with_best_baseline
from ...operators.jobs.catalogue import JOBS
from .playback import Playback

_COLUMNS = ["site", *FORECAST_COLUMNS, "model", "actual"]
_OUTCOME_COLUMNS = ["series", "time", "actual"]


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
    """The job's outlooks, with `site`, `model` and `actual` (NaN where it never became known)."""
    if job == "volumes" and playback.timeline.is_daily:
        return with_best_baseline(_backtest_days(playback, since, every, on_origin), "last week")
    return with_best_baseline(_backtest(playback, job, since, every, on_origin), JOBS[job].load().baseline_name)


def _backtest(playback: Playback, job: str, since: int, every: int, on_origin: Callable[[], object]) -> pd.DataFrame:
    issued: list[pd.DataFrame] = []
    outcomes: list[pd.DataFrame] = []
    collected_until = since
    runner = playback.site.runners[job]

    def collect() -> None:
        nonlocal collected_until
        if issued and runner.running and (watermark := runner.running.job.watermark) is not None:
            outcomes.append(runner.running.job.actuals(collected_until - 1).loc[:, _OUTCOME_COLUMNS])
            collected_until = watermark

    for origin, _ in issue_at_origins(playback, job, since, every):
        collect()
        if runner.running and runner.running.job.watermark is not None:
            outlook = runner.running.job.forecasts()
            rows = outlook.loc[(outlook["origin"] == origin) & (outlook["lead"] >= 1)]
            if len(rows):
                issued.append(rows.assign(model=runner.running.scored.serving.label))
        on_origin()
    if not issued:
        return pd.DataFrame(columns=pd.Index(_COLUMNS))
    playback.advance(int(playback.steps()[-1]), is_last=True, train=False)
    collect()
    forecasts = pd.concat(issued, ignore_index=True).astype({"series": object})
    known = [frame.astype({"series": object}) for frame in outcomes if len(frame)]
    if not known:
        return forecasts.assign(site=playback.site.name, actual=float("nan"))
    actuals = pd.concat(known).drop_duplicates(["series", "time"], keep="last")
    return forecasts.merge(actuals, on=["series", "time"], how="left").assign(site=playback.site.name)


def _backtest_days(playback: Playback, since: int, every: int, on_origin: Callable[[], object]) -> pd.DataFrame:
    """Where all volumes are days' totals, days are scored. The baseline is the last such weekday before the origin."""
    issued: list[pd.DataFrame] = []
    for origin, runner in issue_at_origins(playback, "volumes", since, every):
        if runner.running and runner.running.job.watermark is not None:
            totals = runner.running.job.totals("day")
            if totals is not None and len(rows := totals.loc[totals["origin"] == origin]):
                issued.append(rows.assign(model=runner.running.scored.serving.label))
        on_origin()
    if not issued:
        return pd.DataFrame(columns=pd.Index(_COLUMNS))
    rows, wall = pd.concat(issued, ignore_index=True).astype({"series": object}), playback.calendar.wall
    days = playback.timeline.rows["volumes"].to_pandas().drop_duplicates(["node", "time", "id"], keep="last")
    days = days.loc[~days["deleted"]]
    known = days.groupby(["node", wall(days["time"].to_numpy()) // DAY])["volume"].sum()
    day = wall(rows["time"].to_numpy()) // DAY
    ahead = day - wall(rows["origin"].to_numpy()) // DAY
    actual, baseline = (
        known.reindex(pd.MultiIndex.from_arrays([rows["series"], day - back])).to_numpy()
        for back in (0, ahead // 7 * 7 + 7)
    )
    return rows.assign(site=playback.site.name, actual=actual, baseline=baseline).loc[:, _COLUMNS]
