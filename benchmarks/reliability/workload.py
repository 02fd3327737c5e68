"""A simulated input for the fault run: terminals and parcel networks, with duplicates, corrections and withdrawals."""

import json
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.daemon.simulator.terminal import simulate_terminal

_START = datetime(2025, 3, 3, tzinfo=UTC)
_RECORDS_A_MESSAGE = 50
_REVISED_SHARE = 0.01

Record = dict[str, Any]
# Messages by kind.
Chunk = dict[str, list[bytes]]


@dataclass(frozen=True)
class Size:
    # Of each of the two sorts of site.
    sites: int
    terminal_days: int
    parcel_days: int
    parcel_nodes: int


def chunks(seed: int, size: Size, count: int) -> tuple[list[Chunk], int]:
    """The input in `count` parts that each cover every site, and how many records it holds."""
    chance = random.Random(seed)
    parts: list[dict[str, list[Record]]] = [{} for _ in range(count)]
    for number in range(size.sites):
        sites = {
            f"terminal-{number}": simulate_terminal(seed + number, _START, size.terminal_days),
            f"parcels-{number}": simulate_parcels(seed + number, _START, size.parcel_days, size.parcel_nodes),
        }
        for site, kinds in sites.items():
            for kind, records in kinds.items():
                is_stream = kind in ("moves", "volumes")
                ordered = sorted(records, key=lambda record: record["time"]) if is_stream else records
                for place, record in enumerate(ordered):
                    part = place * count // len(ordered) if is_stream else 0
                    parts[part].setdefault(kind, []).append(record := record | {"site": site})
                    if is_stream and part + 1 < count and chance.random() < _REVISED_SHARE:
                        later = chance.randrange(part + 1, min(count, part + 4))
                        parts[later].setdefault(kind, []).append(_revised(record, chance))
    total = sum(len(records) for part in parts for records in part.values())
    return [{kind: _messages(records, chance) for kind, records in part.items()} for part in parts], total


def _revised(record: Record, chance: random.Random) -> Record:
    earlier = (datetime.fromisoformat(record["time"]) - timedelta(hours=3)).isoformat()
    correction = {"volume": record["volume"] + 7} if "volume" in record else {"time": earlier}
    return record | chance.choice([{}, correction, {"deleted": True}])


def _messages(records: list[Record], chance: random.Random) -> list[bytes]:
    chance.shuffle(records)
    starts = range(0, len(records), _RECORDS_A_MESSAGE)
    return [json.dumps(records[start : start + _RECORDS_A_MESSAGE]).encode() for start in starts]
