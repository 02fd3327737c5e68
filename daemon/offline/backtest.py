"""Rolling-origin backtests: what the daemon would have said at each origin, beside what then happened."""

from collections.abc import Callable, Iterator

import pandas as pd

from ...operators.job import OUTLOOK_COLUMNS
from ...operators.runner import Runner
from .playback import Playback

_OUTCOME_COLUMNS = ["series", "time", "actual"]


def issue_at_origins(playback: Playback, job: str, since: int, every: int = 1) -> Iterator[tuple[int, Runner]]:
    """Stops at every `every`-th origin, knowing only what had happened by then."""
    runner = playback.site.runners[job]
    for origin in playback.origins(job, since)[::every].tolist():
        playback.advance(origin)
        runner.issue(None, origin)
        yield origin, runner


def backtest(
    playback: Playback, job: str, since: int, every: int = 1, on_origin: Callable[[], object] = lambda: None
) -> pd.DataFrame:
    """The job's outlooks, with `site`, `model` and `actual` (NaN where it never became known)."""
    issued: list[pd.DataFrame] = []
    outcomes: list[pd.DataFrame] = []
    collected_until = since
    runner = playback.site.runners[job]

    def collect() -> None:
        nonlocal collected_until
        if issued and runner.running and (frontier := runner.running.job.frontier) is not None:
            outcomes.append(runner.running.job.outcomes(collected_until - 1).loc[:, _OUTCOME_COLUMNS])
            collected_until = frontier

    for origin, _ in issue_at_origins(playback, job, since, every):
        collect()
        if runner.running and runner.running.job.frontier is not None:
            outlook = runner.running.job.outlook()
            rows = outlook.loc[(outlook["origin"] == origin) & (outlook["lead"] >= 1)]
            if len(rows):
                issued.append(rows.assign(model=runner.running.scored.serving.label))
        on_origin()
    if not issued:
        return pd.DataFrame(columns=pd.Index(["site", *OUTLOOK_COLUMNS, "model", "actual"]))
    playback.advance(int(playback.steps()[-1]), is_last=True, train=False)
    collect()
    forecasts = pd.concat(issued, ignore_index=True).astype({"series": object})
    known = [frame.astype({"series": object}) for frame in outcomes if len(frame)]
    if not known:
        return forecasts.assign(site=playback.site.name, actual=float("nan"))
    actuals = pd.concat(known).drop_duplicates(["series", "time"], keep="last")
    return forecasts.merge(actuals, on=["series", "time"], how="left").assign(site=playback.site.name)
