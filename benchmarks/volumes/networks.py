"""The three real networks, as the volumes job sees them."""

from typing import Any, NamedTuple

import pandas as pd
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.jobs.volumes.settings import VolumeSettings

from ..data import data_folder

Records = dict[str, list[dict[str, Any]]]


class Network(NamedTuple):
    file: str
    timezone: str
    test_from: str
    until: str = "2100"

    def earlier(self, days: int) -> "Network":
        """With the days before the test span in its place."""
        since = pd.Timestamp(self.test_from) - pd.Timedelta(days=days)
        return self._replace(test_from=str(since.date()), until=self.test_from)

    def volumes(self) -> pd.DataFrame:
        """`node, time, volume`, on the local clock."""
        rows = pd.read_csv(data_folder() / self.file, dtype={"node": str})
        if "Center" in rows:
            time = pd.to_datetime(rows["Date"]) + pd.to_timedelta(rows["Hour"], "h")
            rows = pd.DataFrame({"node": rows["Center"], "time": time, "volume": rows["Quantity"]})
        return rows.assign(time=pd.to_datetime(rows["time"])).loc[lambda rows: rows["time"] < self.until]

    def table(self) -> pd.DataFrame:
        """Hours by nodes, with absent hours as zero."""
        return self.volumes().pivot(index="time", columns="node", values="volume").asfreq("h").fillna(0)

    def instant(self, time: str | pd.Timestamp) -> int:
        return int(pd.Timestamp(time, tz=self.timezone).timestamp())

    def playback(self, horizon: int = 48, model: str | None = None, **more: Any) -> Playback:
        """`more` holds records of other kinds."""
        return playback_of({"volumes": records_of(self.volumes()), **more}, self.timezone, horizon, model)


SORTING = Network("sorting-network/hourly.csv", "Asia/Shanghai", "2023-11-27")
BENGALURU = Network("bengaluru-metro/september.csv", "Asia/Kolkata", "2025-09-24")
JERSEY_CITY = Network("jersey-city-bikes/hourly.csv", "America/New_York", "2016-07-25")
NETWORKS = {"sorting": SORTING, "bengaluru": BENGALURU, "jersey-city": JERSEY_CITY}
# The month in which a line opened.
BENGALURU_AUGUST = BENGALURU._replace(file="bengaluru-metro/august.csv", test_from="2025-08-11")


def records_of(volumes: pd.DataFrame) -> list[dict[str, Any]]:
    return volumes.astype({"time": str}).to_dict("records")


def playback_of(records: Records, timezone: str, horizon: int, model: str | None = None) -> Playback:
    settings = SiteSettings(
        timezone=timezone,
        absent="zero",
        models={"volumes": model} if model else {},
        volumes=VolumeSettings(horizon=horizon),
    )
    return Playback("network", record_rows(records, "network").sites["network"], settings, ["volumes"])


def wape(rows: pd.DataFrame, column: str = "forecast") -> float:
    return 100 * (rows[column] - rows["actual"]).abs().sum() / rows["actual"].sum()


def wape_of_all(rows: pd.DataFrame, table: pd.DataFrame) -> float:
    """Over every hour and node of the table. A node has no forecast before its first record, which counts as zero."""
    total = table.to_numpy().sum()
    return 100 * ((rows["forecast"] - rows["actual"]).abs().sum() + total - rows["actual"].sum()) / total
