"""`scripts/demo --services`: Apache Kafka, Redis, a worker and the simulator, as plain processes on loopback."""

import math
import os
import shlex
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from tests.support.brokers import KafkaCluster
from tests.support.deployment import QUAYCAST, http_get
from tests.support.services import RedisServer, Server, wait_until

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Command(Server):
    def __init__(self, folder: Path, *arguments: str) -> None:
        super().__init__(folder)
        self._arguments = arguments

    def command(self) -> list[str]:
        return [*QUAYCAST, *(argument.format(port=self.port) for argument in self._arguments)]


def main(
    seconds: Annotated[float | None, typer.Option(min=0, help="End this long after the first forecast.")] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="The page's port, if not a free one.")] = None,
    services: Annotated[bool, typer.Option("--services", hidden=True)] = True,
) -> None:
    """Simulated sites, through Apache Kafka, a worker and Redis. Nothing is kept when it ends."""
    # Settings that are meant for a real deployment must not reach this one.
    for name in [name for name in os.environ if name.upper().startswith("QUAYCAST_")]:
        del os.environ[name]
    for number in _ENDINGS:
        signal.signal(number, _interrupt)
    with suppress(KeyboardInterrupt), ExitStack() as running:
        try:
            servers = _start(running, port)
            _say("Ctrl-C ends it." if seconds is None else f"It ends in {seconds:g} seconds.")
            end = time.monotonic() + (math.inf if seconds is None else seconds)
            wait_until(lambda: _check(servers) or time.monotonic() >= end, "the end", math.inf)
        finally:
            _ignore_endings()
    _say("Everything has stopped, and its data is removed.")


def _start(running: ExitStack, port: int | None) -> list[Server]:
    folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="quaycast-demo-")))
    _say(f"Starting Apache Kafka, Redis, a worker and the simulator. Their logs are in {folder}.")
    kafka, redis = running.enter_context(KafkaCluster(folder / "kafka")), RedisServer(folder / "redis")
    worker = Command(folder / "worker", "run", "--kafka", kafka.address, "--redis", redis.url, "--port", "{port}")
    worker.port = port or worker.port
    simulator = Command(folder / "simulator", "simulate", "--kafka", kafka.address)
    servers, url = [*kafka.brokers], f"http://127.0.0.1:{worker.port}"
    for server, is_up in (
        (redis, redis.wait_listening),
        (worker, lambda: http_get(f"{url}/readyz")[0] == 200),
        (simulator, lambda: "quaycast_node_forecast{" in http_get(f"{url}/metrics")[1]),
    ):
        running.push(server).launch()
        servers.append(server)
        wait_until(lambda is_up=is_up: _check(servers) or is_up(), f"the {server.folder.name}", 600, pause=0.5)
    tail = shlex.join([*QUAYCAST, "tail", "node-forecasts", "--kafka", kafka.address])
    _say(f"\nAll three sites are simulated.\n\n    Open {url}\n\nTo read the forecasts from Kafka:\n\n    {tail}\n")
    return servers


def _check(servers: list[Server]) -> None:
    for server in servers:
        if server.process and server.process.poll() is not None:
            last_lines = (server.folder / "log").read_text().splitlines()[-20:]
            sys.exit("\n".join([f"The {server.folder.name} has ended. Its log ends with:", *last_lines]))


def _interrupt(*_: object) -> None:
    _ignore_endings()
    raise KeyboardInterrupt


def _ignore_endings() -> None:
    """A second Ctrl-C would cut the clean-up short."""
    for number in _ENDINGS:
        signal.signal(number, signal.SIG_IGN)


def _say(text: str) -> None:
    print(text, flush=True)


if __name__ == "__main__":
    typer.run(main)
