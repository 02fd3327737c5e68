"""Plug-ins by name: in the file commands, in Python, and in a worker."""

import json
import subprocess
import sys
from datetime import UTC, datetime

import pandas as pd
import pytest
from quaycast import DataWarning, UserError, backtest, forecast
from quaycast.daemon.checks import check_models
from quaycast.daemon.plugins.discovery import installed_plugins
from quaycast.daemon.settings import Settings
from quaycast.daemon.simulator.terminal import simulate_terminal

from tests.support.deployment import QUAYCAST
from tests.support.services import wait_until
from tests.support.sites import volumes


def months():
    return [{"month": f"{2018 + n // 12}-{1 + n % 12:02}", "teu": 1000 + 10 * n + 50 * (n % 3)} for n in range(84)]


@pytest.fixture
def port(tmp_path):
    pd.DataFrame(months()).to_csv(tmp_path / "port.csv", index=False)
    return tmp_path / "port.csv"


@pytest.mark.parametrize("job", ["volumes", "equipment", "complexity", "throughput"])
def test_every_job_with_a_panel_takes_a_plugin_by_name(job):
    moves = simulate_terminal(1, datetime(2025, 3, 1, tzinfo=UTC), 1, 2)["moves"]
    history = pd.DataFrame({"volumes": volumes("a", range(72)), "throughput": months()}.get(job, moves))
    rows = forecast(history, job=job, model="sevens", horizon=2)
    # A clustering coefficient cannot be 7.
    assert rows.loc[~rows["series"].str.endswith("clustering"), "forecast"].tolist()[-2:] == pytest.approx([7, 7])
    assert installed_plugins()["sevens"].tally.forecasts > 0


def test_one_that_fits_is_trained_and_gets_a_version(port):
    rows = backtest(port, since="2024-12", horizon=1, model="last-mean").forecasts
    assert rows["model"].tolist() == ["last-mean@1"]


def test_turns_that_it_lost_are_told_once_and_carry_the_stand_ins_name(port, caplog):
    with pytest.warns(DataWarning, match="'july' failed once.*closed for the summer") as told:
        rows = backtest(port, since="2024-06", horizon=1, model="july").forecasts
    assert (rows["model"] == "july").tolist() == (rows["forecast"] == 7).tolist() == [True, False, *[True] * 5]
    assert len(told) == 1
    assert not caplog.text


@pytest.mark.parametrize(("name", "cause"), [("raises", "no luck"), ("absent", "cannot be loaded.*NotThere")])
def test_a_chosen_one_that_never_answers_is_an_error(port, name, cause):
    with pytest.raises(UserError, match=f"'{name}' gave no forecast.*{cause}"):
        forecast(port, model=name)


def test_one_that_hangs_costs_its_limit_at_three_origins_only(port, monkeypatch):
    monkeypatch.setenv("QUAYCAST_PLUGIN_SECONDS", "2")
    starts, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda words, **more: starts.append(words) or start(words, **more))
    with pytest.raises(UserError, match="more than 2 seconds"):
        backtest(port, since="2024-01", horizon=1, model="hangs")
    assert installed_plugins()["hangs"].tally.failures >= 12
    assert sum("unruly:Hangs" in words for words in starts) == 3


def test_the_command_fails_with_one_sentence(port):
    done = subprocess.run([*QUAYCAST, "forecast", port, "--model", "raises"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.count("no luck") == 1


def test_a_script_needs_no_main_guard(port, tmp_path):
    program = f"import quaycast\nprint(quaycast.forecast({str(port)!r}, model='sevens')['forecast'].max())"
    (tmp_path / "script.py").write_text(program)
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True, timeout=300) == "7.0\n"


def test_the_checks_name_a_plugin_that_cannot_be_loaded():
    (problem,) = check_models(Settings(defaults={"challengers": {"throughput": ["sevens", "absent"]}}))
    assert "'absent'" in problem
    assert "NotThere" in problem


@pytest.mark.slow
def test_in_a_worker_one_serves_and_one_wins_while_another_hangs(deployment):
    deployment.configure(
        partitions=1,
        plugin_seconds=3600,
        sites__stuck__models__throughput="hangs",
        sites__chosen__models__throughput="sevens",
        sites__contest__training=True,
        sites__contest__challengers__throughput=["raises", "sevens"],
    )
    deployment.start_worker().wait_ready()
    history = months()[:72] + [row | {"teu": 7} for row in months()[72:]]
    for site in ("stuck", "chosen", "contest"):
        deployment.send("throughput", [[row | {"site": site} for row in history]])

    def served(results):
        return {result["site"] for result in results if result["model"] == "sevens"} == {"chosen", "contest"}

    results = deployment.wait_for("throughput-forecasts", served)
    assert "stuck" not in {result["site"] for result in results}

    def decisions():
        (task,) = json.loads(deployment.run("models", "show", "contest", "--json").stdout)
        return " ".join(note["text"] for note in task["notes"])

    told = wait_until(decisions, "the decision")
    assert "sevens won a challenge" in told
    assert "no luck" in told
    assert deployment.run("models", "list", "contest").stdout.splitlines()[-1].split()[:3] == [
        "contest",
        "throughput",
        "sevens",
    ]
