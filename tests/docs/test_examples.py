"""The manual's commands and programs, on simulated files of the names that it uses."""

import re
import shlex
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from quaycast.daemon.commands import app
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.daemon.simulator.port import simulate_port
from quaycast.daemon.simulator.terminal import simulate_terminal
from typer.testing import CliRunner

from tests.docs.manual import blocks, commands

ON_FILES = re.compile(r"quaycast (forecast|replay|backtest) ")
# The demo has tests of its own, and `run` needs a process.
ON_SERVICES = [line for line in commands() if not re.match(r"quaycast (forecast|replay|backtest|demo|run)\b", line)]


@pytest.fixture(scope="module")
def tables():
    parcels = simulate_parcels(1, datetime(2025, 3, 1, tzinfo=UTC), 21, 5)
    terminal = simulate_terminal(1, datetime(2024, 10, 2, tzinfo=ZoneInfo("Asia/Shanghai")), 2, 4)
    routes = [route | {"valid_from": plan["valid_from"]} for plan in parcels["routes"] for route in plan["routes"]]
    port = simulate_port(1, datetime(2025, 3, 1, tzinfo=UTC), months=48)
    return terminal | port | {"volumes": parcels["volumes"], "routes": routes}


@pytest.fixture(autouse=True)
def folder(tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind, rows in tables.items():
        pd.DataFrame(rows).to_csv(f"{kind}.csv", index=False)
    return tmp_path


def run(line):
    result = CliRunner().invoke(app, shlex.split(line, comments=True)[1:], catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    return result.stdout


@pytest.mark.parametrize("line", [line for line in commands() if ON_FILES.match(line)])
def test_a_command_on_files_gives_a_result(folder, line):
    printed, written = run(line), re.findall(r"--out (\S+)", line)
    assert all((folder / name).exists() for name in written)
    assert written or len(printed.splitlines()) > 2


@pytest.mark.parametrize("program", [text for _, text in blocks("python")], ids=lambda text: text.split("\n")[0])
def test_a_program_prints_forecasts(program, capsys):
    exec(program, {})
    assert len(capsys.readouterr().out.splitlines()) > 5


def test_the_commands_for_a_running_service_succeed_in_their_order(deployment, monkeypatch):
    deployment.configure(defaults__training=True, defaults__models__volumes="boosted")
    monkeypatch.setenv("QUAYCAST_CONFIG", deployment.config)

    def here(line):
        line = line.replace("redis://redis:6379/0", deployment.settings.redis.get_secret_value())
        return line.replace("kafka:9092", deployment.settings.kafka)

    (start,) = (line for line in commands() if line.startswith("quaycast run "))
    deployment.start_worker(options=shlex.split(here(start))[2:]).wait_ready()
    for line in ON_SERVICES:
        run(here(line))
        if line.startswith("quaycast feed"):
            deployment.wait_for("node-forecasts", lambda results: any("@" in result["model"] for result in results))
    assert list(deployment.state().site_names()) == []
