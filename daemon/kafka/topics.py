"""Creates the topics where that is allowed, and checks what recovery depends on."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import (
    AuthorizationError,
    InvalidConfigurationError,
    NoError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    for_code,
)

from ...operators.core.periods import DAY
from ...operators.records.decode import MAX_MESSAGE_BYTES
from ...operators.records.kinds import KINDS
from ..errors import UserError
from ..settings import INTERNAL_TOPIC, OUTPUT_TOPICS, Settings
from .clients import MAX_BATCH_BYTES, admin, existing_topics, exists
from .errors import KafkaAwayError

log = logging.getLogger(__name__)

ALL_TOPICS = (*KINDS, INTERNAL_TOPIC, *OUTPUT_TOPICS)
# A deployment that was set up before these existed may lack them or their rights, and must still start.
_OPTIONAL_TOPICS = ("covariates", "groups", "rosters", "workload")
INTERNAL_RETENTION_DAYS = 30
REPLICAS, _IN_SYNC = 3, 2

Configs = dict[str, str]


def _configs_to_try(name: str, replicas: int) -> list[Configs]:
    """The best first. MSK Serverless allows messages of 8 MiB, and fixes the replicas in sync itself."""
    needed = {"cleanup.policy": "delete"}
    if name in KINDS:
        # Versions of a record are ordered by this time, so it must not be the producers'.
        needed["message.timestamp.type"] = "LogAppendTime"
    if name == "sites":
        needed["retention.ms"] = "-1"
    if name == INTERNAL_TOPIC:
        needed["retention.ms"] = str(INTERNAL_RETENTION_DAYS * DAY * 1000)
    sizes = [{"max.message.bytes": str(size)} for size in (MAX_BATCH_BYTES, MAX_MESSAGE_BYTES)]
    in_sync = [{"min.insync.replicas": str(_IN_SYNC)}, {}] if replicas >= REPLICAS else [{}]
    return [needed | durability | size for durability in in_sync for size in (*sizes, {})]


def ensure_topics(settings: Settings, names: Iterable[str] = ALL_TOPICS) -> dict[str, int]:
    """Returns each topic's partition count, by its full name."""
    wanted = {settings.topic(name): name for name in names}
    with admin(settings) as client:
        existing = existing_topics(client, wanted)
        if missing := {topic: name for topic, name in wanted.items() if topic not in existing}:
            create_topics(client, settings, missing)
            client.wait_for_topics(list(missing))
            existing = existing_topics(client, wanted)
        if unknown := [topic for topic in wanted if topic not in existing]:
            raise KafkaAwayError(f"Not every broker knows these new topics yet: {', '.join(unknown)}.")
        if INTERNAL_TOPIC in wanted.values():
            check_inputs_exist(settings, existing_topics(client, [source.topic for source in settings.inputs]))
            configs, internal = configs_of(client, existing), settings.topic(INTERNAL_TOPIC)
            for advice in (*check_internal_topic(internal, configs[internal]), *durability_advice(existing, configs)):
                log.warning(advice)
        return {name: len(topic["partitions"]) for name, topic in existing.items()}


def ensure_worker_topics(settings: Settings) -> dict[str, int]:
    """As `ensure_topics`, but leaves out each optional topic that cannot be used, and logs why."""
    with admin(settings) as client:
        reasons = {name: _why_unusable(client, settings, name) for name in _OPTIONAL_TOPICS if name in ALL_TOPICS}
    counts = ensure_topics(settings, [name for name in ALL_TOPICS if not reasons.get(name)])
    for name, reason in reasons.items():
        if reason:
            log.warning("%s This worker goes without %s until it is restarted.", reason, settings.topic(name))
    return counts


def _why_unusable(client: Any, settings: Settings, name: str) -> str | None:
    topic, operation = settings.topic(name), "Read" if name in KINDS else "Write"
    try:
        (described,) = client.describe_topics([topic])
        if not exists(described):
            create_topics(client, settings, {topic: name}, validate_only=True)
    except KafkaAwayError:
        raise
    except UserError as error:
        return str(error)
    allowed = described["authorized_operations"]
    is_denied = allowed is not None and operation.upper() not in allowed
    return f"Kafka does not allow {operation} on the topic {topic}." if is_denied else None


