"""The package as users install it: outside the checkout, with the newest versions that it allows and the oldest."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from quaycast.daemon.commands import app
from quaycast.daemon.simulator.terminal import simulate_terminal
from quaycast.daemon.web.front_end import document
from typer.main import get_command

from tests.support.deployment import http_get
from tests.support.services import free_port, wait_until

ROOT = Path(__file__).parents[1]
UV = shutil.which("uv") or ROOT / ".tools/uv/bin/uv"
# `deep` would add several gigabytes of an old PyTorch.
EXTRAS = ["registry", "msk"]
ONLY_ON_THE_OLDEST_PYTHON = "the oldest versions have wheels only for the oldest Python, 3.11"
TYPED_PROGRAM = """\
from typing import assert_type

from quaycast import Backtest, Forecast, backtest, forecast


def typed() -> None:
    assert_type(backtest("volumes.csv", since="2025-03-02"), Backtest)
    assert_type(Forecast([[1]]).has_distribution, bool)


print(len(forecast("volumes.csv", horizon=3)))
"""

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("install")]


def write_volumes(folder, hours):
    rows = [f"a,2025-03-{1 + hour // 24:02} {hour % 24:02}:00,{100 + hour % 24}" for hour in range(hours)]
    (folder / "volumes.csv").write_text("\n".join(["node,time,volume", *rows]))
    return folder / "volumes.csv"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_demo_replay_and_python_work_once_installed(tmp_path, source):
    quaycast = tmp_path / "venv/bin/quaycast"
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": ""}}
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run(["git", "clone", "--quiet", ROOT, "clone"], check=True, **outside)
        subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", ".", "clone"], check=True, **outside)
        (package,) = tmp_path.glob("*.whl")
    subprocess.run([UV, "venv", "--python", sys.executable, "venv"], check=True, **outside)
    subprocess.run([UV, "pip", "install", "--quiet", "--python", "venv", package], check=True, **outside)

    write_volumes(tmp_path, 30)
    subprocess.run([quaycast, "replay", "volumes.csv", "--out", "out"], check=True, **outside)
    assert len((tmp_path / "out/node-forecasts.jsonl").read_text().splitlines()) == 30

    (tmp_path / "program.py").write_text(TYPED_PROGRAM)
    assert subprocess.check_output([tmp_path / "venv/bin/python", "program.py"], text=True, **outside) == "3\n"
    pyright = [Path(sys.executable).with_name("pyright"), "--pythonpath", "venv/bin/python", "program.py"]
    checked = subprocess.run(pyright, capture_output=True, text=True, **outside)
    assert checked.returncode == 0, checked.stdout

    url = f"http://127.0.0.1:{(port := free_port())}"
    with subprocess.Popen([quaycast, "demo", "--port", str(port)], **outside) as demo:
        try:
            wait_until(lambda: "quaycast_node_forecast{" in http_get(f"{url}/metrics")[1], "the demo's forecasts")
            assert http_get(url) == (200, document())
        finally:
            demo.kill()


@pytest.fixture(scope="module")
def oldest(tmp_path_factory):
    """The folder of programs of an environment with the lowest version of each direct dependency."""
    if sys.version_info[:2] != (3, 11):
        pytest.skip(ONLY_ON_THE_OLDEST_PYTHON)
    folder = tmp_path_factory.mktemp("oldest")
    install = [UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", folder]
    wanted = ["--requirements", ROOT / "pyproject.toml", *(f"--extra={extra}" for extra in EXTRAS)]
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    subprocess.run([*install, "--resolution=lowest-direct", *wanted], check=True)
    subprocess.run([*install, "--no-deps", "--editable", ROOT], check=True)
    return folder / "bin"


def command_lines(command, words=()):
    yield words
    for name, child in getattr(command, "commands", {}).items():
        yield from command_lines(child, (*words, name))


def test_each_lower_bound_is_a_version_that_can_be_installed_beside_the_others(oldest):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = project["dependencies"] + [line for extra in EXTRAS for line in project["optional-dependencies"][extra]]
    claimed = {
        requirement.name: next(Version(each.version) for each in requirement.specifier if each.operator == ">=")
        for requirement in map(Requirement, lines)
    }
    listed = json.loads(subprocess.check_output([UV, "pip", "list", "--format=json", "--python", oldest / "python"]))
    assert {each["name"]: Version(each["version"]) for each in listed if each["name"] in claimed} == claimed


def test_every_command_has_its_help_on_the_oldest_versions(oldest):
    lines = list(command_lines(get_command(app)))
    assert ("state", "export") in lines
    for words in lines:
        printed = subprocess.check_output([oldest / "quaycast", *words, "--help"], text=True)
        assert " ".join(["Usage: quaycast", *words]) in printed


@pytest.mark.parametrize("resolution", ["lowest-direct", "highest"])
def test_the_registry_is_read_on_the_oldest_and_the_newest_versions(tmp_path, resolution):
    if resolution == "lowest-direct" and sys.version_info[:2] != (3, 11):
        pytest.skip(ONLY_ON_THE_OLDEST_PYTHON)
    install = [UV, "pip", "install", "--quiet", "--python", tmp_path]
    wanted = ["--requirements", ROOT / "pyproject.toml", "--extra=registry"]
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, tmp_path], check=True)
    subprocess.run([*install, f"--resolution={resolution}", *wanted], check=True)
    subprocess.run([*install, "--no-deps", "--editable", ROOT], check=True)
    subprocess.run([*install, "pytest", "trustme"], check=True)
    tests = ROOT / "tests/daemon/inputs/test_registry.py"
    subprocess.run([tmp_path / "bin/python", "-m", "pytest", "--quiet", "--noconftest", tests], check=True)


def test_a_forecast_and_a_backtest_work_on_the_oldest_versions(oldest, tmp_path):
    quaycast, volumes = oldest / "quaycast", write_volumes(tmp_path, 21 * 24)
    subprocess.run([quaycast, "forecast", volumes, "--horizon=24", "--out", tmp_path / "forecast.csv"], check=True)
    assert list(pd.read_csv(tmp_path / "forecast.csv")["mean"]) == pytest.approx(list(range(100, 124)), rel=0.03)
    span = ["--from=2025-03-19", "--every=24", "--horizon=24"]
    subprocess.run([quaycast, "backtest", volumes, *span, "--out", tmp_path / "scores"], check=True)
    assert len(pd.read_csv(tmp_path / "scores/forecasts.csv")) == 3 * 24


def test_a_replay_of_moves_works_on_the_oldest_versions(oldest, tmp_path):
    moves = simulate_terminal(1, datetime(2025, 3, 1, tzinfo=UTC), 1, 2)["moves"]
    pd.DataFrame(moves).to_csv(tmp_path / "moves.csv", index=False)
    subprocess.run([oldest / "quaycast", "replay", tmp_path / "moves.csv", "--out", tmp_path / "out"], check=True)
    assert len((tmp_path / "out/complexity.jsonl").read_text().splitlines()) > 10


def test_a_worker_trains_and_serves_every_job_on_the_oldest_versions(oldest, deployment):
    quaycast, config = oldest / "quaycast", ["--config", deployment.config]
    deployment.configure(defaults__training=True, defaults__models__volumes="boosted")
    worker = deployment.start_worker(program=[quaycast]).wait_ready()
    subprocess.run([quaycast, "simulate", "--once", *config], check=True)
    deployment.wait_for("node-forecasts", lambda results: any("@" in result["model"] for result in results))
    for topic in ("complexity", "berth-times", "throughput-forecasts"):
        printed = subprocess.check_output([quaycast, "tail", topic, "--limit=1", *config], timeout=300)
        assert json.loads(printed)["site"].startswith("simulated-")
    subprocess.run([quaycast, "doctor", *config], check=True)
    assert "quaycast_node_forecast{" in worker.get("/metrics")[1]
    assert worker.end(signal.SIGTERM) == 0
    assert "Traceback" not in worker.log
