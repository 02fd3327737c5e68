"""Each format's export opens whole. A file in `exports/` is never made again once its format is released."""

import json
import zipfile
from datetime import timedelta

import msgspec
import pytest
from quaycast.daemon.kafka.envelope import Label, rows_of
from quaycast.operators.core.arrow import pack, unpack
from quaycast.operators.core.inspection import as_stored, describe_history
from quaycast.operators.core.periods import DAY
from quaycast.operators.core.site import Site
from quaycast.operators.history.groups import members
from quaycast.operators.history.store import Store
from quaycast.operators.jobs.catalogue import JOBS
from quaycast.operators.records.kinds import KINDS
from quaycast.state.connection import connect
from quaycast.state.export import read_export
from quaycast.state.format import FORMAT, SEAL, StateError
from quaycast.state.keys import Keys
from quaycast.state.lease import Commit, Lease

from scripts.make_export import END, EXPORTS, SETTINGS, contents, send_update
from tests.support.messages import Message
from tests.support.sites import Bench


def opened(number):
    ((_, fields),) = read_export(EXPORTS / f"format-{number}.zip")
    bench = Bench(SETTINGS, jobs=[], now=int(END.timestamp()) + 60)
    bench.site = Site("test", SETTINGS, bench.now, fields, jobs=[])
    return bench


def assert_holds(site, expected):
    """A task that is newer than the export has no row in it, and the equipment's default model has since changed."""
    found = contents(site)
    models = [
        ["equipment", "blend", *row[2:]] if row[:2] == ["equipment", "workload"] else row for row in found["models"]
    ]
    if ["equipment", "workload"] not in [row[:2] for row in expected["models"]]:
        found["models"] = [row for row in models if row[0] != "workload"]
    assert found == expected


def digests(site):
    return {row["kind"]: row["digest"] for row in describe_history(site) if row["kind"] != "sites"}


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_an_export_opens_whole_and_its_trained_models_forecast(number):
    ((name, fields),) = read_export(EXPORTS / f"format-{number}.zip")
    now = (END + timedelta(minutes=1)).timestamp()
    site = Site(name, SETTINGS, now, fields)
    assert_holds(site, json.loads((EXPORTS / f"format-{number}.json").read_text("utf-8")))
    site.forget_published()
    results = [json.loads(message.value) for message in site.publish(now)]
    assert {result.get("model") for result in results} >= {"boosted@1", "elm@1", "arima-lightgbm@1"}
    assert all(len(site.runners[job].start().job.forecasts()) for job in JOBS.keys() - {"berth"})


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_an_exports_history_comes_back_from_another_zone(number):
    bench = opened(number)
    before = digests(bench.site)
    for zone in ("Pacific/Pago_Pago", "Asia/Kathmandu", "UTC"):
        assert bench.send("sites", {"timezone": zone}, offset=0) == []
        bench.wait(1)
    assert digests(bench.site) == before


def test_what_format_2_added_still_does_its_work():
    bench = opened(2)
    assert bench.site.store.read("sources", dict, {})["partitions"] == {"volumes": 0, "moves": None}
    assert "in the future" in bench.site.caught_up(bench.now)[0].reason
    bench.send("sites", {"timezone": "America/New_York"})
    history = bench.site.history
    spare = [row["valid_from"] for row in history.facts["capacities"].read().to_pylist() if row["node"] == "spare"]
    assert history.calendar.texts(spare) == [
        f"2025-03-{t}:00" for t in ("08T07:00:00-05", "08T12:00:00-05", "09T03:00:00-04")
    ]
    bench.now -= 3600
    assert "withdrawals" in bench.send("events", {"name": "a", "from": "2025-01-01", "to": "2025-01-02"})[0].reason


