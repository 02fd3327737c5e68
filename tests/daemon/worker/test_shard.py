"""One partition's sites: each batch and command counts once, and no site waits for another."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from quaycast.daemon.worker import shard, site_queue
from quaycast.daemon.worker.fetches import Partition
from quaycast.daemon.worker.throttle import Throttle
from quaycast.daemon.worker.watermarks import InputProgress, Watermark
from quaycast.operators.core import partition as state
from quaycast.operators.core.partition import Ledger
from quaycast.operators.core.site import Site
from quaycast.operators.core.warnings import WarningResult
from quaycast.operators.history.store import Store
from quaycast.operators.jobs.volumes.job import VolumesJob

from tests.support.shards import ShardBench
from tests.support.sites import NOW, volumes

BACKFILLED = Partition("volumes", 1)


@pytest.fixture(autouse=True)
def no_waiting_for_slow_turns(monkeypatch):
    monkeypatch.setattr(shard, "TURN_SECONDS", 0)


def with_sites(*names, **settings):
    bench = ShardBench(**settings)
    for name in names:
        bench.send("volumes", volumes(name, range(3)), name)
    bench.step()
    bench.published.clear()
    return bench


def count(bench, site, kind="volumes"):
    """Of what was committed."""
    return len(Site(site, bench.of_site(site), 0, dict(bench.stored[site])).history.facts[kind].read())


def hours(bench, site):
    return {int(forecast["origin"][11:13]) for forecast in bench.results("node-forecasts", site)}


def warning(site, key, revision=0):
    fields = dict.fromkeys(("subject", "start", "end", "valid_until"), "") | {"threshold": 1.0, "expected_peak": 2.0}
    fields |= {"kind": "load", "severity": "alert", "lead_hours": 1, "probability": 1, "why": []}
    return WarningResult(site=site, key=key, revision=revision, **fields)


def replies(bench):
    return Store(bench.own).read("ledger", Ledger, Ledger()).replies


def news(bench):
    return {result["key"]: result["status"] for result in bench.results("warnings")}


def test_a_neighbour_goes_on_while_a_site_is_slow_and_the_slow_one_follows():
    bench = with_sites("slow", "good")
    bench.turns.slow.add("slow")
    for hour in (3, 4):
        for site in ("slow", "good"):
            bench.send("volumes", volumes(site, [hour]), site)
        bench.step(1)
        assert [(f["site"], f["origin"][11:13]) for f in bench.results("node-forecasts")] == [
            ("good", f"0{hour + 1}")
        ] * 2
    assert (count(bench, "slow"), count(bench, "good"), bench.state.offset) == (6, 10, 2)
    bench.turns.finish()
    bench.step(1)
    assert (max(hours(bench, "slow")), count(bench, "slow"), bench.state.offset) == (5, 10, 6)


def test_grace_closes_a_neighbours_hour_while_a_site_is_slow():
    bench = with_sites("slow", "good")
    bench.turns.slow.add("slow")
    bench.send("volumes", volumes("slow", [3]), "slow")
    bench.send("volumes", volumes("good", [3], "a"), "good")
    bench.step()
    assert 4 not in hours(bench, "good")
    bench.step(120)
    assert hours(bench, "good") == {4}


@given(
    st.lists(st.sampled_from(["a", "b", "a", "b", "step", "step", "slow a", "slow b", "finish", "crash"]), max_size=25)
)
def test_whatever_turns_overrun_and_whenever_the_worker_dies_every_record_is_stored(actions):
    bench, sent = ShardBench(), {"a": 0, "b": 0}
    with pytest.MonkeyPatch.context() as patch:
        # So that batches are also left on the topic, and read again.
        patch.setattr(site_queue, "MOST_WAITING_BYTES", 1)
        for action in [*actions, "a", "b", "finish"]:
            if action in sent:
                bench.send("capacities", {"node": sent[action], "capacity": 1}, action)
                sent[action] += 1
            elif action.startswith("slow"):
                bench.turns.slow.add(action[-1])
            else:
                {"step": bench.step, "finish": bench.turns.finish, "crash": bench.restart}[action]()
        bench.step()
    assert {site: count(bench, site, "capacities") for site in sent} == sent
    assert bench.state.offset == len(bench.topic)


@pytest.mark.parametrize(("partitions", "is_held_up"), [([0], False), ([1], True), ([0, 1], True)])
def test_a_backfill_holds_up_grace_only_at_sites_that_use_its_input_partition(partitions, is_held_up):
    bench = ShardBench()
    for partition in partitions:
        bench.send("volumes", volumes("test", range(3)), partition=partition)
    bench.step()
    bench.restart()
    bench.lagging[BACKFILLED] = Watermark(bench.now, bench.now + 999)
    bench.send("volumes", volumes("test", [3], "a"), partition=partitions[0])
    bench.step(1)
    bench.step(120)
    assert (4 not in hours(bench, "test")) == is_held_up
    bench.lagging.clear()
    bench.step(1)
    assert (4 in hours(bench, "test")) == is_held_up


def test_a_new_site_beside_a_backfill_gets_its_complete_hours_and_grace_waits():
    bench = ShardBench()
    bench.lagging[BACKFILLED] = Watermark(0, bench.now)
    bench.send("volumes", volumes("test", range(3)) + volumes("test", [3], "a"))
    bench.step()
    assert hours(bench, "test") == set()
    bench.lagging[BACKFILLED] = Watermark(0, bench.now + 200)
    bench.step(200)
    assert hours(bench, "test") == {3}


def test_a_site_in_its_own_backlog_forecasts_from_the_newest_origin_only():
    bench = with_sites("test")
    for hour in range(3, 9):
        bench.lagging[Partition("volumes", 0)] = Watermark(NOW, bench.now + 0.5)
        bench.send("volumes", volumes("test", [hour]), is_backlog=True)
        bench.step(0.5)
    bench.lagging.clear()
    bench.step(0.5)
    assert hours(bench, "test") == {9}


@pytest.mark.parametrize(("batches", "forecasts"), [(5, 1), (16, 2)])
def test_a_backlog_that_is_still_being_sent_is_waited_for_but_not_without_end(batches, forecasts):
    bench = with_sites("test")
    for hour in range(3, 3 + batches):
        bench.lagging[Partition("volumes", 0)] = Watermark(bench.now, bench.now)
        bench.send("volumes", volumes("test", [hour]), is_backlog=True)
        bench.step(0.5)
    bench.lagging.clear()
    bench.step(0.5)
    origins = hours(bench, "test")
    assert (len(origins), max(origins)) == (forecasts, 3 + batches)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=30))
def test_an_input_partitions_watermark_is_the_last_look_whose_end_was_forwarded(steps):
    progress, ends, committed = InputProgress(), [0], 0
    for written, read in steps:
        ends.append(ends[-1] + written)
        committed = min(ends[-1], committed + read)
        progress.note(len(ends) - 1, ends[-1], committed)
        passed = max(at for at, end in enumerate(ends) if end <= committed)
        assert progress.watermark.complete <= passed
        assert progress.watermark.complete == passed or committed < ends[-1]


def test_indicators_for_all_sites_reach_those_before_and_after_them_and_those_that_are_busy():
    bench = with_sites("early", "busy")
    bench.turns.slow.add("busy")
    bench.send("volumes", volumes("busy", [3]), "busy")
    bench.send("indicators", {"month": "2020-01", "name": "trade", "value": 1}, "*")
    bench.step()
    bench.send("volumes", volumes("late", [3]), "late")
    bench.restart()
    bench.step()
    assert [count(bench, name, "indicators") for name in ("early", "busy", "late")] == [1, 1, 1]


def test_a_site_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(state, "MAX_SITES_PER_PARTITION", 1)
    bench = with_sites("a")
    bench.send("volumes", volumes("b", [0], "a"), "b")
    bench.step()
    (rejection,) = bench.results("rejected", "b")
    assert "at most 1 sites" in rejection["reason"]


def test_a_site_that_cannot_store_is_set_aside_and_replayed_once_it_opens(monkeypatch):
    bench = with_sites("a")
    with monkeypatch.context() as patched:
        patched.setattr(Site, "add", lambda *_: 1 / 0)
        bench.send("volumes", volumes("a", [3]), "a")
        bench.step()
    bench.send("volumes", volumes("neighbour", [0]), "neighbour")
    bench.step()
    assert "ZeroDivisionError" in bench.state.refused["a"]
    assert (count(bench, "a"), count(bench, "neighbour")) == (6, 2)
    bench.restart()
    bench.step()
    assert (count(bench, "a"), count(bench, "neighbour")) == (8, 2)


def test_dropping_a_site_clears_its_warnings_and_a_replay_does_not_bring_it_back():
    bench = with_sites("a")
    bench.state.sites["a"].runners["volumes"].warnings.replace_all([warning("a", "open")])
    bench.command("a", "drop")
    bench.step()
    assert (news(bench), bench.stored) == ({"open": "cleared"}, {})
    assert (bench.state.wants("a", 0), bench.state.wants("a", 2)) == (False, True)


def test_a_site_can_be_dropped_in_the_middle_of_its_turn():
    bench = with_sites("slow")
    bench.turns.slow.add("slow")
    bench.send("volumes", volumes("slow", [3]), "slow")
    bench.step()
    bench.command("slow", "drop")
    bench.step()
    assert (bench.stored, bench.state.offset, bench.shard.needs_warnings_corrected) == ({}, 3, True)
    bench.turns.finish()
    bench.shard.correct_warnings([warning("slow", "open")], NOW)
    bench.step()
    assert (bench.stored, news(bench), bench.state.has_lost_state) == ({}, {"open": "cleared"}, False)


@pytest.mark.parametrize("state", ["idle", "busy", "refused"])
def test_a_topic_made_anew_is_read_from_its_start_also_through_a_crash(state):
    bench = with_sites("first", "a", "b")
    if state == "refused":
        kept, bench.refused = bench.stored.pop("a"), {"a": "it is damaged"}
        bench.restart()
    bench.turns.slow |= {"a"} if state == "busy" else set()
    bench.topic.clear()
    bench.send("volumes", volumes("a", [3]), "a")
    bench.step()
    if state == "refused":
        bench.stored["a"], bench.refused = kept, {}
    bench.restart()
    bench.step()
    assert (count(bench, "a"), bench.state.offset) == (8, 1)


def test_a_new_site_whose_first_turn_fails_is_replayed_once_it_can_store(monkeypatch):
    bench = with_sites("neighbour")
    with monkeypatch.context() as patched:
        patched.setattr(Site, "add", lambda *_: 1 / 0)
        bench.send("volumes", volumes("a", [3]), "a")
        bench.step()
    bench.restart()
    bench.step()
    assert count(bench, "a") == 2


def test_a_command_for_a_job_that_cannot_be_loaded_is_refused(monkeypatch):
    bench = with_sites("a")
    bench.restart()
    monkeypatch.setattr(VolumesJob, "__init__", lambda *_: 1 / 0)
    bench.command("a", "rollback", task="volumes")
    bench.step()
    assert "ZeroDivisionError" in replies(bench)["command-1"]


def test_a_command_that_a_drop_overtakes_is_answered():
    bench = with_sites("slow")
    bench.turns.slow.add("slow")
    bench.send("volumes", volumes("slow", [3]), "slow")
    bench.step()
    bench.command("slow", "retrain", task="volumes")
    bench.command("slow", "drop")
    bench.step()
    assert replies(bench) == {"command-2": "the site was dropped", "command-3": None}


def test_a_step_between_two_fetches_of_a_backlog_publishes_nothing():
    bench = with_sites("a")
    bench.send("volumes", volumes("a", [3]), "a")
    bench.step(1, is_caught_up=False)
    assert bench.shard.step(None, None, False, bench.now).outbox == []
    bench.step(1)
    assert hours(bench, "a") == {4}


def test_only_one_turn_at_a_time_may_make_a_training_set():
    bench = with_sites("a", "b", "c")
    bench.turns.slow |= {"a", "b", "c"}
    for _ in range(2):
        bench.shard.step(None, None, True, bench.now)
    assert sum(turn.may_train for turn in bench.turns.unfinished) == 1


@pytest.mark.parametrize("site", ["a", "lost"])
def test_after_lost_state_consumers_are_told_what_they_have_wrong(site):
    bench = with_sites("a")
    bench.state.sites["a"].runners["berth"].warnings.replace_all([warning("a", "known"), warning("a", "untold")])
    ahead_of_our_clock = NOW * 1000 + 999
    bench.shard.correct_warnings([warning("a", "known", 5), warning(site, "forgotten", ahead_of_our_clock)], NOW)
    bench.step()
    told = {result["key"]: result for result in bench.results("warnings")}
    assert {key: result["status"] for key, result in told.items()} == {"forgotten": "cleared", "untold": "raised"}
    assert told["forgotten"]["revision"] > ahead_of_our_clock


def test_a_partition_gives_no_more_turns_while_one_waits_in_the_workers_line():
    bench = with_sites("first", "second")
    bench.turns.slow.add("first")
    bench.send("volumes", volumes("first", [3]), "first")
    bench.step()
    (turn,) = bench.turns.unfinished
    turn.is_in_line = True
    bench.send("volumes", volumes("second", [3]), "second")
    bench.step()
    assert hours(bench, "second") == set()
    turn.is_in_line = False
    bench.step()
    assert hours(bench, "second") == {4}


def test_a_status_gives_way_to_other_sites_forecasts_but_not_for_ever(monkeypatch):
    bench = with_sites("good")
    bench.step(1)
    monkeypatch.setattr(Throttle, "has_line", True)
    bench.send("volumes", volumes("good", [3]), "good")
    assert (bench.step(), hours(bench, "good")) == ({}, {4})
    assert bench.step(site_queue.LONGEST_DEFERRAL - 1) == {}
    assert list(bench.step(1)) == ["good"]
