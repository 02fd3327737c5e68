"""The product's backtest, with default settings, beside persistence, automatic ARIMA and "same as now"."""

from argparse import ArgumentParser

import numpy as np
import pandas as pd
from quaycast.daemon.offline.backtest import backtest
from quaycast.operators.core.periods import WINDOW
from quaycast.operators.jobs.complexity.results import ComplexityResult
from quaycast.operators.papers.handling_complexity.arima import Arima
from quaycast.operators.papers.handling_complexity.classes import CLASSES, classify
from quaycast.operators.papers.handling_complexity.series import NETWORKS, SERIES, by_network

from .logs import FRESH_SEEDS, HORIZON, Log, print_header, print_row, relative_rmse, simulated, tianjin

_ARIMA_HISTORY = 1000


def automatic_arima(series: np.ndarray, first: int) -> np.ndarray:
    """statsforecast's search: at every origin of a short log, and every second day of a long one."""
    step, parts = 1 if len(series) < 300 else 144, []
    for origin in range(first, len(series), step):
        models = [Arima.fit(values[max(0, origin - _ARIMA_HISTORY) : origin]) for values in series.T]
        each = zip(models, series[: origin + step - 1].T, strict=True)
        parts.append(np.stack([model.forecasts(values, HORIZON)[origin - 1 :] for model, values in each], axis=-1))
    return np.maximum(np.concatenate(parts), 0)


def backtested(log: Log, every: int) -> tuple[pd.DataFrame, list[ComplexityResult], dict[tuple[str, str], str]]:
    """The backtest's rows, the newest windows on the way, and each window's class by network and time."""
    playback, newest, classes = log.playback(), [], {}

    def note() -> None:
        job = playback.site.runners["complexity"].start().job
        newest.extend(result for result in job.results() if isinstance(result, ComplexityResult) and result.forecast)
        actuals = job.actuals(job.watermark - every * WINDOW).pivot(index="time", columns="series", values="actual")
        for place, network in enumerate(NETWORKS):
            measures = by_network(actuals[list(SERIES)].to_numpy())[:, place]
            found = classify(job.context.model("classes").artifact, network, measures)
            for time, level in zip(playback.calendar.texts(actuals.index), found, strict=True):
                classes.setdefault((network, time), CLASSES[level])

    rows = backtest(playback, "complexity", log.first_origin, every, note)
    note()
    return rows, newest, classes


def class_hits(windows: list[ComplexityResult], later: dict[tuple[str, str], str], lead: int) -> str:
    """The likeliest class, and the newest window's, against the class that the window later had."""
    hits = [
        (coming.class_name == actual, window.class_name == actual)
        for window in windows
        for coming in window.forecast[lead - 1 : lead]
        if (actual := later.get((window.network, coming.time)))
    ]
    return "{:.1%} against {:.1%}".format(*np.mean(hits, axis=0))


def score(log: Log, every: int, by_series: bool) -> None:
    times, series = log.series()
    first = int(np.searchsorted(times, log.first_origin))
    rows, windows, later = backtested(log, every)
    table = rows.pivot(index=["origin", "lead"], columns="series", values="forecast")[list(SERIES)]
    ours, arima = (
        relative_rmse(values, series, first, every)
        for values in (table.to_numpy().reshape(-1, HORIZON, len(SERIES)), automatic_arima(series, first)[::every])
    )
    mine, theirs = float(np.nanmean(ours)), float(np.nanmean(arima))
    known = rows.dropna(subset="actual")
    shares = 1 - mine, 1 - mine / theirs, known["actual"].between(known["low"], known["high"]).mean()
    hits = class_hits(windows, later, 3), class_hits(windows, later, 6)
    print_row(log.name, rows["origin"].nunique(), mine, theirs, *(f"{share:.1%}" for share in shares), *hits)
    if by_series:
        for name, *errors in zip(SERIES, ours.tolist(), arima.tolist(), strict=True):
            print_row(name, "", *errors)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="*", default=FRESH_SEEDS)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--every", type=int, default=5, help="Score every so-manyth origin of a simulated log.")
    parser.add_argument("--no-calls", action="store_true", help="Keep the simulated calls from the forecaster.")
    parser.add_argument("--no-real", action="store_true", help="Leave out the real log.")
    parser.add_argument("--by-series", action="store_true")
    options = parser.parse_args()
    gains, hits = ("better than persistence", "better than ARIMA"), ("class right, lead 3", "class right, lead 6")
    print_header("log", "origins", "ours", "ARIMA", *gains, "80% interval covers", *hits)
    if not options.no_real:
        score(tianjin(), 1, options.by_series)
    for seed in options.seeds:
        score(simulated(seed, options.days, with_calls=not options.no_calls), options.every, options.by_series)


if __name__ == "__main__":
    main()
