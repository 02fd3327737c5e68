"""A peer's script for days' totals: weeks_ahead.py PEER FILE OUT COUNTRY HORIZON NODES

Each peer has the country's holidays and all cores. It ends by printing the wall and CPU seconds of its models alone.
"""

import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import holidays
import numpy as np
import pandas as pd

# From days by nodes, the coming days and the holidays, the rows of a forecast.
Peer = Callable[[pd.DataFrame, pd.DatetimeIndex, pd.Series], pd.DataFrame]


def mlforecast() -> Peer:
    """Without intervals, since its conformal ones would fit the trees again."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMean, SeasonalRollingMean
    from mlforecast.target_transforms import LocalRobustScaler

    def forecast(past: pd.DataFrame, ahead: pd.DatetimeIndex, days_off: pd.Series) -> pd.DataFrame:
        rows = past.interpolate(limit_area="inside").ffill().melt(ignore_index=False).dropna().reset_index()
        model = MLForecast(
            {"forecast": LGBMRegressor(objective="l1", n_estimators=400, learning_rate=0.05, verbose=-1)},
            freq="D",
            lags=[1, 2, 3, 7, 14, 364],
            lag_transforms={1: [RollingMean(7, 1)], 7: [SeasonalRollingMean(7, 4, 1)]},
            date_features=["dayofweek", "dayofyear"],
            target_transforms=[LocalRobustScaler("iqr")],
            num_threads=os.cpu_count() or 1,
        )
        rows["holiday"] = rows["time"].isin(days_off.index)
        model.fit(rows, id_col="series", time_col="time", target_col="value", static_features=[], dropna=False)
        future = pd.DataFrame(model.make_future_dataframe(len(ahead)))
        future["holiday"] = future["time"].isin(days_off.index)
        return pd.DataFrame(model.predict(len(ahead), X_df=future))

    return forecast


def prophet() -> Peer:
    import prophet  # noqa: F401  # Before the clock starts, and the pool's processes inherit it.

    def forecast(past: pd.DataFrame, ahead: pd.DatetimeIndex, days_off: pd.Series) -> pd.DataFrame:
        named = pd.DataFrame({"ds": days_off.index, "holiday": days_off.array, "lower_window": -1, "upper_window": 1})
        with ProcessPoolExecutor() as pool:
            return pd.concat(pool.map(partial(_prophet_of_node, ahead, named), (past[node] for node in past)))

    return forecast


def _prophet_of_node(ahead: pd.DatetimeIndex, named: pd.DataFrame, past: pd.Series) -> pd.DataFrame:
    from prophet import Prophet

    model = Prophet(seasonality_mode="multiplicative", holidays=named)
    model.fit(pd.DataFrame({"ds": past.index, "y": past.array}).dropna())
    found = model.predict(pd.DataFrame({"ds": ahead}))
    columns = {"time": found["ds"], "forecast": found["yhat"], "low": found["yhat_lower"], "high": found["yhat_upper"]}
    return pd.DataFrame({"series": past.name, **columns})


def chronos() -> Peer:
    """The nodes are one task, so they share one row for the holidays, where tasks of their own would each need one."""
    from chronos import Chronos2Pipeline

    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")

    def forecast(past: pd.DataFrame, ahead: pd.DatetimeIndex, days_off: pd.Series) -> pd.DataFrame:
        task = {
            "target": past.to_numpy("float32").T,
            "past_covariates": {"holiday": past.index.isin(days_off.index).astype(float)},
            "future_covariates": {"holiday": ahead.isin(days_off.index).astype(float)},
        }
        quantiles = pipeline.predict_quantiles([task], len(ahead), [0.5, 0.1, 0.9])[0][0]
        index = pd.MultiIndex.from_product([past.columns, ahead], names=["series", "time"])
        return pd.DataFrame(np.reshape(quantiles.numpy(), (-1, 3)), index, ["forecast", "low", "high"]).reset_index()

    return forecast


def main(name: str, source: str, out: str, country: str, horizon: str, nodes: str) -> None:
    forecast = {"mlforecast": mlforecast, "Prophet": prophet, "Chronos-2": chronos}[name]()
    rows = pd.read_csv(source, parse_dates=["time"]).rename(columns={"node": "series"})
    past = rows.pivot(index="time", columns="series", values="volume").asfreq("D").iloc[:, : int(nodes)]
    ahead = pd.date_range(past.index[-1], periods=int(horizon) + 1)[1:]
    named = holidays.country_holidays(country, years=range(past.index[0].year, ahead[-1].year + 1))
    began, used = time.monotonic(), sum(os.times()[:4])
    found = forecast(past, ahead, pd.Series(list(named.values()), pd.to_datetime(list(named))))
    print(time.monotonic() - began, sum(os.times()[:4]) - used)
    found.to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
