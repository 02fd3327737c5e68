"""The berth models' backtests on the Busan calls, beside LightGBM fitted once on the plain fields."""

import argparse

import pandas as pd
from lightgbm import LGBMRegressor
from quaycast.daemon.offline.backtest import backtest
from quaycast.operators.forecasting.metrics import score

from .busan import playback_of, read_calls

MOVES = ["discharge_moves", "load_moves", "shift_moves"]


def error_fitted_once(calls: list[dict[str, str]], since: str) -> float:
    table = pd.DataFrame(calls)
    arrival, inputs = pd.to_datetime(table["arrival"]), table[[*MOVES, "gross_tonnage"]].astype(float)
    inputs = inputs.assign(moves=inputs[MOVES].sum(axis=1), hour=arrival.dt.hour, weekday=arrival.dt.dayofweek)
    stays, is_past = (pd.to_datetime(table["departure"]) - arrival) / pd.Timedelta(hours=1), arrival < since
    peer = LGBMRegressor(objective="l1", n_estimators=300, learning_rate=0.04, n_jobs=1, verbose=-1)
    return (peer.fit(inputs[is_past], stays[is_past]).predict(inputs[~is_past]) - stays[~is_past]).abs().mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--history", default="2014", help="Leave out the calls before this date.")
    parser.add_argument("--since", default="2024-04-01", help="The first call scored.")
    parser.add_argument("--until", default="2026", help="Leave out the calls from this date on.")
    parser.add_argument("--models", nargs="+", default=["default", "rates", "lightgbm", "elm", "naive"])
    options = parser.parse_args()
    calls = [call for call in read_calls() if options.history <= call["arrival"] < options.until]
    print(f"LightGBM fitted once: MAE {error_fitted_once(calls, options.since):.2f} h")
    since = int(pd.Timestamp(options.since, tz="Asia/Seoul").timestamp())
    for model in options.models:
        scores = score(backtest(playback_of(calls, None if model == "default" else model), "berth", since))
        print(f"{model}: MAE {scores['mae']:.2f} h, {scores['coverage']:.1f}% covered", flush=True)


if __name__ == "__main__":
    main()
