"""A backlog of twenty simulated terminals, on two workers and on one."""

import signal
import time

from .ratio import Ratio
from .rig import Rig, cpu_of
from .stream import Load, receive, terminals


def work_off(count: int, load: Load) -> tuple[float, float, float]:
    """Wall seconds; the workers' CPU seconds; and those of the broker, Redis and this process."""
    with Rig(partitions=6, session_seconds=120) as rig:
        workers = [rig.deployment.start_worker() for _ in range(count)]
        for worker in (*workers, *workers):
            worker.wait_ready()
        for worker in workers:
            worker.process.send_signal(signal.SIGSTOP)
        rig.send("moves", load.messages)

        def clocks() -> tuple[float, float, float]:
            others = cpu_of(rig.kafka.brokers[0].process.pid, rig.redis.process.pid) + time.process_time()
            return time.monotonic(), cpu_of(*(worker.process.pid for worker in workers)), others

        before = clocks()
        for worker in workers:
            worker.process.send_signal(signal.SIGCONT)
        receive(rig, load)
        wall, working, others = (after - began for after, began in zip(clocks(), before, strict=True))
        return wall, working, others


def two_workers() -> Ratio:
    load = terminals("terminal", 20, 10, cranes=12)
    (one, alone, _), (two, together, others) = work_off(1, load), work_off(2, load)
    note = (
        f"Of the {2 * two:.1f} core seconds, the workers took {together:.1f} (one alone: {alone:.1f}), "
        f"and the broker, Redis and the reader {others:.1f}."
    )
    return Ratio(f"{len(load.messages):,} moves of twenty sites, on two workers", "one worker", two, one, 1.6, note)
