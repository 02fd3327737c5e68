"""Twelve months from each January, for every flow with six years behind it, beside statsforecast's models.

python -m benchmarks.throughput.year_ahead [--years FIRST LAST] [--models NAME ...]
"""

from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from quaycast.operators.forecasting.models.monthly.base import QUANTILES
from quaycast.operators.forecasting.models.monthly.panel import YEAR, PortPanel, interpolated
from quaycast.operators.jobs.throughput.models import TASK
from statsforecast.models import ARIMA, AutoETS, AutoTheta
from threadpoolctl import threadpool_limits

from .ports import errors, month, read_ports, show, year_from

PEERS = {"AutoTheta": AutoTheta(YEAR), "AutoETS": AutoETS(YEAR), "airline": ARIMA((0, 1, 1), YEAR, (0, 1, 1))}
_INTERVAL = [QUANTILES.index(level) for level in (0.1, 0.5, 0.9)]


def peer_forecast(name: str, port: PortPanel, flow: str, origin: int) -> np.ndarray:
    logs = np.log(interpolated(port.flows[flow].window(origin, 15 * YEAR).values))
    return np.exp(PEERS[name].forecast(logs, h=YEAR)["mean"])


def cases(port: PortPanel, origins: range) -> Iterator[tuple[int, str, np.ndarray]]:
    for origin in origins:
        for flow, series in port.flows.items():
            actual = series.at(np.arange(origin, origin + YEAR))
            if origin - series.first >= 6 * YEAR and np.isfinite(actual).all():
                yield origin, flow, actual


def scores(name: str, port: PortPanel, origins: range) -> Iterator[dict[str, float]]:
    forecaster, artifacts = None if name in PEERS else TASK.create(name), {}
    for origin, flow, actual in cases(port, origins):
        if name in PEERS:
            yield errors(peer_forecast(name, port, flow, origin), actual)
            continue
        if origin not in artifacts:
            artifacts[origin] = forecaster.fit(port.before(origin - YEAR), threads=1)
        forecast = year_from(forecaster, port, flow, origin, artifacts[origin])
        (low, median, high), year = forecast.months[:, _INTERVAL].T, forecast.year[_INTERVAL]
        yield errors(median, actual) | {
            "coverage": 100 * ((low <= actual) & (actual <= high)).mean(),
            "year's error": 100 * abs(year[1] / actual.sum() - 1),
            "year's coverage": 100 * (year[0] <= actual.sum() <= year[2]),
        }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--years", nargs=2, default=["2015", "2024"])
    parser.add_argument("--models", nargs="+", default=[*PEERS, "naive", "combination"])
    options = parser.parse_args()
    origins = range(month(options.years[0]), month(options.years[1]) + 1, YEAR)
    # As `quaycast backtest` sees them when it is given the throughput file alone.
    ports = {site: replace(port, indicators={}, country=None) for site, port in read_ports().items()}
    rows = pd.DataFrame(
        {"model": name, "port": site, **row}
        for name in options.models
        for site, port in ports.items()
        for row in scores(name, port, origins)
    )
    show(f"MAPE, % ({len(rows) // len(options.models)} cases)", rows.pivot_table("MAPE", "model", "port", margins=True))
    show("80% intervals and the year's total, %", rows.drop(columns=["port", "MAE", "RMSE"]).groupby("model").mean())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
