"""The best of the peers: one LightGBM over all nodes, through mlforecast."""

import pandas as pd
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean, SeasonalRollingMean, SeasonalRollingQuantile
from mlforecast.target_transforms import LocalStandardScaler


def peer_forecaster(threads: int = 1) -> MLForecast:
    trees = LGBMRegressor(objective="l1", n_estimators=400, learning_rate=0.05, n_jobs=threads, verbose=-1)
    week = {"season_length": 24, "window_size": 7, "min_samples": 1}
    return MLForecast(
        {"forecast": trees},
        freq="h",
        lags=[1, 2, 3, 23, 24, 25, 48, 168],
        lag_transforms={
            1: [RollingMean(3), RollingMean(24)],
            24: [SeasonalRollingMean(**week), SeasonalRollingQuantile(0.5, **week)],
        },
        date_features=["hour", "dayofweek"],
        target_transforms=[LocalStandardScaler()],
    )


def long_table(table: pd.DataFrame) -> pd.DataFrame:
    """From hours by nodes to mlforecast's columns."""
    return table.rename_axis(index="ds", columns="unique_id").melt(value_name="y", ignore_index=False).reset_index()
