import json
from datetime import UTC, datetime

import pytest
from quaycast.daemon.errors import UserError
from quaycast.daemon.inputs.decoders import input_decoders
from quaycast.daemon.settings import load_settings

from tests.support.messages import Message

TIME = datetime(2024, 1, 1, 5, tzinfo=UTC)
MOVES_INPUT = """
[[inputs]]
topic = "theirs"
kind = "moves"
site_from_key = true
fields = { time = "done", container = "unit.number", kind = "op" }
codes = { kind = { UNL = "discharge" } }
"""
SCANS_INPUT = """
site = "hub"
[[inputs]]
topic = "{topic}"
kind = "volumes"
records = "scans"
fields = {{ id = "scan", node = "depot", time = "at" }}
constants = {{ volume = 1 }}
"""


def decode(tmp_path, config, *values, key=b"north"):
    (tmp_path / "quaycast.toml").write_text(config)
    decoder = input_decoders(load_settings(tmp_path / "quaycast.toml"))["theirs"]
    records = [Message(n, key, value) for n, value in enumerate(values)]
    return decoder.decode(0, records, None)["moves"]


def test_nested_fields_codes_and_the_site_in_the_key(tmp_path):
    theirs = json.dumps({"done": TIME.isoformat(), "unit": {"number": "ABCU1"}, "op": "UNL", "vehicle": "A1"}).encode()
    decoded = decode(tmp_path, MOVES_INPUT, theirs, b'{"unit": 3}', b"{")
    (move,) = decoded.sites["north"].select(["time", "container", "kind", "vehicle"]).to_pylist()
    assert move == {"time": TIME.timestamp(), "container": "ABCU1", "kind": "discharge", "vehicle": "A1"}
    assert sorted(rejection.content for rejection in decoded.rejections) == [b"{", b'{"unit": 3}']


def test_scans_without_an_id_are_refused(tmp_path):
    with pytest.raises(UserError, match="single scans need"):
        decode(tmp_path, SCANS_INPUT.format(topic="theirs").replace('id = "scan", ', ""))


def test_scans_and_five_minute_counts_on_two_topics_are_summed_with_none_counted_twice(deployment):
    topic, start = f"{deployment.settings.topic_prefix}scans", int(TIME.timestamp())
    with open(deployment.config, "a") as config:
        config.write(SCANS_INPUT.format(topic=topic))
    with deployment.admin() as client:
        client.create_topics({topic: {"num_partitions": 1, "replication_factor": 1}})
    deployment.create_topics()
    scans = {"depot": "scanned", "scans": [{"scan": n, "at": start + 600 * (n // 2)} for n in range(12)]}
    counts = [{"node": "counted", "time": start + 300 * n, "volume": 10} for n in range(12)]
    deployment.send("scans", [scans, scans])
    deployment.send("volumes", counts * 2)
    deployment.start_worker()
    deployment.wait_for("node-forecasts", lambda messages: len(messages) >= 2)
    site = deployment.site("hub")
    site.update(0)
    hours = site.runners["volumes"].start().job.actuals(0)
    assert dict(zip(hours["series"], hours["actual"], strict=True)) == {"counted": 120, "scanned": 12}


def test_feed_sends_a_large_route_plan_in_parts(deployment):
    file = deployment.folder / "routes.csv"
    rows = [f"origin-{a},destination-{b},1,2024-01-01" for a in range(160) for b in range(160)]
    file.write_text("\n".join(["origin,destination,volume,valid_from", *rows]))
    assert deployment.run("feed", file, "--site", "s").returncode == 0
    assert len(parts := deployment.read("routes")) > 1
    assert max(len(json.dumps(part)) for part in parts) < 1_000_000
    deployment.start_worker().wait_ready()
    (plan,) = deployment.site("s").history.facts["routes"].read().to_pylist()
    assert len(plan["routes"]) == len(rows)
