"""What the chart renders, as the worker and Prometheus read it."""

import base64
import json
import os
import re
import signal
import subprocess
import tomllib
from hashlib import sha256

import pytest
from quaycast.daemon.settings import Settings, load_settings

from tests.support.certificates import self_signed
from tests.support.deployment import QUAYCAST, http_get
from tests.support.services import RedisServer, free_port, wait_until

from .kubelet import mount_volumes
from .tools import (
    CHART,
    EVERY_OPTION,
    ROOT,
    RULE_FILE,
    dashboards,
    helm_template,
    manifests,
    promtool_test,
    read_yaml,
    rules_of,
    run,
    write_yaml,
)


@pytest.fixture(scope="module")
def everything():
    return manifests("--values", EVERY_OPTION)


def test_the_chart_lints_and_has_the_version_of_the_package():
    run("helm", "lint", "--strict", "--kube-version=1.34.0", "--values", EVERY_OPTION, CHART)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert read_yaml(CHART / "Chart.yaml")["appVersion"] == version


def test_every_value_is_in_the_schema_and_tried():
    values = set(read_yaml(CHART / "values.yaml"))
    assert values == set(json.loads((CHART / "values.schema.json").read_text())["properties"]) - {"global"}
    assert values - set(read_yaml(EVERY_OPTION)) == {"resources", "podSecurityContext"}


def test_every_option_reaches_the_workers_settings(everything, tmp_path):
    container, _ = mount_volumes(everything, lambda name, key: f"{name}/{key}", tmp_path)
    settings = load_settings(tmp_path / "etc/quaycast/settings/quaycast.toml")

    files = {name: getattr(settings, name).read_text() for name in Settings.model_fields if name.endswith("_file")}
    assert files == {
        "kafka_ca_file": "kafka-ca/ca.crt",
        "kafka_cert_file": "kafka-client/tls.crt",
        "kafka_key_file": "kafka-client/tls.key",
        "kafka_oauth_ca_file": "login-ca/ca.crt",
        "kafka_password_file": "kafka-user/password",
        "redis_password_file": "redis/password",
        "schema_registry_auth_file": "schemas/auth",
        "schema_registry_ca_file": "schemas/ca.crt",
        "token_file": "api/token",
    }
    assert (settings.kafka_sasl, settings.kafka_username, settings.kafka_tls) == ("OAUTHBEARER", "quaycast", True)
    assert (settings.kafka_oauth_token_url, settings.kafka_oauth_scope) == ("https://login.example/token", "kafka")
    assert (settings.host, settings.port) == ("0.0.0.0", container["ports"][0]["containerPort"])
    assert (settings.partitions, settings.max_series) == (12, 2_000_000)
    assert repr(settings.inputs[0].constants) == "{'volume': 1}"
    site = settings.of_site('Süd "1".<a>')
    assert (site.timezone, site.training, site.volumes.warn_probability) == ("Europe/Amsterdam", False, 0.25)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("mechanism=SCRAM-SHA-512,{0}username=me,{0}passwordSecret.name=me", ("SCRAM-SHA-512", "me", None)),
        ("mechanism=OAUTHBEARER,{0}awsRegion=eu-west-1", ("OAUTHBEARER", None, "eu-west-1")),
    ],
)
def test_the_other_ways_of_signing_in_reach_the_workers_settings(tmp_path, values, expected):
    mount_volumes(manifests("--set", ("{0}" + values).format("kafka.sasl.")), lambda *_: "secret", tmp_path)
    settings = load_settings(tmp_path / "etc/quaycast/settings/quaycast.toml")
    assert (settings.kafka_sasl, settings.kafka_username, settings.kafka_aws_region) == expected


@pytest.mark.parametrize(
    ("values", "used", "created"),
    [("create=false", None, []), ("create=true", "quaycast", ["quaycast"]), ("name=mine", "mine", [])],
)
def test_the_workers_run_under_the_service_account_asked_for(values, used, created):
    rendered = manifests("--set", f"serviceAccount.{values}")
    assert rendered["Deployment/quaycast"]["spec"]["template"]["spec"].get("serviceAccountName") == used
    assert [each["metadata"]["name"] for each in rendered.values() if each["kind"] == "ServiceAccount"] == created


