"""The ready mappings, on messages written here from the formats' descriptions."""

import random
import time
from itertools import permutations

import pytest
from quaycast.operators.core.settings import SiteSettings

from tests.support.deployment import latest
from tests.support.events import Feed, berth_event, change, iso, moves_event, port_call_event
from tests.support.sites import NOW

HOUR = 3600
PAST = NOW - 48 * HOUR
DEBEZIUM = """kind = "calls"
mapping = "debezium"
time_zone = "UTC"
fields = { call = "id", planned_arrival = "eta", planned_departure = "etd", arrival = "ata", departure = "atd" }
"""
DCSA = 'kind = "calls"\nmapping = "dcsa"\n'


@pytest.mark.parametrize(
    "positions",
    [
        [{"lsn": lsn} for lsn in (999, 1000, 24023128)],
        [{"scn": scn} for scn in ("999", "1000", "1001")],
        [{"file": f"bin.00000{n}", "pos": pos, "row": row} for n, pos, row in ((1, 900, 0), (2, 4, 0), (2, 4, 1))],
        [
            {"commit_lsn": "00000027:00000758:0005", "change_lsn": None, "event_serial_no": None},
            {"commit_lsn": "00000027:00000ac0:0007", "change_lsn": "00000027:00000ac0:0002", "event_serial_no": 1},
            {"commit_lsn": "00000027:00000ac0:0007", "change_lsn": "00000027:00000ac0:0002", "event_serial_no": 2},
        ],
        [{"ts_ms": at} for at in (1, 2, 3)],
    ],
    ids=["postgresql", "oracle", "mysql", "sqlserver", "other"],
)
def test_debezium_changes_count_in_the_order_of_the_databases_log(positions):
    first = {"id": 7, "berth": "B1", "vessel": "V", "eta": PAST * 10**6, "ata": None}
    last = first | {"berth": None, "ata": PAST * 10**9}
    changes = [
        change("r", None, first, position=positions[0]),
        change("d", None, before={"id": 7, "eta": 0}, position=positions[1]),
        {"schema": {"type": "struct"}, "payload": change("c", None, last, position=positions[2])},
    ]
    for order in permutations(changes):
        feed = Feed(DEBEZIUM)
        for each in (*order, None):
            assert feed.take(each, key=b'{"id": 7}') == []
        assert feed.stored() == [{"call": "7", "vessel": "V", "planned_arrival": PAST, "arrival": PAST}]


def test_debezium_nulls_placeholders_renames_and_rows_that_leave_a_filter():
    feed = Feed(DEBEZIUM + 'where = { terminal = "T1" }')
    row = {"id": "a", "terminal": "T1", "vessel": "V", "berth": "B1"}
    feed.take(change("c", 1, row), change("u", 2, row | {"vessel": "__debezium_unavailable_value", "berth": None}))
    assert feed.stored() == [{"call": "a", "vessel": "V"}]
    feed.take(change("u", 3, renamed := row | {"id": "b"}, row))
    assert [call["call"] for call in feed.stored()] == ["b"]
    feed.take(change("u", 4, renamed | {"terminal": "T2"}, renamed))
    assert feed.stored() == []
    feed.take(change("c", 5, row), change("d", 6, before={"id": "a", "terminal": None}))
    assert feed.stored() == []
    truncated, foreign = feed.take(change("t", 7), change("m", 8), row)
    assert "truncated" in truncated
    assert "not a Debezium change" in foreign


def test_debezium_times_are_readings_of_the_databases_clock():
    feed = Feed(DEBEZIUM.replace("UTC", "site"), site_settings=SiteSettings(timezone="Asia/Shanghai"))
    feed.take(change("c", 1, {"id": "a", "eta": PAST * 10**6, "ata": iso(PAST)}))
    assert feed.stored() == [{"call": "a", "planned_arrival": PAST - 8 * HOUR, "arrival": PAST}]


