"""A Redis primary with a replica, and sentinels that watch them."""

from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import redis

from .services import RedisServer, wait_until


class SentinelServer(RedisServer):
    """Its options are lines of its configuration file."""

    def command(self):
        if not (config := self.folder / "sentinel.conf").exists():
            config.write_text("\n".join([f"port {self.port}", "bind 127.0.0.1", *self.options]))
        return [super().command()[0], str(config), "--sentinel"]


class SentinelSet:
    """Give quaycast `redis = url` and `redis_sentinels = addresses`."""

    SERVICE = "quaycast"
    url = f"redis://{SERVICE}/0"

    def __init__(self, folder, sentinels=3, down_after_ms=1000):
        self.primary, self.replica = (RedisServer(Path(folder, f"redis-{number}")) for number in range(2))
        watching = [
            f"sentinel monitor {self.SERVICE} 127.0.0.1 {self.primary.port} {sentinels // 2 + 1}",
            f"sentinel down-after-milliseconds {self.SERVICE} {down_after_ms}",
            f"sentinel failover-timeout {self.SERVICE} 3000",
        ]
        self.sentinels = [SentinelServer(Path(folder, f"sentinel-{number}"), *watching) for number in range(sentinels)]
        self._running = ExitStack()

    @property
    def addresses(self):
        return ",".join(f"127.0.0.1:{sentinel.port}" for sentinel in self.sentinels)

    def fail_over(self):
        """Kills the primary, waits for the replica's promotion, and brings the old primary back as its replica."""
        self._wait_settled()
        self.primary.kill()
        self.primary, self.replica = self.replica, self.primary
        wait_until(lambda: self._named_ports() == {self.primary.port}, "the sentinels to promote the replica")
        self._start_replica()
        self._wait_settled()

    def current_primary(self):
        self._wait_settled()
        return self.primary

    @contextmanager
    def down(self):
        """Kills both servers. The replica then starts from whatever the primary comes back with."""
        primary = self.current_primary()
        self.replica.kill()
        primary.kill()
        yield primary
        primary.options = ("--repl-diskless-sync-delay", 0)
        primary.start()
        self._start_replica()
        self._wait_settled()

    def __enter__(self):
        with ExitStack() as starting:
            for server in (self.primary, self.replica, *self.sentinels):
                starting.callback(server.kill)
            self.primary.options = ("--repl-diskless-sync-delay", 0)
            self.primary.start()
            self._start_replica()
            wait_until(self._is_replicating, "the replica")
            for sentinel in self.sentinels:
                sentinel.start()
            self._wait_settled()
            self._running = starting.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    def _start_replica(self):
        self.replica.options = ("--repl-diskless-sync-delay", 0, "--replicaof", "127.0.0.1", self.primary.port)
        self.replica.start()

    def _named_ports(self):
        return {sentinel.client().sentinel_masters()[self.SERVICE]["port"] for sentinel in self.sentinels}

    def _is_replicating(self):
        with suppress(redis.RedisError):
            return self.replica.client().info("replication").get("master_link_status") == "up"

    def _wait_settled(self):
        """Until the sentinels could fail over at once."""

        def is_settled():
            # On a busy machine, they may have failed over by themselves.
            if self._named_ports() == {self.replica.port}:
                self.primary, self.replica = self.replica, self.primary
            clients = [sentinel.client() for sentinel in self.sentinels]
            return self._is_replicating() and all(
                len(client.sentinel_sentinels(self.SERVICE)) == len(clients) - 1
                and [replica["flags"] for replica in client.sentinel_slaves(self.SERVICE)] == ["slave"]
                for client in clients
            )

        wait_until(is_settled, "the sentinels to know each other and the replica")
