"""The manual's plug-in, taken from its page and installed as a user would."""

import json
import os
import shlex
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from tests.docs.manual import ROOT, blocks
from tests.support.deployment import QUAYCAST

UV = shutil.which("uv") or ROOT / ".tools/uv/bin/uv"
((_, PROGRAM),), ((_, PROJECT),), ((_, COMMANDS),) = (blocks(each, of_plugin=True) for each in ("python", "toml", "sh"))

pytestmark = pytest.mark.xdist_group("plugin")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a command beside a port whose trade comes in waves of seven months, which no yearly season describes."""
    folder = tmp_path_factory.mktemp("user")
    (source := folder / "monthly-arima").mkdir()
    (source / "monthly_arima.py").write_text(PROGRAM)
    (source / "pyproject.toml").write_text(PROJECT)
    subprocess.run([UV, "pip", "install", "--quiet", "--target", "site", source], cwd=folder, check=True)
    shutil.rmtree(source)
    months = pd.period_range(end="2025-02", periods=84, freq="M")
    teu = 100_000 + 30_000 * np.sin(np.arange(84) * 2 * np.pi / 7) + np.random.default_rng(1).normal(0, 1000, 84)
    pd.DataFrame({"month": months, "teu": teu.round()}).to_csv(folder / "throughput.csv", index=False)

    def run(line, output, **variables):
        environment = os.environ | {"PYTHONPATH": str(folder / "site")} | variables
        subprocess.run([*QUAYCAST, *shlex.split(line)[1:]], cwd=folder, env=environment, check=True)
        return (folder / output).read_text()

    return run


def test_the_example_is_short():
    assert len(PROGRAM.splitlines()) < 30


@pytest.mark.slow
def test_it_wins_a_challenge(run):
    challengers = {"QUAYCAST_DEFAULTS": json.dumps({"challengers": {"throughput": ["monthly-arima"]}})}
    published = run(
        "quaycast replay throughput.csv --from 2025-03 --out out", "out/throughput-forecasts.jsonl", **challengers
    )
    (result,) = map(json.loads, published.splitlines())
    assert result["model"] == "monthly-arima"
    waves = 100_000 + 30_000 * np.sin(np.arange(84, 96) * 2 * np.pi / 7)
    assert [month["forecast"] for month in result["months"]] == pytest.approx(waves.tolist(), rel=0.1)


@pytest.mark.slow
def test_the_pages_backtests_show_that_it_is_better_there(run):
    lines = [line for line in COMMANDS.splitlines() if line.startswith("quaycast ")]
    own, default = (json.loads(run(line, f"{line.split()[-1]}/scores.json"))["throughput"] for line in lines)
    assert own["models"] == ["monthly-arima"]
    assert own["mape"] < default["mape"]
