"""The compose file and what it mounts. No container runs here."""

import json
import re

import pytest
from quaycast.daemon.commands import app
from quaycast.daemon.settings import load_settings
from typer.main import get_command

from .tools import COMPOSE, ROOT, read_yaml, run


@pytest.fixture(scope="module")
def services():
    return json.loads(run("docker-compose", "--file", COMPOSE / "compose.yaml", "config", "--format=json"))["services"]


def test_what_is_mounted_or_built_exists_and_ports_are_on_loopback(services):
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert all((ROOT / each["source"]).exists() for each in service.get("volumes", []) if each["type"] == "bind")
    build = services["worker"]["build"]
    assert (ROOT / build["context"] / build["dockerfile"]).is_file()


@pytest.mark.parametrize("name", ["worker", "simulator"])
def test_quaycast_takes_the_command_and_the_environment(services, name, monkeypatch):
    assert services[name]["command"][0] in get_command(app).commands
    for variable, value in services[name]["environment"].items():
        monkeypatch.setenv(variable, value)
    assert f"://{load_settings().kafka}," in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]


def test_grafana_finds_the_dashboards_and_is_the_release_that_they_are_checked_against(services):
    grafana = services["grafana"]
    mounts = {volume["target"]: ROOT / volume["source"] for volume in grafana["volumes"]}
    (provider,) = read_yaml(COMPOSE / "grafana/dashboards/quaycast.yaml")["providers"]
    folder, _, home = grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"].rpartition("/")
    assert provider["options"]["path"] == folder
    assert (mounts[folder] / home).is_file()
    packages = json.loads((ROOT / "tests/deploy/grafana/package.json").read_text())["dependencies"]
    assert grafana["image"].endswith(f":{packages['@grafana/schema']}")


def test_the_build_context_holds_all_that_the_image_copies():
    kept = set(re.findall(r"^!(\S+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    copied = re.findall(r"^COPY (?!--from)(.+) \S+$", (ROOT / "deploy/Dockerfile").read_text(), re.MULTILINE)
    assert set(" ".join(copied).split()) == kept
