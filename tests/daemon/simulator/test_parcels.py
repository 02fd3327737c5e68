from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from quaycast.daemon.offline.recording import record_rows
from quaycast.daemon.simulator.parcels import simulate_parcels

START = datetime(2025, 3, 3, tzinfo=ZoneInfo("Europe/London"))


def wide(records):
    rows = pd.DataFrame(records["volumes"])
    return rows.assign(time=pd.to_datetime(rows["time"], utc=True)).pivot(index="time", columns="node", values="volume")


def test_a_seed_gives_the_same_usable_records():
    records = simulate_parcels(1, START, 30)
    assert records == simulate_parcels(1, START, 30) != simulate_parcels(2, START, 30)
    assert not record_rows(records).rejections


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("days", [12, 21, 42])
def test_the_last_third_holds_a_route_change_a_new_node_and_an_overload(seed, days):
    records = simulate_parcels(seed, START, days)
    volumes, last_third = wide(records), START + timedelta(days=days * 2 / 3)
    plan = records["routes"][1]
    known, change = pd.Timestamp(plan["known_from"]), pd.Timestamp(plan["valid_from"])
    assert last_third <= known < change
    shares = volumes.div(volumes.sum(axis=1), axis=0)
    moved = shares[change:].mean() / shares[:change].mean()
    assert moved["hub-1"] < 0.85 < 1.1 < moved["hub-2"]
    assert volumes["depot-9"].first_valid_index() > last_third
    assert volumes["hub-2"][last_third:].max() > records["capacities"][1]["capacity"]


def test_the_sale_lifts_volume_and_weekends_are_quiet():
    records = simulate_parcels(0, START, 21)
    total, sale = wide(records).sum(axis=1), records["events"][0]
    start, end, week = pd.Timestamp(sale["from"]), pd.Timestamp(sale["to"]), timedelta(days=7)
    assert total[start:end].sum() > 1.4 * total[start - week : end - week].sum()
    assert total[total.index.dayofweek == 6].mean() < 0.7 * total[total.index.dayofweek == 0].mean()
