import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.brokers import KafkaCluster
from tests.support.services import RedisServer

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("QUAYCAST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real data is not in this repository; set QUAYCAST_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """The address of a broker: QUAYCAST_TEST_KAFKA, or an Apache Kafka started here."""
    if address := os.environ.get("QUAYCAST_TEST_KAFKA"):
        yield address
    else:
        with KafkaCluster(tmp_path_factory.mktemp("broker")) as broker:
            yield broker.address


@pytest.fixture
def redis_server(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server


@pytest.fixture
def deployment(tmp_path, kafka, redis_server):
    from tests.support.deployment import Deployment

    with Deployment(tmp_path / "deployment", kafka, redis_server.url) as running:
        yield running
