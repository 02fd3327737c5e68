"""Producers' own messages, written here from their formats' descriptions, and the way from them into a site."""

import json
import tempfile
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from quaycast.daemon.inputs.decoders import input_decoders
from quaycast.daemon.kafka.envelope import Label, rows_of
from quaycast.daemon.settings import load_settings
from quaycast.operators.core.arrow import pack

from .messages import Message
from .sites import Bench


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def change(op, lsn, after=None, before=None, position=None):
    """Debezium's envelope, by default as its PostgreSQL connector fills it."""
    source = {"connector": "postgresql", "name": "tos", "ts_ms": 1_700_000_000_000} | (position or {"lsn": lsn})
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": 1_700_000_000_500}


def port_call_event(call, updated, **parts):
    """An event of DCSA's Port Call 2.0."""
    event = {"eventUpdatedDateTime": iso(updated), "portCall": {"UNLocationCode": "NLRTM"}}
    return event | {"terminalCall": {"terminalCallID": call}} | parts


def berth_event(call, updated, classifier, event_type, time, **service):
    service = {"portCallServiceTypeCode": "BERTH", "portCallServiceEventTypeCode": event_type} | service
    timestamp = {"classifierCode": classifier, "serviceDateTime": iso(time)}
    return port_call_event(call, updated, portCallService=service, timestamp=timestamp)


def moves_event(call, updated, *forecasts):
    service = {"portCallServiceTypeCode": "MOVES"}
    return port_call_event(call, updated, portCallService=service, movesForecasts=list(forecasts))


class Feed(Bench):
    """A site behind `[[inputs]]` tables. The first is begun, for the topic `theirs`."""

    def __init__(self, table, settings="", site_settings=None, jobs=()):
        super().__init__(site_settings, jobs)
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder, "quaycast.toml")
            config.write_text(f'site = "test"\n{settings}\n[[inputs]]\ntopic = "theirs"\n{table}')
            self.decoders = input_decoders(load_settings(config))
        self._sent = count(1000)

    def message(self, value, key=None, headers=None):
        """Each is sent later than the last."""
        number = next(self._sent)
        value = value if isinstance(value, bytes | None) else json.dumps(value).encode()
        message, sent = Message(number, key, value, headers), int(self.now * 1000) - 10**6 + number
        message.timestamp = lambda: (1, sent)
        return message

    def read(self, messages, topic="theirs"):
        """As one fetch. Returns the reasons of the rejections."""
        rejections = []
        for kind, decoded in self.decoders[topic].decode(0, messages, self.now).items():
            rejections += decoded.rejections
            for rows in decoded.sites.values():
                forwarded = Message(0, b"test", pack(rows), Label(kind).headers())
                rejections += self.site.add(kind, rows_of(forwarded), self.now)
        return [rejection.reason for rejection in rejections]

    def take(self, *values, key=None, topic="theirs"):
        return self.read([self.message(value, key) for value in values], topic)

    def stored(self, kind="calls"):
        rows = self.site.history.facts[kind].read().to_pylist()
        return [{name: value for name, value in row.items() if value is not None} for row in rows]
