"""The public ports, read as the job reads them."""

import numpy as np
import pandas as pd
from quaycast.operators.jobs.throughput.series import Indicator, Port, Series

from ..data import data_folder


def month(text: str) -> int:
    return int(np.datetime64(text, "M").astype(int))


def read_ports() -> dict[str, Port]:
    indicators = {
        name: Indicator(rows["month"].to_numpy() + 2, rows["value"].to_numpy())
        for name, rows in _read("indicators.csv").groupby("name")
    }
    ports: dict[str, Port] = {}
    for (site, flow), rows in _read("throughput.csv").groupby(["site", "flow"]):
        teu = rows.set_index("month")["teu"].reindex(range(rows["month"].min(), rows["month"].max() + 1))
        port = ports.setdefault(site, Port({}, indicators, "KR" if site == "Busan" else "US"))
        port.flows[flow] = Series(int(teu.index[0]), teu.to_numpy())
    return ports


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
