"""The daemon from outside: real processes, a real Redis and a broker."""

import json
import random
import re
import secrets
import signal
from datetime import UTC, datetime

import psutil
import pytest
from kafka import KafkaProducer
from quaycast.daemon.kafka.clients import client_options
from quaycast.daemon.simulator.terminal import simulate_terminal
from quaycast.operators.core.inspection import describe_history
from quaycast.state.keys import Keys, partition_of

from tests.support.deployment import latest
from tests.support.services import wait_until
from tests.support.sites import Bench, volumes

MEASURES = ("nodes", "degree", "clustering", "communities")


def measures(messages):
    return {(m["network"], m["time"]): [m[name] for name in MEASURES] for m in latest(messages).values()}


def unstamped(messages):
    return {key: message | {"id": "", "revision": 0} for key, message in latest(messages).items()}


def test_real_files_through_kafka_give_the_same_final_results_as_a_replay(deployment, real_data):
    worker, out, replayed = deployment.start_worker(), deployment.folder / "replay", {}
    columns = ["--column", "node=Center", "--column", "time=Date+Hour", "--column", "volume=Quantity"]
    for file, options, since in (
        ("sorting-network/hourly.csv", ["--site", "sorting", *columns, "--absent", "zero"], "2023-11-30T20:00"),
        ("tianjin-moves/moves.csv", ["--site", "tianjin"], "2000-01-01"),
    ):
        arguments = [real_data / file, *options, "--timezone", "Asia/Shanghai"]
        for done in (
            deployment.run("feed", *arguments),
            deployment.run("replay", *arguments, "--from", since, "--out", out),
        ):
            assert done.returncode == 0, done.stderr
        for topic in ("node-forecasts", "complexity", "workload"):
            path = out / f"{topic}.jsonl"
            messages = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
            replayed.setdefault(topic, []).extend(messages)

    def last_forecasts(messages):
        origins = {m["site"]: m["origin"] for m in sorted(messages, key=lambda m: m["origin"])}
        return unstamped(m for m in messages if m["origin"] == origins[m["site"]])

    def windows(messages):
        """Each window had a forecast while it was the newest, which it never was in a backlog."""
        last = max((m["time"] for m in messages), default=None)
        then = {"forecast": None, "drivers": None, "model": None}
        return unstamped(m if m["time"] == last else m | then for m in messages)

    forecasts, classed = last_forecasts(replayed["node-forecasts"]), windows(replayed["complexity"])
    assert sum(forecast["site"] == "sorting" for forecast in forecasts.values()) == 57
    assert len(classed) == 2 * 186
    deployment.wait_for("node-forecasts", lambda messages: last_forecasts(messages) == forecasts)
    deployment.wait_for("complexity", lambda messages: windows(messages) == classed)
    shifts = last_forecasts(replayed["workload"])
    assert len(shifts) == 1
    deployment.wait_for("workload", lambda messages: last_forecasts(messages) == shifts)
    tailed = [json.loads(line) for line in deployment.run("tail", "complexity").stdout.splitlines()]
    assert {(m["network"], m["class"]) for m in tailed} >= {("quay", "idle"), ("quay", "high"), ("yard", "high")}
    assert deployment.read("rejected") == []
    assert 'quaycast_records_total{kind="moves"} 4198' in worker.get("/metrics")[1]
    assert worker.end(signal.SIGTERM) == 0


def test_any_order_and_keying_through_a_kill_and_a_second_worker_gives_the_same_result(deployment):
    moves = simulate_terminal(3, datetime(2025, 3, 3, tzinfo=UTC), 2)["moves"]
    calm = Bench(jobs=["complexity"])
    calm.send("moves", moves)
    calm.wait()
    expected = measures(calm.publish("complexity"))
    shuffled = [move | {"site": "test"} for move in random.Random(0).sample(moves * 2, 2 * len(moves))]
    thirds = [[part[n : n + 20] for n in range(0, len(part), 20)] for part in (shuffled[n::3] for n in range(3))]

    deployment.create_topics()
    first = deployment.start_worker()
    deployment.send("moves", thirds[0])
    deployment.wait_for("complexity", bool)
    deployment.send("moves", thirds[1])
    first.end(signal.SIGKILL)
    again = deployment.start_worker().wait_ready()
    second = deployment.start_worker()
    deployment.send("moves", thirds[2])
    second.wait_ready()

    deployment.wait_for("complexity", lambda messages: measures(messages) == expected)
    (history,) = describe_history(calm.site)
    assert deployment.history() == {("test", "moves"): (len(moves), history["digest"])}
    shares = [re.findall(r"Assigned (\d+) input.*\[(.*)\]", worker.log)[-1] for worker in (again, second)]
    assert sorted((inputs, len(owned.split(","))) for inputs, owned in shares) == [("18", 1), ("18", 2)]


