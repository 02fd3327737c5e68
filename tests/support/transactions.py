"""Compacted topics, written in transactions by Kafka's own Java producer."""

import json
import secrets
import subprocess
from pathlib import Path

from .brokers import java

# The cleaner gets to each record, and then to each transaction's marker, within seconds.
COMPACTED = {
    "cleanup.policy": "compact",
    "message.timestamp.type": "LogAppendTime",
    "segment.ms": "500",
    "delete.retention.ms": "100",
    "min.cleanable.dirty.ratio": "0",
}
_SOURCE = Path(__file__).with_name("java") / "TransactionalProducer.java"


class JavaProducer:
    def __init__(self, address):
        command = java(_SOURCE, address, secrets.token_hex(4))
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")

    def transact(self, topic, records, end="commit"):
        """`records` holds each key's record. Returns once the transaction has ended."""
        lines = [f"{topic}\t{key}\t{json.dumps(record)}" for key, record in records.items()]
        print(*lines, end, sep="\n", file=self._process.stdin, flush=True)
        assert self._process.stdout.readline().strip() == end

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()
