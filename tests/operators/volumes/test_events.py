"""Stated events together, in parts of periods, under way and in groups. The nodes have 100, 50 and 20 an hour."""

import numpy as np
import pandas as pd
import pytest
from quaycast import forecast

RATES = {"a": 100, "b": 50, "c": 20}
pytestmark = pytest.mark.filterwarnings("ignore::quaycast.DataWarning")


def event(start, end, name="plan", **more):
    """In hours from the end of the history."""
    since, until = (pd.Timestamp("2025-03-24") + pd.Timedelta(hours=hour) for hour in (start, end))
    return {"name": name, "from": since.isoformat(), "to": until.isoformat(), **more}


def ahead(events, *more, period="1h", by="day"):
    hours = pd.date_range(end="2025-03-23 23:00", periods=24 * 15, freq="h")
    past = pd.concat(pd.DataFrame({"node": node, "time": hours, "volume": rate}) for node, rate in RATES.items())
    rows = forecast(past, pd.DataFrame(events), *more, period=period, horizon="3d", by=by, model="blend")
    return {node: own["mean"].to_numpy() for node, own in rows.groupby("series")}


def about(*values):
    return pytest.approx(np.array(values), rel=0.01, abs=2)


@pytest.mark.parametrize("period", ["1h", "1d"])
def test_a_closure_counts_in_part_only_at_its_ends(period):
    assert ahead([event(18, 54.5, node="a", factor=0)], period=period)["a"] == about(1800, 0, 1750)


def test_two_spells_in_a_day_both_count():
    spells = [event(start, start + 6, node="a", factor=0) for start in (26, 38)]
    assert ahead(spells, period="1d")["a"] == about(2400, 1200, 2400)


def test_closures_that_overlap_send_each_parcel_once():
    days = ahead(
        [event(0, 48, node="a", factor=0, send_to="c"), event(24, 72, "other", node="a", factor=0, send_to="b")]
    )
    assert sum(days.values()) == about(4080, 4080, 4080)


def test_a_closed_node_passes_on_what_it_is_sent():
    days = ahead([event(24, 48, node="b", factor=0, send_to="c"), event(24, 48, node="a", factor=0, send_to="b")])
    assert [days[node][1] for node in "abc"] == about(0, 0, 4080)


def test_a_closure_during_a_sale_sends_the_sales_volume():
    days = ahead([event(24, 48, "sale", factor=1.5), event(24, 48, node="a", factor=0, send_to="b")])
    assert days["b"] == about(1200, 5400, 1200)


def test_a_volume_is_spread_around_a_closure_within_it():
    days = ahead([event(0, 72, node="a", volume=9000), event(24, 48, "shut", node="a", factor=0)])
    assert days["a"] == about(4500, 0, 4500)


def test_a_volume_under_way_leaves_what_has_not_come_yet():
    hours = ahead([event(-4, 4, node="a", volume=3000)], by="hour")["a"]
    assert hours[:4].sum() == pytest.approx(2600, abs=1)


def test_an_event_of_a_group_is_one_at_each_of_its_nodes():
    groups = pd.DataFrame({"node": ["a", "b"], "group": "north"})
    days = ahead([event(0, 24, node="group:north", factor=1.2), event(24, 48, node="group:north", volume=900)], groups)
    assert np.array([days[node][:2] for node in "abc"]) == about([2880, 600], [1440, 300], [480, 480])
