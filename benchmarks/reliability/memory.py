"""A year of simulated input through a real worker, with training on: does memory level off?

python -m benchmarks.reliability.memory
"""

import json
import tempfile
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
from quaycast.daemon.settings import INTERNAL_TOPIC
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.daemon.simulator.terminal import simulate_terminal

from tests.support.brokers import KafkaCluster
from tests.support.deployment import Deployment
from tests.support.services import RedisServer, wait_until

_START = datetime(2025, 1, 6, tzinfo=UTC)
_DAYS, _DAYS_A_STEP, _STEPS_A_ROW = 364, 2, 14


def steps() -> dict[int, dict[str, list[dict]]]:
    by_step: dict[int, dict[str, list[dict]]] = defaultdict(lambda: defaultdict(list))
    sites = {"terminal": simulate_terminal(1, _START, _DAYS, 6), "parcels": simulate_parcels(1, _START, _DAYS, 57)}
    for site, kinds in sites.items():
        for kind, records in kinds.items():
            for record in records:
                dated = record.get("time") or record.get("departure") or record.get("planned_arrival")
                step = (datetime.fromisoformat(dated) - _START) // timedelta(_DAYS_A_STEP) if dated else 0
                by_step[min(step, _DAYS // _DAYS_A_STEP - 1)][kind].append(record | {"site": site})
    return by_step


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        KafkaCluster(Path(scratch, "broker")) as broker,
        RedisServer(Path(scratch, "redis")) as redis,
        Deployment(scratch, broker.address, redis.url, defaults__training=True) as deployment,
    ):
        worker, settings, sent = deployment.start_worker().wait_ready(), deployment.settings, 0
        topics = [*settings.input_topics(), settings.topic(INTERNAL_TOPIC)]
        print("| Day | Records sent | Worker, MB | Redis, MB |\n|---|---|---|---|")
        for step, kinds in sorted(steps().items()):
            for kind, records in kinds.items():
                deployment.send(kind, [json.dumps(records[n : n + 500]).encode() for n in range(0, len(records), 500)])
                sent += len(records)
            wait_until(lambda: deployment.offsets_if_caught_up(topics), deployment.logs, 600, pause=0.3)
            time.sleep(1)
            if (step + 1) % _STEPS_A_ROW == 0:
                resident, stored = psutil.Process(worker.process.pid).memory_info().rss, redis.client().info()
                row = (
                    (step + 1) * _DAYS_A_STEP,
                    f"{sent:,}",
                    round(resident / 1e6),
                    round(stored["used_memory"] / 1e6, 1),
                )
                print("| {} | {} | {} | {} |".format(*row), flush=True)


if __name__ == "__main__":
    main()
