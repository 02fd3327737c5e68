import pytest
from quaycast.daemon.errors import UserError
from quaycast.daemon.kafka.topics import ensure_topics

from tests.support.certificates import self_signed
from tests.support.deployment import Deployment
from tests.support.guarded_broker import PASSWORD, USER, guarded
from tests.support.services import Broker, RedisServer

REDIS_PASSWORD = "another-pass-phrase"


@pytest.fixture
def secured(tmp_path):
    certificate, key = self_signed(tmp_path)
    (tmp_path / "kafka-password").write_text(f"{PASSWORD}\n")
    with (
        Broker(tmp_path / "broker") as broker,
        guarded(broker.port, certificate, key) as address,
        RedisServer(tmp_path / "redis", "--requirepass", REDIS_PASSWORD) as redis,
        Deployment(tmp_path, address, redis.url.replace("//", f"//:{REDIS_PASSWORD}@"), partitions=1) as deployment,
    ):
        deployment.configure(kafka_ca_file=str(certificate), kafka_cert_file=str(certificate), kafka_key_file=str(key))
        deployment.configure(kafka_username=USER, kafka_password_file=str(tmp_path / "kafka-password"))
        yield deployment


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_every_client_gets_through_mutual_tls_and_sasl_and_no_secret_is_logged(secured, mechanism):
    secured.configure(kafka_sasl=mechanism, log_level="debug")
    worker = secured.start_worker().wait_ready()
    secured.send("volumes", [b"not a record"])
    secured.wait_for("rejected", bool)
    assert PASSWORD not in worker.log
    assert REDIS_PASSWORD not in worker.log


@pytest.mark.parametrize("wrong", ["password", "authority"])
def test_a_wrong_password_or_an_untrusted_broker_is_an_error(secured, tmp_path, wrong):
    secured.configure(kafka_sasl="SCRAM-SHA-256")
    if wrong == "password":
        (tmp_path / "kafka-password").write_text("guess")
    else:
        secured.configure(kafka_ca_file=str(self_signed(tmp_path, "other.test")[0]))
    with pytest.raises(UserError, match="Kafka at 127"):
        ensure_topics(secured.settings)
