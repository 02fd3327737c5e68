"""Apache Kafka in KRaft mode on loopback, from the Maven artifacts that `scripts/check` installs."""

import shutil
import subprocess
from contextlib import closing, suppress
from pathlib import Path

from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from .services import Server, free_port, wait_until

JARS = Path(__file__).parents[2] / ".tools" / "kafka" / "jars"
# These suit a short life on few cores. A benchmark's broker keeps Java's own choice of compilers.
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
_CLUSTER_ID = "quaycast-test-cluster0"


def java(main, *arguments, options=QUICK_START):
    """The command that runs a class of Kafka's, or a source file that uses them."""
    program = shutil.which("java")
    assert program, "java is not on PATH; scripts/check installs it"
    assert JARS.is_dir(), f"{JARS} is missing; scripts/check installs it"
    logging = ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.showDateTime=true"]
    # A class path among the options comes later, and wins.
    return [program, "-Xmx768m", "-cp", f"{JARS}/*", *options, *logging, str(main), *map(str, arguments)]


class Broker(Server):
    """One node, which is both a broker and a controller."""

    def __init__(self, folder, number, java_options):
        super().__init__(folder)
        self.number, self.controller_port, self._java_options = number, free_port(), java_options
        self._properties = self.folder / "server.properties"

    def format(self, properties, listeners):
        public = ",".join(f"{name}://127.0.0.1:{port}" for name, port in {"PLAINTEXT": self.port, **listeners}.items())
        own = {
            "node.id": self.number,
            "log.dirs": self.folder / "data",
            "listeners": f"{public},CONTROLLER://127.0.0.1:{self.controller_port}",
            "advertised.listeners": public,
        }
        self._properties.write_text("".join(f"{name}={value}\n" for name, value in (properties | own).items()))
        arguments = ("format", "--cluster-id", _CLUSTER_ID, "--config", self._properties)
        command = java("kafka.tools.StorageTool", *arguments, options=self._java_options)
        formatted = subprocess.run(command, capture_output=True, text=True)
        assert formatted.returncode == 0, formatted.stdout + formatted.stderr

    def command(self):
        return java("kafka.Kafka", self._properties, options=self._java_options)


class KafkaCluster:
    """`listeners` gives more listeners' security protocols by their names; `address_of` then gives their ports."""

    def __init__(self, folder, size=1, properties=None, listeners=None, java_options=QUICK_START):
        self.brokers = [Broker(Path(folder, f"node-{number}"), number, java_options) for number in range(1, size + 1)]
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self._ports = [{name: free_port() for name in listeners or ()} for _ in self.brokers]
        self._properties = {
            "process.roles": "broker,controller",
            "controller.quorum.voters": ",".join(f"{b.number}@127.0.0.1:{b.controller_port}" for b in self.brokers),
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listener.security.protocol.map": ",".join(f"{name}:{protocol}" for name, protocol in protocols.items()),
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": size,
            "offsets.topic.replication.factor": size,
            "transaction.state.log.num.partitions": size,
            "transaction.state.log.replication.factor": size,
            "transaction.state.log.min.isr": min(size, 2),
            # So that a test can wait for a topic to be compacted.
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 2**24,
            **(properties or {}),
        }

    @property
    def address(self):
        return ",".join(f"127.0.0.1:{broker.port}" for broker in self.brokers)

    def address_of(self, listener):
        return ",".join(f"127.0.0.1:{ports[listener]}" for ports in self._ports)

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.address.split(",")))

    def wait_whole(self):
        """Until every broker takes requests."""

        def is_whole():
            with suppress(KafkaError), self.admin() as client:
                # A broker that is down stays listed, as fenced.
                return sum(not node["is_fenced"] for node in client.describe_cluster()["brokers"]) == len(self.brokers)

        for broker in self.brokers:
            broker.wait_listening()
        wait_until(is_whole, "every broker to join", 300, pause=0.3)

    def __enter__(self):
        try:
            for broker, ports in zip(self.brokers, self._ports, strict=True):
                broker.format(self._properties, ports)
                broker.launch()
            self.wait_whole()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for broker in self.brokers:
            broker.kill()
