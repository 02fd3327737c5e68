"""Real workers on Apache Kafka and Redis lose one thing after another, while their page stays open."""

import re
import time

from playwright.sync_api import expect
from quaycast.operators.core.periods import HOUR

from tests.daemon.web.support import peaking

from .brokers import KafkaCluster
from .deployment import Deployment
from .services import RedisServer, wait_until

_STALE_SECONDS = 25
# With a short session, the handover may come before the lack of an owner shows.
_HANDOVER = re.compile("No worker is running this site|A worker took this site over")


def outages(tab, folder, **settings):
    """Gives each outage's name, with the seconds until the page told of it."""
    with (
        KafkaCluster(folder / "broker") as kafka,
        RedisServer(folder / "redis") as redis,
        Deployment(
            folder / "deployment", kafka.address, redis.url, defaults__stale_seconds=_STALE_SECONDS, **settings
        ) as deployment,
    ):
        workers = [deployment.start_worker(), deployment.start_worker()]
        for worker in workers:
            worker.wait_ready()
        capacity = {"site": "north", "node": "hub", "capacity": 900}
        deployment.send("capacities", [capacity])
        deployment.send("volumes", [[r | {"site": "north"} for r in peaking(["hub"], int(time.time()) // HOUR * HOUR)]])

        def owners():
            return [worker for worker in workers if 'node="hub"' in worker.get("/metrics")[1]]

        def told(*words, since):
            for text in words:
                expect(tab.locator("main")).to_contain_text(text, use_inner_text=True)
            expect(tab.locator(".calm")).to_be_hidden()
            return time.monotonic() - since

        (owner,) = wait_until(owners, deployment.logs, pause=0.5)
        (other,) = set(workers) - {owner}
        # This worker answers from what the owner has stored.
        tab.goto(f"http://127.0.0.1:{other.port}/")
        deployment.send("capacities", [capacity | {"capacity": 901}])
        stale_at = time.monotonic() + _STALE_SECONDS
        expect(tab.locator(".calm")).to_be_visible()
        expect(tab.locator(".volumes figcaption")).to_contain_text("hub")
        yield "a stale feed", told("The feed is stale", "no all-clear", since=stale_at)

        owner.end()
        ended = time.monotonic()
        expect(tab.locator("#troubles")).to_contain_text(_HANDOVER)
        yield "a killed worker", time.monotonic() - ended
        wait_until(lambda: 'node="hub"' in other.get("/metrics")[1], deployment.logs, pause=0.5)
        yield "the handover", told("A worker took this site over", "Peak 4", since=time.monotonic())

        redis.stop()
        yield "a lost Redis", told("Redis does not answer", "is not being updated", since=time.monotonic())
        redis.start()
        expect(tab.locator("#problem")).to_be_hidden()

        kafka.brokers[0].kill()
        yield "a lost broker", told("No new data can arrive", "Kafka does not answer", since=time.monotonic())
