"""The paper's comparisons, by its protocol: fit once on the first 70% of the windows, and score the rest."""

import time
from argparse import ArgumentParser
from importlib.util import find_spec

import numpy as np
from quaycast.operators.forecasting.backtesting import Folds
from quaycast.operators.forecasting.models.workload.panel import TerminalPanel
from quaycast.operators.jobs.complexity.training import COMPLEXITY_TASK
from quaycast.operators.papers.handling_complexity.arima import Arima, lagged
from quaycast.operators.papers.handling_complexity.hybrid import ANGLES, LAGS, Hybrid, Validation
from quaycast.operators.papers.handling_complexity.series import SERIES, by_network, possible

from .logs import FRESH_SEEDS, HORIZON, Log, print_header, print_row, relative_rmse, simulated, tianjin
from .searches import SEARCHES

_FITTED_SHARE = 0.7


def history_of(log: Log) -> TerminalPanel:
    playback = log.playback(models={"complexity": "arima"})
    playback.advance(int(playback.steps()[-1]), is_last=True, train=False)
    return playback.site.runners["complexity"].start().job.training_set("complexity").history


def compare_models(history: TerminalPanel, known: int) -> None:
    print_header("model", *SERIES, "leads 1-6, against persistence", "CPU s to fit")
    batch = ["arima", "e-arima", *(["arima-lstm"] if find_spec("torch") else []), "arima-lightgbm"]
    for name in ("persistence", *batch, "workload"):
        forecaster, began = COMPLEXITY_TASK.create(name), time.process_time()
        artifact = forecaster.fit(history.before(history.start + known), threads=1)
        seconds, folds = time.process_time() - began, Folds.grid(np.arange(history.start + known, history.end), HORIZON)
        points = forecaster.hindcast(artifact, history, history.covariates, *folds)
        values = possible(by_network(points), history.most_cranes).reshape(-1, HORIZON, len(SERIES))
        rmse = np.sqrt(np.square(values[:, 0] - history.values[known:]).mean(axis=0))
        print_row(
            name, *rmse.tolist(), float(np.nanmean(relative_rmse(values, history.values, known))), f"{seconds:.1f}"
        )


def compare_searches(history: TerminalPanel, known: int) -> None:
    """Each figure is a mean over the series, as a share of that of ARIMA alone."""
    cases = []
    for values in history.values.T:
        arima = Arima.fit(values[:known])
        residuals = arima.residuals(values)
        strategies = Hybrid.untuned(arima, residuals[:known], 1).strategies(lagged(residuals, LAGS, 0)[known - 1 : -1])
        if residuals[:known].any():
            cases.append((Validation.of(arima, residuals[:known], 1), Validation(*strategies, residuals[known:])))
    print_header("search", "RMSE where the angle is fitted", "RMSE after that", "evaluations")
    for name, search in SEARCHES.items():
        rows = []
        for validation, later in cases:
            tried = []

            def objective(angle: float, validation: Validation = validation, tried: list[float] = tried) -> float:
                tried.append(angle)
                return validation.error(angle)

            angle = search(objective, *ANGLES, np.random.default_rng(0))
            shares = [each.error(angle) / np.sqrt(np.square(each.actual).mean()) for each in (validation, later)]
            rows.append([*shares, len(tried)])
        fitted, after, evaluations = np.mean(rows, axis=0)
        print_row(name, f"{fitted:.6f}", f"{after:.6f}", round(evaluations))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=FRESH_SEEDS[0])
    for log in (tianjin(), simulated(parser.parse_args().seed, days=14, with_calls=False)):
        history = history_of(log)
        print(f"\n{log.name}: {len(history.windows)} windows. RMSE one window ahead.")
        compare_models(history, round(len(history.windows) * _FITTED_SHARE))
        compare_searches(history, round(len(history.windows) * _FITTED_SHARE))


if __name__ == "__main__":
    main()
