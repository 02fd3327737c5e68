"""The fault run: real workers, Redis behind Sentinel and three Kafka brokers, disturbed while records flow.

python -m benchmarks.reliability.faults [--seed N] [--faults N] [--mutant no-fencing|publish-first]
"""

import argparse
import json
import random
import re
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any

from kafka.errors import KafkaError
from kafka.structs import TopicPartition
from quaycast.daemon.kafka.clients import KafkaAwayError
from quaycast.daemon.settings import INTERNAL_TOPIC
from quaycast.state.format import StateError
from redis import RedisError

from tests.support.brokers import Broker, KafkaCluster
from tests.support.deployment import Deployment, WorkerProcess
from tests.support.sentinels import SentinelSet
from tests.support.services import wait_until
from tests.support.transactions import COMPACTED, JavaProducer

from .outcome import Outcome, outcome_of
from .workload import Chunk, Size, chunks

FULL_SIZE = Size(sites=10, terminal_days=14, parcel_days=42, parcel_nodes=48)
COMMIT_STEPS = (
    "forwarded",
    "before-commit",
    "before-commit-of-warning",
    "after-commit",
    "before-publishing",
    "half-published",
    "published",
    "struck-off",
)
FAULTS = (
    *(f"kill {step}" for step in COMMIT_STEPS),
    "pause before-commit",
    "pause before-publishing",
    "scale",
    "restart-redis",
    "empty-redis",
    "restore-redis",
    "fail-over-redis",
    "restart-broker",
    "kill-broker",
    "move-leaders",
    "cut-connections",
)
_CHUNKS_A_FAULT = 3
# These kinds go to compacted topics, in transactions, by Kafka's own Java producer.
_IN_TRANSACTIONS = ("volumes", "capacities")
# A killed broker's partitions get new leaders after this long, instead of nine seconds.
_BROKER_PROPERTIES = {"broker.session.timeout.ms": 5000, "broker.heartbeat.interval.ms": 1000}
_WORKER = [sys.executable, str(Path(__file__).with_name("faulty_worker.py"))]
_PATIENCE_SECONDS = 600
_PREFERRED = 0


