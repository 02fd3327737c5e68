"""The scheduled export's command, as a plain process on a real Redis."""

import os
import subprocess
from pathlib import Path

import pytest
from quaycast.state.export import read_export

from tests.support.deployment import QUAYCAST

from .kubelet import mount_volumes
from .tools import EVERY_OPTION, manifests, write_yaml

EARLIER = ["quaycast-20200101T021700.000Z.zip", "quaycast-20200102T021700.000Z.zip"]
OTHERS = ["notes.txt", "quaycast-before-upgrade.zip"]


@pytest.fixture
def export(tmp_path, redis_server):
    """Runs the job on a volume that holds earlier exports. Returns its exit code and what is then there."""
    volume = tmp_path / "pod/exports"

    def run(group):
        values = {
            "redis": {"url": redis_server.url},
            "settings": {"group": group},
            "export": {"enabled": True, "claimName": "exports", "keep": 2},
        }
        rendered = manifests("--values", write_yaml(tmp_path / "values.yaml", values))
        pod = rendered["CronJob/quaycast-export"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]
        container, environment = mount_volumes(rendered, None, tmp_path / "pod", pod)
        for name in (*EARLIER, *OTHERS, "quaycast-20200103T021700.000Z.zip.part"):
            (volume / name).touch()
        job = subprocess.run(
            [*container["command"], *container["args"]],
            cwd=tmp_path / "pod" / container["workingDir"].lstrip("/"),
            env=environment | {"PATH": os.pathsep.join([str(Path(QUAYCAST[0]).parent), os.defpath])},
        )
        return job.returncode, sorted(path.name for path in volume.iterdir())

    return run


def test_a_new_export_pushes_out_the_oldest_and_nothing_else(export, deployment, tmp_path):
    deployment.start_worker().wait_ready()
    deployment.send("volumes", [{"site": "hub", "node": "a", "time": "2025-03-01T08:00:00Z", "volume": 3}])
    deployment.wait_stored("hub", "volumes", 1)
    code, names = export(deployment.settings.group)
    (new,) = set(names) - {EARLIER[1], *OTHERS}
    assert (code, len(names)) == (0, 4)
    assert [site for site, _ in read_export(tmp_path / "pod/exports" / new)] == ["hub"]


def test_an_emptied_redis_pushes_out_no_export(export, deployment):
    deployment.start_worker().wait_ready()
    assert export(deployment.settings.group) == (0, sorted([*EARLIER, *OTHERS]))


def test_a_failed_export_fails_the_job_and_pushes_out_none(export, redis_server):
    redis_server.client().config_set("requirepass", "unknown-to-the-job")
    assert export("quaycast") == (1, sorted([*EARLIER, *OTHERS]))


def test_no_service_or_budget_takes_the_exports_pod_for_a_worker():
    rendered = manifests("--values", EVERY_OPTION)
    pod = rendered["CronJob/quaycast-export"]["spec"]["jobTemplate"]["spec"]["template"]
    selectors = [each["spec"]["selector"] for each in rendered.values() if each["kind"] == "Service"]
    selectors.append(rendered["PodDisruptionBudget/quaycast"]["spec"]["selector"]["matchLabels"])
    assert [selector.items() <= pod["metadata"]["labels"].items() for selector in selectors] == [False] * 3