def test_each_rendering_without_a_cluster_has_one_new_token_that_the_workers_restart_for():
    renderings = [manifests() for _ in range(2)]
    tokens = [each["Secret/quaycast-token"]["data"]["token"] for each in renderings]
    pods = [each["Deployment/quaycast"]["spec"]["template"]["metadata"] for each in renderings]
    assert tokens[0] != tokens[1]
    assert len(base64.b64decode(tokens[0])) >= 32
    assert [pod["annotations"]["checksum/token"] for pod in pods] == [sha256(t.encode()).hexdigest() for t in tokens]


@pytest.mark.parametrize(
    ("values", "sent"),
    [("tokenSecret.name=api", {"credentials": {"name": "api", "key": "token"}}), ("anonymousAccess=true", None)],
)
def test_with_ones_own_token_or_none_every_rendering_is_the_same(values, sent):
    first, second = (manifests("--set", f"serviceMonitor.enabled=true,{values}") for _ in range(2))
    assert first == second
    assert first["ServiceMonitor/quaycast"]["spec"]["endpoints"][0].get("authorization") == sent
    assert ("token_file" in first["ConfigMap/quaycast"]["data"]["quaycast.toml"]) == bool(sent)


def test_no_service_can_set_a_quaycast_variable(everything):
    assert everything["Deployment/quaycast"]["spec"]["template"]["spec"]["enableServiceLinks"] is False


def test_the_containers_command_gets_ready_with_what_the_chart_renders(tmp_path, kafka):
    (chain, key), tls_port, port = self_signed(tmp_path), free_port(), free_port()
    tls = ["--tls-port", tls_port, "--tls-cert-file", chain, "--tls-key-file", key, "--tls-auth-clients", "no"]
    values = {
        "kafka": {"brokers": kafka},
        "redis": {
            "url": f"rediss://127.0.0.1:{tls_port}/0",
            "passwordSecret": {"name": "r"},
            "caSecret": {"name": "r"},
        },
        "serviceMonitor": {"enabled": True},
        "settings": {"group": f"chart-{port}", "topic_prefix": f"chart-{port}.", "partitions": 1},
    }
    secrets = {"password": "of-redis\n", "ca.crt": chain.read_text()}
    rendered = manifests("--values", write_yaml(tmp_path / "values.yaml", values))
    container, environment = mount_volumes(rendered, lambda _, key: secrets[key], tmp_path / "pod")
    sent = rendered["ServiceMonitor/quaycast"]["spec"]["endpoints"][0]["authorization"]["credentials"]
    token = base64.b64decode(rendered[f"Secret/{sent['name']}"]["data"][sent["key"]]).decode()
    # A pod has a network and a /tmp of its own.
    environment |= {"QUAYCAST_HOST": "127.0.0.1", "QUAYCAST_PORT": str(port), "TMPDIR": str(tmp_path / "pod/tmp")}
    assert re.search(r'^ENTRYPOINT \["quaycast"\]$', (ROOT / "deploy/Dockerfile").read_text(), re.MULTILINE)
    log_path, url = tmp_path / "worker.log", f"http://127.0.0.1:{port}"

    def passes(probe):
        assert worker.poll() is None, log_path.read_text()
        return http_get(url + container[probe]["httpGet"]["path"])[0] == 200

    with log_path.open("wb") as log:
        worker = subprocess.Popen([*QUAYCAST, *container["args"]], env=environment | {"PATH": os.defpath}, stderr=log)
    try:
        wait_until(lambda: passes("startupProbe"), log_path.read_text)
        assert passes("livenessProbe")
        assert not passes("readinessProbe")
        assert "quaycast_ready 0" in http_get(f"{url}/metrics", {"Authorization": f"Bearer {token}"})[1]
        assert [http_get(f"{url}/{path}")[0] for path in ("metrics", "api/sites")] == [401, 401]
        with RedisServer(tmp_path / "redis", "--requirepass", "of-redis", *tls):
            wait_until(lambda: passes("readinessProbe"), log_path.read_text)
            worker.send_signal(signal.SIGTERM)
            assert worker.wait(120) == 0
    finally:
        worker.kill()
        worker.wait()
    assert all(json.loads(line)["message"] for line in log_path.read_text().splitlines())
    assert "of-redis" not in log_path.read_text()


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ("replica=3", "replica"),
        ("kafka.brokers=kafka", "brokers"),
        ("kafka.sasl.mechanism=PLAIN", "username"),
        ("kafka.sasl.username=me", "username"),
        ("kafka.sasl.awsRegion=eu-west-1", "no other mechanism"),
        ("kafka.sasl.mechanism=OAUTHBEARER,kafka.sasl.username=me,kafka.sasl.passwordSecret.name=me", "takes one of"),
        ("kafka.sasl.mechanism=OAUTHBEARER,kafka.sasl.awsRegion=r,kafka.sasl.oauth.tokenUrl=https://a", "takes one of"),
        ("kafka.sasl.mechanism=OAUTHBEARER,kafka.sasl.oauth.tokenUrl=https://a", "username"),
        ("kafka.sasl.oauth.scope=kafka", "needs its tokenUrl"),
        ("serviceAccount.annotations.role=mine", "annotations"),
        ("anonymousAccess=true,tokenSecret.name=api", "set only one"),
        ("export.enabled=true", "claimName"),
        ("export.keep=0", "keep"),
        ("export=null,serviceAccount=null,kafka.sasl.oauth=null", "--reset-then-reuse-values"),
        ("redis.url=redis://:secret@redis", "url"),
        ("redis.caSecret.name=ca", "rediss"),
        ("settings.port=9000", "settings.port is the chart's to set"),
        ("settings.token_file=/token", "settings.token_file is the chart's to set"),
        ("autoscaling.enabled=true", "prometheusUrl"),
        ("autoscaling.enabled=true,autoscaling.prometheusUrl=http://p,autoscaling.maxReplicas=7", "6 partitions"),
        ("prometheusRule.enabled=true,prometheusRule.disabled={QuaycastDwon}", "QuaycastDwon, which is no alert"),
    ],
)
def test_wrong_values_are_refused(values, complaint):
    result = helm_template("--set", values)
    assert result.returncode
    assert complaint in result.stderr