def test_what_format_3_added_still_does_its_work():
    bench = opened(3)
    history = bench.site.history
    days = history.days.read(end_day=int(END.timestamp()) // DAY - 300)
    assert list(zip(*days.select(["volume", "hours"]).to_pydict().values(), strict=True)) == [
        (70, None),
        (38, 19),
        (70, None),
        (34, 17),
    ]
    # In Kolkata, where its day was cut, this hour belongs to 13 February.
    assert (
        "already counts" in bench.send("volumes", {"node": "spare", "time": "2024-02-12T20:00Z", "volume": 1})[0].reason
    )
    assert len(members(history.facts["groups"].read())["coast"]) == 2
    assert history.facts["covariates"].read()["known_from"].null_count == 48
    assert history.facts["events"].read()["send_to"].drop_null()


def test_an_exported_record_still_knows_its_sources_versions():
    bench = opened(3)
    send_update(bench, "calls", "2", {"call": "merged", "vessel": "second", "planned_arrival": "2025-04-01T00:00"})
    send_update(bench, "calls", "2", {"call": "cancelled", "vessel": "second"})
    send_update(bench, "capacities", "2", {"node": "versioned", "capacity": 2})
    calls, capacities = (bench.site.history.facts[kind].read().to_pylist() for kind in ("calls", "capacities"))
    (call,) = (row for row in calls if row["vessel"] == "second")
    assert (call["call"], call["planned_arrival"]) == ("merged", (END + timedelta(4, hours=6)).timestamp())
    assert [row["capacity"] for row in capacities if row["node"] == "versioned"] == [3]


def as_in_format_2(rows):
    return rows.drop_columns(["factor", "volume", "send_to"])


def test_events_that_their_names_had_closed_get_factor_0_once(caplog):
    def factors(site):
        return dict(
            zip(*site.history.facts["events"].read(columns=["name", "factor"]).to_pydict().values(), strict=True)
        )

    expected = {"Depot CLOSURE": 0, "undisclosed promotion": 0, "shutdown": 0, "sale": None}
    events = [{"name": name, "from": "2025-01-01", "to": "2025-01-02"} for name in expected]
    bench = Bench(jobs=[])
    bench.send("events", events)
    assert set(factors(bench.site).values()) == {None}
    fields, block = bench.site.store.fields, "history/facts/events/0"
    fields[block] = pack(as_in_format_2(unpack(fields[block])))
    left_on_the_topic = Message(0, b"test", fields[block], Label("events").headers())
    for _ in range(2):
        bench.restart()
        assert factors(bench.site) == expected
        assert caplog.text.count("gets factor 0") == 3
    bench = Bench(jobs=[])
    bench.site.add("events", rows_of(left_on_the_topic), bench.now)
    assert factors(bench.site) == expected


@pytest.mark.parametrize("number", [1, 2])
def test_totals_that_an_earlier_format_stored_outlive_its_hours(number):
    bench = opened(number)
    before = bench.site.history.days.read()
    assert before["hours"].null_count == bench.site.history.facts["volumes"].read()["period"].to_pylist().count("day")
    bench.now += 200 * DAY
    bench.send("volumes", {"node": "new", "time": bench.now, "volume": 1})
    assert len(bench.site.history.facts["volumes"].read()) == 1
    assert bench.site.history.days.read(end_day=bench.now // DAY).equals(before)


def test_format_1_in_redis_opens_whole_and_again_once_a_commit_has_sealed_it_anew(redis_server):
    client, keys = connect(redis_server.url), Keys("test", 0)
    with zipfile.ZipFile(EXPORTS / "format-1.zip") as archive:
        client.hset(keys.site("test"), mapping=msgspec.msgpack.decode(archive.read("0.msgpack")))
    lease, expected = Lease(client, keys, 1), json.loads((EXPORTS / "format-1.json").read_text("utf-8"))
    assert client.hget(keys.site("test"), SEAL).startswith(b"1 ")
    bench = Bench(SETTINGS, now=int(END.timestamp()))
    bench.site = site = Site("test", SETTINGS, bench.now, lease.site("test"))
    assert_holds(site, expected)
    assert bench.send("volumes", {"node": "new", "time": "2025-03-10T12:00Z", "period": "day", "volume": 1}) == []
    lease.commit(Commit(sites={"test": site.store.take_writes()}, counts={"test": len(site.store.fields)}))
    assert client.hget(keys.site("test"), SEAL).startswith(b"%d " % FORMAT)
    next(row for row in expected["history"] if row[0] == "volumes")[1] += 1
    assert_holds(as_stored("test", SETTINGS, lease.site("test")), expected)


def test_batches_that_format_1_left_on_the_internal_topic_can_be_added():
    """Its blocks are Arrow streams of the very schema that it sent there."""
    ((_, fields),) = read_export(EXPORTS / "format-1.zip")
    old, new = opened(1).site, Bench(SETTINGS, jobs=[])
    for name in KINDS:
        blocks = Store(fields).within(f"history/facts/{name}")
        for block in blocks.names():
            rows = rows_of(Message(0, b"test", blocks.get(block), Label(name).headers()))
            assert new.site.add(name, rows, new.now) == []
    assert digests(new.site) == digests(old)


@pytest.mark.parametrize("share", [0, 0.5, 0.999])
def test_a_truncated_export_is_refused_by_name(tmp_path, share):
    whole = (EXPORTS / "format-1.zip").read_bytes()
    (tmp_path / "cut.zip").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(StateError, match=r"cut\.zip is not a whole export"):
        list(read_export(tmp_path / "cut.zip"))


def test_what_format_4_added_still_does_its_work():
    bench = opened(4)
    assert sum("+" in name for name in bench.site.store.within("history/facts/volumes").names()) >= 2
    (block,) = bench.site.history.facts["volumes"].versions(since=bench.now - 60 - 2 * DAY, until=bench.now - 2 * DAY)
    scans = [row for row in block.to_pylist() if row["id"]]
    assert [(row["id"], row["volume"]) for row in scans] == [("scan-0", 0.1), ("scan-20", 0.1), ("scan-40", 0.1)]
    assert [row["offset"] - scans[0]["offset"] for row in scans] == [0, 1, -1]


@pytest.mark.parametrize("number", [3, 4])
def test_an_exported_days_sum_takes_a_late_hour(number):
    bench, day = opened(number), int(END.timestamp()) // DAY - 400
    assert bench.send("volumes", {"node": "spare", "time": day * DAY - 3600, "volume": 5}) == []
    bench.restart()
    assert bench.site.history.days.read(day, day + 1).select(["volume", "hours"]).to_pylist() == [
        {"volume": 43, "hours": 20}
    ]
