import json
import socket
import ssl
import time

import pytest
from quaycast.daemon.errors import UserError
from quaycast.daemon.kafka.clients import KafkaAwayError, librdkafka_options, read_topic
from quaycast.daemon.kafka.topics import ensure_topics
from quaycast.daemon.settings import load_settings

from tests.support.certificates import check_strictly, self_signed
from tests.support.secured import PASSWORD, WAYS
from tests.support.services import wait_until

REDIS_PASSWORD = "another-pass-phrase"


def assert_both_clients_work(deployment):
    ensure_topics(deployment.settings, ["warnings"])
    deployment.send("warnings", [1])
    assert deployment.read("warnings") == [1]


@pytest.mark.parametrize("way", WAYS)
def test_a_worker_and_the_commands_get_in_and_show_no_secret(secured, secured_kafka, redis_server, tmp_path, way):
    redis_server.client().config_set("requirepass", REDIS_PASSWORD)
    secured.configure(**secured_kafka.settings(way, tmp_path), log_level="debug")
    secured.configure(redis=redis_server.url.replace("//", f"//:{REDIS_PASSWORD}@"))
    worker = secured.start_worker().wait_ready()
    secured.send("volumes", [b"not a record"])
    tail, doctor = secured.run("tail", "rejected", "--limit", 1), secured.run("doctor")
    assert (tail.returncode, tail.stderr, doctor.returncode) == (0, "", 0), doctor.stdout
    assert "not a record" in json.loads(tail.stdout).values()
    for secret in (PASSWORD, REDIS_PASSWORD, *secured_kafka.tokens.issued):
        assert secret not in worker.log + doctor.stdout + doctor.stderr


def test_a_worker_and_a_reader_outlive_their_tokens(secured, secured_kafka, tmp_path, monkeypatch):
    tokens = secured_kafka.tokens
    monkeypatch.setattr(tokens, "seconds", 4)
    secured.configure(**secured_kafka.settings("OAUTHBEARER", tmp_path))
    worker = secured.start_worker().wait_ready()
    rejected = read_topic(secured.settings, secured.settings.topic("rejected"), follow=True)
    secured.send("volumes", [b"before"])
    assert b"before" in next(rejected)
    expiry = time.time() + tokens.seconds + 2
    wait_until(lambda: time.time() > expiry, "every token so far to expire")
    secured.send("volumes", [b"after"])
    secured.wait_for("rejected", lambda messages: "after" in messages[-1].values())
    assert any(b"after" in value for value in rejected)
    worker.wait_ready()


def test_the_systems_authorities_are_trusted_when_no_file_is_given(secured, secured_kafka, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(secured_kafka.authority.file))
    secured.configure(kafka=secured_kafka.address_of("TLS"), kafka_tls=True)
    assert_both_clients_work(secured)


def test_one_file_may_hold_the_certificate_and_its_key(secured, secured_kafka, tmp_path):
    settings = secured_kafka.settings("mutual TLS", tmp_path)
    both = settings.pop("kafka_key_file").replace(".key", ".pem")
    secured.configure(**settings | {"kafka_cert_file": both})
    assert_both_clients_work(secured)


def test_certificates_without_key_identifiers_pass_where_python_checks_strictly(
    secured, secured_kafka, tmp_path, monkeypatch
):
    check_strictly(monkeypatch)
    authority, tokens = str(secured_kafka.authority.file), secured_kafka.tokens
    strict = ssl.create_default_context(cafile=authority)
    with pytest.raises(ssl.SSLCertVerificationError), socket.create_connection(tokens.server_address) as connection:
        strict.wrap_socket(connection, server_hostname="127.0.0.1")
    secured.configure(**secured_kafka.settings("OAUTHBEARER", tmp_path))
    assert_both_clients_work(secured)


@pytest.mark.parametrize(
    ("way", "wrong", "reason"),
    [
        ("PLAIN", "password", "Invalid username or password"),
        ("SCRAM-SHA-512", "password", "invalid credentials"),
        ("OAUTHBEARER", "password", "refused the client 'trusted' .HTTP 401, invalid_client"),
        ("OAUTHBEARER", "kafka_oauth_ca_file", "token server.*certificate verify failed"),
        ("OAUTHBEARER", "token", "invalid_token"),
        ("TLS", "kafka_ca_file", "certificate verify failed"),
        ("mutual TLS", "no certificate", "certificate"),
    ],
)
def test_a_refusal_names_its_cause_and_no_secret(secured, secured_kafka, tmp_path, monkeypatch, way, wrong, reason):
    settings = secured_kafka.settings(way, tmp_path)
    if wrong == "password":
        (tmp_path / "kafka-password").write_text("a-guess")
    elif wrong == "token":
        monkeypatch.setattr(secured_kafka.tokens, "answer", (200, {"access_token": "a-guess"}))
    elif wrong == "no certificate":
        del settings["kafka_cert_file"], settings["kafka_key_file"]
    else:
        settings[wrong] = str(self_signed(tmp_path)[0])
    secured.configure(**settings)
    with pytest.raises(KafkaAwayError, match=reason) as raised:
        ensure_topics(secured.settings)
    assert "a-guess" not in str(raised.value)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"kafka_sasl": "PLAIN", "kafka_username": "u"}, "kafka_password_file"),
        ({"kafka_sasl": "OAUTHBEARER"}, "either"),
        ({"kafka_sasl": "OAUTHBEARER", "kafka_aws_region": "x", "kafka_oauth_token_url": "http://a.test"}, "not both"),
        ({"kafka_sasl": "OAUTHBEARER", "kafka_oauth_token_url": "http://a.test"}, "client's id"),
        ({"kafka_aws_region": "eu-west-1"}, "OAUTHBEARER"),
        ({"kafka_oauth_token_url": "https://id:hidden@a.test/"}, "kafka_oauth_token_url"),
        ({"kafka_ca_file": "absent.pem"}, "absent.pem"),
    ],
)
def test_settings_that_cannot_work_are_refused_by_name(options, reason):
    with pytest.raises(UserError, match=reason) as raised:
        librdkafka_options(load_settings(**options))
    assert not isinstance(raised.value, KafkaAwayError)
    assert "hidden" not in str(raised.value)