def check_inputs_exist(settings: Settings, existing: Iterable[str]) -> None:
    known = {*existing, *map(settings.topic, ALL_TOPICS)}
    if absent := [source.topic for source in settings.inputs if source.topic not in known]:
        raise UserError(f"Kafka lacks these topics of the setting `inputs`: {', '.join(absent)}.")


def replicas_of_new_topics(client: Any, settings: Settings) -> int:
    # A broker that is down for now is counted, so a restart does not leave topics with fewer replicas for good.
    return settings.replication or min(REPLICAS, len(client.describe_cluster()["brokers"]))


def create_topics(client: Any, settings: Settings, missing: Mapping[str, str], validate_only: bool = False) -> None:
    """`missing` has each topic's short name by its full name. A refusal is raised with the broker's reason."""
    replicas = replicas_of_new_topics(client, settings)
    shape = {"num_partitions": settings.partitions, "replication_factor": replicas}
    untried = {topic: _configs_to_try(name, replicas) for topic, name in missing.items()}
    refused: dict[str, list[str]] = defaultdict(list)
    may_pass = True
    while untried:
        requests = {topic: shape | {"configs": configs.pop(0)} for topic, configs in untried.items()}
        earlier, untried = untried, {}
        for answer in client.create_topics(requests, validate_only=validate_only, raise_errors=False)["topics"]:
            topic, error = answer["name"], for_code(answer["error_code"])
            if error in (InvalidConfigurationError, PolicyViolationError) and earlier[topic]:
                untried[topic] = earlier[topic]
            elif error not in (NoError, TopicAlreadyExistsError):
                reason = f"{error.message}: {(answer['error_message'] or error.description).rstrip('.')}"
                refused["Create is not allowed" if issubclass(error, AuthorizationError) else reason].append(topic)
                may_pass &= error.retriable
    if refused:
        reasons = "; ".join(f"{', '.join(sorted(topics))} ({reason})" for reason, topics in refused.items())
        raise (KafkaAwayError if may_pass else UserError)(
            f"Kafka lacks these topics and would not create them: {reasons}."
        )


def configs_of(client: Any, names: Iterable[str], kind: Any = ConfigResourceType.TOPIC) -> dict[str, Configs]:
    """By name, and empty where the broker will not tell."""
    resources = [ConfigResource(kind, name) for name in names]
    described = client.describe_configs(resources, config_filter="all") if resources else {}
    told = described.get(kind.name.lower(), {})
    return {
        resource.name: {key: entry["value"] for key, entry in told.get(resource.name, {}).items() if entry["value"]}
        for resource in resources
    }


def check_internal_topic(topic: str, configs: Configs) -> list[str]:
    """Refuses a compacted topic, and returns what is only unwise."""
    if not configs:
        return [f"The settings of {topic} cannot be read; make sure that it is not compacted"]
    if "compact" in configs.get("cleanup.policy", ""):
        raise UserError(f"The topic {topic} is compacted, which would discard records; set cleanup.policy=delete.")
    if 0 <= (kept := int(configs.get("retention.ms", -1)) / DAY / 1000) < INTERNAL_RETENTION_DAYS:
        return [f"{topic} keeps {kept:.0f} days, so only that much can be replayed if Redis is lost"]
    return []


def durability_advice(topics: Mapping[str, Any], configs: Mapping[str, Configs]) -> list[str]:
    """Names the topics that one broker's loss could damage."""
    replicas = {name: min(len(part["replica_nodes"]) for part in topic["partitions"]) for name, topic in topics.items()}
    few = [name for name in topics if replicas[name] < REPLICAS]
    lax = [name for name in topics if name not in few and configs[name].get("min.insync.replicas") == "1"]
    risks = {"have fewer than three replicas": few, "have min.insync.replicas=1, not 2": lax}
    return [
        f"These topics {risk}, so the loss of a broker can lose records: {', '.join(sorted(names))}"
        for risk, names in risks.items()
        if names
    ]
