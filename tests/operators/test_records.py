import json
from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quaycast.operators.core.arrow import pack, unpack
from quaycast.operators.core.periods import Calendar, month_text
from quaycast.operators.core.results import rejected_message, result_key
from quaycast.operators.records.columns import BOOKKEEPING, time_columns
from quaycast.operators.records.decode import MAX_MESSAGE_BYTES, decode_messages
from quaycast.operators.records.kinds import KINDS

from tests.support.sites import Bench

GOOD = {"node": "a", "time": "2024-01-01T05:00:00Z", "volume": 3}
FIVE = 1_704_085_200


def decode(kind, *values, site="s"):
    values = [value if isinstance(value, bytes | None) else json.dumps(value).encode() for value in values]
    return decode_messages(KINDS[kind], kind, 0, [(1, offset, value) for offset, value in enumerate(values)], site)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (GOOD | {"volume": "lots"}, "`volume`: expected a number, got text"),
        (GOOD | {"volume": -1}, "`volume`: expected a number >= 0"),
        (GOOD | {"volume": "NaN"}, "`volume`: expected a number"),
        (GOOD | {"volume": 1e12}, "`volume`: expected a number <"),
        (GOOD | {"volume": None}, "`volume` is missing"),
        ({"time": GOOD["time"], "volume": 1}, "`node` is missing"),
        (GOOD | {"node": "n" * 201}, "`node`: expected text of length <= 200"),
        (GOOD | {"time": "yesterday"}, "`time`: 'yesterday' is not a time"),
        (GOOD | {"time": 20240101}, "is not a time in epoch seconds"),
        (GOOD | {"site": "*"}, "only indicators"),
        (b'{"node": "a", ', "not valid JSON"),
        (b'{"node": "\xff", "time": "2024-01-01", "volume": 1}', "UTF-8"),
        (b'{"x":' + b"[" * 100_000, "nested too deeply"),
        (None, "the message is empty"),
        (b" " * (MAX_MESSAGE_BYTES + 1), "the limit is 8,388,608"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_rejected_with_its_offset_and_costs_no_other(bad, reason):
    decoded = decode("volumes", GOOD, bad, GOOD)
    (rejection,) = decoded.rejections
    assert rejection.origin.offset == 1
    assert reason in rejection.reason
    assert decoded.sites["s"]["offset"].to_pylist() == [0, 2]
    assert len(rejected_message(rejection).value) < 15_000


@given(
    st.lists(st.datetimes(datetime(1890, 1, 1), datetime(2210, 1, 1)), min_size=1, max_size=3),
    st.sampled_from(["%Y-%m-%d", "%Y-%m-%dT%H", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f999"]),
    st.sampled_from(["", "Z", "+08:00", "-0330", "+05", "+25:00"]),
)
def test_a_time_is_read_alike_among_its_like_and_beside_another_spelling(moments, spelling, offset):
    records = [GOOD | {"time": moment.strftime(spelling) + offset} for moment in moments]
    alike, mixed = decode("volumes", *records, None), decode("volumes", *records, GOOD | {"time": FIVE})
    assert [row for rows in alike.sites.values() for row in rows.to_pylist()] == mixed.sites["s"].to_pylist()[:-1]


@given(
    st.lists(st.sampled_from([FIVE, FIVE + 0.5, 10**8 - 1, 10**9, 7.3e9, 0, -FIVE]), min_size=1, max_size=3),
    st.lists(st.sampled_from([1, 10**3, 10**6, 10**9]), min_size=1, max_size=2),
    st.sampled_from([float, int, str, lambda count: str(int(count)), "{:e}".format]),
)
def test_an_epoch_is_read_alike_among_its_like_and_beside_another_spelling(seconds, units, spelt):
    records = [GOOD | {"time": spelt(second * unit)} for second in seconds for unit in units]
    alike, mixed = decode("volumes", *records), decode("volumes", *records, GOOD)
    assert [row for rows in alike.sites.values() for row in rows.to_pylist()] == mixed.sites["s"].to_pylist()[:-1]
    assert alike.rejections == mixed.rejections


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"volume": 5}, "needs `node`"),
        ({"node": "a", "volume": 5, "factor": 1}, "not both"),
        ({"node": "a", "send_to": "b"}, "needs a `factor` below 1"),
        ({"node": "a", "factor": 1, "send_to": "b"}, "needs a `factor` below 1"),
        ({"node": 7, "factor": 0, "send_to": "7"}, "own node"),
        ({"factor": -1}, "`factor`: expected a number >= 0"),
    ],
)
def test_an_events_figures_must_fit_together(fields, reason):
    event = {"name": "works", "from": FIVE, "to": FIVE}
    decoded = decode("events", event | fields, event | {"node": "a", "volume": 0, "send_to": "b"})
    assert [reason in rejection.reason for rejection in decoded.rejections] == [True]


