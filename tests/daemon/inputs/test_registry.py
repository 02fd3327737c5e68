"""Avro, Protobuf and JSON Schema, against a mock of the registry's API."""

import io
import json
import ssl
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit
from uuid import UUID

import fastavro
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format, timestamp_pb2
from quaycast.daemon.errors import RegistryAwayError
from quaycast.operators.core.settings import SiteSettings

from tests.support.certificates import self_signed
from tests.support.events import Feed, change
from tests.support.services import free_port
from tests.support.sites import NOW

PAST = NOW - 86400
MOVES = 'kind = "moves"\nformat = "registry"\nfields = { time = "done", container = "unit.number" }'
MOVE = {"time": PAST, "container": "A"}
MILLIS = {"type": "long", "logicalType": "timestamp-millis"}
CALLS_FILE = """
name: "calls.proto" package: "tos" syntax: "proto3" dependency: ["google/protobuf/timestamp.proto", "ship.proto"]
message_type { name: "Other" }
message_type { name: "Outer" nested_type { name: "Call"
  field { name: "call" number: 1 type: TYPE_INT64 }
  field { name: "arrival" number: 2 type_name: ".google.protobuf.Timestamp" }
  field { name: "departure" number: 3 type: TYPE_INT64 }
  field { name: "valid_to" number: 4 type_name: ".google.protobuf.Timestamp" }
  field { name: "load_moves" number: 5 type: TYPE_INT32 }
  field { name: "ships" number: 6 type_name: ".tos.Ship" label: LABEL_REPEATED }
  field { name: "vessel_type" number: 7 type_name: ".tos.Kind" }
} }
"""
SHIP_FILE = """
name: "ship.proto" package: "tos" syntax: "proto3"
message_type { name: "Ship" field { name: "name" number: 1 type: TYPE_STRING } }
enum_type { name: "Kind" value { name: "FEEDER" number: 0 } }
"""


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def framed(number, data):
    return b"\0" + number.to_bytes(4) + data


def avro(number, schema, value):
    fastavro.schemaless_writer(data := io.BytesIO(), schema, value)
    return framed(number, data.getvalue())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        answer = self.server.answers.get(path := urlsplit(self.path).path)
        if answer and answer.get("schemaType") == "PROTOBUF" and "format=serialized" not in self.path:
            answer = answer | {"schema": "message Text {}"}
        self.send_response(self.server.status or (200 if path in self.server.answers else 404))
        self.end_headers()
        self.wfile.write(json.dumps(answer or self.server.unknown).encode())

    def log_message(self, *_):
        pass


