"""Imports point one way, and the domain touches nothing outside itself."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
JOB_PACKAGES = {"volumes", "complexity", "workload", "berth", "throughput"}
OF_THE_WORLD = {
    "aiohttp",
    "confluent_kafka",
    "faust",
    "kafka",
    "redis",
    "os",
    "pathlib",
    "socket",
    "subprocess",
    "time",
}
WALL_CLOCK_CALLS = {"now", "today", "utcnow"}


def modules(folder):
    paths = sorted((ROOT / folder).rglob("*.py"))
    assert paths
    return [(path, ast.parse(path.read_text("utf-8"))) for path in paths]


def imports(folder):
    for path, tree in modules(folder):
        package = ".".join(("quaycast", *path.relative_to(ROOT).parts[:-1]))
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((path, [*module.split("."), alias.name]) for alias in node.names)


@pytest.mark.parametrize(("folder", "allowed"), [("operators", {"operators"}), ("state", {"operators", "state"})])
def test_imports_point_from_daemon_to_state_to_operators(folder, allowed):
    assert [(path, name) for path, name in imports(folder) if name[0] == "quaycast" and name[1] not in allowed] == []


@pytest.mark.parametrize("job", sorted(JOB_PACKAGES))
def test_no_job_imports_another(job):
    others = [["quaycast", "operators", "jobs", other] for other in JOB_PACKAGES - {job}]
    assert [(path, name) for path, name in imports(f"operators/jobs/{job}") if name[:4] in others] == []


@pytest.mark.parametrize("folder", ["forecasting", "papers"])
def test_models_know_nothing_of_jobs(folder):
    assert [(path, name) for path, name in imports(f"operators/{folder}") if name[1:3] == ["operators", "jobs"]] == []


def test_the_domain_has_no_kafka_redis_files_clock_or_environment():
    assert [(path, name) for path, name in imports("operators") if name[0] in OF_THE_WORLD] == []
    calls = [
        (path, node.lineno)
        for path, tree in modules("operators")
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in WALL_CLOCK_CALLS
    ]
    assert calls == []


def test_nothing_is_stored_as_a_pickle():
    found = [path for folder in ("operators", "state") for path, name in imports(folder) if "pickle" in name[0]]
    assert found == []
