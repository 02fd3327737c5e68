import pytest
import redis
from msgspec import msgpack
from quaycast.operators.core.results import Message
from quaycast.operators.history.shelf import LEAST_SHELVED_BYTES, ShelfError
from quaycast.state.connection import check_durability, connect
from quaycast.state.format import SEAL, StateError
from quaycast.state.keys import Keys
from quaycast.state.lease import Commit, FencedError, Lease
from quaycast.state.trial import try_commit

from tests.support.certificates import BareAuthority, check_strictly, self_signed
from tests.support.redis_cluster import RedisClusterSet
from tests.support.sentinels import SentinelServer
from tests.support.services import RedisServer

KEYS = Keys("test", 1)
OUTPUT = Message("warnings", "key", b"{}")


def commit_of(**sites):
    counts = {None: 1} | {name: len(fields) for name, fields in sites.items()}
    return Commit({"sites": msgpack.encode(sorted(sites))}, sites, counts, outbox=[OUTPUT])


@pytest.fixture(scope="module", params=["redis-server", "valkey-server", "cluster"])
def shared_client(request, tmp_path_factory):
    folder, is_cluster = tmp_path_factory.mktemp("redis"), request.param == "cluster"
    with RedisClusterSet(folder) if is_cluster else RedisServer(folder, program=request.param) as server:
        yield connect(server.url, is_cluster=is_cluster)


@pytest.fixture
def client(shared_client):
    yield shared_client
    configure(shared_client, "maxmemory", 0, "maxmemory-policy", "noeviction")
    shared_client.flushall()


def configure(client, *pairs):
    client.config_set(*pairs, **({"target_nodes": "primaries"} if isinstance(client, redis.RedisCluster) else {}))


def assert_round_trip(client):
    Lease(client, KEYS, 3).commit(commit_of(**{"a": {"x": b"1"}, "}{b*": {"y": b""}}))
    successor = Lease(client, KEYS, 3)
    assert successor.load()[1:] == ({"a": {"x": b"1"}, "}{b*": {"y": b""}}, {})
    assert successor.outbox() == [OUTPUT]
    successor.strike_outbox()
    assert successor.outbox() == []


def test_a_successor_finds_the_state_and_what_was_left_to_publish(client):
    assert_round_trip(client)


def test_a_superseded_owner_can_write_nothing(client):
    zombie = Lease(client, KEYS, 3)
    (successor := Lease(client, KEYS, 3)).commit(commit_of(a={"x": b"new"}))
    for attempt in (
        lambda: zombie.commit(commit_of(a={"x": b"old"})),
        zombie.strike_outbox,
        zombie.verify,
        zombie.load,
    ):
        with pytest.raises(FencedError):
            attempt()
    assert (successor.site("a"), successor.outbox()) == ({"x": b"new"}, [OUTPUT])


def test_a_redis_that_has_gone_back_in_time_refuses_the_same_owner(client):
    lease = Lease(client, KEYS, 3)
    lease.commit(commit_of(a={"x": b"1"}))
    older = client.dump(KEYS.head)
    lease.commit(commit_of(a={"x": b"2"}))
    client.restore(KEYS.head, 0, older, replace=True)
    with pytest.raises(FencedError):
        lease.commit(commit_of(a={"x": b"3"}))


def test_a_full_redis_takes_none_of_a_commit(client):
    lease = Lease(client, KEYS, 3)
    lease.commit(commit_of(a={"x": b"1"}))
    configure(client, "maxmemory", 1)
    with pytest.raises(redis.RedisError, match="maxmemory"):
        lease.commit(Commit(sites={"a": {"x": b"2"}}, counts={"a": 1}, replaced=["a"]))
    assert lease.site("a") == {"x": b"1"}


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda c, key: c.hset(key, "x", c.hget(key, "x")[:-1]), "its field 'x' is damaged"),
        (lambda c, key: c.hdel(key, "x"), "it has 1 fields, and should have 2"),
        (lambda c, key: c.hset(key, SEAL, "7 2"), "its state has format 7, and this release reads formats 1 to"),
        (lambda c, key: c.delete(key), "missing from Redis"),
        (lambda c, key: c.set(key, "text"), "holds something else"),
    ],
)
def test_damage_is_refused_by_name_for_that_site_alone(client, damage, reason):
    lease = Lease(client, KEYS, 3)
    lease.commit(commit_of(a={"x": b"model", "y": b"2"}, b={"x": b"fine"}))
    damage(client, KEYS.site("a"))
    _, sites, refused = lease.load()
    assert sites == {"b": {"x": b"fine"}}
    assert reason in refused["a"]


