"""One quaycast deployment with topics and keys of its own, driven from outside as its users drive it."""

import json
import os
import secrets
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

from kafka.admin import OffsetSpec
from kafka.structs import TopicPartition
from quaycast.daemon.kafka.clients import admin, producer, read_topic
from quaycast.daemon.kafka.topics import ensure_topics
from quaycast.daemon.redis import open_redis
from quaycast.daemon.settings import load_settings
from quaycast.operators.core.inspection import as_stored, describe_history
from quaycast.state.reading import StoredState

from .services import free_port, wait_until

QUAYCAST = [str(Path(sys.executable).with_name("quaycast"))]
_NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def http_get(url, headers=None):
    """The status and the text, or (None, "") while nothing listens."""
    try:
        with _NO_PROXY.open(urllib.request.Request(url, headers=headers or {}), timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return None, ""


def latest(messages):
    """What a consumer keeps: each key's highest revision."""
    return {message["key"]: message for message in sorted(messages, key=lambda message: message["revision"])}


class WorkerProcess:
    def __init__(self, deployment, program, environment, options):
        self.port = free_port()
        self.log_path = deployment.folder / f"worker-{len(deployment.workers)}.log"
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [*program, "run", "--config", deployment.config, "--port", str(self.port), *options],
                stdout=log,
                stderr=log,
                env=os.environ | (environment or {}),
            )

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def is_alive(self):
        return self.process.poll() is None

    def get(self, path):
        return http_get(f"http://127.0.0.1:{self.port}{path}")

    def wait_ready(self):
        def is_ready():
            assert self.is_alive, self.log
            return self.get("/readyz")[0] == 200

        wait_until(is_ready, lambda: f"readiness: {self.get('/readyz')}\n{self.log}")
        return self

    def end(self, number=signal.SIGKILL):
        self.process.send_signal(number)
        return self.process.wait(60)


class Deployment:
    def __init__(self, folder, kafka, redis_url, **settings):
        self.folder, self.workers = Path(folder), []
        self.folder.mkdir(parents=True, exist_ok=True)
        name = f"test-{secrets.token_hex(4)}"
        self.config = str(self.folder / "quaycast.toml")
        self._values = {
            "kafka": kafka,
            "redis": redis_url,
            "group": name,
            "topic_prefix": f"{name}.",
            "partitions": 3,
            "session_seconds": 6,
            "defaults.grace_seconds": 1,
            "defaults.training": False,
        }
        self.configure(**settings)

    def configure(self, **settings):
        """`defaults__training=True` sets `defaults.training`."""
        self._values |= {name.replace("__", "."): value for name, value in settings.items()}
        Path(self.config).write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in self._values.items()))
        self.settings = load_settings(Path(self.config))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            if worker.is_alive:
                worker.end()

    def start_worker(self, program=QUAYCAST, environment=None, options=()):
        self.workers.append(WorkerProcess(self, program, environment, options))
        return self.workers[-1]

    def create_topics(self):
        ensure_topics(self.settings)

    def create_topic(self, name, configs, partitions=None):
        """By hand, as an administrator would."""
        topic, shape = self.settings.topic(name), {"num_partitions": partitions or self.settings.partitions}
        with self.admin() as client:
            replicas = len(client.describe_cluster()["brokers"])
            client.create_topics({topic: shape | {"replication_factor": replicas, "configs": configs}})
            client.wait_for_topics([topic])

    def run(self, *arguments):
        command = [*QUAYCAST, *map(str, arguments), "--config", self.config]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    def send(self, kind, values, keys=None, partition=None):
        """Each value is a message: bytes or None as they are, and anything else as JSON."""
        with producer(self.settings) as client:
            receipts = [
                client.send(
                    self.settings.topic(kind),
                    value if isinstance(value, bytes | None) else json.dumps(value).encode(),
                    keys[place] if keys else secrets.token_bytes(2),
                    partition=partition,
                )
                for place, value in enumerate(values)
            ]
            for receipt in receipts:
                receipt.get()

    def read(self, topic):
        return [json.loads(value) for value in read_topic(self.settings, self.settings.topic(topic))]

    def wait_for(self, topic, condition):
        def messages_if_met():
            assert any(worker.is_alive for worker in self.workers), self.logs()
            return condition(messages := self.read(topic)) and messages

        return wait_until(messages_if_met, lambda: f"messages on {topic}\n{self.logs()}")

    def logs(self):
        return "\n".join(worker.log for worker in self.workers)

    def state(self):
        return StoredState(open_redis(self.settings), self.settings.group)

    def site(self, name):
        return as_stored(name, self.settings.of_site(name), self.state().holding(name).site(name))

    def history(self):
        """By site and kind, how many records are stored and their digest."""
        rows = [row for name in self.state().site_names() for row in describe_history(self.site(name))]
        return {(row["site"], row["kind"]): (row["records"], row["digest"]) for row in rows}

    def wait_stored(self, site, kind, count):
        def is_stored():
            return site in self.state().site_names() and self.history().get((site, kind), [0])[0] == count

        wait_until(is_stored, lambda: f"{count} {kind} of {site}: {self.history()}\n{self.logs()}")

    def offsets_if_caught_up(self, topics):
        """The group's offsets, each with its count of commits, or None while any partition has lag."""
        with self.admin() as client:
            partitions = [
                TopicPartition(topic, number) for topic in topics for number in range(self.settings.partitions)
            ]
            ends = client.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
            committed = client.list_group_offsets(self.settings.group)[self.settings.group]
        has_lag = any(end.offset > (committed[tp].offset if tp in committed else 0) for tp, end in ends.items())
        return None if has_lag else committed

    def admin(self):
        return admin(self.settings)
