"""The chart, against a real kube-apiserver under the restricted pod policy."""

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


def test_helm_installs_it_and_a_rollout_ends_though_no_pod_is_ever_ready(cluster):
    def settings_of_pods():
        return [pod["metadata"]["annotations"]["checksum/settings"] for pod in cluster.list("pods")]

    with cluster.controllers():
        assert "quaycast doctor" in cluster.helm("install", "rollout", CHART)
        wait_until(lambda: len(settings_of_pods()) == 2, "the first pods to be admitted")
        first = settings_of_pods()[0]
        cluster.helm("upgrade", "rollout", CHART, "--set", "kafka.brokers=mended:9092")
        wait_until(lambda: len(now := settings_of_pods()) == 2 and first not in now, "both pods to be replaced")
