"""A short fault run. benchmarks/reliability has the long one."""

import re

import pytest

from benchmarks.reliability import faults
from benchmarks.reliability.workload import Size, chunks

pytestmark = pytest.mark.xdist_group("faults")

SEED = 5


@pytest.fixture(scope="module")
def parts():
    return chunks(SEED, Size(sites=2, terminal_days=3, parcel_days=16, parcel_nodes=6), 24)[0]


@pytest.fixture(scope="module")
def expected(tmp_path_factory, parts):
    outcome = faults.undisturbed(tmp_path_factory.mktemp("undisturbed"), parts)
    assert outcome.problems == []
    assert len(outcome.finals) > 500
    return outcome


def test_faults_change_nothing(tmp_path, parts, expected):
    plan = ["kill half-published", "pause before-commit", "restore-redis", "kill-broker", "cut-connections"]
    plan += ["move-leaders", "fail-over-redis", "empty-redis"]
    outcome, struck = faults.disturbed(tmp_path, parts, plan, SEED, workers=2)
    assert struck.total() == 8
    assert outcome.differences(expected) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mutant", "fault", "symptom"),
    [
        ("no-fencing", "pause before-commit", "differ|refused"),
        ("publish-first", "kill before-commit-of-warning", "dangling|not on the topic"),
    ],
)
def test_the_run_notices_a_broken_guarantee(tmp_path, parts, expected, mutant, fault, symptom):
    def differences(seed):
        outcome, _ = faults.disturbed(tmp_path / str(seed), parts, [fault] * 3, seed, 2, brokers=1, mutant=mutant)
        return "\n".join(outcome.differences(expected))

    # Which commit a fault strikes is a matter of timing, and a later one can happen to overwrite the damage.
    assert any(re.search(symptom, differences(seed)) for seed in range(SEED, SEED + 4))
