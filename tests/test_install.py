"""The package as users install it: outside the checkout, with the newest versions that it allows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.deployment import http_get
from tests.support.services import free_port, wait_until

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_demo_and_replay_work_once_installed(tmp_path, source):
    uv, quaycast = shutil.which("uv") or ROOT / ".tools/uv/bin/uv", tmp_path / "venv/bin/quaycast"
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": ""}}
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run(["git", "clone", "--quiet", ROOT, "clone"], check=True, **outside)
        subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", ".", "clone"], check=True, **outside)
        (package,) = tmp_path.glob("*.whl")
    subprocess.run([uv, "venv", "--python", sys.executable, "venv"], check=True, **outside)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", "venv", package], check=True, **outside)

    hours = [f"a,2025-03-0{1 + hour // 24} {hour % 24:02}:00,{hour}" for hour in range(30)]
    (tmp_path / "volumes.csv").write_text("\n".join(["node,time,volume", *hours]))
    subprocess.run([quaycast, "replay", "volumes.csv", "--out", "out"], check=True, **outside)
    assert len((tmp_path / "out/node-forecasts.jsonl").read_text().splitlines()) == 30

    url = f"http://127.0.0.1:{(port := free_port())}"
    with subprocess.Popen([quaycast, "demo", "--port", str(port)], **outside) as demo:
        try:
            wait_until(lambda: "quaycast_node_forecast{" in http_get(f"{url}/metrics")[1], "the demo's forecasts")
            files = re.findall(r'(?:src|href)="([\w/.]+\.(?:js|css))"', http_get(url)[1])
            assert {http_get(f"{url}/{file.lstrip('/')}")[0] for file in files} == {200}
        finally:
            demo.kill()
