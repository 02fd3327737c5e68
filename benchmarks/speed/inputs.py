"""Intake's decoding of simulated moves, as producers spell them."""

import json
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

from confluent_kafka import TIMESTAMP_CREATE_TIME
from quaycast.daemon.inputs.decoders import InputDecoder
from quaycast.daemon.inputs.settings import Input

from .ratio import Figure, cpu_seconds
from .rig import Record
from .stream import terminals

_MACHINES = ("quay_crane", "vehicle", "yard_crane")
_OTHERS = ("id", "time", "container", "kind", "block", "call")
_N4_NAMES = {"id": "gkey", "time": "t_put", "container": "unit_id", "kind": "move_kind", "quay_crane": "che_qc"}


class _Message(bytes):
    def timestamp(self) -> tuple[int, int]:
        return TIMESTAMP_CREATE_TIME, 0

    def offset(self) -> int:
        return 0

    def value(self) -> bytes:
        return self


def _in_milliseconds(move: Record) -> Record:
    return move | {"time": int(datetime.fromisoformat(move["time"]).timestamp() * 1000)}


def _nested(move: Record) -> Record:
    machines = {name: move.get(name) for name in _MACHINES}
    return {"type": "move", "move": {name: move.get(name) for name in _OTHERS}, "machines": machines}


# Each way to write a move, and the settings that read it.
_SPELLINGS: dict[str, tuple[Callable[[Record], Record], dict[str, Any]]] = {
    "quaycast's own records": (dict, {}),
    "those with epoch milliseconds": (_in_milliseconds, {}),
    "other names": (
        lambda move: {name.upper(): value for name, value in move.items()},
        {"fields": {name: name.upper() for name in (*_OTHERS, *_MACHINES)}},
    ),
    "nested fields, with a filter and codes": (
        _nested,
        {
            "fields": {name: f"{'machines' if name in _MACHINES else 'move'}.{name}" for name in _OTHERS + _MACHINES},
            "where": {"type": "move"},
            "codes": {"kind": {"discharge": "DSCH"}},
        },
    ),
    "Debezium's changes": (
        lambda move: {"op": "c", "after": _in_milliseconds(move), "source": {"name": "db", "lsn": 24023128}},
        {"mapping": "debezium", "time_zone": "UTC"},
    ),
    "N4's move events": (lambda move: {_N4_NAMES.get(name, name): it for name, it in move.items()}, {"mapping": "n4"}),
}


def inputs() -> list[Figure]:
    moves, figures = [json.loads(value) for _, value in terminals("terminal", 1, 1).messages], []
    for name, (spelt, settings) in _SPELLINGS.items():
        messages: list[Any] = [_Message(json.dumps(spelt(move)).encode()) for move in moves]
        decoder = InputDecoder([Input(topic="moves", kind="moves", **settings)], "terminal-0", None)
        decode = partial(decoder.decode, 0, messages, None)
        assert len(decode()["moves"].sites["terminal-0"]) == len(moves)
        figures.append(Figure(f"Decoding {name}", f"{len(moves) / cpu_seconds(decode, 3):,.0f} messages a CPU second"))
    return figures