def test_bad_messages_are_rejected_with_their_origin_and_the_rest_go_on(deployment):
    deployment.create_topics()
    good = volumes("s", range(2))
    bad = [good[0] | {"volume": "lots"}, b'{"site": ', b'{"site": "\xff"}', None, good[0] | {"time": "2099-01-01"}]
    deployment.send("volumes", [good[:2], *bad, good[2:]], partition=1)
    deployment.send("by-site", [b"not ours"])
    deployment.start_worker()
    rejected = latest(deployment.wait_for("rejected", lambda messages: len(latest(messages)) == 6)).values()
    reasons = {m["origin"]["offset"]: m["reason"] for m in rejected if m["origin"]["topic"].endswith("volumes")}
    assert sorted(reasons) == [1, 2, 3, 4, 5]
    assert "in the future" in reasons[5]
    deployment.wait_stored("s", "volumes", 4)


def test_a_backlog_on_one_partition_is_not_taken_for_a_collapse(deployment):
    deployment.configure(defaults__absent="zero")
    deployment.create_topics()
    deployment.send("volumes", [volumes("s", range(72), "a")], partition=0)
    # Padding makes this partition take many fetches. The third stays empty.
    slow = [record | {"padding": "x" * 200_000} for record in volumes("s", range(72), "b")]
    deployment.send("volumes", slow, partition=1)
    deployment.start_worker()
    forecasts = deployment.wait_for("node-forecasts", lambda messages: len(messages) >= 2)
    assert {message["origin"] for message in forecasts} == {"2023-11-18T00:00:00+00:00"}
    assert forecasts[0]["forecast"] == forecasts[1]["forecast"]


def test_an_aborted_transaction_is_skipped_and_its_marker_does_not_block_readiness(deployment):
    deployment.create_topics()
    producer = KafkaProducer(**client_options(deployment.settings), transactional_id=deployment.settings.group)
    producer.init_transactions()
    for hours, end in ((range(3), producer.commit_transaction), (range(3, 9), producer.abort_transaction)):
        producer.begin_transaction()
        producer.send(deployment.settings.topic("volumes"), json.dumps(volumes("s", hours)).encode(), b"k").get()
        end()
    producer.close()
    deployment.start_worker().wait_ready()
    # Ready says that intake has forwarded all, and the owner may have yet to store it.
    deployment.wait_stored("s", "volumes", 6)


def test_without_redis_the_worker_waits_unready_and_loses_nothing(deployment, redis_server):
    redis_server.stop()
    worker = deployment.start_worker()
    wait_until(lambda: "Redis at" in worker.get("/readyz")[1], "the reason")
    assert (worker.get("/healthz")[0], worker.get("/readyz")[0]) == (200, 503)
    redis_server.start()
    worker.wait_ready()
    redis_server.stop()
    deployment.send("volumes", [volumes("s", range(5))])
    wait_until(lambda: worker.get("/readyz")[0] == 503, "the worker to notice")
    redis_server.start()
    deployment.wait_stored("s", "volumes", 10)


@pytest.mark.parametrize("fault", ["eviction", "compaction", "partitions"])
def test_an_unsafe_setup_is_refused_in_one_sentence_by_run_and_named_by_doctor(deployment, redis_server, fault):
    if fault == "eviction":
        redis_server.client().config_set("maxmemory-policy", "allkeys-lru")
    elif fault == "partitions":
        redis_server.client().hset(Keys(deployment.settings.group, 0).head, "partitions", 2)
    else:
        deployment.create_topic("by-site", {"cleanup.policy": "compact"})
    cure = {"eviction": "noeviction", "compaction": "cleanup.policy=delete", "partitions": "state export"}[fault]
    refused, doctor = deployment.run("run", "--port", 0), deployment.run("doctor")
    assert (refused.returncode, doctor.returncode) == (1, 1)
    assert "Traceback" not in refused.stderr
    assert cure in refused.stderr.splitlines()[-1]
    assert cure in doctor.stdout


