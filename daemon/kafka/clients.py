"""Kafka's clients for the commands, whose failures are sentences that name the cause."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from confluent_kafka import Producer
from kafka import KafkaAdminClient, KafkaProducer
from kafka.errors import (
    AuthorizationError,
    KafkaError,
    KafkaTimeoutError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
    for_code,
)

from ...operators.records.decode import MAX_MESSAGE_BYTES
from ..errors import UserError
from ..settings import Settings
from .errors import KafkaAwayError, NotAllowedError
from .options import options_of
from .reading import TopicReader, cause_of

# The largest message, with room for its key, its headers and its batch.
MAX_BATCH_BYTES = MAX_MESSAGE_BYTES + 2**20
_TIMEOUT_MS = 10_000


def client_options(settings: Settings) -> dict[str, Any]:
    return options_of(settings).kafka_python


def librdkafka_options(settings: Settings) -> dict[str, Any]:
    """A client that is given these gets its tokens only while it is polled."""
    return options_of(settings).librdkafka


@contextmanager
def _client(make: Any, settings: Settings, **own: Any) -> Iterator[Any]:
    options = client_options(settings)
    if provider := options.get("sasl_oauth_token_provider"):
        # Inside the client, a failure to get one would look like a broker that is away.
        provider.token()
    try:
        with closing(make(**options, bootstrap_timeout_ms=_TIMEOUT_MS // 2, **own)) as client:
            yield client
    except AuthorizationError as error:
        raise UserError(f"Kafka does not allow this ({error}); `quaycast doctor` names the missing rights.") from None
    except KafkaError as error:
        cause = (isinstance(error, KafkaTimeoutError) and _connection_failure(settings)) or str(error)
        raise KafkaAwayError(f"Kafka at {settings.kafka} did not answer as it should: {cause.rstrip('.')}.") from None


def _connection_failure(settings: Settings) -> str | None:
    """kafka-python reports a refused connection or certificate as a timeout. librdkafka says which it is."""
    errors: list[Any] = []
    client = Producer(librdkafka_options(settings) | {"error_cb": errors.append, "enable.sparse.connections": False})
    deadline = time.monotonic() + 2
    while not errors and time.monotonic() < deadline:
        client.poll(0.1)
    return next(filter(None, map(cause_of, errors)), None)


def admin(settings: Settings) -> Any:
    return _client(KafkaAdminClient, settings, request_timeout_ms=_TIMEOUT_MS)


def producer(settings: Settings, **own: Any) -> Any:
    return _client(KafkaProducer, settings, acks="all", max_request_size=MAX_BATCH_BYTES, **own)


def existing_topics(client: Any, topics: Iterable[str]) -> dict[str, Any]:
    """The metadata of those that exist."""
    return {topic["name"]: topic for topic in client.describe_topics(list(topics)) if exists(topic)}


def exists(topic: dict[str, Any]) -> bool:
    """Any other error in a topic's metadata is raised, and never taken for an absence or for no partitions."""
    name, error = topic["name"], for_code(topic["error_code"])
    if error is UnknownTopicOrPartitionError:
        return False
    if error is TopicAuthorizationFailedError:
        raise NotAllowedError("Describe", f"the topic {name}")
    if topic["error_code"] or not topic["partitions"]:
        kind = KafkaAwayError if error.retriable or not topic["error_code"] else UserError
        raise kind(f"Kafka gives no partitions for the topic {name} ({error.message}).")
    return True


def read_topic(settings: Settings, topic: str, from_start: bool = True, follow: bool = False) -> Iterator[bytes]:
    """The topic's values, up to its present end unless `follow`.

    Fetches that keep failing raise `KafkaAwayError`; with `follow`, they are logged and tried again.
    """
    with admin(settings) as client:
        if not (found := existing_topics(client, [topic])):
            raise UserError(f"Kafka has no topic {topic}; `quaycast run` creates it.")
    partitions = len(found[topic]["partitions"])
    with closing(TopicReader(librdkafka_options(settings), settings.group, topic, partitions)) as reader:
        yield from reader.values(from_start, follow)