def test_a_long_fetch_keeps_each_records_own_offset():
    bad = {5: b"{", 1999: GOOD | {"time": "soon"}, 2000: None, 4321: GOOD | {"volume": -1}}
    found = decode("volumes", *(bad.get(n, GOOD | {"volume": n, "site": "ab"[n % 2]}) for n in range(4500)))
    assert sorted(rejection.origin.offset for rejection in found.rejections) == list(bad)
    for first, site in enumerate("ab"):
        good = [n for n in range(first, 4500, 2) if n not in bad]
        assert found.sites[site]["offset"].to_pylist() == found.sites[site]["volume"].to_pylist() == good


def test_a_bad_record_costs_no_other_in_its_array():
    decoded = decode("volumes", [GOOD, GOOD | {"volume": "x"}, GOOD | {"time": "x"}, GOOD])
    assert [rejection.origin.place for rejection in decoded.rejections] == [1, 2]
    assert decoded.sites["s"]["place"].to_pylist() == [0, 3]


@pytest.mark.parametrize("kind", KINDS)
def test_a_null_value_is_a_rejection_on_every_topic(kind):
    assert len(decode(kind, None).rejections) == 1


def test_a_record_without_a_site_needs_a_default():
    assert "no default site" in decode("volumes", GOOD, site=None).rejections[0].reason


@pytest.mark.parametrize(
    "spelt",
    [{"volume": "3"}, {"time": FIVE}, {"time": FIVE * 1000}, {"time": str(FIVE)}, {"time": "2024-01-01 13:00+08:00"}],
)
def test_values_may_be_spelt_as_producers_spell_them(spelt):
    assert decode("volumes", GOOD | spelt | {"extra": [1]}).sites == decode("volumes", GOOD).sites


def test_numbers_serve_as_names_and_blank_equipment_is_none():
    (move,) = decode("moves", {"time": FIVE, "container": 7, "kind": "DSCH", "vehicle": ""}).sites["s"].to_pylist()
    assert (move["container"], move["kind"], move["vehicle"]) == ("7", "discharge", None)


def test_no_two_lists_of_names_share_a_key():
    assert len({result_key("a/b", "c"), result_key("a", "b/c"), result_key("a%2Fb", "c")}) == 3


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=12)
    | st.sampled_from(["2024-01", "2024-03-31 01:30", "0001-01-01T00:00+23:59", "9999-12-31", "inf", "day", FIVE, 1]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["origin", "destination"]), inner),
    max_leaves=3,
)  # fmt: skip
names = st.text(min_size=1, max_size=20)
times = st.integers(1_600_000_000, 1_600_100_000).map(lambda s: datetime.fromtimestamp(s, UTC).isoformat())
amounts = st.floats(0, 1e9)
months = st.integers(0, 600).map(month_text)
VALID = {
    "sites": {"timezone": st.just("Asia/Kolkata"), "absent": st.just("zero")},
    "volumes": {"node": names, "time": times, "volume": amounts, "period": st.just("hour"), "id": names},
    "routes": {
        "valid_from": times,
        "routes": st.lists(st.fixed_dictionaries({"origin": names, "destination": names, "volume": amounts})),
    },
    "capacities": {"node": names, "capacity": amounts, "valid_from": times},
    "events": {"name": names, "from": times, "to": times, "node": names},
    "covariates": {"name": names, "time": times, "value": st.floats(-1e9, 1e9), "node": names, "known_from": times},
    "groups": {"node": names, "group": st.text("abc", min_size=1)},
    "moves": {"time": times, "container": names, "id": names, "vehicle": names, "twin": st.booleans()},
    "calls": {"call": names, "arrival": times, "discharge_moves": amounts, "load_moves": amounts},
    "throughput": {"month": months, "flow": names, "teu": amounts},
    "indicators": {"month": months, "name": names, "value": st.floats(-1e9, 1e9), "published": times},
    "heartbeats": {"complete_until": times},
}


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data())
def test_no_message_raises_out_of_intake_or_a_site(kind, data):
    fields = st.sampled_from([field.encode_name for field in msgspec.structs.fields(KINDS[kind].record)])
    spoilt = data.draw(st.fixed_dictionaries(VALID[kind])) | data.draw(st.dictionaries(fields, anything, max_size=2))
    cut = json.dumps(spoilt).encode()[: data.draw(st.integers(0, 60))] + data.draw(st.binary(max_size=8))
    decoded = decode(kind, spoilt, cut)
    accepted = [offset for rows in decoded.sites.values() for offset in rows["offset"].to_pylist()]
    assert 0 in {*accepted, *(rejection.origin.offset for rejection in decoded.rejections)}
    bench = Bench(jobs=[])
    bench.send("sites", {"timezone": "Europe/London"})
    assert all(json.loads(rejected_message(r).value)["reason"] for r in decoded.rejections + bench.send(kind, spoilt))


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data())
def test_any_record_survives_the_trip_through_columns_and_bytes(kind, data):
    record = data.draw(st.fixed_dictionaries(VALID[kind]))
    (row,) = unpack(pack(decode(kind, record).sites["s"])).drop_columns(list(BOOKKEEPING)).to_pylist()
    row |= {name: Calendar("UTC").text(row[name]) for name in time_columns(KINDS[kind]) if name in record}
    row |= {"month": month_text(row["month"])} if "month" in row else {}
    assert {name: row[name] for name in record} == record
