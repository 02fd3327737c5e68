"""The paper's comparisons, by its protocol: fit once on the first 70% of the windows, and score the rest."""

import time
from argparse import ArgumentParser
from importlib.util import find_spec

import numpy as np
from quaycast.operators.forecasting.base import Model
from quaycast.operators.jobs.complexity.measures import SERIES
from quaycast.operators.jobs.complexity.models.arima import Arima, lagged
from quaycast.operators.jobs.complexity.models.forecasters import ForecastLessons, forecast
from quaycast.operators.jobs.complexity.models.hybrid import LAGS, Hybrid, Weighing
from quaycast.operators.jobs.complexity.models.search import ANGLES, SEARCHES
from quaycast.operators.jobs.complexity.past import Past
from quaycast.operators.jobs.complexity.workload import Workload

from .logs import FRESH_SEEDS, Log, print_header, print_row, relative_rmse, simulated, tianjin

_FITTED_SHARE = 0.7


def past_of(log: Log) -> Past:
    playback = log.playback(models={"complexity": "arima"})
    playback.advance(int(playback.steps()[-1]), is_last=True, train=False)
    return playback.site.runners["complexity"].start().job.training_set("complexity").past


def compare_models(past: Past, known: int) -> None:
    print_header("model", *SERIES, "leads 1-6, against persistence", "CPU s to fit")
    batch = ["arima", "e-arima", *(["arima-lstm"] if find_spec("torch") else []), "arima-lightgbm"]
    for name in ("persistence", *batch, "workload"):
        began = time.process_time()
        model = Model(name, parts=ForecastLessons(past, known).fit(name, threads=1) if name in batch else {})
        seconds = time.process_time() - began
        values = forecast(model, past, Workload.of(past), known - 1, known).reshape(-1, past.horizon, len(SERIES))[:-1]
        rmse = np.sqrt(np.square(values[:, 0] - past.series[known:]).mean(axis=0))
        print_row(name, *rmse.tolist(), float(np.nanmean(relative_rmse(values, past.series, known))), f"{seconds:.1f}")


def compare_searches(past: Past, known: int) -> None:
    """Each figure is a mean over the series, as a share of that of ARIMA alone."""
    cases = []
    for values in past.series.T:
        arima = Arima.fit(values[:known])
        residuals = arima.residuals(values)
        strategies = Hybrid.untuned(arima, residuals[:known], 1).strategies(lagged(residuals, LAGS, 0)[known - 1 : -1])
        if residuals[:known].any():
            cases.append((Weighing.of(arima, residuals[:known], 1), Weighing(*strategies, residuals[known:])))
    print_header("search", "RMSE where the angle is fitted", "RMSE after that", "evaluations")
    for name, search in SEARCHES.items():
        rows = []
        for weighing, later in cases:
            tried = []

            def objective(angle: float, weighing: Weighing = weighing, tried: list[float] = tried) -> float:
                tried.append(angle)
                return weighing.error(angle)

            angle = search(objective, *ANGLES, np.random.default_rng(0))
            shares = [each.error(angle) / np.sqrt(np.square(each.actual).mean()) for each in (weighing, later)]
            rows.append([*shares, len(tried)])
        fitted, after, evaluations = np.mean(rows, axis=0)
        print_row(name, f"{fitted:.6f}", f"{after:.6f}", round(evaluations))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=FRESH_SEEDS[0])
    for log in (tianjin(), simulated(parser.parse_args().seed, days=14, with_calls=False)):
        past = past_of(log)
        print(f"\n{log.name}: {len(past)} windows. RMSE one window ahead.")
        compare_models(past, round(len(past) * _FITTED_SHARE))
        compare_searches(past, round(len(past) * _FITTED_SHARE))


if __name__ == "__main__":
    main()
