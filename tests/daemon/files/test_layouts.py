import pytest
from quaycast.daemon.errors import UserError
from quaycast.daemon.files.reader import Reading, read_files

EIGHT, NINE = "2024-03-14T08:00:00", "2024-03-14T09:00:00"


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("volumes", "Hub,Timestamp,Parcels,Capacity\nA,2024-03-14 08:00,1,9"),
        ("routes", "name,from,to,valid_from\nR1,A,B,2024-03-14"),
        ("events", "name,from,to\nSale,2024-03-14,2024-03-15"),
        ("capacities", "Depot,Capacity\nA,9"),
        ("moves", "Container No,Time\nABCU1,2024-03-14 08:00"),
        ("calls", "Vessel,ATB,ATD,Discharge,Load\nAnna,2024-03-14 08:00,2024-03-14 20:00,1,2"),
        ("throughput", "Port,Year,Month,TEU\nA,2024,March,5"),
        ("indicators", "month,name,value\n2024-03,cpi,-1"),
        ("heartbeats", "complete_until\n2024-03-14 08:00"),
        ("sites", "site,absent\nA,Zero"),
    ],
)
def test_the_kind_follows_from_the_columns(read, kind, text):
    found = read(text)
    assert (found.kind, len(found.records), found.faults) == (kind, 1, {})


def test_when_no_kind_fits_the_nearest_says_what_it_lacks(read):
    text = "Shed,time,Sacks\n" + "".join(f"{shed},{time},5\n" for shed in (1, 2) for time in (EIGHT, NINE))
    with pytest.raises(UserError, match="as volumes it lacks `node` and `volume`"):
        read(text)
    found = read(None, columns={"node": "shed", "volume": "SACKS"})
    assert found.records[0] == {"node": "1", "time": EIGHT, "volume": 5}


def test_two_columns_for_one_field_need_a_choice(read):
    with pytest.raises(UserError, match=r"--column 'volume=Volume \(kg\)'"):
        read(f"node,time,Volume (kg),Volume (pcs)\nA,{EIGHT},70,5")
    assert read(None, columns={"volume": "Volume (pcs)"}).values("volume") == [5]


