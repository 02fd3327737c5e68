"""A real Redis and a broker, on free loopback ports."""

import os
import shutil
import socket
import subprocess
import time
from importlib.resources import files
from pathlib import Path

import redis


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=120, pause=0.1):
    """Returns the condition's first true value. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what() if callable(what) else what}")
        time.sleep(pause)
    return value


class Server:
    def __init__(self, folder):
        self.folder, self.port, self.process = Path(folder), free_port(), None
        self.folder.mkdir(parents=True, exist_ok=True)

    def command(self):
        raise NotImplementedError

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self.command(), stdout=log, stderr=log, cwd=self.folder)
        wait_until(self._is_listening, f"{self.command()[0]} to listen")
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _is_listening(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class RedisServer(Server):
    def __init__(self, folder, *options):
        super().__init__(folder)
        self.options = options

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        program = shutil.which("redis-server")
        assert program, "redis-server is not on PATH; scripts/check installs it"
        options = [str(option).format(port=self.port) for option in self.options]
        return [program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--appendonly", "yes", *options]

    def client(self):
        return redis.Redis.from_url(self.url)


class Broker(Server):
    """noida-db, a third party's emulator of Kafka's protocol."""

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def start(self):
        # It saves all its data every few seconds, which soon stalls it. A pipe in place of its file holds that back.
        self._unsaved.parent.mkdir(exist_ok=True)
        os.mkfifo(self._unsaved)
        super().start()
        # It listens before it has loaded its data.
        wait_until(lambda: (self.folder / "log").read_text().endswith("to stop\n"), "the broker to load", 600)
        return self

    def stop(self):
        """It saves once more on its way out."""
        with open(self._unsaved, "rb") as pipe:
            while pipe.read(2**20):
                pass
        super().stop()

    @property
    def _unsaved(self):
        return self.folder / "data" / "kafka.tmp"

    def command(self):
        program = str(files("noida_db") / "noida-db")
        where = ["--host", "127.0.0.1", "--kafka-port", str(self.port), "--data-dir", str(self.folder / "data")]
        return [program, "start", "--only", "kafka", *where]


def real_kafka():
    return os.environ.get("QUAYCAST_TEST_KAFKA")
