"""Simulated moves, one a message, from Kafka to classed windows with durable state."""

import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pytest
from quaycast.daemon.simulator.terminal import simulate_terminal

from .ratio import Ratio
from .rig import Encoded, Record, Rig, cpu_of, encoded

_START = datetime(2025, 3, 3, tzinfo=UTC)
_CHECKPOINT_SECONDS = 6
_PEERS = (("quix", "Quix Streams", 2), ("per_event", "per-event Faust, networkx and redis-py", 10))

# By site, network and time: the measures and the class.
Windows = dict[tuple[str, str, str], tuple[object, ...]]


class Load(NamedTuple):
    messages: list[Encoded]
    windows: set[tuple[str, str, str]]


def terminals(name: str, count: int, days: int, cranes: int = 26) -> Load:
    moves, windows = [], set()
    for number in range(count):
        site = f"{name}-{number}"
        for move in simulate_terminal(number, _START, days, cranes)["moves"]:
            moves.append(move | {"site": site, "id": f"{len(moves):08}"})
            made = datetime.fromisoformat(move["time"])
            start = made.replace(minute=made.minute // 20 * 20, second=0).isoformat()
            windows |= {(site, network, start) for network in ("quay", "yard") if move.get(f"{network}_crane")}
        # The peers close a window only when a later record arrives.
        moves.append(moves[-1] | {"id": "last", "time": (_START + timedelta(days, hours=1)).isoformat()})
    return Load(encoded(sorted(moves, key=lambda move: move["time"])), windows)


def receive(rig: Rig, load: Load) -> Windows:
    found: Windows = {}

    def take(result: Record) -> bool:
        if (key := (result["site"], result["network"], result["time"])) in load.windows:
            found[key] = tuple(result[name] for name in ("nodes", "degree", "clustering", "communities", "class"))
        return len(found) == len(load.windows)

    rig.read_until("complexity", take)
    return found


def run(peer: str | None, warm_up: Load, load: Load) -> tuple[float, Windows]:
    """The CPU seconds of the program and of Redis. Its start, and a first small site, are not counted."""
    with Rig() as rig:
        if peer:
            places = rig.kafka.address, rig.redis.url, rig.deployment.settings.topic_prefix, rig.folder / "state"
            process = subprocess.Popen(
                [sys.executable, "-Wignore", "-m", f"{__package__}.peers.{peer}", *places], stdout=subprocess.DEVNULL
            )
            rig.callback(process.kill)
        else:
            process = rig.deployment.start_worker().process
        rig.send("moves", warm_up.messages)
        receive(rig, warm_up)

        def spent() -> float:
            return cpu_of(process.pid, rig.redis.process.pid)

        time.sleep(_CHECKPOINT_SECONDS)
        before = spent()
        rig.send("moves", load.messages)
        windows = receive(rig, load)
        return spent() - before, windows


def compare(load: Load, peers: Iterable[tuple[str, str, float]]) -> Iterator[Ratio]:
    warm_up, count = terminals("warm-up", 1, 1, 4), len(load.messages)
    ours, windows = run(None, warm_up, load)
    for module, peer, target in peers:
        theirs, their_windows = run(module, warm_up, load)
        for key, window in windows.items():
            assert their_windows[key] == pytest.approx(window, abs=1e-6), f"{peer} gave another window for {key}"
        note = f"{count / ours:,.0f} against {count / theirs:,.0f} records per CPU second, and the same windows."
        yield Ratio(f"{count:,} moves, from Kafka to classed windows", peer, ours, theirs, target, note)


def stream() -> list[Ratio]:
    """The larger input would keep per-event Faust for many minutes."""
    return [*compare(terminals("terminal", 1, 3), _PEERS), *compare(terminals("terminal", 2, 21), _PEERS[:1])]
