"""Covariates, groups, and what events and calls may state, as people write them."""

import pandas as pd
import pytest
from quaycast.daemon.errors import UserError
from quaycast.daemon.files.reader import Reading, read_files
from quaycast.daemon.kafka.feeding import in_time_order
from quaycast.daemon.notebook import DataWarning, backtest
from quaycast.daemon.offline.recording import record_sources
from quaycast.daemon.offline.timeline import Timeline
from quaycast.operators.core.periods import Calendar

from tests.support.sites import Bench

T8, T9, T10 = (f"2024-03-14T{hour:02}:00:00" for hour in (8, 9, 10))
HUBS = f"node,time,volume,rain,orders\na,{T8},5,1.5,7\nb,{T8},6,1.5,8\na,{T9},,-2,9\nb,{T9},,-2,\n"


@pytest.fixture
def read(tmp_path):
    def read(*texts, zone="UTC", **options):
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, "utf-8")
        return read_files(paths, Reading(**options), lambda _: zone)

    return read


def cells(sources, kind, *names):
    assert record_sources(sources).rejections == []
    return [tuple(map(row.get, names)) for one in sources if one.kind.name == kind for _, row in one.rows]


def covariates(sources):
    return set(cells(sources, "covariates", "name", "node", "time", "value"))


def test_a_column_is_a_covariate_and_rows_without_a_volume_give_its_future(read):
    sources = read(HUBS, covariates=["rain", "orders"])
    assert cells(sources, "volumes", "node", "time", "volume") == [("a", T8, 5), ("b", T8, 6)]
    shared = {("rain", None, T8, 1.5), ("rain", None, T9, -2)}
    assert covariates(sources) == shared | {("orders", "a", T8, 7), ("orders", "b", T8, 8), ("orders", "a", T9, 9)}


def test_one_nodes_values_are_never_taken_for_all_nodes(read):
    one, other = (f"node,time,volume,orders\n{node},{T8},5,{orders}\n" for node, orders in (("a", 1), ("b", 2)))
    assert covariates(read(one, other, covariates=["orders"])) == {("orders", "a", T8, 1), ("orders", "b", T8, 2)}
    sparse = f"node,time,volume,sale\na,{T8},5,yes\nb,{T8},5,\n"
    assert covariates(read(sparse, covariates=["sale"])) == {("sale", "a", T8, 1)}


def test_a_stray_empty_cell_does_not_make_the_weather_each_nodes_own(read):
    lines = [f"{node},2024-03-14 {hour:02}:00,5,{hour}" for hour in range(24) for node in "ab"]
    lines[0] = lines[0].removesuffix("0")
    found = covariates(read("\n".join(["node,time,volume,rain", *lines]), covariates=["rain"]))
    assert {(node, value) for _, node, _, value in found} == {(None, hour) for hour in range(24)}


@pytest.mark.parametrize(
    "texts",
    [
        [f"time,a,b,Rain (mm)\n{T8},5,6,1.5\n{T9},,,2\n"],
        ["Depot;Date;Hour;Parcels;rain\na;14.03.2024;8;5;1,5\nb;14.03.2024;8;6;1,5\n;14.03.2024;9;;2\n"],
        [f"node,time,volume\na,{T8},5\nb,{T8},6\n", f"time,rain,wind\n{T8},1.5,3\n{T9},2,4\n"],
        [f"node,time,volume\na,{T8},5\nb,{T8},6\n", f"Variable,Valid time,Value\nrain,{T8},1.5\nrain,{T9},2\n"],
    ],
)
def test_a_covariate_may_come_beside_wide_volumes_or_in_a_file_of_its_own(read, texts):
    sources = read(*texts, covariates=["rain"])
    assert cells(sources, "volumes", "node", "volume") == [("a", 5), ("b", 6)]
    assert covariates(sources) == {("rain", None, T8, 1.5), ("rain", None, T9, 2)}


def test_a_wide_table_is_covariates_when_told(read):
    sources = read(f"time,issued,rain,wind\n{T9},{T8},1,3\n{T9},{T9},2,\n", kind="covariates")
    found = cells(sources, "covariates", "name", "known_from", "value")
    assert found == [("rain", T8, 1), ("wind", T8, 3), ("rain", T9, 2)]


def test_a_dataframes_flags_and_gaps_are_understood():
    frame = pd.DataFrame({"unique_id": "a", "ds": pd.to_datetime([T8, T9]), "y": [5, None], "sale": [False, True]})
    assert covariates(read_files([frame], Reading(covariates=["sale"]))) == {("sale", "a", T8, 0), ("sale", "a", T9, 1)}