def test_dcsa_port_call_events():
    berth, vessel = {"locationName": "B1"}, {"vesselName": "V", "lengthOverall": 1000, "vesselSizeUnit": "FOT"}
    own = {"carrierCode": "AAA", "loadUnits": {"totalUnits": {"totalUnits": 100}}, "restowUnits": {"size20Units": 4}}
    by_type = {"totalUnits": {"totalUnits": 1}, "ladenUnits": {"size20Units": 10, "size40Units": 20, "totalUnits": 1}}
    others = {"loadUnits": by_type, "dischargeUnits": by_type | {"emptyUnits": {"totalUnits": 5}}}
    events = [
        berth_event("a", PAST - 9, "EST", "ARRI", PAST - HOUR) | {"vessel": vessel},
        berth_event("a", PAST - 8, "PLN", "ARRI", PAST, serviceLocation=berth),
        berth_event("a", PAST - 7, "REQ", "ARRI", PAST + 5 * HOUR),
        berth_event("a", PAST - 6, "PLN", "DEPA", PAST + 20 * HOUR),
        moves_event("a", PAST - 5, own, others),
        berth_event("a", PAST + 1, "ACT", "ARRI", PAST + HOUR),
        berth_event("a", PAST + 2, "ACT", "ARRI", PAST + 9 * HOUR, portCallPhaseTypeCode="SHIF"),
        berth_event("a", PAST + 3, "ACT", "DEPA", PAST + 22 * HOUR),
        berth_event("a", PAST + 4, "ACT", "DEPA", PAST + 30 * HOUR, portCallServiceTypeCode="ANCHORAGE"),
        berth_event("b", PAST, "ACT", "ARRI", PAST, portCallServiceTypeCode="PILOT_BOARDING_PLACE"),
    ]
    feed = Feed(DCSA)
    assert feed.take({"events": events[:4:-1]}, *events[4::-1]) == []
    times = {"planned_arrival": PAST, "planned_departure": PAST + 20 * HOUR, "arrival": PAST + HOUR}
    call = {"call": "a", "vessel": "V", "berth": "B1", "length": 304.8, "departure": PAST + 22 * HOUR} | times
    assert feed.stored() == [call | {"discharge_moves": 35, "load_moves": 130, "shift_moves": 4}]
    feed.take(berth_event("a", PAST + 5, "PLN", "DEPA", PAST, isCanceled=True))
    assert "planned_departure" not in feed.stored()[0]
    feed.take(port_call_event("a", PAST + 6, terminalCall={"terminalCallID": "a", "isOmitted": True}), *events)
    assert feed.stored() == []
    assert "not a DCSA event" in feed.take({"call": "a"})[0]


def test_dcsa_flat_events_of_just_in_time_1():
    def event(created, classifier, event_type, hours, **more):
        codes = {"eventClassifierCode": classifier, "operationsEventTypeCode": event_type, "facilityTypeCode": "BRTH"}
        times = {"eventCreatedDateTime": iso(PAST + created), "eventDateTime": iso(PAST + hours * HOUR)}
        call = {"carrierTransportCallReference": "a", "vessel": {"name": "V"}, "carrierServiceCode": "FE1"}
        return codes | times | call | more

    feed = Feed(DCSA)
    others = [
        event(4, "ACT", "ARRI", 0, facilityTypeCode="PBPL"),
        event(5, "ACT", "STRT", 2, portCallServiceTypeCode="CRGO"),
    ]
    assert feed.take(event(3, "ACT", "DEPA", 9), event(2, "ACT", "ARRI", 1), event(1, "EST", "ARRI", 0), *others) == []
    times = {"planned_arrival": PAST, "arrival": PAST + HOUR, "departure": PAST + 9 * HOUR}
    assert feed.stored() == [{"call": "a", "vessel": "V", "service": "FE1"} | times]
    assert (feed.take(event(6, "ACT", "OMIT", 0)), feed.stored()) == ([], [])


def test_n4_move_history():
    feed = Feed('kind = "moves"\nmapping = "n4"\ntime_format = "%y-%b-%d %H%M"')
    ship, yard = "V-VISIT_004-181086", "Y-TERM-B07.14.A.2"
    move = {"Time Completed": "25-Dec-30 0000", "Carry CHE Name": "V1", "Fetch CHE Name": "F", "Put CHE Name": "P"}
    at_quay = move | {"Crane CHE Name": "QC1"}
    moves = [
        at_quay | {"Unit Nbr": "A", "Move Kind": "Discharge", "From Position": ship, "To Position": yard},
        at_quay | {"Unit Nbr": "B", "Move Kind": "Load", "From Position": yard, "To Position": ship},
        move | {"Unit Nbr": "C", "Move Kind": "Delivery", "From Position": yard, "Carrier Visit": "TRUCK"},
    ]
    assert feed.take(moves) == []
    shared, ships = {"time": PAST, "vehicle": "V1", "block": "B07"}, {"quay_crane": "QC1", "call": "VISIT_004"}
    assert feed.stored("moves") == [
        shared | ships | {"container": "A", "kind": "discharge", "yard_crane": "P"},
        shared | ships | {"container": "B", "kind": "load", "yard_crane": "F"},
        shared | {"container": "C", "kind": "delivery", "yard_crane": "F"},
    ]
    assert "is not a time" in Feed('kind = "moves"\nmapping = "n4"').take(moves[0])[0]


