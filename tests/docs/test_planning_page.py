"""The commands of the page on planning, on the sorting network's files and on simulated ones of the same shape."""

import shlex
import shutil
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from quaycast.daemon.commands import app
from quaycast.daemon.simulator.parcels import simulate_parcels
from scipy.optimize import LinearConstraint, milp
from typer.testing import CliRunner

from tests.docs.manual import blocks, commands

LINES = commands("planning")
# Hours by shifts.
IS_ON = np.array([[start <= hour < start + 8 for start in (0, 5, 8, 12, 14, 16)] for hour in range(24)])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sorting.toml").write_text(dict(blocks("toml"))["planning"])
    Path("what-if.csv").write_text(dict(blocks("csv"))["planning"])


@pytest.fixture
def simulated():
    """November, from a run whose own change of routes comes after it."""
    records = simulate_parcels(2, datetime(2023, 11, 1, tzinfo=ZoneInfo("Asia/Shanghai")), 41, 6)
    rows = pd.DataFrame(records["volumes"]).query("time < '2023-12'")
    names = {name: f"SC{at}" for at, name in enumerate(rows["node"].unique(), 1)}
    rows = rows.assign(Center=rows["node"].map(names), Date=rows["time"].str[:10], Hour=rows["time"].str[11:13])
    rows = rows.assign(Quantity=rows["volume"])
    rows[["Center", "Date", "Hour", "Quantity"]].to_csv("hourly.csv", index=False)
    rows.groupby(["Center", "Date"])["Quantity"].sum().to_csv("daily.csv")
    for name, plan in zip(("before", "after"), records["routes"], strict=False):
        pd.DataFrame(plan["routes"]).replace(names).to_csv(f"routes-{name}.csv", index=False)
    last = rows[rows["Date"] == "2023-11-28"]
    theirs = {"unique_id": last["Center"], "ds": last["time"].str[:19], "cutoff": "2023-11-27 23:00:00"}
    pd.DataFrame(theirs | {"y": last["volume"], "Naive": 500}).to_csv("cv.csv", index=False)


def run(line):
    result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    return result.stdout


def check_the_month(centres, days_checked):
    for line in LINES[:3]:
        run(line)
    days, hours, roster = (pd.read_csv(f"{name}.csv") for name in ("days", "hours", "roster"))
    assert [len(rows) / centres for rows in (days, hours, roster)] == [30, 720, 180]
    assert days["mean"].to_numpy() == pytest.approx(hours["mean"].to_numpy().reshape(-1, 24).sum(axis=1))
    assert days["difference"].min() < -1000 < 1000 < days["difference"].max()
    needs = hours["forecast"].to_numpy().reshape(-1, 24)
    regular, temporary = (roster[name].to_numpy().reshape(-1, 6) for name in ("regular", "temporary"))
    assert ((25 * regular + 20 * temporary) @ IS_ON.T >= needs).all()
    assert regular.sum(axis=1).max() == 60
    # The programme as the problem states it, with none of the roster's cuts or short cuts.
    limit = LinearConstraint([1] * 6 + [0] * 6, ub=60)
    for day in np.linspace(0, len(needs) - 1, days_checked).astype(int):
        cover = LinearConstraint(np.hstack([25 * IS_ON, 20 * IS_ON]), needs[day])
        fewest = milp(np.ones(12), constraints=[cover, limit], integrality=1, options={"mip_rel_gap": 0})
        assert regular[day].sum() + temporary[day].sum() == round(fewest.fun)


def test_a_simulated_month(simulated):
    check_the_month(5, 50)


@pytest.mark.slow
def test_the_sorting_networks_month(real_data):
    shutil.copytree(real_data / "sorting-network", ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
    check_the_month(57, 57 * 30)


@pytest.mark.parametrize(("line", "word"), zip(LINES[3:], ["difference", "route_change", "Naive"], strict=True))
def test_the_other_commands(simulated, line, word):
    assert word in run(f"{line} --model blend")
