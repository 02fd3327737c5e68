"""Creates the topics where that is allowed, and checks the one that recovery depends on."""

import logging
from collections.abc import Iterable
from typing import Any

from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import KafkaError, NoError, TopicAlreadyExistsError, for_code

from ...operators.periods import DAY
from ...operators.records.decode import MAX_MESSAGE_BYTES
from ...operators.records.kinds import KINDS
from ..errors import UserError
from ..settings import INTERNAL_TOPIC, OUTPUT_TOPICS, Settings
from .clients import admin

log = logging.getLogger(__name__)

ALL_TOPICS = (*KINDS, INTERNAL_TOPIC, *OUTPUT_TOPICS)
INTERNAL_RETENTION_DAYS = 30


def topic_configs(name: str) -> dict[str, str]:
    configs = {"max.message.bytes": str(MAX_MESSAGE_BYTES + 2**20), "cleanup.policy": "delete"}
    if name in KINDS:
        # Versions of a record are ordered by this time, so it must not be the producers'.
        configs["message.timestamp.type"] = "LogAppendTime"
    if name == "sites":
        configs["retention.ms"] = "-1"
    if name == INTERNAL_TOPIC:
        configs["retention.ms"] = str(INTERNAL_RETENTION_DAYS * DAY * 1000)
    return configs


def ensure_topics(settings: Settings, names: Iterable[str] = ALL_TOPICS) -> dict[str, int]:
    """Returns each topic's partition count, by its full name."""
    wanted = {settings.topic(name): name for name in names}
    with admin(settings) as client:
        existing = set(client.list_topics())
        if missing := {topic: name for topic, name in wanted.items() if topic not in existing}:
            _create(client, settings, missing)
        if INTERNAL_TOPIC in wanted.values():
            if absent := [source.topic for source in settings.inputs if source.topic not in {*existing, *wanted}]:
                raise UserError(f"Kafka lacks these topics of the setting `inputs`: {', '.join(absent)}.")
            for advice in check_internal_topic(client, settings.topic(INTERNAL_TOPIC)):
                log.warning(advice)
        return {topic["name"]: len(topic["partitions"]) for topic in client.describe_topics(list(wanted))}


def _create(client: Any, settings: Settings, missing: dict[str, str]) -> None:
    shape = {"num_partitions": settings.partitions, "replication_factor": settings.replication or -1}
    requests = {topic: shape | {"configs": topic_configs(name)} for topic, name in missing.items()}
    answers = client.create_topics(requests, raise_errors=False)["topics"]
    errors = {answer["name"]: for_code(answer["error_code"]) for answer in answers}
    if refused := {topic: error for topic, error in errors.items() if error not in (NoError, TopicAlreadyExistsError)}:
        causes = ", ".join(sorted({error.__name__ for error in refused.values()}))
        raise UserError(f"Kafka lacks these topics and would not create them ({causes}): {', '.join(refused)}.")
    client.wait_for_topics(list(missing))


def configs_of(client: Any, topic: str) -> dict[str, str | None]:
    """Empty where the broker will not tell."""
    try:
        described = client.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)], config_filter="all")
        return {name: config["value"] for name, config in described["topic"][topic].items()}
    except (KafkaError, KeyError):
        return {}


def check_internal_topic(client: Any, topic: str) -> list[str]:
    """Refuses a compacted topic, and returns what is only unwise."""
    if not (configs := configs_of(client, topic)):
        return [f"The settings of {topic} cannot be read; make sure that it is not compacted"]
    if "compact" in (configs.get("cleanup.policy") or ""):
        raise UserError(f"The topic {topic} is compacted, which would discard records; set cleanup.policy=delete.")
    if 0 <= (kept := int(configs.get("retention.ms") or -1) / DAY / 1000) < INTERNAL_RETENTION_DAYS:
        return [f"{topic} keeps {kept:.0f} days, so only that much can be replayed if Redis is lost"]
    return []
