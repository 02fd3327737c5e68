"""The joint LSTM against SARIMA, on the LSTM paper's own test year and on those before it. Needs `deep`.

python -m benchmarks.throughput.lstm [--years N]
"""

from argparse import ArgumentParser
from dataclasses import replace

import numpy as np
import pandas as pd
from quaycast.operators.forecasting.models.monthly.base import MEDIAN
from quaycast.operators.forecasting.models.monthly.panel import YEAR, PortPanel
from quaycast.operators.forecasting.numerics.torch import using_threads
from quaycast.operators.jobs.throughput.models import TASK
from quaycast.operators.papers.throughput_lstm.network import fit_lstm
from threadpoolctl import threadpool_limits

from .ports import errors, month, read_ports, show, year_from
from .year_ahead import peer_forecast

FLOWS = ["export", "import"]
TEST_YEAR = month("2024-08")


def lstm(port: PortPanel, flows: list[str], origin: int, as_published: bool = False) -> np.ndarray:
    return np.exp(fit_lstm(port.before(origin), flows, as_published).forecast(port, origin, YEAR)).T


def forecasts(port: PortPanel, origin: int) -> dict[str, np.ndarray]:
    """Each as [flow, month]."""
    bare, default = replace(port, indicators={}), TASK.create("combination")
    return {
        "SARIMA": np.array([peer_forecast("airline", port, flow, origin) for flow in FLOWS]),
        "as published, indicators": lstm(port, FLOWS, origin, as_published=True),
        "as published, none": lstm(bare, FLOWS, origin, as_published=True),
        "lstm, indicators": lstm(port, FLOWS, origin),
        "lstm, none": lstm(bare, FLOWS, origin),
        "lstm, none, flows apart": np.vstack([lstm(bare, [flow], origin) for flow in FLOWS]),
        "combination": np.array([year_from(default, port, f, origin).months[:, MEDIAN] for f in FLOWS]),
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=4)
    origins, ports = TEST_YEAR - YEAR * np.arange(parser.parse_args().years), read_ports()
    rows = pd.DataFrame(
        {"port": site, "flow": flow, "origin": origin, "model": name}
        | errors(forecast, ports[site].flows[flow].at(origin + np.arange(YEAR)))
        for site in ("Long Beach", "Houston")
        for origin in origins.tolist()
        for name, both in forecasts(ports[site], origin).items()
        for flow, forecast in zip(FLOWS, both, strict=True)
    )
    for score in ("MAPE", "MAE", "RMSE"):
        table = rows[rows["origin"] == TEST_YEAR].pivot_table(score, "model", ["port", "flow"], sort=False)
        show(f"{score}, August 2024 to July 2025", table)
    show(
        f"MAPE over {len(origins)} years", rows.pivot_table("MAPE", "model", ["port", "flow"], margins=True, sort=False)
    )


if __name__ == "__main__":
    with threadpool_limits(1), using_threads(1):
        main()
