"""Kafka messages made by hand, for what needs no broker."""

import json

from quaycast.daemon.kafka.envelope import COMMAND, Label
from quaycast.operators.core.arrow import pack
from quaycast.operators.records.decode import decode_messages
from quaycast.operators.records.kinds import KINDS

from .sites import NOW


class Message:
    def __init__(self, offset, key, value, headers=None):
        self.offset, self.key, self.value, self.headers = lambda: offset, lambda: key, lambda: value, lambda: headers
        self.topic, self.partition, self.timestamp = lambda: "topic", lambda: 0, lambda: (1, 1)

    def __len__(self):
        return len(self.value() or b"")


def batch(offset, site, kind, records, now=NOW, partition=0, is_backlog=False):
    """As intake forwards the records from that partition of the topic that is named after their kind."""
    message = int(now * 1000), offset, json.dumps(records).encode()
    decoded = decode_messages(KINDS[kind], kind, partition, [message], site)
    assert decoded.rejections == []
    return Message(offset, site.encode(), pack(decoded.sites[site]), Label(kind, is_backlog).headers())


def command(offset, site, action, **fields):
    value = json.dumps({"id": f"command-{offset}", "action": action, **fields}).encode()
    return Message(offset, site.encode(), value, Label(COMMAND).headers())
