"""The settings, as the options of both Kafka clients."""

import logging
import ssl
from typing import Any, NamedTuple

from ..errors import UserError
from ..settings import Settings, read_secret
from ..tls import tls_context
from .tokens import token_provider


class ClientOptions(NamedTuple):
    kafka_python: dict[str, Any]
    librdkafka: dict[str, Any]


def options_of(settings: Settings) -> ClientOptions:
    brokers = [broker.strip() for broker in settings.kafka.split(",")]
    uses_tls = settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file or settings.kafka_aws_region
    protocol = ("SASL_" if settings.kafka_sasl else "") + ("SSL" if uses_tls else "PLAINTEXT")
    python: dict[str, Any] = {"bootstrap_servers": brokers, "client_id": "quaycast", "security_protocol": protocol}
    native: dict[str, Any] = {
        "bootstrap.servers": ",".join(brokers),
        "client.id": "quaycast",
        "security.protocol": protocol,
        # It would otherwise write to standard error, in a format of its own.
        "logger": logging.getLogger("kafka.librdkafka"),
    }
    if uses_tls:
        python["ssl_context"] = tls_context(settings.kafka_ca_file, settings.kafka_cert_file, settings.kafka_key_file)
        # librdkafka brings its own OpenSSL, which does not know where this system keeps its authorities.
        system = ssl.get_default_verify_paths()
        native["ssl.ca.location"] = str(settings.kafka_ca_file or system.cafile or system.capath or "probe")
    if settings.kafka_cert_file:
        native["ssl.certificate.location"] = str(settings.kafka_cert_file)
        native["ssl.key.location"] = str(settings.kafka_key_file or settings.kafka_cert_file)
    if settings.kafka_sasl:
        python["sasl_mechanism"] = native["sasl.mechanism"] = settings.kafka_sasl
    if settings.kafka_sasl == "OAUTHBEARER":
        python["sasl_oauth_token_provider"] = provider = token_provider(settings)
        native["oauth_cb"] = provider.refresh
    elif settings.kafka_oauth_token_url or settings.kafka_aws_region:
        raise UserError('`kafka_oauth_token_url` and `kafka_aws_region` need `kafka_sasl = "OAUTHBEARER"`.')
    elif settings.kafka_sasl:
        if not (settings.kafka_username and (password := read_secret(settings.kafka_password_file))):
            raise UserError("`kafka_sasl` needs `kafka_username`, and a password in `kafka_password_file`.")
        python["sasl_plain_username"] = native["sasl.username"] = settings.kafka_username
        python["sasl_plain_password"] = native["sasl.password"] = password
    return ClientOptions(python, native)
