"""The consumer group: its members, each named after its process, and the notes beside its offsets."""

import logging
import os
import socket
from collections.abc import Callable

import psutil
from kafka.admin import MemberToRemove  # pyright: ignore[reportAttributeAccessIssue]
from kafka.structs import TopicPartition

from ..settings import Settings
from .clients import KafkaAwayError, admin

log = logging.getLogger(__name__)


def member_name() -> str:
    return f"{_host_prefix()}{os.getpid()}"


def noted_offset(settings: Settings, topic: str, number: int) -> tuple[int, str]:
    """The group's offset, or 0, and its note. confluent-kafka reads past the end of a note that it did not write."""
    with admin(settings) as client:
        offsets = client.list_group_offsets({settings.group: [TopicPartition(topic, number)]})[settings.group]
    (found,) = offsets.values()
    return max(0, found.offset), (found.metadata or "").rstrip("\0")


def _remove_local_members(settings: Settings, is_gone: Callable[[int], bool]) -> None:
    """Removes this host's members whose process id `is_gone`."""
    with admin(settings) as client:
        members = client.describe_groups([settings.group])[settings.group]["members"]
        gone = [
            MemberToRemove(member_id=member["member_id"])
            for member in members
            if (process := member["client_id"].removeprefix(_host_prefix())).isdecimal() and is_gone(int(process))
        ]
        if gone:
            client.remove_group_members(settings.group, gone)


def remove_crashed_predecessors(settings: Settings) -> None:
    """After a crash, the group would wait out the old process's session before anyone got its partitions."""
    try:
        _remove_local_members(settings, _has_ended)
    except KafkaAwayError as error:
        log.debug("Left it to the broker to notice a crashed predecessor: %s", error)


def _host_prefix() -> str:
    return f"quaycast-{socket.gethostname()}-"


def _has_ended(process: int) -> bool:
    try:
        # In a restarted container, the new process has the old one's id.
        return process == os.getpid() or psutil.Process(process).status() == psutil.STATUS_ZOMBIE
    except psutil.Error:
        return not psutil.pid_exists(process)