def test_a_changed_partition_count_is_refused_with_the_steps_to_take(client):
    Lease(client, KEYS, 3)
    with pytest.raises(StateError, match=r"has 4 partitions.*laid out for 3.*state export"):
        Lease(client, KEYS, 4)


def test_a_redis_that_evicts_is_refused(client):
    assert check_durability(client) == []
    configure(client, "maxmemory-policy", "allkeys-lru")
    with pytest.raises(StateError, match="evicts keys"):
        check_durability(client)


def test_every_partition_commits_also_after_redis_has_forgotten_the_script(client):
    leases = [Lease(client, Keys("test", number), 6) for number in range(6)]
    for value in (b"1", b"2"):
        client.script_flush()
        for lease in leases:
            lease.commit(commit_of(a={"x": value}))
        assert [lease.site("a") for lease in leases] == [{"x": value}] * 6
    if isinstance(client, redis.RedisCluster):
        assert len({client.get_node_from_key(Keys("test", number).head).port for number in range(6)}) == 3


def test_a_trial_commit_leaves_the_owner_and_the_keys_as_they_were(client):
    lease = Lease(client, KEYS, 3)
    before = set(client.scan_iter())
    try_commit(client, KEYS.group, KEYS.partition)
    assert set(client.scan_iter()) == before
    lease.verify()


def test_tls_with_a_password(tmp_path):
    certificate, key = self_signed(tmp_path)
    tls = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    with RedisServer(tmp_path, "--port", 0, "--tls-port", "{port}", *tls, "--requirepass", "s3cret") as server:
        url = f"rediss://127.0.0.1:{server.port}/0"
        assert_round_trip(connect(f"{url}?ssl_ca_certs={certificate}", "s3cret"))
        with pytest.raises(redis.AuthenticationError):
            connect(f"{url}?ssl_ca_certs={certificate}", "wrong").ping()
        with pytest.raises(redis.ConnectionError, match="certificate"):
            connect(url, "s3cret").ping()


def test_tls_takes_certificates_without_key_identifiers_where_python_checks_strictly(tmp_path, monkeypatch):
    check_strictly(monkeypatch)
    authority = BareAuthority(tmp_path)
    certificate, key, _ = authority.issue("redis")
    tls = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    with RedisServer(tmp_path, "--port", 0, "--tls-port", "{port}", *tls) as server:
        assert_round_trip(connect(f"rediss://127.0.0.1:{server.port}/0?ssl_ca_certs={authority.file}"))


@pytest.mark.parametrize("sentinel_options", [(), ("requirepass s3cret",)])
def test_sentinel_finds_the_server(tmp_path, sentinel_options):
    with RedisServer(tmp_path / "main", "--requirepass", "s3cret") as main:
        watching = [f"sentinel monitor Main 127.0.0.1 {main.port} 1", "sentinel auth-pass Main s3cret"]
        with SentinelServer(tmp_path / "sentinel", *watching, *sentinel_options) as sentinel:
            assert_round_trip(connect("redis://Main/0", "s3cret", f"127.0.0.1:{sentinel.port}"))


BULK = {f"history/facts/volumes/{block}": bytes([block]) * LEAST_SHELVED_BYTES for block in range(50)}


def test_a_loaded_site_reads_its_bulk_from_redis_and_takes_nothing_else_for_it(client):
    Lease(client, KEYS, 3).commit(commit_of(a=BULK))
    fields = Lease(client, KEYS, 3).load()[1]["a"]
    assert fields == BULK
    Lease(client, KEYS, 3).commit(commit_of(a=dict.fromkeys(BULK, b"a successor's")))
    with pytest.raises(ShelfError, match="has changed"):
        dict(fields)


def test_a_site_loads_under_the_rules_of_format_3_and_its_bulk_needs_redis(redis_server):
    client = connect(redis_server.url)
    client.execute_command("ACL", "SETUSER", "default", "-hkeys")
    (lease := Lease(client, KEYS, 3)).commit(commit_of(a=BULK))
    fields = lease.load()[1]["a"]
    assert fields == BULK
    redis_server.stop()
    with pytest.raises(ShelfError, match="cannot be read"):
        dict(fields)