def test_the_charts_rules_are_the_rule_file_for_this_releases_job(everything, tmp_path):
    spec = everything["PrometheusRule/quaycast"]["spec"]
    run("promtool", "check", "rules", write_yaml(tmp_path / "rules.yaml", spec))
    relabelling = everything["ServiceMonitor/quaycast"]["spec"]["endpoints"][0]["relabelings"][0]
    assert (relabelling["targetLabel"], relabelling["replacement"]) == ("job", "yard/quaycast")
    rules, originals = rules_of(spec), rules_of(read_yaml(RULE_FILE))
    assert originals.keys() - rules.keys() == {"QuaycastSeriesDropped"}
    for name, rule in rules.items():
        assert rule["expr"] == originals[name]["expr"].replace('job="quaycast"', 'job="yard/quaycast"')
        assert rule["annotations"]["runbook_url"] == f"https://wiki.example/quaycast#{name.lower()}"


def test_the_monitor_selects_only_the_service_of_all_pods(everything):
    wanted = everything["ServiceMonitor/quaycast"]["spec"]["selector"]["matchLabels"].items()
    services = [each for each in everything.values() if each["kind"] == "Service"]
    (selected,) = [service for service in services if wanted <= service["metadata"]["labels"].items()]
    assert selected["spec"]["publishNotReadyAddresses"]


def test_scaling_counts_the_input_lag_once_and_each_partition(everything, tmp_path):
    trigger = everything["ScaledObject/quaycast"]["spec"]["triggers"][0]["metadata"]
    assert trigger["threshold"] == "2000000"
    assert "replicas" not in everything["Deployment/quaycast"]["spec"]
    series = [
        {"series": f'quaycast_{name}_lag_messages{{job="yard/quaycast", instance="{pod}"}}', "values": str(value)}
        for name, value in (("intake", 500), ("partition", 30))
        for pod in "ab"
    ]
    expected = {"expr": trigger["query"], "eval_time": "0m", "exp_samples": [{"labels": "{}", "value": 560}]}
    promtool_test(tmp_path, [{"interval": "1m", "input_series": series, "promql_expr_test": [expected]}])


def test_the_chart_ships_every_dashboard_within_what_kubectl_apply_takes(everything):
    config_map = everything["ConfigMap/quaycast-dashboards"]
    assert {name.removesuffix(".json"): json.loads(text) for name, text in config_map["data"].items()} == dashboards()
    assert len(json.dumps(config_map)) < 256 * 1024
