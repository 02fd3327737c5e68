import logging
import time
from base64 import urlsafe_b64decode
from urllib.parse import parse_qsl, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from quaycast.daemon.kafka.clients import KafkaAwayError
from quaycast.daemon.kafka.options import options_of
from quaycast.daemon.kafka.tokens import ClientCredentials, TokenProvider
from quaycast.daemon.settings import load_settings

from tests.support.certificates import BareAuthority
from tests.support.token_server import TokenServer


@pytest.fixture
def server(tmp_path):
    with TokenServer("first", BareAuthority(tmp_path).server_context()) as running:
        yield running


@pytest.fixture
def credentials(server, tmp_path):
    (tmp_path / "secret").write_text("first\n")
    return ClientCredentials(server.url, "a:client", tmp_path / "secret", "read write", tmp_path / "authority.pem")


def test_the_grant_sends_the_scope_and_takes_up_a_rotated_secret(server, credentials):
    assert credentials()[0] == server.issued[0]
    assert server.forms == [{"grant_type": "client_credentials", "scope": "read write"}]
    server.secret = "second é:+%"
    credentials.secret_file.write_text(server.secret, "utf-8")
    assert credentials()[0] == server.issued[1]


@pytest.mark.parametrize(("stated", "seconds"), [({"expires_in": 3600}, 3600), ({"expires_in": "900"}, 900), ({}, 60)])
def test_a_token_lasts_as_long_as_the_server_says(server, credentials, stated, seconds):
    server.answer, before = (200, {"access_token": "t"} | stated), time.time()
    assert before <= credentials()[1] - seconds <= time.time()


@pytest.mark.parametrize(
    ("answer", "reason"),
    [((200, {}), "did not answer with an access token"), ((200, []), "did not answer"), ((503, "busy"), "HTTP 503")],
)
def test_an_answer_without_a_token_is_an_error(server, credentials, answer, reason):
    server.answer = answer
    with pytest.raises(KafkaAwayError, match=reason):
        credentials()


@given(st.lists(st.tuples(st.integers(0, 150), st.booleans()), max_size=30))
def test_a_token_is_never_stale_and_survives_the_servers_outage_while_it_is_valid(steps):
    now, expiries = 1, []

    def issue():
        if not is_up:
            raise KafkaAwayError("away")
        expiries.append(now + 100)
        return "token", expiries[-1]

    provider = TokenProvider(issue, lambda: now)
    for seconds, is_up in steps:
        now += seconds
        left, count = (expiries[-1] - now if expiries else 0), len(expiries)
        if is_up or left > 0:
            assert provider.current()[1] - now > (20 if is_up else 0)
            assert len(expiries) == count or left <= 50
        else:
            with pytest.raises(KafkaAwayError):
                provider.current()


def test_msk_iam_signs_one_token_for_both_clients_and_logs_no_secret(monkeypatch, tmp_path, caplog):
    made_up = {"ACCESS_KEY_ID": "made-up-id", "SECRET_ACCESS_KEY": "made-up-key", "SESSION_TOKEN": "made-up-session"}
    nothing_else = {"EC2_METADATA_DISABLED": "true", "CONFIG_FILE": tmp_path / "none"}
    for name, value in (made_up | nothing_else).items():
        monkeypatch.setenv(f"AWS_{name}", str(value))
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    caplog.set_level(logging.DEBUG)
    python, native = options_of(load_settings(kafka_sasl="OAUTHBEARER", kafka_aws_region="eu-west-1"))
    token, expiry = native["oauth_cb"](None)
    assert python["sasl_oauth_token_provider"].token() == token
    assert python["security_protocol"] == native["security.protocol"] == "SASL_SSL"
    url = urlsplit(urlsafe_b64decode(token + "==").decode())
    query = dict(parse_qsl(url.query))
    assert (url.hostname, query["Action"]) == ("kafka.eu-west-1.amazonaws.com", "kafka-cluster:Connect")
    assert query["X-Amz-Credential"].startswith("made-up-id/")
    assert 0 < expiry - time.time() <= int(query["X-Amz-Expires"])
    for secret in ("made-up-key", "made-up-session", query["X-Amz-Signature"]):
        assert secret not in caplog.text
