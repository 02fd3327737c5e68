import pytest
from quaycast.daemon.checks import run_checks

from tests.support.deployment import Deployment
from tests.support.secured import SecuredKafka


@pytest.fixture(scope="session")
def secured_kafka(tmp_path_factory):
    with SecuredKafka(tmp_path_factory.mktemp("secured")) as cluster:
        cluster.add_scram_users()
        yield cluster


@pytest.fixture
def secured(secured_kafka, tmp_path, redis_server):
    """A deployment that starts out as the secured broker's administrator."""
    with Deployment(tmp_path / "secured", secured_kafka.address, redis_server.url, partitions=1) as deployment:
        yield deployment


@pytest.fixture
def doctor():
    def findings(deployment, *levels):
        found = run_checks(deployment.settings)
        return "\n".join(finding.text for finding in found if finding.level.value in (levels or ["FIX"]))

    return findings
