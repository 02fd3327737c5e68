"""Simulated moves, one a message, from Kafka to classed windows with durable state."""

import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import pytest
from quaycast.daemon.simulator.terminal import simulate_terminal

from tests.support.brokers import JARS
from tests.support.services import wait_until

from .ratio import Ratio
from .rig import Encoded, Record, Rig, cpu_of, encoded

_START = datetime(2025, 3, 3, tzinfo=UTC)
# Earlier, since Kafka Streams drops what lies before a partition's stream time.
_WARM_UP_START = datetime(2025, 2, 3, tzinfo=UTC)
_JAVA_SOURCE, _JAVA_BUILD = Path(__file__).with_name("peers") / "kafka_streams", JARS.parents[1] / "kafka-streams"

# By site, network and time: the measures and the class.
Windows = dict[tuple[str, str, str], tuple[object, ...]]


class Peer(NamedTuple):
    name: str
    # Kafka's address, Redis's, the group, the topics' prefix and a folder follow it.
    command: list[str]
    target: float


class Load(NamedTuple):
    messages: list[Encoded]
    windows: set[tuple[str, str, str]]


def terminals(name: str, count: int, days: int, cranes: int = 26, since: datetime = _START) -> Load:
    moves, windows = [], set()
    for number in range(count):
        site = f"{name}-{number}"
        for move in simulate_terminal(number, since, days, cranes)["moves"]:
            moves.append(move | {"site": site, "id": f"{len(moves):08}"})
            made = datetime.fromisoformat(move["time"])
            start = made.replace(minute=made.minute // 20 * 20, second=0).isoformat()
            windows |= {(site, network, start) for network in ("quay", "yard") if move.get(f"{network}_crane")}
        # The peers close a window only when a later record arrives.
        moves.append(moves[-1] | {"id": "last", "time": (since + timedelta(days, hours=1)).isoformat()})
    return Load(encoded(sorted(moves, key=lambda move: move["time"])), windows)


def receive(rig: Rig, load: Load) -> Windows:
    found: Windows = {}

    def take(result: Record) -> bool:
        if (key := (result["site"], result["network"], result["time"])) in load.windows:
            found[key] = tuple(result[name] for name in ("nodes", "degree", "clustering", "communities", "class"))
        return len(found) == len(load.windows)

    rig.read_until("complexity", take)
    return found


def python_peer(name: str, module: str, target: float) -> Peer:
    return Peer(name, [sys.executable, "-Wignore", "-m", f"{__package__}.peers.{module}"], target)


def kafka_streams() -> list[Peer]:
    """Builds the program beside the broker's jars."""
    shutil.rmtree(_JAVA_BUILD, ignore_errors=True)
    places = f"-Dmaven.repo.local={JARS.with_name('repository')}", f"-DoutputDirectory={_JAVA_BUILD}"
    maven = ["mvn", "--quiet", "--batch-mode", *places, "dependency:copy-dependencies"]
    subprocess.run(maven, cwd=_JAVA_SOURCE, check=True, stdout=sys.stderr)
    classes = "-cp", f"{_JAVA_BUILD}:{_JAVA_BUILD}/*"
    subprocess.run(["javac", *classes, "-d", _JAVA_BUILD, *_JAVA_SOURCE.glob("*.java")], check=True)
    java = ["java", *classes, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "Peer"]
    return [Peer("Kafka Streams", [*java, "dsl"], 2), Peer("Kafka Streams' Processor API", [*java, "processor"], 2)]


def feed(rig: Rig, load: Load) -> Windows:
    """Returns once the offsets are committed, which each program does only after its state is durable."""
    rig.send("moves", load.messages)
    windows = receive(rig, load)
    wait_until(lambda: rig.is_caught_up("moves"), "the offsets to be committed", pause=0.1)
    return windows


def run(rig: Rig, peer: Peer | None, warm_up: Load, load: Load) -> tuple[float, Windows]:
    """The CPU seconds of all the program's threads and of Redis, after the warm-up."""
    rig.renew_deployment()
    # Waits until the new partitions have leaders.
    rig.deployment.read("moves")
    if peer:
        settings = rig.deployment.settings
        places = rig.kafka.address, rig.redis.url, settings.group, settings.topic_prefix, rig.folder / settings.group
        process = subprocess.Popen([*peer.command, *places], stdout=subprocess.DEVNULL)
    else:
        process = rig.deployment.start_worker().process
    try:
        feed(rig, warm_up)
        before = cpu_of(process.pid, rig.redis.process.pid)
        windows = feed(rig, load)
        return cpu_of(process.pid, rig.redis.process.pid) - before, windows
    finally:
        process.kill()


def compare(peers: Iterable[Peer], count: int, warm_up_days: int, days: int, cranes: int = 26) -> Iterator[Ratio]:
    warm_up = terminals("warm-up", count, warm_up_days, cranes, _WARM_UP_START)
    load = terminals("terminal", count, days, cranes)
    moves = len(load.messages)
    work = f"{moves:,} moves of {count} terminal{'s' * (count > 1)}, from Kafka to classed windows"
    with Rig() as rig:
        ours, windows = run(rig, None, warm_up, load)
        for peer in peers:
            theirs, their_windows = run(rig, peer, warm_up, load)
            for key, window in windows.items():
                assert their_windows[key] == pytest.approx(window, abs=1e-6), f"{peer.name} differs at {key}"
            note = f"{moves / ours:,.0f} against {moves / theirs:,.0f} records per CPU second, and the same windows."
            yield Ratio(work, peer.name, ours, theirs, peer.target, note)


def stream_processors() -> list[Peer]:
    return [*kafka_streams(), python_peer("Quix Streams", "quix", 5)]


def stream() -> list[Ratio]:
    return list(compare(stream_processors(), 2, warm_up_days=21, days=21))


def small_terminals() -> list[Ratio]:
    """Here most of quaycast's time goes to each terminal's forecasts, which the peers do not make."""
    return list(compare(stream_processors(), 20, warm_up_days=7, days=7, cranes=4))


def per_event() -> list[Ratio]:
    """The larger input would keep this peer for many minutes."""
    peer = python_peer("per-event Faust, networkx and redis-py", "per_event", 10)
    return list(compare([peer], 1, warm_up_days=1, days=3))