def test_a_damaged_site_is_refused_alone_and_an_import_restores_it_with_what_came_since(deployment, redis_server):
    damaged, neighbour = next((a, b) for a in "abcd" for b in "efgh" if partition_of(a, 3) == partition_of(b, 3))
    export = deployment.folder / "backup.zip"
    worker = deployment.start_worker().wait_ready()
    deployment.send("volumes", [volumes(site, range(10)) for site in (damaged, neighbour)])
    for site in (damaged, neighbour):
        deployment.wait_stored(site, "volumes", 20)
    assert deployment.run("state", "export", export).returncode == 0
    assert worker.end(signal.SIGTERM) == 0
    key = Keys(deployment.settings.group, partition_of(damaged, 3)).site(damaged)
    redis_server.client().hset(key, "#", "9 0")

    worker = deployment.start_worker().wait_ready()
    deployment.send("volumes", [volumes(site, range(10, 12)) for site in (damaged, neighbour)])
    deployment.wait_for("node-forecasts", lambda ms: any(m["origin"].startswith("2023-11-15T12") for m in ms))
    assert f"Site '{damaged}' is refused: its state has format 9" in worker.log
    inspected = deployment.run("state", "inspect", "--json")
    assert (inspected.returncode, json.loads(inspected.stdout)[0]["records"]) == (1, 24)

    assert deployment.run("state", "import", export, "--site", damaged).returncode == 0
    deployment.wait_stored(damaged, "volumes", 24)
    assert deployment.run("state", "drop", neighbour, "--yes").returncode == 0
    redis_server.client().flushall()
    wait_until(lambda: list(deployment.state().site_names()) == [damaged], "the replay")
    assert "Redis has lost" in worker.log


def test_a_drop_frees_a_full_redis_and_the_other_sites_go_on(deployment, redis_server):
    worker, client = deployment.start_worker().wait_ready(), redis_server.client()
    capacities = [{"site": "large", "node": secrets.token_hex(90), "capacity": 1} for _ in range(30_000)]
    deployment.send("capacities", [capacities])
    deployment.wait_stored("large", "capacities", len(capacities))
    size = client.memory_usage(Keys(deployment.settings.group, partition_of("large", 3)).site("large"), 0)
    client.config_set("maxmemory", client.info()["used_memory_startup"] + size - 10**5)
    deployment.send("volumes", [volumes(site, range(3)) for site in ("large", "small")])
    wait_until(lambda: "maxmemory" in worker.get("/readyz")[1], "Redis to be full")
    dropped = deployment.run("state", "drop", "large", "--yes")
    assert dropped.returncode == 0, dropped.stderr
    deployment.wait_stored("small", "volumes", 6)
    assert list(deployment.state().site_names()) == ["small"]


def test_models_are_trained_in_another_process_and_steered_by_commands(deployment):
    deployment.configure(defaults__training=True, defaults__models__volumes="boosted")
    deployment.start_worker().wait_ready()
    deployment.send("volumes", [volumes("s", range(24 * 21))])

    def newest_model(messages):
        return messages and max(messages, key=lambda message: message["revision"])["model"]

    def shown():
        return json.loads(deployment.run("models", "show", "s", "volumes", "--json").stdout)[0]

    deployment.wait_for("node-forecasts", lambda messages: newest_model(messages) == "boosted@1")
    assert deployment.run("models", "retrain", "s", "volumes").returncode == 0
    wait_until(lambda: len(shown()["notes"]) == 2, "the second challenge")
    assert deployment.run("models", "rollback", "s", "volumes").returncode == 0
    deployment.wait_for("node-forecasts", lambda messages: newest_model(messages) == "blend")
    assert shown()["pinned"]
    refused = deployment.run("models", "pin", "s", "volumes", 9)
    assert (refused.returncode, refused.stderr) == (1, "quaycast: Not done: volumes has no version 9; it has 0, 1.\n")


def test_a_trainer_slower_than_its_schedule_delays_no_forecast_and_gets_no_company(deployment):
    deployment.configure(defaults__training=True, defaults__models__volumes="boosted")
    worker = deployment.start_worker().wait_ready()

    def trainers():
        return [
            child for child in psutil.Process(worker.process.pid).children() if "spawn_main" in str(child.cmdline())
        ]

    deployment.send("volumes", [volumes("s", range(24 * 14))])
    (trainer,) = wait_until(trainers, "the trainer", pause=0.02)
    trainer.suspend()
    # Each step is longer than the schedule.
    for day, origin in ((18, "2023-12-03T00"), (22, "2023-12-07T00")):
        deployment.send("volumes", [volumes("s", range(24 * (day - 4), 24 * day))])
        results = deployment.wait_for("node-forecasts", lambda ms, at=origin: any(at in m["origin"] for m in ms))
        assert ({m["model"] for m in results}, trainers(), worker.get("/readyz")[0]) == ({"blend"}, [trainer], 200)
    trainer.resume()
    deployment.wait_for("node-forecasts", lambda messages: any(m["model"] == "boosted@1" for m in messages))


def test_a_second_feed_keeps_the_settings_that_it_does_not_mention(deployment):
    file = deployment.folder / "volumes.csv"
    file.write_text("node,time,volume\na,2024-01-01 08:00,5\n")
    for options in (["--absent", "zero"], ["--timezone", "Asia/Seoul"]):
        assert deployment.run("feed", file, "--site", "s", *options).returncode == 0
    assert deployment.read("sites")[-1] == [{"site": "s", "absent": "zero", "timezone": "Asia/Seoul"}]