class MockRegistry(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers, self.asked, self.status, self.unknown = {}, [], None, {"error_code": 40403}

    def add(self, name, schema, kind=None, references=()):
        """`name` is an id or a subject."""
        self.answers[f"/schemas/ids/{name}" if isinstance(name, int) else f"/subjects/{name}/versions/1"] = {
            "schema": schema if isinstance(schema, str) else json.dumps(schema),
            "references": [{"name": each, "subject": each, "version": 1} for each in references],
        } | ({"schemaType": kind} if kind else {})

    def feed(self, table=MOVES, settings="", scheme="http", **more):
        return Feed(table, f'schema_registry = "{scheme}://127.0.0.1:{self.server_port}"\n{settings}', **more)


@pytest.fixture
def registry():
    with MockRegistry() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_union_of_references_that_share_one(registry):
    unit = record("tos.Unit", number="string")
    registry.add("tos.Unit", unit)
    registry.add("tos.Hold", record("tos.Hold", unit="Unit"), references=["tos.Unit"])
    registry.add("tos.Move", record("tos.Move", done=MILLIS, unit="Unit"), references=["tos.Unit"])
    registry.add(1, ["tos.Hold", "tos.Move"], references=["tos.Hold", "tos.Move"])
    feed, written = registry.feed(), ["null", record("Move", done="long", unit=unit)]
    assert feed.take(avro(1, written, {"done": PAST * 1000, "unit": {"number": "A"}})) == []
    assert feed.stored("moves") == [MOVE]


def test_a_default_that_does_not_fit_and_a_timestamp_at_its_greatest_value(registry):
    unit = record("Unit", number="string")
    schema = record("Move", done=MILLIS, valid_to=["null", MILLIS], unit=unit)
    schema["fields"][2]["default"] = None
    registry.add(1, schema)
    feed, written = registry.feed(), record("Move", done="long", valid_to=["null", "long"], unit=unit)
    moves = [{"done": done, "valid_to": 2**63 - 1, "unit": {"number": "A"}} for done in (PAST * 1000, 2**63 - 1)]
    (reason,) = feed.take(*(avro(1, written, move) for move in moves))
    assert reason.startswith("`time`: ")
    assert feed.stored("moves") == [MOVE]


@pytest.mark.parametrize(
    ("logical", "number", "hours"),
    [
        ("timestamp-micros", PAST * 10**6, 0),
        ("timestamp-nanos", PAST * 10**9, 0),
        ("local-timestamp-millis", PAST * 1000, -8),
        ("date", PAST // 86400, -8),
    ],
)
def test_avros_times(registry, logical, number, hours):
    kind = "int" if logical == "date" else "long"
    registry.add(1, record("Move", time={"type": kind, "logicalType": logical}, container="string"))
    feed = registry.feed('kind = "moves"\nformat = "registry"', site_settings=SiteSettings(timezone="Asia/Shanghai"))
    assert feed.take(avro(1, record("Move", time=kind, container="string"), MOVE | {"time": number})) == []
    assert feed.stored("moves") == [MOVE | {"time": PAST + hours * 3600}]


def test_debezium_in_avro_with_the_site_in_an_avro_key(registry):
    row, source = record("Value", call="string"), record("Source", lsn="long")
    envelope = record("Envelope", before=["null", row], after=["null", "Value"], source=source, op="string")
    registry.add(1, envelope)
    registry.add(2, '"string"')
    table = 'kind = "calls"\nformat = "registry"\nmapping = "debezium"\ntime_zone = "UTC"\nsite_from_key = true'
    feed = registry.feed(table)
    changes = [change("d", 2, before={"call": "a"}), change("c", 1, {"call": "a"}), change("c", 3, {"call": "b"})]
    messages = [feed.message(avro(1, envelope, each), avro(2, "string", "north")) for each in changes]
    assert list(feed.decoders["theirs"].decode(0, messages, NOW)["calls"].sites) == ["north"]
    assert (feed.read(messages), feed.stored()) == ([], [{"call": "b"}])


@pytest.mark.parametrize(("table", "zeros"), [("", {"load_moves": 0}), ("partial = true", {})])
def test_protobuf(registry, table, zeros):
    ship, calls = (text_format.Parse(text, descriptor_pb2.FileDescriptorProto()) for text in (SHIP_FILE, CALLS_FILE))
    registry.add("ship.proto", b64encode(ship.SerializeToString()).decode(), "PROTOBUF")
    registry.add(1, b64encode(calls.SerializeToString()).decode(), "PROTOBUF", ["ship.proto"])
    pool = descriptor_pool.DescriptorPool()
    for data in (timestamp_pb2.DESCRIPTOR.serialized_pb, ship.SerializeToString(), calls.SerializeToString()):
        pool.AddSerializedFile(data)
    call = message_factory.GetMessageClass(pool.FindMessageTypeByName("tos.Outer.Call"))(
        call=7, arrival={"seconds": PAST}, valid_to={"seconds": 2**63 - 1}, ships=[{"name": "V"}]
    )
    feed = registry.feed(f'kind = "calls"\nformat = "registry"\nfields = {{ vessel = "ships.0.name" }}\n{table}')
    # The message's place in its file: two indexes, 1 and 0, in zigzag code.
    (reason,) = feed.take(framed(1, b"\4\2\0" + call.SerializeToString()), framed(1, b"\2\x08"))
    assert "does not fit schema 1" in reason
    assert feed.stored() == [{"call": "7", "arrival": PAST, "vessel": "V", "vessel_type": "FEEDER"} | zeros]


def test_json_schema_with_its_id_in_the_value_or_in_a_header(registry):
    registry.add(1, {}, "JSON")
    registry.answers[f"/schemas/guids/{UUID(int=5)}"] = registry.answers["/schemas/ids/1"]
    first, second = (json.dumps({"done": PAST, "unit": {"number": name}}).encode() for name in "AB")
    feed, headers = registry.feed(), [("__value_schema_id", b"\1" + UUID(int=5).bytes)]
    assert feed.read([feed.message(framed(1, first)), feed.message(second, headers=headers)]) == []
    assert feed.stored("moves") == [MOVE, MOVE | {"container": "B"}]


def test_a_failure_names_its_cause_and_the_registry_is_not_asked_again(registry):
    registry.add(1, record("Move", done="long"))
    registry.add(2, record("Move", unit="Unknown"))
    registry.add(3, ["Gone"], references=["Gone"])
    registry.add(4, "message Text {}", "PROTOBUF")
    registry.add(5, "", "XML")
    reasons = ["does not fit schema 1", "schema 2 cannot be used", "no version 1 of the subject 'Gone'", "only as text"]
    reasons += ["is XML", "has no schema 6", "does not start with a schema's id", "does not start with a schema's id"]
    feed, messages = registry.feed(), [*(framed(number, b"") for number in range(1, 7)), b"{}", b"\0\0"]
    assert all(reason in said for reason, said in zip(reasons, feed.take(*messages), strict=True))
    registry.asked.clear()
    assert (len(feed.take(*messages * 3)), registry.asked) == (3 * len(messages), [])


@pytest.mark.parametrize(
    ("status", "answer"),
    [(500, {}), (401, {"error_code": 401}), (404, {}), (404, {"error_code": 404}), (200, {}), (200, [])],
)
def test_a_registry_in_trouble_rejects_nothing_and_is_asked_again(registry, status, answer):
    feed, message = registry.feed(), framed(1, json.dumps({"done": PAST, "unit": {"number": "A"}}).encode())
    registry.status, registry.unknown = status, answer
    with pytest.raises(RegistryAwayError):
        feed.take(message)
    registry.status = None
    registry.add(1, {}, "JSON")
    assert (feed.take(message), feed.stored("moves")) == ([], [MOVE])


def test_a_registry_that_is_away_rejects_nothing():
    with pytest.raises(RegistryAwayError):
        Feed(MOVES, f'schema_registry = "http://127.0.0.1:{free_port()}"').take(framed(1, b""))


def test_a_password_and_a_private_authority(tmp_path):
    (chain, key), auth = self_signed(tmp_path), tmp_path / "auth"
    auth.write_text("reader:with:colons\n")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(chain, key)
    with MockRegistry() as registry:
        registry.socket = context.wrap_socket(registry.socket, server_side=True)
        threading.Thread(target=registry.serve_forever, args=(0.01,), daemon=True).start()
        with pytest.raises(RegistryAwayError, match="certificate verify failed"):
            registry.feed(scheme="https").take(framed(1, b""))
        settings = f'schema_registry_ca_file = "{chain}"\nschema_registry_auth_file = "{auth}"'
        assert "has no schema 1" in registry.feed(settings=settings, scheme="https").take(framed(1, b""))[0]
        registry.shutdown()
    assert [header for _, header in registry.asked] == [f"Basic {b64encode(b'reader:with:colons').decode()}"]