class Run(ExitStack):
    def __init__(
        self, folder: Path, parts: Sequence[Chunk], workers: int, brokers: int, seed: int, mutant: str = ""
    ) -> None:
        super().__init__()
        try:
            self._start(folder, parts, workers, brokers, seed, mutant)
        except BaseException:
            self.close()
            raise

    def _start(self, folder: Path, parts: Sequence[Chunk], workers: int, brokers: int, seed: int, mutant: str) -> None:
        self.kafka = self.enter_context(KafkaCluster(folder / "kafka", brokers, _BROKER_PROPERTIES))
        self.redis = self.enter_context(SentinelSet(folder / "redis"))
        self.deployment = self.enter_context(Deployment(folder / "workers", self.kafka.address, self.redis.url))
        self.deployment.configure(redis_sentinels=self.redis.addresses)
        self.deployment.configure(partitions=2 * workers, defaults__volumes__horizon=12)
        for kind in _IN_TRANSACTIONS:
            self.deployment.create_topic(kind, COMPACTED | {"min.insync.replicas": str(min(brokers, 2))})
        self.deployment.create_topics()
        self._producer = self.enter_context(JavaProducer(self.kafka.address))
        self._capacities: dict[str, object] = {}
        self._keys = count()
        self._parts: Iterator[Chunk] = iter(parts)
        self._chance, self._size, self._trap = random.Random(seed), workers, folder / "trap"
        self._environment = {"FAULT_TRAP": str(self._trap), "FAULT_MUTANT": mutant}
        self._workers: list[WorkerProcess] = []
        self._resize(workers)

    def inject(self, fault: str) -> bool:
        """Returns whether it struck: a trap needs its step to come up before the input ends."""
        name, *arguments = fault.split()
        has_struck = getattr(self, f"_{name.replace('-', '_')}")(*arguments) is not False
        self._resize(self._size)
        return has_struck

    def finish(self) -> Outcome:
        while self._send():
            pass
        self._settle(quiet_seconds=4)
        self._resize(0)
        return outcome_of(self.deployment)

    def _kill(self, step: str) -> bool:
        if victim := self._spring(step, signal.SIGKILL):
            victim.process.wait()
            self._workers.remove(victim)
            self._send()
            # Either the others take over first, or its replacement finds it still in the group.
            if self._chance.random() < 0.5:
                self._wait_expelled(victim)
        return bool(victim)

    def _pause(self, step: str) -> bool:
        if victim := self._spring(step, signal.SIGSTOP):
            self._workers.remove(victim)
            self._send()
            self._wait_expelled(victim)
            self._settle()
            victim.process.send_signal(signal.SIGCONT)
            self._workers.append(victim)
        return bool(victim)

    def _wait_expelled(self, worker: WorkerProcess) -> None:
        """Until the broker has ended the silent worker's session."""

        def is_expelled() -> bool:
            with suppress(KafkaAwayError), self.deployment.admin() as client:
                group = self.deployment.settings.group
                members = client.describe_groups([group])[group]["members"]
                return not any(member["client_id"].endswith(f"-{worker.process.pid}") for member in members)
            return False

        wait_until(is_expelled, self.deployment.logs, _PATIENCE_SECONDS, pause=0.5)

    def _scale(self) -> None:
        for size in (1, 3, 1):
            self._send()
            self._resize(size)

    def _restart_redis(self) -> None:
        self._send()
        self._while_redis_is_down(lambda _: None)

    def _empty_redis(self) -> None:
        self._send()
        self._dawdle()
        self.redis.current_primary().client().flushall()

    def _restore_redis(self) -> None:
        copy = self._trap.with_name("redis-copy")
        self._while_redis_is_down(lambda data: shutil.copytree(data, copy))
        self._send()
        self._settle()
        self._send()
        self._while_redis_is_down(lambda data: (shutil.rmtree(data), copy.rename(data)))

    def _fail_over_redis(self) -> None:
        self._send()
        self._dawdle()
        self.redis.fail_over()

    def _restart_broker(self) -> None:
        self._while_a_broker_is_down(Broker.stop)

    def _kill_broker(self) -> None:
        self._while_a_broker_is_down(Broker.kill)
        # Kafka keeps the last batch of a producer that has gone, even once compaction has emptied it.
        self._producer.__exit__()
        self._producer = self.enter_context(JavaProducer(self.kafka.address))

    def _move_leaders(self) -> bool:
        """Every partition, the group's own too, goes to its next replica."""
        with self.kafka.admin() as client:
            partitions = _partitions(client)
            order = {
                at: sorted(its["replica_nodes"], key=lambda node: (node - its["leader_id"] - 1) % 3)
                for at, its in partitions.items()
            }
            client.alter_partition_reassignments(order)
            self._send()
            client.elect_leaders(_PREFERRED, raise_errors=False)
            self._dawdle()
            return any(its["leader_id"] != partitions[at]["leader_id"] for at, its in _partitions(client).items())

    def _while_a_broker_is_down(self, end: Callable[[Broker], None]) -> None:
        self._send()
        self._dawdle()
        end(broker := self._chance.choice(self.kafka.brokers))
        if len(self.kafka.brokers) > 1:
            self._send()
        broker.start()
        self.kafka.wait_whole()

        def is_in_sync() -> bool:
            with suppress(KafkaError), self.kafka.admin() as client:
                return all(len(its["isr_nodes"]) == len(its["replica_nodes"]) for its in _partitions(client).values())
            return False

        wait_until(is_in_sync, "the replicas", _PATIENCE_SECONDS, pause=0.5)

    def _cut_connections(self) -> None:
        self._send()
        for worker in self._workers:
            self._dawdle()
            worker.process.send_signal(signal.SIGUSR1)

    def _while_redis_is_down(self, action: Callable[[Path], object]) -> None:
        """`action` gets the folder of the primary's data."""
        self._dawdle()
        with self.redis.down() as primary:
            action(primary.folder / "appendonlydir")

    def _spring(self, step: str, how: signal.Signals) -> WorkerProcess | None:
        def victim() -> WorkerProcess | None:
            return next((w for w in self._workers if self._trap.with_name(f"sprung-{w.process.pid}").exists()), None)

        self._trap.write_text(f"{step} {how.name}")
        while not victim() and self._send():
            self._settle(unless=victim)
        self._trap.unlink(missing_ok=True)
        if sprung := victim():
            self._trap.with_name(f"sprung-{sprung.process.pid}").unlink()
        return sprung

    def _send(self) -> bool:
        part = next(self._parts, None)
        for kind, messages in (part or {}).items():
            if kind == "capacities":
                records = [record for message in messages for record in json.loads(message)]
                self._capacities |= {f"{record['site']}/{record['node']}": record for record in records}
            elif kind == "volumes":
                self._transact(kind, {str(next(self._keys)): json.loads(message) for message in messages})
            else:
                self.deployment.send(kind, messages)
        if part:
            # The same again, so that compaction always has batches to empty.
            self._transact("capacities", self._capacities)
        return part is not None

    def _transact(self, kind: str, messages: dict[str, object]) -> None:
        """A transaction that is aborted follows it, with a record that would change the results."""
        topic = self.deployment.settings.topic(kind)
        self._producer.transact(topic, messages)
        wrong = {"site": "parcels-0", "node": "aborted", "time": "2025-03-04T00:00Z", "volume": 1, "capacity": 1}
        self._producer.transact(topic, {"aborted": wrong}, "abort")

    def _dawdle(self) -> None:
        time.sleep(self._chance.uniform(0, 0.7))

    def _resize(self, size: int) -> None:
        while len(self._workers) > size:
            worker = self._workers.pop(self._chance.randrange(len(self._workers)))
            assert worker.end(signal.SIGTERM) == 0, worker.log
        self._workers += [
            self.deployment.start_worker(_WORKER, self._environment) for _ in range(size - len(self._workers))
        ]
        wait_until(self._are_ready, self.deployment.logs, _PATIENCE_SECONDS)

    def _are_ready(self) -> bool:
        for worker in self._workers:
            assert worker.is_alive or self._trap.with_name(f"sprung-{worker.process.pid}").exists(), worker.log
            if refusal := re.search(r'"message": "(.* is refused: .*)"', worker.log):
                raise StateError(refusal[1])
        return all(worker.get("/readyz")[0] == 200 for worker in self._workers)

    def _settle(self, quiet_seconds: float = 1, unless: Callable[[], object] = lambda: False) -> None:
        """Waits until no partition has lag, and none has committed for a while."""
        last: tuple[object, float] = None, 0

        def is_settled() -> bool:
            nonlocal last
            if unless():
                return True
            with suppress(KafkaAwayError, RedisError):
                if (progress := self._progress()) is None or progress != last[0]:
                    last = progress, time.monotonic()
                return time.monotonic() - last[1] > quiet_seconds and self._are_ready()
            return False

        wait_until(is_settled, self.deployment.logs, _PATIENCE_SECONDS, pause=0.3)

    def _progress(self) -> object:
        settings = self.deployment.settings
        topics = [*settings.input_topics(), settings.topic(INTERNAL_TOPIC)]
        return self.deployment.offsets_if_caught_up(topics)


