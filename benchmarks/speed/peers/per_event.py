"""Moves to classed windows on Faust as it comes: an event at a time, with one Redis call for each."""

import json
import sys
from collections import defaultdict
from datetime import datetime

import faust
from redis.asyncio import Redis

from .windows import GRACE_SECONDS, WINDOW_SECONDS, classed

kafka, redis_url, group, prefix, folder = sys.argv[1:]
app = faust.App(group, broker=f"kafka://{kafka}", datadir=folder, web_enabled=False, topic_disable_leader=True)
results = app.topic(f"{prefix}complexity")
redis = Redis.from_url(redis_url)
open_windows: dict[str, set[float]] = defaultdict(set)


@app.agent(app.topic(f"{prefix}moves", value_serializer="raw"))
async def measure(stream: faust.Stream[bytes]) -> None:
    async for value in stream:
        move = json.loads(value)
        site, time = move["site"], datetime.fromisoformat(move["time"]).timestamp()
        open_windows[site].add(start := time - time % WINDOW_SECONDS)
        await redis.hset(f"{site}:{start}", move["id"], value)
        for start in [start for start in open_windows[site] if start + WINDOW_SECONDS + GRACE_SECONDS <= time]:
            held = await redis.hvals(f"{site}:{start}")
            for result in classed(site, start, list(map(json.loads, held))):
                await results.send(key=site, value=result)
            await redis.delete(f"{site}:{start}")
            open_windows[site].remove(start)


faust.Worker(app, loglevel="warning").execute_from_commandline()
