import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pandas as pd
from quaycast.daemon.simulator.port import simulate_port

from tests.support.sites import Bench

END = datetime(2024, 3, 10, 12, tzinfo=ZoneInfo("Asia/Seoul"))


def test_a_seed_gives_one_port():
    assert simulate_port(1, END) == json.loads(json.dumps(simulate_port(1, END))) != simulate_port(2, END)


def test_only_what_is_known_by_the_end_is_given_and_all_of_it_is_admitted():
    records = simulate_port(1, END, months=5)
    assert sorted({row["month"] for row in records["throughput"]})[::4] == ["2023-10", "2024-02"]
    assert max(row["month"] for row in records["indicators"]) == "2024-01"
    bench = Bench(jobs=["throughput"])
    assert [bench.send(kind, rows) for kind, rows in records.items()] == [[], []]


def test_imports_dip_after_lunar_new_year_and_the_total_holds_the_empties():
    rows = pd.DataFrame(simulate_port(1, datetime(2024, 1, 1, tzinfo=UTC), 240)["throughput"])
    teu = rows.pivot(index="month", columns="flow", values="teu")
    assert (teu["total"] >= teu["import"] + teu["export"]).all()
    early, late = (
        sum(teu["import"][f"{year}-03"] / teu["import"][f"{year}-02"] for year in years)
        for years in ((2009, 2012, 2020, 2023), (2007, 2010, 2015, 2018))
    )
    assert early > 1.15 * late
