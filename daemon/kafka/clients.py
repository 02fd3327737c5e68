"""What every Kafka client is told, and kafka-python's clients for the commands."""

import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError
from kafka.structs import TopicPartition

from ...operators.records.decode import MAX_MESSAGE_BYTES
from ..errors import UserError
from ..settings import Settings, read_secret

_TIMEOUT_MS = 10_000


class KafkaAwayError(UserError):
    pass


def client_options(settings: Settings) -> dict[str, Any]:
    """kafka-python and aiokafka name these alike."""
    uses_tls = settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file
    protocol = "SSL" if uses_tls else "PLAINTEXT"
    options: dict[str, Any] = {
        "bootstrap_servers": [broker.strip() for broker in settings.kafka.split(",")],
        "client_id": "quaycast",
        "security_protocol": f"SASL_{protocol}" if settings.kafka_sasl else protocol,
    }
    if uses_tls:
        options["ssl_context"] = _tls_context(settings)
    if settings.kafka_sasl:
        if not (settings.kafka_username and settings.kafka_password_file):
            raise UserError("`kafka_sasl` needs `kafka_username` and `kafka_password_file`.")
        options["sasl_mechanism"] = settings.kafka_sasl
        options["sasl_plain_username"] = settings.kafka_username
        options["sasl_plain_password"] = read_secret(settings.kafka_password_file)
    return options


def librdkafka_options(settings: Settings) -> dict[str, Any]:
    return {"bootstrap.servers": settings.kafka, "client.id": "quaycast"}


def _tls_context(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file)
    except OSError as error:
        files = filter(None, (settings.kafka_ca_file, settings.kafka_cert_file, settings.kafka_key_file))
        raise UserError(f"Kafka's TLS files ({', '.join(map(str, files))}) cannot be loaded: {error}.") from None
    return context


@contextmanager
def _client(make: Any, settings: Settings, **options: Any) -> Iterator[Any]:
    try:
        with closing(make(**client_options(settings), bootstrap_timeout_ms=_TIMEOUT_MS // 2, **options)) as client:
            yield client
    except KafkaError as error:
        raise KafkaAwayError(f"Kafka at {settings.kafka} did not answer as it should: {error}.") from None


def admin(settings: Settings) -> Any:
    return _client(KafkaAdminClient, settings, request_timeout_ms=_TIMEOUT_MS)


def producer(settings: Settings) -> Any:
    return _client(KafkaProducer, settings, acks="all", max_request_size=MAX_MESSAGE_BYTES)


def read_topic(settings: Settings, topic: str, from_start: bool = True, follow: bool = False) -> Iterator[bytes]:
    """The topic's values, up to its present end unless `follow`."""
    options = {"isolation_level": "read_committed", "allow_auto_create_topics": False, "auto_offset_reset": "earliest"}
    with _client(KafkaConsumer, settings, enable_auto_commit=False, **options) as consumer:
        if topic not in consumer.topics():
            raise UserError(f"Kafka has no topic {topic}; `quaycast run` creates it.")
        partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
        consumer.assign(partitions)
        ends = consumer.end_offsets(partitions)
        for partition, start in (consumer.beginning_offsets(partitions) if from_start else ends).items():
            consumer.seek(partition, start)
        while follow or any(consumer.position(partition) < end for partition, end in ends.items()):
            for records in consumer.poll(timeout_ms=500).values():
                yield from (record.value for record in records if record.value is not None)