def _partitions(client: Any) -> dict[TopicPartition, dict[str, Any]]:
    topics = client.describe_topics()
    return {
        TopicPartition(topic["name"], its["partition_index"]): its for topic in topics for its in topic["partitions"]
    }


def plan(seed: int, length: int) -> list[str]:
    """Every fault about as often as any other, in a seeded order."""
    faults = [FAULTS[number % len(FAULTS)] for number in range(length)]
    random.Random(seed).shuffle(faults)
    return faults


def undisturbed(folder: Path, parts: Sequence[Chunk]) -> Outcome:
    with Run(folder, parts, workers=1, brokers=1, seed=0) as run:
        return run.finish()


def disturbed(
    folder: Path,
    parts: Sequence[Chunk],
    faults: Sequence[str],
    seed: int,
    workers: int = 3,
    brokers: int = 3,
    mutant: str = "",
) -> tuple[Outcome, Counter[str]]:
    struck: Counter[str] = Counter()
    with Run(folder, parts, workers, brokers, seed, mutant) as run:
        try:
            for number, fault in enumerate(faults, 1):
                struck[fault] += run.inject(fault)
                print(f"{time.strftime('%X')} fault {number} of {len(faults)}: {fault}", file=sys.stderr)
            return run.finish(), struck
        except StateError as error:
            return Outcome({}, {}, 0, [f"stored state is refused: {error}"]), struck


def main() -> None:
    parser = argparse.ArgumentParser(description="The fault run.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--mutant", default="", choices=["no-fencing", "publish-first"])
    parser.add_argument("--keep", type=Path, help="a folder for the logs")
    options = parser.parse_args()
    parts, records = chunks(options.seed, FULL_SIZE, _CHUNKS_A_FAULT * options.faults)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        expected = undisturbed(folder / "undisturbed", parts)
        faults = plan(options.seed, options.faults)
        outcome, struck = disturbed(folder / "disturbed", parts, faults, options.seed, mutant=options.mutant)
    print(f"{records:,} simulated records, {2 * FULL_SIZE.sites} sites, {struck.total()} faults struck: {dict(struck)}")
    print(f"{len(outcome.history)} histories and {len(outcome.finals):,} final results compared")
    print(f"{outcome.published:,} messages published, against {expected.published:,} undisturbed")
    problems = [*expected.problems, *outcome.differences(expected)]
    print("\n".join(problems) or "No difference, no dangling warning, no revision with two messages.")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
