"""The public ports, read as the job reads them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from quaycast.operators.forecasting.base import Artifact
from quaycast.operators.forecasting.covariates import Covariates
from quaycast.operators.forecasting.models.monthly.base import FlowForecast, MonthlyForecaster
from quaycast.operators.forecasting.models.monthly.panel import YEAR, Flow, PortPanel, Releases

from ..data import data_folder


def month(text: str) -> int:
    return int(np.datetime64(text, "M").astype(int))


def read_ports() -> dict[str, PortPanel]:
    indicators = {
        name: Releases(rows["month"].to_numpy() + 2, rows["value"].to_numpy())
        for name, rows in _read("indicators.csv").groupby("name")
    }
    flows: dict[str, dict[str, Flow]] = {}
    for (site, flow), rows in _read("throughput.csv").groupby(["site", "flow"]):
        teu = rows.set_index("month")["teu"].reindex(range(rows["month"].min(), rows["month"].max() + 1))
        flows.setdefault(site, {})[flow] = Flow(int(teu.index[0]), teu.to_numpy(float))
    return {
        site: replace(PortPanel.of_flows(each), indicators=indicators, country="KR" if site == "Busan" else "US")
        for site, each in flows.items()
    }


def year_from(
    forecaster: MonthlyForecaster, port: PortPanel, flow: str, origin: int, artifact: Artifact | None = None
) -> FlowForecast:
    history = port.before(origin).of_series(np.array([port.names.index(flow)]))
    return forecaster.predict(artifact or {}, history, Covariates(), YEAR).flows[0]


def errors(forecast: np.ndarray, actual: np.ndarray) -> dict[str, float]:
    error = forecast - actual
    return {
        "MAPE": 100 * np.abs(error / actual).mean(),
        "MAE": np.abs(error).mean(),
        "RMSE": np.sqrt((error**2).mean()),
    }


def show(title: str, table: pd.DataFrame | pd.Series, decimals: int = 2) -> None:
    print(f"\n{title}\n{table.round(decimals).to_string()}", flush=True)


def _read(name: str) -> pd.DataFrame:
    rows = pd.read_csv(data_folder() / "ports" / name)
    return rows.assign(month=rows["month"].map(month)).sort_values("month")
