"""Moves to classed windows on Quix Streams: a tumbling window, in RocksDB with a changelog topic."""

import sys
import time
from datetime import datetime

from quixstreams import Application
from quixstreams.dataframe.windows import Collect

from .windows import GRACE_SECONDS, WINDOW_SECONDS, classed

kafka, _, group, prefix, folder = sys.argv[1:]
app = Application(kafka, consumer_group=group, auto_offset_reset="earliest", state_dir=folder, loglevel="WARNING")
moves = app.topic(
    f"{prefix}moves", timestamp_extractor=lambda move, *_: int(datetime.fromisoformat(move["time"]).timestamp() * 1000)
)
windows = app.dataframe(moves).tumbling_window(WINDOW_SECONDS * 1000, GRACE_SECONDS * 1000).agg(moves=Collect()).final()
results = windows.apply(lambda it: classed(it["moves"][0]["site"], it["start"] / 1000, it["moves"]), expand=True)
# With the time of their windows, results would be past the topic's retention.
results.set_timestamp(lambda *_: time.time_ns() // 10**6).to_topic(app.topic(f"{prefix}complexity"))
app.run()