def test_a_mapping_applies_where_a_file_has_its_column_and_must_match_one(tmp_path):
    files = {
        "hours": "Shed,On,At,Sacks\nA,2024/3/14,8,5",
        "days": "Shed,On,Sacks\nA,2024/3/13,50",
        "routes": "origin,destination,volume\nA,B,3",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    paths, columns = [tmp_path / name for name in files], {"node": "Shed", "time": "On+At", "volume": "Sacks"}
    hours, days, routes = (next(iter(source.rows))[1] for source in read_files(paths, Reading(columns=columns)))
    assert (hours["time"], days["time"]) == (EIGHT, "2024-03-13")
    assert routes == {"valid_from": "2024-03-13", "routes": [{"origin": "A", "destination": "B", "volume": 3}]}
    with pytest.raises(UserError, match=r"time=On\+Att matches no file"):
        read_files(paths, Reading(columns=columns | {"time": "On+Att"}))
    with pytest.raises(UserError, match="Our name goes first"):
        Reading(columns={"Shed": "node"})


@pytest.mark.parametrize(
    "hours", [("8", "9"), ("08:00", "09:00"), ("800", "900"), ("8 AM", "9 AM"), ("08:00-09:00", "09:00-10:00")]
)
def test_a_date_and_an_hour_are_joined(read, hours):
    text = "Center,Date,Hour,Quantity\n" + "".join(f"A,14/03/2024,{hour},1\n" for hour in hours)
    assert read(text).values("time") == [EIGHT, NINE]


def test_hours_from_1_to_24_end_their_periods(read):
    found = read("node,year,month,day,hour,volume\n" + "".join(f"A,2024,3,14,{hour},1\n" for hour in range(1, 25)))
    assert found.values("time")[::23] == ["2024-03-14T00:00:00", "2024-03-14T23:00:00"]
    assert "end of its period" in found.said


def test_a_column_for_each_node(read):
    found = read(f"Time,Weekday,North,Center,3183,Total\n{EIGHT},Thu,1,2,3,6\n{NINE},Thu,4,,x,4\n")
    assert found.values("node", "time", "volume") == [
        ("North", EIGHT, 1),
        ("Center", EIGHT, 2),
        ("3183", EIGHT, 3),
        ("North", NINE, 4),
    ]
    assert list(found.faults) == [3]
    assert "not used: Weekday, Total" in found.said
    assert read(None, columns={"volume": "North,Total"}).values("volume") == [1, 6, 4, 4]


@pytest.mark.parametrize("heading", ["{}", "H{:02}", "{:02}:00", "{0:02}:00 Hrs To  {1:02}:00 Hrs"])
def test_a_column_for_each_hour(read, heading):
    headings = ",".join(heading.format(hour, hour + 1) for hour in range(24))
    found = read(f"Date,Station,{headings},Total\n2024-03-14,A,{','.join(map(str, range(24)))},276\n")
    assert found.values("time", "volume") == [(f"2024-03-14T{hour:02}:00:00", hour) for hour in range(24)]


def test_a_column_for_each_date(read):
    found = read("Shed,13/03/2024,14/03/2024,15/03/2024\nA,1,2,3\nB,4,5,6\n")
    assert found.records[4] == {"node": "B", "time": "2024-03-14", "volume": 5}


def test_a_column_for_each_flow(read):
    found = read(
        "Month,Loaded Inbound,Loaded Outbound,Total Loaded,Transshipment,Total TEU,% Change\nMar 2024,1,2,3,4,9,5"
    )
    assert found.values("flow", "teu") == [("import", 1), ("export", 2), ("Transshipment", 4), ("total", 9)]


@pytest.mark.parametrize("text", ["Year,Jan,Feb,Mar,Total\n2024,1,2,3,6", "Flow,Jan-24,Feb-24,Mar-24\ntotal,1,2,3"])
def test_a_column_for_each_month(read, text):
    assert read(text).values("month", "teu") == [("2024-01", 1), ("2024-02", 2), ("2024-03", 3)]


def test_a_column_for_each_indicator(read):
    found = read("month,cpi,% change\n2024-03,100,-1", kind="indicators")
    assert found.values("name", "value") == [("cpi", 100), ("% change", -1)]


def test_one_series_is_named_after_its_file(read):
    assert read(f"ds,y\n{EIGHT},1\n{NINE},2", "gate.csv").values("node") == ["gate", "gate"]
    assert read(None, "gate.csv", ":node=East gate").values("node") == ["East gate"] * 2
    with pytest.raises(UserError, match="volumes have no field 'hub'"):
        read(None, "gate.csv", ":hub=East")


def test_an_outline_with_subtotals(read):
    found = read(
        ",,,Boxes,,TEU,\nYear,Month,Flag,Full,Empty,Full,Empty\n2024 Total,,,9,9,33,9\n2024,Jan Total,,9,9,3,9\n"
        ",Jan,Home,9,9,1,9\n,,Foreign,9,9,2,9\n,Feb Total,,9,9,30,9\n,Feb,Home,9,9,10,9\n,,Foreign,9,9,20,9\n",
        columns={"teu": "TEU Full"},
        duplicates="sum",
    )
    assert found.values("month", "teu") == [("2024-01", 3), ("2024-02", 30)]


def test_a_total_is_no_record_but_a_name_may_have_the_word(read):
    assert read("node,capacity\nTotal Logistics,5\nEast,6\nGrand Total,11\n").values("capacity") == [5, 6]


def test_a_navis_move_history_loads_as_it_is(read):
    found = read(
        "Time Completed,Event ID,Move Kind,Unit Nbr,Crane CHE Name,Fetch CHE Name,Carry CHE Name,Put CHE Name,"
        "From Position,To Position,Twin Carry,Fetch CHE Login Name\n"
        "24-03-04 2358,UNIT_DISCH,Discharge,ABCU1,Q1,Q1,T7,R2,V-ANNA_012-180284,Y-EAST-4D1203.2,1,someone\n"
        "24-03-05 0003,UNIT_DISCH,Discharge,ABCU2,Q1,Q1,T8,R2,V-ANNA_012-180282,Y-EAST-4D1203.3,0,someone\n"
        "24-03-05 0010,UNIT_LOAD,Load,ABCU3,Q2,R5,T7,Q2,Y-EAST-B07.14.A.2,V-BRIT-03-020406,0,someone\n"
        "24-03-05 0012,UNIT_DELIVER,Delivery,ABCU4,,R5,,,Y-EAST-B07.14.A.1,T-TRUCK9,0,someone\n"
    )
    assert found.values("time", "kind", "quay_crane", "vehicle", "yard_crane", "block", "call", "twin", "id") == [
        ("2024-03-04T23:58:00", "discharge", "Q1", "T7", "R2", "4D", "ANNA_012", True, None),
        ("2024-03-05T00:03:00", "discharge", "Q1", "T8", "R2", "4D", "ANNA_012", False, None),
        ("2024-03-05T00:10:00", "load", "Q2", "T7", "R5", "B07", "BRIT-03", False, None),
        ("2024-03-05T00:12:00", "delivery", None, None, "R5", "B07", None, False, None),
    ]
    assert "someone" not in str(found.records)


def test_routes_are_gathered_into_plans_and_a_bad_one_costs_no_other(read):
    found = read("From,To,Qty,valid_from\nA,B,1,2024-03-14\nA,,2,2024-03-14\nA,C,,2024-04-14\nB,C,-3,2024-03-14\n")
    assert found.values("routes") == [
        [{"origin": "A", "destination": "B", "volume": 1}],
        [{"origin": "A", "destination": "C"}],
    ]
    assert sorted(found.faults) == [3, 5]


def test_routes_without_a_date_or_a_history_say_how_to_give_one(read):
    with pytest.raises(UserError, match=r"export\.csv:valid_from=YYYY-MM-DD"):
        read("origin,destination\nA,B")
    assert read(None, suffix=":valid_from=2024-03-14").values("valid_from") == ["2024-03-14"]


def test_a_column_of_dates_that_is_called_time_holds_days(read):
    assert read("node,time,volume\nA,2025-03-01,1\nA,2025-03-02,2\n").values("time") == ["2025-03-01", "2025-03-02"]


def test_columns_for_the_year_and_month_do_not_make_hours_monthly(read):
    found = read("Year,Month,Date,Hour,Depot,Parcels\n2024,Mar,2024-03-14,8,A,1\n2024,Mar,2024-03-15,9,A,2\n")
    assert (found.kind, found.values("time")) == ("volumes", [EIGHT, "2024-03-15T09:00:00"])


@pytest.mark.parametrize("columns", [{}, {"time": "Date+Hour+Minute"}])
def test_a_column_of_minutes_tells_the_parts_of_an_hour_apart(read, columns):
    found = read("node,Date,Hour,Minute,volume\nA,2024-03-14,8,0,5\nA,2024-03-14,8,30,5\n", columns=columns)
    assert found.values("time") == [EIGHT, "2024-03-14T08:30:00"]


def test_a_heading_can_say_that_hours_are_named_by_their_end(read):
    found = read("node,Date,Hour Ending,volume\nA,2024-03-14,9,1\nA,2024-03-14,10,1\n")
    assert found.values("time") == [EIGHT, NINE]


@pytest.mark.parametrize(
    ("text", "lacking"),
    [
        (f"Time Completed,Move Kind,Crane CHE Name,Twin Carry\n{EIGHT},Load,Q1,1\n{NINE},Load,Q1,0", "`container`"),
        ("from,to,node\n2024-03-14,2024-03-15,A", "events it lacks `name`"),
    ],
)
def test_a_table_that_lacks_a_column_is_not_taken_for_another_kind(read, text, lacking):
    with pytest.raises(UserError, match=lacking):
        read(text)