def test_a_bad_value_costs_only_itself(read):
    volumes, found = read(f"node,time,volume,rain\na,{T8},5,1\na,{T9},6,wet\na,{T10},7,2\n", covariates=["rain"])
    assert (len(volumes.rows), len(found.rows)) == (3, 2)
    assert [(one.origin.offset, one.reason) for one in found.rejections] == [(3, "`value`: 'wet' is not a number")]


def test_the_hour_that_the_clocks_repeat_keeps_both_values(read):
    text = "node,time,volume,rain\na,2024-10-27 02:00,5,1\na,2024-10-27 02:00,6,2\n"
    times = {
        time[-6:]: value for _, _, time, value in covariates(read(text, zone="Europe/Berlin", covariates=["rain"]))
    }
    assert times == {"+02:00": 1, "+01:00": 2}


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        (HUBS, "snow", "--covariate snow matches no column.*node, time, volume, rain, orders"),
        (f"node,time,volume,sky\na,{T8},5,sunny\n", "sky", "'sky' holds text such as 'sunny'"),
    ],
)
def test_a_name_that_gives_no_figures_is_refused(read, text, name, reason):
    with pytest.raises(UserError, match=reason):
        read(text, covariates=[name])


def test_a_replay_knows_a_vintage_only_from_its_known_from(read):
    text = f"node,time,volume,rain,known_from\na,{T10},,1,\na,{T10},,2,{T8}\na,{T10},5,3,{T9}\n"
    calendar = Calendar("UTC")
    timeline = Timeline("s", record_sources(read(text, covariates=["rain"]), "s").sites["s"], calendar, 600)
    nine = int(pd.Timestamp(T9).timestamp())
    known = [dict(timeline.take(until))["covariates"]["value"].to_pylist() for until in (0, nine - 1, nine)]
    assert known == [[1], [2], [3]]


def test_a_fed_file_is_known_ahead_as_it_is_in_a_backtest(read):
    sources, bench = read(HUBS, covariates=["rain"]), Bench(jobs=[])
    for _, kind, _, fields in in_time_order(record_sources(sources), sources):
        assert bench.send(kind, fields) == []
    stored = bench.site.history.facts["covariates"].read(columns=["value", "known_from"]).to_pydict()
    assert stored == {"value": [1.5, -2], "known_from": [None, None]}


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("groups", "Depot,Region\na,north"),
        ("groups", "node,group\n1,2"),
        ("covariates", f"node,name,time,value\na,orders,{T8},1"),
        ("volumes", f"node,group,time,value\na,north,{T8},1"),
        ("volumes", f"Station,Name,Date,Value\n1,Elm,{T8},1\n2,Oak,{T8},1"),
        ("volumes", "Depot,Region,2024-03-14,2024-03-15,2024-03-16\na,north,1,2,3"),
        ("capacities", "node,group,limit\na,north,1"),
        ("indicators", "name,time,value\ncpi,2024-01-01,1\ncpi,2024-02-01,1\ncpi,2024-03-01,1"),
    ],
)
def test_the_new_kinds_take_no_table_from_another(read, kind, text):
    assert [source.kind.name for source in read(text)] == [kind]


def test_events_and_calls_state_their_new_fields_in_peoples_words(read):
    events = "Event,Start,End,Depot,Multiplier,Divert to,Count\nworks,2024-03-14,2024-03-15,a,0,b,9"
    assert cells(read(events), "events", "factor", "send_to", "volume") == [(0, "b", None)]
    calls = "call,discharge,load,From metre,To metre\nc,1,2,10,310"
    assert cells(read(calls), "calls", "position_from", "position_to") == [(10, 310)]


def test_an_event_named_like_a_closure_gets_a_note_unless_it_has_a_factor(read):
    text = "name,from,to,factor\nDepot CLOSED,2024-03-14,2024-03-15,{}\n"
    assert "'Depot CLOSED' has no `factor`" in read(text.format(""))[0].notes[0]
    assert read(text.format(0))[0].notes == []


@pytest.mark.parametrize("keyword", [{"covariates": ["rain"]}, {"covariate": "rain"}])
def test_a_backtest_in_python_says_which_covariates_it_takes_as_known_ahead(keyword):
    frame = pd.DataFrame({"node": "a", "time": pd.date_range(T8, periods=50, freq="h"), "volume": 5, "rain": 1})
    with pytest.warns(DataWarning, match="taken as known ahead: rain"):
        backtest(frame, since="2024-03-16T08:00", horizon=1, **keyword)
