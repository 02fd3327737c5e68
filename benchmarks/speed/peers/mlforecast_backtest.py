"""A user's whole script: the sorting network's file in, and mlforecast's cross-validation out, refitted daily."""

import sys

import pandas as pd

from ...volumes.peer import long_table, peer_forecaster

LEADS, ORIGINS = 24, 96


def main(source: str, target: str) -> None:
    rows = pd.read_csv(source)
    rows["time"] = pd.to_datetime(rows["Date"]) + pd.to_timedelta(rows["Hour"], "h")
    table = rows.pivot(index="time", columns="Center", values="Quantity").asfreq("h").fillna(0)
    # It needs outcomes for every lead, so the hours after the data's end are filled, and then left out.
    padded = table.reindex(pd.date_range(table.index[0], periods=len(table) + LEADS - 1, freq="h"), fill_value=0)
    found = peer_forecaster(threads=-1).cross_validation(long_table(padded), ORIGINS, LEADS, step_size=1, refit=24)
    found[found["ds"] <= table.index[-1]].rename(columns={"y": "actual"}).to_csv(target, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
