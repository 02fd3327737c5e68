"""Proves that Kafka lets a worker do all that it needs, without joining its group or publishing a result."""

import secrets
import time
from collections.abc import Iterator
from typing import Any

import msgspec
from kafka.admin import ConfigResourceType, MemberToRemove  # pyright: ignore[reportAttributeAccessIssue]
from kafka.errors import GroupAuthorizationFailedError, KafkaError, TopicAuthorizationFailedError

from ...operators.core.partition import Command
from ...operators.records.kinds import KINDS
from ..errors import UserError
from ..findings import Finding, Level
from ..settings import INTERNAL_TOPIC, OUTPUT_TOPICS, Settings
from .clients import admin, exists, producer
from .envelope import COMMAND, Label
from .topics import (
    ALL_TOPICS,
    REPLICAS,
    Configs,
    check_inputs_exist,
    check_internal_topic,
    configs_of,
    create_topics,
    durability_advice,
    replicas_of_new_topics,
)

_ASSIGNOR = "cooperative-sticky"
_PATIENCE_SECONDS = 15
# Apache Kafka's defaults for the shortest and the longest session.
_SESSION_LIMITS = {"group.min.session.timeout.ms": 6000, "group.max.session.timeout.ms": 1_800_000}


class KafkaChecks:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._internal = settings, settings.topic(INTERNAL_TOPIC)
        self._own = {settings.topic(name): name for name in ALL_TOPICS}
        self._read = [*settings.input_topics(), self._internal, settings.topic("warnings")]
        self._written = [self._internal, *map(settings.topic, OUTPUT_TOPICS)]
        # The internal topic's, once it has been seen.
        self.partitions: int | None = None

    def run(self) -> Iterator[Finding]:
        with admin(self._settings) as client:
            described = {topic["name"]: topic for topic in client.describe_topics(sorted({*self._own, *self._read}))}
            yield Finding(Level.OK, f"Kafka at {self._settings.kafka} answers.")
            hidden = {name for name, topic in described.items() if _is_hidden(topic)}
            existing = {name: topic for name, topic in described.items() if name not in hidden and exists(topic)}
            own = {name: topic for name, topic in existing.items() if name in self._own}
            if self._internal in own:
                self.partitions = len(own[self._internal]["partitions"])
            configs = configs_of(client, own)
            missing = {topic: name for topic, name in self._own.items() if topic not in {*own, *hidden}}
            checks = (
                self._group(client),
                self._session(client),
                self._rights(described),
                self._creation(client, missing),
                self._configs(own, configs),
                self._replicas(existing, configs),
                self._write(),
            )
            for check in checks:
                try:
                    yield from check
                except UserError as error:
                    yield Finding(Level.FIX, str(error))
                except KafkaError as error:
                    yield Finding(Level.FIX, f"Kafka did not answer as it should: {str(error).rstrip('.: ')}.")
            check_inputs_exist(self._settings, {*existing, *hidden})

    def _group(self, client: Any) -> Iterator[Finding]:
        group = self._settings.group
        try:
            _try_leaving(client, group)
        except GroupAuthorizationFailedError:
            yield Finding(Level.FIX, f"Kafka does not allow Read on the group {group}, so a worker cannot join it.")
            return
        described = client.describe_groups([group])[group]
        if described["members"] and (assignor := described["protocol_data"]) not in ("", _ASSIGNOR):
            cure = "Stop them first if they are older workers, or else choose another `group`"
            yield Finding(Level.FIX, f"The group {group} has members with the assignor {assignor!r}. {cure}.")
        else:
            yield Finding(Level.OK, f"A worker may join the group {group}.")

    def _session(self, client: Any) -> Iterator[Finding]:
        brokers = [str(node["broker_id"]) for node in client.describe_cluster()["brokers"] if not node.get("is_fenced")]
        (told,) = configs_of(client, brokers[:1], ConfigResourceType.BROKER).values()
        least, most = (int(told.get(name, default)) / 1000 for name, default in _SESSION_LIMITS.items())
        if not least <= self._settings.session_seconds <= most:
            allowed = f"a `session_seconds` from {least:g} to {most:g}, not {self._settings.session_seconds:g}"
            if _SESSION_LIMITS.keys() <= told.keys():
                yield Finding(Level.FIX, f"The broker allows {allowed}.")
            else:
                yield Finding(Level.NOTE, f"The broker does not tell its limits. By default it allows {allowed}.")

    def _rights(self, described: dict[str, Any]) -> Iterator[Finding]:
        """By the operations that the broker lists as authorized, which it does for missing topics too."""
        needs = (
            ("Read", "READ", self._read),
            ("Write", "WRITE", self._written),
            ("DescribeConfigs", "DESCRIBE_CONFIGS", self._own),
        )
        # Read and Write each imply Describe, so without Describe neither can be used.
        allowed = {
            name: [] if _is_hidden(topic) else topic["authorized_operations"] for name, topic in described.items()
        }
        lacking = {"Describe": [name for name, topic in described.items() if _is_hidden(topic)]} | {
            operation: [name for name in names if allowed[name] is not None and listed not in allowed[name]]
            for operation, listed, names in needs
        }
        for operation, names in lacking.items():
            if names:
                # A worker only takes advice from the other topics' settings.
                level = Level.NOTE if operation == "DescribeConfigs" and self._internal not in names else Level.FIX
                yield Finding(level, f"Kafka does not allow {operation} on these topics: {', '.join(names)}.")
        if untold := [name for name, operations in allowed.items() if operations is None]:
            yield Finding(Level.NOTE, f"The broker does not tell the rights on these topics: {', '.join(untold)}.")
        elif not any(lacking.values()):
            yield Finding(Level.OK, "A worker has the rights that it needs on every topic.")

    def _creation(self, client: Any, missing: dict[str, str]) -> Iterator[Finding]:
        if not missing:
            yield Finding(Level.OK, "No topic has to be created.")
            return
        create_topics(client, self._settings, missing, validate_only=True)
        yield Finding(Level.OK, f"`quaycast run` may create these topics, and will: {', '.join(missing)}.")
        if replicas_of_new_topics(client, self._settings) < REPLICAS:
            yield Finding(Level.NOTE, "They will have fewer than three replicas, so a broker's loss can lose records.")

    def _configs(self, own: dict[str, Any], configs: dict[str, Configs]) -> Iterator[Finding]:
        for topic in own:
            if self._own[topic] in KINDS and configs[topic].get("message.timestamp.type") == "CreateTime":
                advice = "so their clocks decide which version wins; set message.timestamp.type=LogAppendTime"
                yield Finding(Level.NOTE, f"{topic} keeps its producers' timestamps, {advice}.")
        yield from (Finding(Level.NOTE, f"{advice}.") for advice in durability_advice(own, configs))
        if self._internal in own:
            for advice in check_internal_topic(self._internal, configs[self._internal]):
                yield Finding(Level.NOTE, f"{advice}.")

    def _replicas(self, existing: dict[str, Any], configs: dict[str, Configs]) -> Iterator[Finding]:
        def is_available(name: str, partition: dict[str, Any]) -> bool:
            least = int(configs[name].get("min.insync.replicas", 1)) if name in self._written else 1
            in_sync, replicas = len(partition["isr_nodes"]), len(partition["replica_nodes"])
            return partition["leader_id"] >= 0 and in_sync >= min(least, replicas)

        down = [name for name, topic in existing.items() if not all(is_available(name, p) for p in topic["partitions"])]
        if down:
            problem = "have a partition with no leader, or with fewer replicas in sync than min.insync.replicas"
            yield Finding(Level.FIX, f"These topics {problem}: {', '.join(down)}.")

    def _write(self) -> Iterator[Finding]:
        """Sends a command to the site with no name. None can exist, so its owner does nothing."""
        if self.partitions:
            command = msgspec.json.encode(Command("doctor", "unpin"))
            with producer(self._settings, delivery_timeout_ms=15_000, request_timeout_ms=10_000) as client:
                client.send(self._internal, command, b"", Label(COMMAND).headers(), 0).get()
            yield Finding(Level.OK, f"Kafka takes a write to {self._internal}.")


def _try_leaving(client: Any, group: str) -> None:
    """Leaving needs the same right as joining, and a member that was never there disturbs nobody."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            client.remove_group_members(group, [MemberToRemove(member_id=f"doctor-{secrets.token_hex(8)}")])
            return
        except KafkaError as error:
            # A new cluster has no coordinator until the first request for one has made it create its offsets topic.
            if not error.retriable or time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def _is_hidden(topic: dict[str, Any]) -> bool:
    return topic["error_code"] == TopicAuthorizationFailedError.errno
