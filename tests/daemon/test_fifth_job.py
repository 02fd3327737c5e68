"""A job is a package and one line: here a copy of the source gets both, and nothing else."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.support.deployment import http_get
from tests.support.reports import Held
from tests.support.services import free_port, wait_until

ROOT = Path(__file__).parents[2]
QUAYCAST = [sys.executable, "-c", "from quaycast.daemon.commands import main; main()"]

pytestmark = pytest.mark.xdist_group("fifth job")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fifth")
    shutil.copytree(ROOT / "quaycast", package := folder / "quaycast")
    for part in ("operators", "state", "daemon"):
        shutil.copytree(ROOT / part, package / part)
    shutil.copytree(ROOT / "tests/support/fifth_job", package / "operators/jobs/fifth_job")
    catalogue = package / "operators/jobs/catalogue.py"
    catalogue.write_text(catalogue.read_text().replace('    "throughput",\n', '    "throughput",\n    "fifth_job",\n'))
    hours = pd.date_range("2025-03-01", periods=72, freq="h")
    rows = [{"node": node, "time": hour, "volume": 100 + hour.hour} for hour in hours for node in "ab"]
    pd.DataFrame(rows).to_csv(folder / "volumes.csv", index=False)
    return folder


def run(folder, line):
    done = subprocess.run([*QUAYCAST, *line.split()], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_it_forecasts_with_its_own_title_and_settings(folder):
    title, _, *rows = run(folder, "forecast volumes.csv --job intake --horizon 3").splitlines()
    assert title == "Network intake, parcels an hour: median, 80% interval (UTC)"
    assert [float(row.split()[4]) for row in rows] == pytest.approx([200, 202, 204], abs=1)


def test_it_is_backtested_and_every_surface_names_its_baseline(folder):
    printed = run(folder, "backtest volumes.csv --job intake --from 2025-03-03 --every 6 --out scores")
    scores = json.loads((folder / "scores/scores.json").read_text())["intake"]
    assert (scores["count"], scores["baseline"]["name"]) == (4 * 4, "last hour")
    assert scores["mape"] < 1 < scores["baseline"]["mape"]
    assert printed.splitlines()[-1].endswith("last hour")
    shown = Held(folder / "scores/report.html").answer("backtest")["jobs"]["intake"]
    assert [shown[name] for name in ("title", "metric", "noun")] == ["Network intake", "mape", "network"]
    assert shown["scores"]["baseline"]["name"] == "last hour"


def test_it_has_its_topic_its_status_and_its_metrics(folder):
    url = f"http://127.0.0.1:{(port := free_port())}"
    line = f"replay volumes.csv --from 2025-03-03T20:00 --out out --serve --port {port}"
    environment = os.environ | {"QUAYCAST_DEFAULTS__FIFTH_JOB__HORIZON": "2"}
    with subprocess.Popen([*QUAYCAST, *line.split()], cwd=folder, env=environment, stderr=subprocess.PIPE) as replay:
        try:
            assert any(b"until Ctrl-C" in said for said in replay.stderr)
            metrics = wait_until(lambda: http_get(f"{url}/metrics")[1], "the metrics")
            job = json.loads(http_get(f"{url}/api/status?site=default")[1])["jobs"]["intake"]
        finally:
            replay.kill()
    assert 'quaycast_intake_hours_known{site="default"} 72.0' in metrics
    assert 'quaycast_node_forecast{job_name="intake",lead="1",node="all",site="default"}' in metrics
    assert 'quaycast_accuracy_wape_ratio{job_name="intake"' in metrics
    assert (job["title"], len(job["curves"]["times"]), job["scores"][0]["baseline"]) == (
        "Network intake",
        2,
        "last hour",
    )
    assert len((folder / "out/intake-forecasts.jsonl").read_text().splitlines()) == 5


def test_the_help_and_the_package_load_no_slow_library():
    program = "import sys, quaycast, quaycast.daemon.commands; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "quaycast.operators.jobs.berth.descriptor" in loaded
    assert not loaded & {"numpy", "pandas", "pyarrow"}
