"""The published forecasts, with default settings, beside persistence, automatic ARIMA and "same as now"."""

import json
from argparse import ArgumentParser

import numpy as np
from quaycast.operators.complexity.measures import SERIES
from quaycast.operators.complexity.models.arima import Arima
from quaycast.operators.complexity.results import MEASURES
from quaycast.operators.periods import WINDOW

from .logs import HORIZON, Log, print_header, print_row, relative_rmse, simulated, tianjin

_ARIMA_HISTORY = 1000


def automatic_arima(series: np.ndarray, first: int) -> np.ndarray:
    """statsforecast's search: at every origin of a short log, and every second day of a long one."""
    step, parts = 1 if len(series) < 300 else 144, []
    for origin in range(first, len(series), step):
        models = [Arima.fit(values[max(0, origin - _ARIMA_HISTORY) : origin]) for values in series.T]
        each = zip(models, series[: origin + step - 1].T, strict=True)
        parts.append(np.stack([model.forecasts(values, HORIZON)[origin - 1 :] for model, values in each], axis=-1))
    return np.maximum(np.concatenate(parts), 0)


def newest_windows(log: Log, origins: list[int]) -> list[list[dict]]:
    """At each origin, the two messages that carry a forecast."""
    playback, newest = log.playback(), []
    for origin in origins:
        results = [json.loads(message.value) for message in playback.publish(origin) if message.topic == "complexity"]
        newest.append([result for result in results if result["forecast"]])
    return newest


def estimates(newest: list[list[dict]], part: str) -> np.ndarray:
    """By origin, lead and series."""
    coming = [zip(quay["forecast"], yard["forecast"], strict=True) for quay, yard in newest]
    return np.array([[[one[name][part] for one in both for name in MEASURES] for both in leads] for leads in coming])


def class_hits(newest: list[list[dict]], lead: int) -> str:
    pairs = [pair for then, later in zip(newest, newest[lead:], strict=False) for pair in zip(then, later, strict=True)]
    ours = np.mean([then["forecast"][lead - 1]["class"] == later["class"] for then, later in pairs])
    same = np.mean([then["class"] == later["class"] for then, later in pairs])
    return f"{ours:.1%} against {same:.1%}"


def score(log: Log, by_series: bool) -> None:
    times, series = log.series()
    first = int(np.searchsorted(times, log.first_origin))
    newest = newest_windows(log, [*times[first:].tolist(), int(times[-1]) + WINDOW])
    forecast, low, high = (estimates(newest[:-1], part) for part in ("forecast", "low", "high"))
    ours, arima = (relative_rmse(values, series, first) for values in (forecast, automatic_arima(series, first)))
    covered = [
        ((low[: len(actual), lead] <= actual) & (actual <= high[: len(actual), lead])).mean()
        for lead in range(HORIZON)
        for actual in [series[first + lead :]]
    ]
    mine, theirs = float(np.nanmean(ours)), float(np.nanmean(arima))
    gains = f"{1 - mine:.1%}", f"{1 - mine / theirs:.1%}"
    print_row(log.name, mine, theirs, *gains, f"{np.mean(covered):.0%}", class_hits(newest, 3), class_hits(newest, 6))
    if by_series:
        for row in zip(SERIES, ours.tolist(), arima.tolist(), strict=True):
            print_row(*row)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="*", default=[101, 102, 103])
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--no-calls", action="store_true", help="Keep the simulated calls from the forecaster.")
    parser.add_argument("--no-real", action="store_true", help="Leave out the real log.")
    parser.add_argument("--by-series", action="store_true")
    options = parser.parse_args()
    gains = "better than persistence", "better than ARIMA"
    print_header("log", "ours", "ARIMA", *gains, "80% interval covers", "class right, lead 3", "class right, lead 6")
    if not options.no_real:
        score(tianjin(), options.by_series)
    for seed in options.seeds:
        score(simulated(seed, options.days, with_calls=not options.no_calls), options.by_series)


if __name__ == "__main__":
    main()
