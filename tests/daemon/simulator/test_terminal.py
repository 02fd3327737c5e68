from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from quaycast.daemon.simulator.terminal import simulate_terminal

from tests.support.sites import Bench

START = datetime(2025, 3, 24, tzinfo=ZoneInfo("Europe/Amsterdam"))
DAYS = 9


@pytest.fixture(scope="module")
def terminal():
    return simulate_terminal(1, START, DAYS)


@pytest.fixture(scope="module")
def moves(terminal):
    frame = pd.DataFrame(terminal["moves"])
    return frame.assign(time=pd.to_datetime(frame["time"], utc=True).dt.tz_convert(START.tzinfo))


def test_a_seed_decides_everything():
    assert simulate_terminal(5, START, 1) == simulate_terminal(5, START, 1) != simulate_terminal(6, START, 1)


@pytest.mark.parametrize("cranes", [1, 5, 26])
def test_every_record_is_admitted(cranes):
    bench = Bench(jobs=())
    for kind, records in simulate_terminal(2, START, 2, cranes).items():
        assert records
        assert bench.send(kind, records) == []


def test_moves_are_ordered_distinct_and_inside_the_span(moves):
    assert moves["id"].is_unique
    assert moves["time"].is_monotonic_increasing
    assert START <= moves["time"].min() < moves["time"].max() < pd.Timestamp(START) + timedelta(DAYS)
    assert set(moves["kind"]) == {"discharge", "load", "receival", "delivery", "yard"}


def test_a_finished_call_made_its_moves_while_at_berth(terminal, moves):
    finished = [call for call in terminal["calls"] if "departure" in call]
    assert len(finished) > 10
    for call in finished:
        own = moves[moves["call"] == call["call"]]
        assert own["kind"].value_counts().to_dict() == {
            "discharge": call["discharge_moves"],
            "load": call["load_moves"],
        }
        assert own["time"].between(pd.Timestamp(call["arrival"]), pd.Timestamp(call["departure"])).all()
        assert own["quay_crane"].nunique() == call["cranes"]


def test_a_berth_holds_one_ship_and_later_ships_are_announced(terminal):
    calls = pd.DataFrame(terminal["calls"])
    assert calls["arrival"].isna().any()
    berthed = calls.assign(**{name: pd.to_datetime(calls[name], utc=True) for name in ("arrival", "departure")})
    for _, stays in berthed.dropna(subset="arrival").sort_values("arrival").groupby("berth"):
        assert (stays["arrival"].array[1:] > stays["departure"].array[:-1]).all()


def test_cranes_work_at_a_real_terminals_rate_and_pause_between_shifts(moves):
    lifts = moves.dropna(subset="quay_crane").drop_duplicates(["quay_crane", "vehicle", "time"])
    spells = lifts.groupby(["call", "quay_crane"])["time"].agg(["min", "max", "size"])
    assert 22 < spells["size"].sum() / ((spells["max"] - spells["min"]).sum() / timedelta(hours=1)) < 32
    by_window = lifts.groupby(lifts["time"].dt.hour % 8 * 3 + lifts["time"].dt.minute // 20).size()
    assert by_window.idxmin() == 6 * 3
    assert by_window.min() < 0.7 * by_window.median()


def test_a_start_without_a_zone_is_refused():
    with pytest.raises(ValueError, match="time zone"):
        simulate_terminal(1, datetime(2025, 1, 1), 1)
