import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest
from quaycast.state.connection import REDIS_ERRORS, connect
from quaycast.state.keys import Keys
from quaycast.state.lease import Commit, Lease

from tests.support.redis_cluster import RedisClusterSet
from tests.support.sentinels import SentinelSet
from tests.support.services import RedisServer, free_port, wait_until

KEYS = Keys("test", 1)


class Forwarder(BaseRequestHandler):
    """Like a name in DNS or a load balancer: only new connections go to the server's new `target`."""

    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target)) as redis:
            other = {self.request: redis, redis: self.request}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(2**16):
                other[source].sendall(data)


def write(lease, value):
    lease.commit(Commit(sites={"a": {"x": value}}, counts={"a": 1}))


def write_as_a_worker_does(client, value):
    def has_written():
        with suppress(*REDIS_ERRORS):
            write(Lease(client, KEYS, 3), value)
            return True

    wait_until(has_written, "a write to the new primary", 60)


def wait_replicated(lease, replica):
    def has_the_commit():
        with replica.client().pipeline(transaction=False) as commands:
            # A Cluster's replica answers reads only after this, and any other Redis refuses it.
            answers = commands.readonly().hget(KEYS.head, "commit").execute(raise_on_error=False)
        return answers[1] == lease.last_commit.encode()

    wait_until(has_the_commit, "replication")


@pytest.mark.parametrize("program", ["redis-server", "valkey-server"])
@pytest.mark.parametrize("serves_stale_data", ["yes", "no"])
def test_behind_one_address_the_next_commit_reaches_the_new_primary(tmp_path, program, serves_stale_data):
    options = ("--repl-diskless-sync-delay", 0, "--replica-serve-stale-data", serves_stale_data)
    with (
        RedisServer(tmp_path / "old", *options, program=program) as old,
        RedisServer(tmp_path / "new", "--replicaof", "127.0.0.1", old.port, program=program) as new,
        ThreadingTCPServer(("127.0.0.1", 0), Forwarder) as address,
    ):
        address.target, address.daemon_threads = old.port, True
        threading.Thread(target=address.serve_forever, args=(0.02,), daemon=True).start()
        client = connect(f"redis://127.0.0.1:{address.server_address[1]}/0")
        write(lease := Lease(client, KEYS, 3), b"before")
        wait_replicated(lease, new)
        pool = client.connection_pool
        for connection in [pool.get_connection() for _ in range(3)]:
            pool.release(connection)
        new.client().replicaof("NO", "ONE")
        # Cut off from its new primary, it stays stale.
        old.client().replicaof("127.0.0.1", free_port())
        address.target = new.port
        write(lease, b"after")
        for _ in range(3):
            assert lease.site("a") == {"x": b"after"}
            # The next read then takes another connection.
            pool.get_connection()
        address.shutdown()


def test_sentinels_lead_to_the_new_primary_whether_the_old_one_is_killed_or_demoted(tmp_path):
    with SentinelSet(tmp_path, sentinels=1) as servers:
        client = connect(servers.url, sentinels=servers.addresses)
        write(lease := Lease(client, KEYS, 3), b"first")
        wait_replicated(lease, servers.replica)
        servers.fail_over()
        write(lease, b"second")
        wait_replicated(lease, servers.replica)
        sentinel = servers.sentinels[0].client()
        sentinel.sentinel_failover(servers.SERVICE)
        wait_until(lambda: sentinel.sentinel_masters()[servers.SERVICE]["port"] == servers.replica.port, "the failover")
        # Sentinel would close the old primary's connections as it demotes it. This leaves them open.
        servers.primary.client().replicaof("127.0.0.1", servers.replica.port)
        with suppress(*REDIS_ERRORS):
            write(lease, b"third")
        write(lease, b"third")
        assert Lease(servers.replica.client(), KEYS, 3).site("a") == {"x": b"third"}


def test_a_cluster_leads_to_the_new_primary_whether_the_old_one_is_demoted_or_killed(tmp_path):
    with RedisClusterSet(tmp_path) as cluster:
        client = connect(cluster.url, is_cluster=True)
        old, new = cluster.add_replica(client.get_node_from_key(KEYS.head).port)
        write(lease := Lease(client, KEYS, 3), b"first")
        new.client().execute_command("CLUSTER", "FAILOVER")
        wait_until(lambda: old.client().info("replication").get("master_link_status") == "up", "the failover")
        assert lease.site("a") == {"x": b"first"}
        write_as_a_worker_does(client, b"second")
        wait_replicated(Lease(client, KEYS, 3), old)
        new.kill()
        write_as_a_worker_does(client, b"third")
        assert client.get_node_from_key(KEYS.head).port == old.port
        assert Lease(client, KEYS, 3).site("a") == {"x": b"third"}
