"""`forecast`, `replay` and `backtest`, used as a planner uses them."""

import io
import json
import sys
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from quaycast.daemon.commands import console as terminal
from quaycast.daemon.commands import main
from quaycast.daemon.settings import OUTPUT_TOPICS
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.daemon.simulator.terminal import simulate_terminal
from rich.console import Console

from tests.support.reports import Held

START = datetime(2025, 3, 1, tzinfo=UTC)
QUICK = "--model blend --horizon 3"


@cache
def volumes(days=9):
    rows = pd.DataFrame(simulate_parcels(5, START, days, 4)["volumes"])
    return rows.assign(time=rows["time"].str[:16])


def daily():
    rows = volumes(21)
    return rows.groupby(["node", rows["time"].str[:10]])["volume"].sum().reset_index()


def save(rows, name="volumes.csv"):
    rows.to_csv(name, index=False)


@pytest.fixture
def quaycast(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds volumes.csv. Any exception but an exit fails the test."""
    monkeypatch.chdir(tmp_path)
    save(volumes())

    def run(command):
        monkeypatch.setattr(sys, "argv", ["quaycast", *command.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return SimpleNamespace(failure=stop.value.code, **capsys.readouterr()._asdict())

    return run


def test_forecast_prints_a_table_in_local_time(quaycast):
    done = quaycast(f"forecast volumes.csv --timezone Asia/Seoul {QUICK}")
    title, header, *rows = done.out.splitlines()
    assert not done.failure
    assert "Asia/Seoul" in title
    assert header.split()[:6] == ["series", "time", "lead", "forecast", "low", "high"]
    assert [row.split()[:4] for row in rows[:2]] == [["depot-1", "2025-03-10", f"0{n}:00", f"{n + 1}"] for n in (0, 1)]
    assert len(rows) == 4 * 3


def test_forecast_writes_csv_and_plots_and_its_days_add_up(quaycast):
    assert not quaycast("forecast volumes.csv --model blend --out hours.csv --out hours.html").failure
    assert not quaycast("forecast volumes.csv --model blend --by day --out days.csv").failure
    hours, days = pd.read_csv("hours.csv"), pd.read_csv("days.csv")
    assert set(hours["origin"]) == {"2025-03-10T00:00:00+00:00"}
    assert ((hours["low"] <= hours["forecast"]) & (hours["forecast"] <= hours["high"])).all()
    sums = hours.groupby(["series", hours["time"].str[:10]])["mean"].sum()
    assert days["mean"].tolist() == pytest.approx(sums.tolist(), rel=0.01)
    drawn = Held("hours.html").series("depot-1")["periods"]
    own = hours.query("series == 'depot-1'")
    assert all(drawn[name] == own[name].tolist() for name in ("time", "forecast", "low", "high", "probability"))
    assert list(hours)[-5:] == ["capacity", "threshold", "probability", "model", "baseline"]


def test_days_totals_are_forecast_and_scored_as_days(quaycast):
    save(days := daily())
    assert not quaycast("forecast volumes.csv --out next.csv").failure
    ahead = pd.read_csv("next.csv").query("series == 'depot-1'")
    known = days.query("node == 'depot-1'").set_index("time")["volume"]
    assert ahead["time"].str[:10].tolist() == ["2025-03-22", "2025-03-23"]
    assert ahead["forecast"].between(known.min() / 2, known.max()).all()

    assert not quaycast("backtest volumes.csv --from 2025-03-19 --horizon 24 --out out").failure
    rows = pd.read_csv("out/forecasts.csv").query("series == 'depot-1'")
    assert rows["actual"].tolist() == known["2025-03-19":].tolist()
    baseline = json.loads(Path("out/scores.json").read_text())["volumes"]["baseline"]
    by_day = days.pivot(index="time", columns="node", values="volume")
    errors = {
        name: by_day.diff(back)["2025-03-19":].abs().mean(axis=None)
        for name, back in (("last week", 7), ("last day", 1))
    }
    assert (baseline["name"], baseline["mae"]) == (
        min(errors, key=errors.get),
        pytest.approx(min(errors.values()), abs=1e-3),
    )


def test_names_stay_text_in_csv_in_pages_and_on_the_terminal(quaycast):
    names = {"hub-1": "=1+1", "hub-2": "<script>x</script>", "depot-1": "a\r@b\x1b[2J", "depot-2": "-[red]007"}
    volumes().replace({"node": names}).assign(site="+s").to_json("named.jsonl", orient="records", lines=True)
    assert not quaycast(f"forecast named.jsonl {QUICK} --out next.csv --out next.html").failure
    assert not quaycast(f"backtest named.jsonl {QUICK} --from 2025-03-09T22:00 --out out").failure
    for path in ("next.csv", "out/forecasts.csv"):
        rows = pd.read_csv(path)
        assert set(rows["series"]) == {"'=1+1", "<script>x</script>", "a\n@b\x1b[2J", "'-[red]007"}
        assert set(rows["site"]) == {"'+s"}
    for path in ("next.html", "out/report.html"):
        assert Held(path).series("<script>x</script>", site="+s")
        assert "<script>x" not in Path(path).read_text()
    shown = quaycast(f"forecast named.jsonl {QUICK}").out
    assert "-[red]007" in shown
    assert "\x1b" not in shown


def test_backtest_writes_the_agreed_columns_and_scores_that_follow_from_them(quaycast):
    done = quaycast(f"backtest volumes.csv {QUICK} --from 2025-03-09 --every 11 --timezone Asia/Kolkata --out out")
    rows = pd.read_csv("out/forecasts.csv")
    assert ",".join(rows) == (
        "site,series,origin,time,lead,forecast,low,high,actual,capacity,threshold,probability,model,baseline,baseline_name"
    )
    assert list(rows["origin"].unique()) == [f"2025-03-09T{hour:02}:00:00+05:30" for hour in (0, 11, 22)]
    assert (
        (pd.to_datetime(rows["time"]) - pd.to_datetime(rows["origin"])).dt.seconds == 3600 * rows["lead"] - 3600
    ).all()
    truth = (
        volumes().set_index(["node", "time"])["volume"].reindex(zip(rows["series"], rows["time"].str[:16], strict=True))
    )
    assert rows["actual"].fillna(-1).tolist() == truth.fillna(-1).tolist()
    wape = 100 * (rows["forecast"] - rows["actual"]).abs().sum() / rows["actual"].sum()
    assert json.loads(Path("out/scores.json").read_text())["volumes"]["wape"] == pytest.approx(wape, abs=1e-3)
    assert f"{wape:.2f}" in done.out


@pytest.mark.parametrize("absent", ["missing", "zero"])
def test_changing_the_data_from_some_hour_on_changes_no_row_issued_up_to_that_hour(quaycast, absent):
    """With the models that the daemon would choose, so that training is held to it too."""
    cut, rows = "2025-03-21T12:00", volumes(21)
    later = rows.loc[rows["time"] >= cut].query("node != 'hub-1'").iloc[2:-9]
    changed = [
        rows.loc[rows["time"] < cut],
        later.assign(volume=3 * later["volume"] + 50),
        later.tail(2).assign(node="new"),
    ]
    issued = []
    for history in (rows, pd.concat(changed).drop_duplicates(["node", "time"]).sample(frac=1, random_state=0)):
        save(history)
        command = f"backtest volumes.csv --from 2025-03-21T06:00 --every 3 --horizon 8 --absent {absent} --out out"
        assert not quaycast(command).failure
        issued.append(pd.read_csv("out/forecasts.csv", dtype=str).drop(columns="actual"))
    before, after = (table.loc[table["origin"].str[:16] <= cut] for table in issued)
    assert before["origin"].nunique() == 3
    pd.testing.assert_frame_equal(before, after)
    first, second = (table.query("origin.str.contains('T15') and series == 'depot-1'")["forecast"] for table in issued)
    assert first.tolist() != second.tolist()


def test_replay_writes_every_topic_and_each_row_left_out(quaycast):
    save(volumes().loc[lambda rows: rows["time"] < "2025-03-02"])
    with open("volumes.csv", "a") as file:
        file.write("hub-1,2025-03-02T00:00,many\n")
    save(pd.DataFrame(simulate_terminal(5, START, 1, 3)["moves"]), "moves.csv")
    done = quaycast("replay volumes.csv moves.csv --from 2025-03-01T22:00 --out out")
    topics = {path.stem: list(map(json.loads, path.read_text().splitlines())) for path in Path("out").iterdir()}
    assert not done.failure
    assert topics.keys() == set(OUTPUT_TOPICS)
    origins = [message["origin"][:16] for message in topics["node-forecasts"] if message["node"] == "hub-1"]
    assert origins == ["2025-03-01T22:00", "2025-03-01T23:00", "2025-03-02T00:00"]
    assert {message["network"] for message in topics["complexity"]} == {"quay", "yard"}
    assert [message["reason"] for message in topics["rejected"]] == ["`volume`: 'many' is not a number"]


def test_a_common_fault_does_not_hide_a_rare_one(quaycast):
    rows = volumes().astype(str)
    rows.loc[:29, "volume"], rows.loc[99, "time"] = "", "soon"
    save(rows)
    said = quaycast(f"forecast volumes.csv {QUICK}").err
    assert "volumes.csv, lines 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 and 20 more: `volume` is missing" in said
    assert "volumes.csv, line 101: `time`: 'soon'" in said
    assert "31 rows were left out" in said


def test_many_absent_hours_name_the_option_until_it_is_given(quaycast):
    assert "--absent" not in quaycast(f"forecast volumes.csv {QUICK}").err
    save(volumes().loc[lambda rows: ~rows["time"].str.endswith(("02:00", "03:00"))])
    assert "have no row, and count as unknown" in quaycast(f"forecast volumes.csv {QUICK}").err
    done = quaycast(f"forecast volumes.csv {QUICK} --absent zero --out next.csv")
    assert "--absent" not in done.err
    assert pd.read_csv("next.csv").query("lead == 3 and series == 'hub-1'")["forecast"].item() < 1


@pytest.mark.parametrize(
    ("command", "label"),
    [
        (f"forecast volumes.csv {QUICK}", "Learning"),
        (f"backtest volumes.csv {QUICK} --from 2025-03-09T22:00 --out out", "default: volumes"),
        ("replay tiny.csv --site north --out out", "north"),
    ],
)
def test_a_terminal_is_shown_progress(quaycast, monkeypatch, command, label):
    save(volumes().head(9), "tiny.csv")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "errors", Console(file=(screen := io.StringIO()), force_terminal=True))
    assert not quaycast(command).failure
    assert label in screen.getvalue()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("forecast nowhere.csv", "nowhere.csv: No such file"),
        ("forecast routes.csv", "hold only routes"),
        ("forecast future.csv", "every row was left out"),
        ("forecast volumes.csv --column Depot", "should look like node=Center"),
        ("forecast volumes.csv --column node=Depot", "the columns are node, time, volume"),
        ("forecast volumes.csv --kind parcels", "--kind parcels is not one of"),
        ("forecast volumes.csv --timezone CET+1", "'CET+1' is not a time zone"),
        ("forecast volumes.csv --absent none", "--absent none is not zero or missing"),
        ("forecast volumes.csv --site *", "choose another name"),
        ("forecast volumes.csv --horizon 9999", "at most 13 weeks"),
        ("forecast volumes.csv --model best", "no model 'best'"),
        ("forecast volumes.csv --job berth", "needs calls"),
        ("forecast volumes.csv --by month", "not hour, shift, day or week"),
        (f"forecast volumes.csv --by day {QUICK}", "--horizon, which counts hours"),
        ("forecast calls.csv --by day", "adds up hourly volumes"),
        ("forecast calls.csv", "every call has ended"),
        ("forecast volumes.csv --out volumes.csv", "would overwrite the history"),
        ("forecast volumes.csv --out next.xlsx", "should name a .csv file"),
        ("replay volumes.csv", "Say where the outputs go"),
        ("replay future.csv --out out", "every row was left out"),
        ("replay volumes.csv --from 2026-01 --out out", "the data ends before 2026-01"),
        ("backtest volumes.csv --from 9/3/2025 --out out", "is not a time such as"),
        ("backtest volumes.csv --from 2026-01 --out out", "runs from 2025-03-01 to 2025-03-09"),
        ("backtest volumes.csv --from 2025-03-09 --out volumes.csv", "volumes.csv: File exists"),
    ],
)
def test_a_mistake_gets_one_sentence(quaycast, command, cause):
    Path("routes.csv").write_text("origin,destination,valid_from\nA,B,2025-03-01\n")
    Path("future.csv").write_text("node,time,volume\nA,2125-03-01 08:00,1\n")
    Path("calls.csv").write_text("call,arrival,departure,discharge,load\nC,2025-03-01 08:00,2025-03-01 20:00,9,9\n")
    failure = quaycast(command).failure
    assert cause in failure
    assert "\n" not in failure


def test_a_model_is_used_by_those_jobs_of_a_backtest_that_have_it(quaycast):
    save(volumes().head(15))
    save(pd.DataFrame(simulate_terminal(5, START, 3, 3)["calls"]), "calls.csv")
    assert not quaycast(f"backtest volumes.csv calls.csv {QUICK} --from 2025-03-01 --every 2 --out out").failure
    scores = json.loads(Path("out/scores.json").read_text())
    assert {job: "blend" in str(scores[job]["models"]) for job in scores} == {"volumes": True, "berth": False}


def test_a_short_monthly_history_gets_its_year_total_and_says_that_it_is_short(quaycast):
    months = pd.period_range("2023-01", periods=15, freq="M").astype(str)
    save(pd.DataFrame({"month": months, "teu": range(1000, 1150, 10)}), "teu.csv")
    last_line = quaycast("forecast teu.csv").out.splitlines()[-1]
    assert last_line.startswith("total, 2024-04 to 2025-03: 1")
    assert last_line.endswith("this flow has 15.")


def test_notes_reach_the_terminal_and_both_reports(quaycast):
    Path("capacities.csv").write_text("node,capacity\nDepot 1,5\n")
    note = "Depot 1"
    assert note in quaycast(f"forecast volumes.csv capacities.csv {QUICK} --out next.html").err
    assert note in quaycast(f"backtest volumes.csv capacities.csv {QUICK} --from 2025-03-09T20:00 --out scores").err
    for page in ("next.html", "scores/report.html"):
        assert f"'{note}' as 'depot-1'" in " ".join(Held(page).data["notes"])


def test_what_follows_the_table_is_not_lost_with_out(quaycast):
    Path("calls.csv").write_text("call,arrival,departure,discharge_moves,load_moves\nA,2025-03-01 08:00,1900-01-01,9,9")
    assert "Call A:" in quaycast("forecast calls.csv --out next.csv --out next.html").err
    assert Held("next.html").answer("listing", site="default", job="berth")["series"][0]["drivers"]["norms"] > 0


def test_an_accented_name_is_printed_where_the_locale_is_ascii(quaycast, monkeypatch):
    save(volumes().replace("depot-1", "Zürich"))
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert not quaycast(f"forecast volumes.csv {QUICK}").failure
    assert "Zürich" in out.buffer.getvalue().decode()
