"""The chart, against a real kube-apiserver under the restricted pod policy."""

import base64
import json
import re
import shlex

import pytest

from tests.support.services import wait_until

from .cluster import custom_kinds, restricted_cluster
from .tools import CHART, EVERY_OPTION, manifests

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with restricted_cluster(tmp_path_factory.mktemp("cluster"), custom_kinds()) as running:
        yield running


@pytest.mark.parametrize("options", [[], ["--values", EVERY_OPTION]], ids=["default", "every option"])
def test_the_chart_is_accepted_without_a_warning(cluster, options):
    assert cluster.objections(manifests(*options).values()) == ""


def test_a_pod_with_privileges_would_be_caught(cluster):
    rendered = manifests("--set", "podSecurityContext.runAsUser=0")
    assert "PodSecurity" in cluster.objections([rendered["Deployment/quaycast"]])


@pytest.mark.parametrize("kind", ["Deployment", "ServiceMonitor", "PrometheusRule", "ScaledObject"])
def test_a_misspelt_field_would_be_caught(cluster, kind):
    manifest = manifests("--values", EVERY_OPTION)[f"{kind}/quaycast"]
    manifest["spec"]["replica"] = 1
    assert 'unknown field "spec.replica"' in cluster.objections([manifest])


class Release:
    """No node runs its pods, so the test says which are ready, as a kubelet would."""

    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name

    def upgrade(self, tag, *options):
        values = f"image.tag={tag},minReadySeconds=1"
        return self.cluster.helm("upgrade", "--install", self.name, CHART, "--set", values, *options)

    def pods(self, tag=""):
        own = [pod for pod in self.cluster.list("pods") if pod["metadata"]["name"].startswith(self.name)]
        return [pod["metadata"]["name"] for pod in own if pod["spec"]["containers"][0]["image"].endswith(tag)]

    def patch(self, pod, change, *options):
        self.cluster.kubectl("patch", "pod", pod, "--type=merge", f"--patch={json.dumps(change)}", *options)

    def run_until_replaced(self, tag):
        def is_replaced():
            for pod in self.pods(tag):
                ready = {"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"}
                self.patch(pod, {"status": {"phase": "Running", "conditions": [ready]}}, "--subresource=status")
            status = self.status()
            return status.get("availableReplicas") == status.get("replicas") == len(self.pods(tag)) == 2

        wait_until(is_replaced, f"two ready pods of {tag}")

    def status(self):
        return json.loads(self.cluster.kubectl("get", f"deploy/{self.name}", "--output=json").stdout)["status"]

    def token(self):
        return self.cluster.kubectl("get", f"secret/{self.name}-token", "--output=jsonpath={.data.token}").stdout


@pytest.fixture(scope="module")
def controlled(cluster):
    with cluster.controllers():
        yield cluster


def test_a_rollout_stops_at_a_bad_image_while_the_old_workers_go_on(controlled):
    release = Release(controlled, "quaycast-rolling")
    release.upgrade("good")
    release.run_until_replaced("good")
    old = release.pods()

    release.upgrade("bad")
    deadline = '{"spec": {"progressDeadlineSeconds": 2}}'
    assert controlled.kubectl("patch", f"deploy/{release.name}", f"--patch={deadline}").returncode == 0
    wait_until(lambda: "ProgressDeadlineExceeded" in str(release.status()), "the controller to give up")
    assert (release.pods("good"), len(release.pods("bad"))) == (old, 1)
    assert release.status()["availableReplicas"] == 2

    release.upgrade("mended")
    release.run_until_replaced("mended")


def test_recreate_starts_no_worker_until_the_old_ones_have_gone_and_later_upgrades_roll(controlled):
    release = Release(controlled, "quaycast-recreated")
    release.upgrade("old")
    release.run_until_replaced("old")
    lingering = release.pods()[0]
    release.patch(lingering, {"metadata": {"finalizers": ["quaycast.example/stopping"]}})

    release.upgrade("new", "--set", "strategy.type=Recreate")
    wait_until(lambda: not release.status().get("replicas"), "the old workers to be told to stop")
    assert release.pods() == [lingering]
    release.patch(lingering, {"metadata": {"finalizers": None}})
    release.run_until_replaced("new")

    release.upgrade("later")
    wait_until(lambda: release.pods("later"), "the next rollout")
    assert len(release.pods("new")) == 2


def test_the_generated_token_survives_an_upgrade_and_the_notes_say_how_to_read_it(cluster):
    release = Release(cluster, "quaycast-guarded")
    notes = release.upgrade("first")
    first = release.token()
    release.upgrade("second", "--set", "kafka.brokers=other:9092")
    assert release.token() == first

    (reading,) = re.findall(r"kubectl (.* get secret .*)", notes)
    token = cluster.kubectl(*shlex.split(reading)).stdout
    assert token == base64.b64decode(first).decode() != ""
    assert token not in notes
