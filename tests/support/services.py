"""Servers on free loopback ports, and a real Redis among them."""

import random
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import redis


def free_port():
    """Below the range of outgoing connections, one of which could take the port while its server is down."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port := random.SystemRandom().randrange(10_000, 32_000)))
            return port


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

    def launch(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self.command(), stdout=log, stderr=log, cwd=self.folder)

    def wait_listening(self):
        wait_until(self._is_listening, f"{self.command()[0]} to listen", 300)
        return self

    def start(self):
        self.launch()
        return self.wait_listening()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def _is_listening(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class RedisServer(Server):
    def __init__(self, folder, *options, program="redis-server"):
        super().__init__(folder)
        self.options, self._program = options, program

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        program = shutil.which(self._program)
        assert program, f"{self._program} is not on PATH; scripts/check installs it"
        options = [str(option).format(port=self.port) for option in self.options]
        return [program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--appendonly", "yes", *options]

    def client(self):
        return redis.Redis.from_url(self.url)
