"""The programs that scripts/deploy-tools.sh installs, and the files that they are given."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.services import Server

ROOT = Path(__file__).parents[2]
TOOLS, CHART, COMPOSE = ROOT / ".tools", ROOT / "deploy" / "chart", ROOT / "deploy" / "compose"
RULE_FILE = CHART / "rules" / "alerts.yaml"
EVERY_OPTION = Path(__file__).with_name("every-option.yaml")


def program(name):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], str(TOOLS / "bin")]))
    return path or pytest.skip(f"{name} is not installed; scripts/check installs it")


def grafana_modules(package):
    modules = TOOLS / "grafana-schema" / "node_modules"
    if not (modules / "@grafana" / package).is_dir():
        pytest.skip(f"@grafana/{package} is not installed; scripts/check installs it")
    return modules


def attempt(name, *arguments, **options):
    return subprocess.run([program(name), *map(str, arguments)], capture_output=True, text=True, timeout=180, **options)


def run(name, *arguments, **options):
    result = attempt(name, *arguments, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Program(Server):
    """`{port}` in an argument is the port to listen on."""

    def __init__(self, folder, name, *arguments):
        super().__init__(folder)
        self._command = [program(name), *(str(argument).replace("{port}", str(self.port)) for argument in arguments)]

    def command(self):
        return self._command


def read_yaml(path):
    return yaml.safe_load(path.read_text())


def write_yaml(path, content):
    path.write_text(yaml.safe_dump(content))
    return path


def rules_of(document):
    return {rule["alert"]: rule for group in document["groups"] for rule in group["rules"]}


def dashboards():
    return {path.stem: json.loads(path.read_text()) for path in sorted((CHART / "dashboards").glob("*.json"))}


def promtool_test(folder, tests, rule_files=()):
    suite = {"rule_files": [str(path) for path in rule_files], "evaluation_interval": "1m", "tests": tests}
    run("promtool", "test", "rules", write_yaml(folder / "suite.yaml", suite))


def helm_template(*options):
    return attempt("helm", "template", "quaycast", CHART, "--namespace=yard", "--kube-version=1.34.0", *options)


def manifests(*options):
    """What the chart renders, by `kind/name`."""
    result = helm_template(*options)
    assert result.returncode == 0, result.stderr
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in yaml.safe_load_all(result.stdout) if each}