def test_n4_table_through_debezium_with_a_correction_and_a_delete():
    feed = Feed('kind = "moves"\nmapping = ["debezium", "n4"]\ntime_zone = "UTC"\ncodes.quay_crane = { 11 = "QC1" }')
    row = {"mve_gkey": 5, "ufv_gkey": 77, "move_kind": "DSCH", "t_put": PAST * 1000, "che_qc": 11, "carrier_gkey": 3}
    assert feed.take(change("u", 2, row | {"t_put": (PAST + 5 * HOUR) * 1000}, row), change("c", 1, row)) == []
    expected = {"id": "5", "container": "77", "kind": "discharge", "quay_crane": "QC1", "call": "3"}
    assert feed.stored("moves") == [expected | {"time": PAST + 5 * HOUR}]
    assert feed.take(change("d", 3, before={"mve_gkey": 5})) + feed.take(change("c", 1, row)) == []
    assert feed.stored("moves") == []


def test_one_call_gives_the_same_results_however_it_is_sent_and_a_delete_clears_its_warnings(deployment):
    now, chance = int(time.time()) // 60 * 60, random.Random(0)
    start, end, arrival = now - 2 * HOUR, now + 2 * HOUR, now - HOUR
    steps = [
        {"planned_arrival": start - HOUR},
        {"planned_departure": end},
        {"planned_arrival": start},
        {"discharge_moves": 900, "load_moves": 800},
        {"arrival": arrival},
    ]
    records = [{"call": "c"} | {k: v for step in steps[: n + 1] for k, v in step.items()} for n in range(len(steps))]
    columns = {"call": "id", "planned_arrival": "eta", "planned_departure": "etd", "arrival": "ata"}
    rows = [
        {columns.get(k, k): v * 10**6 if k.endswith(("arrival", "departure")) else v for k, v in r.items()}
        for r in records
    ]
    units = {f"{side}Units": {"totalUnits": {"totalUnits": n}} for side, n in (("discharge", 900), ("load", 800))}
    theirs = {
        "debezium": [change("u" if lsn else "c", lsn + 1, row) for lsn, row in enumerate(rows)],
        "dcsa": [
            berth_event("c", now - 5, "EST", "ARRI", start - HOUR),
            berth_event("c", now - 4, "PLN", "DEPA", end),
            berth_event("c", now - 3, "PLN", "ARRI", start),
            moves_event("c", now - 2, units),
            berth_event("c", now - 1, "ACT", "ARRI", arrival),
        ],
    }
    with open(deployment.config, "a") as config:
        for name, table in (("debezium", DEBEZIUM), ("dcsa", DCSA)):
            topic = deployment.settings.topic(name)
            config.write(f'[[inputs]]\ntopic = "{topic}"\nconstants = {{ site = "{name}" }}\n{table}')
            deployment.create_topic(name, {})
    deployment.create_topics()
    deployment.start_worker().wait_ready()

    def send_shuffled(name, messages):
        """The oldest comes last."""
        deployment.send(name, [*chance.sample(messages * 2, 2 * len(messages)), messages[0]])

    def last_words(messages):
        by_site = {site: [] for site in (*theirs, "whole")}
        for message in sorted(latest(messages).values(), key=lambda message: message["key"]):
            by_site[message["site"]].append(
                {k: v for k, v in message.items() if k not in ("id", "revision", "site", "key")}
            )
        return list(by_site.values())

    def all_say(topic, status):
        def is_met(messages):
            first, *others = last_words(messages)
            return {each["status"] for each in first} <= status and first and others == [first, first]

        return last_words(deployment.wait_for(topic, is_met))[0]

    for name, messages in theirs.items():
        send_shuffled(name, messages)
    deployment.send("calls", [record | {"site": "whole"} for record in records], partition=0)
    (estimate,) = all_say("berth-times", {"at_berth"})
    assert (estimate["arrival"], estimate["overrun_probability"]) == (iso(arrival), 1)
    assert len(set(deployment.history().values())) == 1
    warnings = deployment.wait_for("warnings", lambda messages: all(last_words(messages)))
    assert [[each["kind"] for each in said] for said in last_words(warnings)] == [["overrun"]] * 3

    omitted = port_call_event("c", now, terminalCall={"terminalCallID": "c", "isOmitted": True})
    send_shuffled("debezium", [*theirs["debezium"], change("d", 9, before={"id": "c"}), None])
    send_shuffled("dcsa", [*theirs["dcsa"], omitted])
    deployment.send("calls", [{"site": "whole", "call": "c", "deleted": True}])
    all_say("berth-times", {"withdrawn"})
    deployment.wait_for("warnings", lambda said: {each["status"] for each in latest(said).values()} == {"cleared"})
    assert deployment.read("rejected") == []
