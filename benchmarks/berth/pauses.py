"""The stoppages and silences that the berth job reports on the Tianjin log, with calls made from that log."""

import csv
import json
from collections import defaultdict

import pandas as pd
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.lineup.estimates import TICK

from ..data import data_folder

# Between a ship's berthing and its first move, and between its last move and its departure.
_MARGIN = pd.Timedelta(minutes=30)


def tianjin() -> Playback:
    with (data_folder() / "tianjin-moves" / "moves.csv").open(encoding="utf-8") as file:
        moves = [{name: value for name, value in row.items() if value} for row in csv.DictReader(file)]
    times = defaultdict(list)
    for move in moves:
        times[move["call"]].append(pd.Timestamp(move["time"]))
    calls = [
        {"call": call, "arrival": str(min(made) - _MARGIN), "departure": str(max(made) + _MARGIN)}
        | {"discharge_moves": len(made), "load_moves": 0}
        for call, made in times.items()
    ]
    tables = record_rows({"calls": calls, "moves": moves}, "tianjin").sites["tianjin"]
    return Playback("tianjin", tables, SiteSettings(timezone="Asia/Shanghai"), ["berth"])


def raised(playback: Playback) -> list[dict]:
    """Looks every five minutes, as the daemon does."""
    steps = playback.steps()
    messages = (one for now in range(steps[0] // TICK * TICK, steps[-1], TICK) for one in playback.publish(now))
    warnings = (json.loads(message.value) for message in messages if message.topic == "warnings")
    return [warning for warning in warnings if warning["status"] == "raised"]


def minutes_stood(playback: Playback, warning: dict) -> float:
    """From the start of a stoppage to that crane's next move, or of a silence to any, or else to the log's end."""
    start = int(pd.Timestamp(warning["from"]).timestamp())
    later = playback.site.history.facts["moves"].read(start + 1, columns=["time", "quay_crane"]).to_pandas()
    own = later.loc[(later["quay_crane"] == warning["subject"]) | (warning["kind"] == "silence"), "time"]
    return (min(own, default=later["time"].max()) - start) / 60


if __name__ == "__main__":
    log = tianjin()
    for each in raised(log):
        print(each["kind"], each["subject"], f"from {each['from']}: {minutes_stood(log, each):.0f} minutes")
