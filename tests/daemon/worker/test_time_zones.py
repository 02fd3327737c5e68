"""A site's time zone, through real workers."""

import json
import signal
import time
from datetime import datetime
from zoneinfo import ZoneInfo

from tests.support.services import wait_until

ZONE = "Asia/Shanghai"


def hours(numbers):
    """Volumes without an offset, for the hours that start this many after the present one."""
    now = int(time.time()) // 3600 * 3600
    starts = (datetime.fromtimestamp(now + 3600 * number, ZoneInfo(ZONE)) for number in numbers)
    return [{"site": "s", "node": "a", "time": f"{start:%Y-%m-%d %H:%M}", "volume": 100} for start in starts]


def inspected(deployment):
    done = deployment.run("state", "inspect", "--json")
    assert done.returncode == 0, done.stderr
    (row,) = (row for row in json.loads(done.stdout) if row["kind"] == "volumes")
    return row["records"], row["last"], row["digest"]


def test_a_zone_that_goes_missing_changes_and_returns_costs_no_record(deployment):
    def stored_zone():
        return deployment.site("s").store.read("history/timezone", str, "")

    deployment.create_topics()
    deployment.configure(defaults__timezone=ZONE)
    deployment.send("volumes", [hours(range(-12, 0))])
    worker = deployment.start_worker()
    deployment.wait_stored("s", "volumes", 12)
    before = inspected(deployment)
    worker.end(signal.SIGTERM)

    deployment.configure(defaults__timezone="UTC")
    assert inspected(deployment) == before
    with open(deployment.config, "r+") as config:
        lines = [line for line in config if "timezone" not in line]
        config.truncate(config.seek(0))
        config.writelines(lines)
    worker = deployment.start_worker()
    deployment.send("sites", [{"site": "s", "country": "CN"}])
    deployment.wait_stored("s", "sites", 1)
    assert inspected(deployment) == before

    deployment.send("sites", [{"site": "s", "timezone": "UTC"}])
    wait_until(lambda: stored_zone() == "UTC", deployment.logs)
    assert inspected(deployment)[0] == 12
    assert f"from {ZONE} to UTC" in worker.log
    deployment.send("sites", [{"site": "s", "timezone": ZONE}])
    wait_until(lambda: stored_zone() == ZONE, deployment.logs)
    assert inspected(deployment) == before
    assert deployment.read("rejected") == []


def test_a_first_start_rejects_only_what_is_in_the_future_in_the_zone_that_was_sent_before(deployment):
    deployment.create_topics()
    # The zone's record waits behind other sites', so that the volumes overtake it.
    others = [[{"site": "other", "absent": "zero"}] * 5000] * 40
    deployment.send("sites", [*others, {"site": "s", "timezone": ZONE}], partition=0)
    deployment.send("volumes", [hours([*range(-12, 0), 3])])
    deployment.start_worker()
    (rejection,) = deployment.wait_for("rejected", len)
    assert rejection["reason"] == f"`time` is in the future (the site's time zone is {ZONE})"
    assert rejection["origin"]["place"] == 12
    deployment.wait_stored("s", "volumes", 12)
    assert len(deployment.read("rejected")) == 1
