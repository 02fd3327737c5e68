"""A Redis Cluster of three primaries on loopback."""

from pathlib import Path

from .services import RedisServer, free_port, wait_until

_SLOTS = 16384


class RedisClusterSet:
    def __init__(self, folder):
        self._folder, self.nodes = folder, []

    @property
    def url(self):
        return self.nodes[0].url

    def add_replica(self, port):
        """Of the primary on that port."""
        (primary,) = (node for node in self.nodes if node.port == port)
        replica, name = self._add_node(), _cluster(primary, "MYID")
        wait_until(lambda: name in _cluster(replica, "NODES"), "the replica to meet its primary")
        _cluster(replica, "REPLICATE", name)
        known = b"slave " + name
        wait_until(lambda: all(known in _cluster(node, "NODES") for node in self.nodes), "word of the replica")
        wait_until(lambda: replica.client().info("replication")["master_link_status"] == "up", "the replica")
        return primary, replica

    def __enter__(self):
        try:
            for number in range(3):
                _cluster(self._add_node(), "ADDSLOTSRANGE", number * _SLOTS // 3, (number + 1) * _SLOTS // 3 - 1)
            wait_until(lambda: all(b"cluster_state:ok" in _cluster(node, "INFO") for node in self.nodes), "the cluster")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.kill()

    def _add_node(self):
        bus = free_port()
        options = ("--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-node-timeout", 2000)
        node = RedisServer(Path(self._folder, f"node-{len(self.nodes)}"), *options, "--repl-diskless-sync-delay", 0)
        self.nodes.append(node)
        node.start()
        for other in self.nodes[:-1]:
            _cluster(other, "MEET", "127.0.0.1", node.port, bus)
        return node


def _cluster(node, *arguments):
    return node.client().execute_command("CLUSTER", *arguments)
