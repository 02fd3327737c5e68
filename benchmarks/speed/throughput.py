"""A year ahead for 200 simulated flows of 6 to 25 years, beside statsforecast, each on one thread."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from quaycast.daemon.simulator.port import simulate_port
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.forecasting.models.monthly.panel import YEAR
from threadpoolctl import threadpool_limits

from tests.support.sites import Bench

from .commands import run
from .ratio import Figure, Ratio, apart, cpu_seconds

_FLOWS, _SHORTEST_YEARS, _LONGEST_YEARS = 200, 6, 25
_PEER = "statsforecast's AutoETS and AutoTheta"
_END, _NEW_MONTH = datetime(2025, 2, 1, tzinfo=UTC), "2025-01"


def simulated_flows() -> pd.DataFrame:
    """Three flows for each port, and a length for each port."""
    lengths = np.random.default_rng(0).integers(_SHORTEST_YEARS * YEAR, _LONGEST_YEARS * YEAR + 1, _FLOWS // 3 + 1)
    ports = (pd.DataFrame(simulate_port(seed, _END, months)["throughput"]) for seed, months in enumerate(lengths))
    rows = pd.concat(port.assign(port=f"p{seed}", flow=f"p{seed} " + port["flow"]) for seed, port in enumerate(ports))
    return rows.loc[rows["flow"].isin(rows["flow"].unique()[:_FLOWS])]


def throughput() -> list[Ratio | Figure]:
    rows = simulated_flows()
    theirs, work = apart(_peer, rows), f"{_FLOWS} flows, a year ahead"
    (one_site, *steps), many_sites = apart(_one_site, rows), apart(_a_site_for_each_port, rows)
    with TemporaryDirectory() as folder:
        rows.drop(columns="port").to_csv(Path(folder) / "throughput.csv", index=False)
        whole = run("forecast throughput.csv --country US --out forecast.csv", Path(folder), {})
    names = ("a new month of all flows", "the last month of one flow revised", "one of five years before revised")
    return [
        Ratio(f"{work}, at one site", _PEER, one_site, theirs, 1),
        Ratio(f"{work}, at {rows['port'].nunique()} sites", _PEER, many_sites, theirs, 1),
        Figure(f"{work}, by the whole command", "{:.1f} s and {:.0f} MB".format(*whole)),
        *(Figure(f"At that one site, {name}", f"{each:.2f} s") for name, each in zip(names, steps, strict=True)),
    ]


@threadpool_limits.wrap(1)
def _peer(rows: pd.DataFrame) -> float:
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS, AutoTheta

    long = pd.DataFrame({"unique_id": rows["flow"], "ds": pd.to_datetime(rows["month"]), "y": rows["teu"]})
    peer = StatsForecast([AutoETS(season_length=YEAR), AutoTheta(season_length=YEAR)], freq="MS")
    return cpu_seconds(lambda: peer.forecast(df=long, h=YEAR, level=[50, 80, 95]))


@threadpool_limits.wrap(1)
def _one_site(rows: pd.DataFrame) -> list[float]:
    """The first forecasts, and then what news costs a site that is a month behind."""
    behind, is_new = _site(), rows["month"] == _NEW_MONTH
    first = cpu_seconds(partial(_publish, _site(), rows))
    _publish(behind, rows.loc[~is_new])
    one = rows.loc[rows["flow"] == rows["flow"].iloc[0]].assign(teu=lambda own: own["teu"] * 1.01)
    news = (rows.loc[is_new], one.iloc[[-1]], one.iloc[[-5 * YEAR]])
    return [first, *(cpu_seconds(partial(_publish, behind, each)) for each in news)]


@threadpool_limits.wrap(1)
def _a_site_for_each_port(rows: pd.DataFrame) -> float:
    return cpu_seconds(lambda: [_publish(_site(), port) for _, port in rows.groupby("port")])


def _site() -> Bench:
    return Bench(SiteSettings(country="US"), jobs=["throughput"])


def _publish(site: Bench, rows: pd.DataFrame) -> None:
    """From JSON to the messages of those flows."""
    assert not site.send("throughput", rows.drop(columns="port").to_dict("records"))
    assert len(site.publish("throughput-forecasts")) == rows["flow"].nunique()
