"""`forecast --live`, beside a running worker."""

import shlex
import signal
import time
from pathlib import Path

import pandas as pd
import pytest
from quaycast import forecast
from quaycast.daemon.errors import UserError
from quaycast.daemon.kafka.clients import read_topic
from quaycast.daemon.kafka.topics import ALL_TOPICS
from quaycast.daemon.redis import open_redis

from tests.docs.manual import commands
from tests.support.deployment import latest

pytestmark = pytest.mark.filterwarnings("ignore::quaycast.daemon.notebook.DataWarning")


def test_a_scenario_on_a_live_site_changes_and_publishes_nothing(deployment, monkeypatch):
    deployment.configure(defaults__volumes__rate_per_person=25, defaults__volumes__explain=True)
    worker, now = deployment.start_worker().wait_ready(), int(time.time()) // 3600 * 3600

    def records(hours):
        return [
            {"site": "north", "node": node, "time": now + 3600 * hour, "volume": size + hour % 24}
            for hour in hours
            for node, size in (("a", 300), ("b", 100))
        ]

    deployment.send("sites", [{"site": "north", "timezone": "Asia/Tokyo"}])
    deployment.send("volumes", [records(range(-240, -1))])
    origin = pd.Timestamp(now - 3600, unit="s", tz="Asia/Tokyo")
    deployment.wait_for("rosters", lambda found: sum(one["origin"] == origin.isoformat() for one in found) >= 2)
    # A running worker writes its own progress, which would hide a write of the command's.
    worker.end(signal.SIGTERM)
    redis, settings = open_redis(deployment.settings), deployment.settings

    def everything():
        # Partitions are read in no fixed order.
        topics = {name: sorted(read_topic(settings, settings.topic(name))) for name in ALL_TOPICS}
        # That a worker was at work expires by itself.
        return {key: redis.dump(key) for key in redis.scan_iter() if not key.endswith(b":attended")}, topics

    before, live = everything(), {"live": "north", "config": deployment.config}
    told, staffed = (
        {one["node"]: one for one in latest(deployment.read(topic)).values() if one["origin"] == origin.isoformat()}
        for topic in ("node-forecasts", "rosters")
    )
    rows = forecast(**live, scenario=pd.DataFrame(), explain=True).set_index("series")
    assert (rows["difference"] == 0).all()
    assert rows.loc["a", "forecast"].tolist() == told["a"]["forecast"]
    assert {name: rows.loc["b", name].tolist() for name in told["b"]["parts"]} == told["b"]["parts"] != {}
    people = forecast(**live, roster=True).query("series == 'a'")["people"]
    assert people.tolist() == [shift["people"] for shift in staffed["a"]["shifts"]]
    assert forecast(pd.DataFrame(records([-1])), **live)["origin"].iloc[0] == origin + pd.Timedelta(hours=1)
    with pytest.raises(UserError, match="no site 'south'"):
        forecast(live="south", config=deployment.config)

    monkeypatch.chdir(deployment.folder)
    hour = f"{origin + pd.Timedelta(hours=5):%F %H:%M}"
    Path("what-if.csv").write_text(f"name,from,to,node,factor,send_to\nflood,{hour},{hour[:-2]}59,a,0,b\n")
    (line,) = commands("live")
    done = deployment.run(*shlex.split(line)[1:], "--out", "rows.csv")
    assert done.returncode == 0, done.stderr
    moved = pd.read_csv("rows.csv").query("difference != 0")
    assert (moved["lead"].tolist(), moved["difference"].tolist()) == ([6, 6], pytest.approx([-310, 310], abs=25))
    assert everything() == before
