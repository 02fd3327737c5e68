"""Connecting to Redis: alone, behind Sentinel, or as a Cluster."""

import logging
import ssl
from typing import Any

from redis import Redis, RedisCluster, Sentinel
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.exceptions import MasterDownError, ReadOnlyError, RedisClusterException, RedisError
from redis.retry import Retry

from .format import StateError

log = logging.getLogger(__name__)

# A `Redis` or a `RedisCluster`. Their annotations mix in the asynchronous client's.
Client = Any

REDIS_ERRORS = (RedisError, RedisClusterException)
# Only a replica answers these, and it has then done nothing of the command.
_DEMOTED = (ReadOnlyError, MasterDownError)


class _Primary(Redis):
    """After a failover, a new connection leads to the new primary, but open ones still lead to the old."""

    def execute_command(self, *args: Any, **options: Any) -> Any:
        try:
            return self._execute_on_primary(*args, **options)
        except _DEMOTED:
            return self._execute_on_primary(*args, **options)

    def _execute_on_primary(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute_command(*args, **options)
        except _DEMOTED:
            # Every idle one, since the others would go on reading what may be stale.
            self.connection_pool.disconnect(inuse_connections=False)
            raise


def connect(url: str, password: str | None = None, sentinels: str | None = None, is_cluster: bool = False) -> Client:
    options: dict[str, Any] = {
        "socket_connect_timeout": 3,
        "socket_timeout": 30,
        # One more try replaces a connection that died while idle. Longer waits are the caller's.
        "retry": Retry(NoBackoff(), 1),
    }
    if password:
        options["password"] = password
    if url.startswith("rediss:"):
        # From Python 3.13 this is on, and refuses certificates without key identifiers.
        options["ssl_exclude_verify_flags"] = [ssl.VERIFY_X509_STRICT]
    if is_cluster:
        return RedisCluster.from_url(url, **options)
    if not sentinels:
        return _Primary.from_url(url, **options)
    options |= parse_url(url)
    service = url.partition("://")[2].rpartition("@")[2].split("/")[0].split("?")[0].split(":")[0]
    options["ssl"] = options.pop("connection_class", None) is not None
    options = {name: value for name, value in options.items() if name not in ("host", "port")}
    addresses = [(host, int(port)) for host, _, port in (part.strip().rpartition(":") for part in sentinels.split(","))]
    for_sentinels = {name: value for name, value in options.items() if name != "db"} | {"socket_timeout": 3}
    return _sentinel(addresses, for_sentinels, options).master_for(service, _Primary)


def _sentinel(addresses: list[tuple[str, int]], for_sentinels: dict[str, Any], options: dict[str, Any]) -> Sentinel:
    """Sentinels may share the server's password or have none, and refuse one that they do not need."""
    without_password = {name: value for name, value in for_sentinels.items() if name not in ("username", "password")}
    sentinel = Sentinel(addresses, sentinel_kwargs=for_sentinels, **options)
    if for_sentinels != without_password:
        sentinel.sentinels += Sentinel(addresses, sentinel_kwargs=without_password).sentinels
    return sentinel


def check_durability(client: Client) -> list[str]:
    """Refuses a Redis that evicts keys, and returns what is only unwise."""
    is_cluster = isinstance(client, RedisCluster)
    servers = [node.redis_connection for node in client.get_primaries()] if is_cluster else [client]
    advice = set()
    for server in servers:
        info = server.info()  # pyright: ignore[reportOptionalMemberAccess]
        # The volatile policies evict only keys that expire, and state does not.
        if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
            raise StateError(f"Redis evicts keys (maxmemory-policy is {policy}); set it to noeviction")
        if not info.get("aof_enabled"):
            advice.add("Redis has no append-only file, so a restart loses recent state; set appendonly to yes")
    return sorted(advice)
