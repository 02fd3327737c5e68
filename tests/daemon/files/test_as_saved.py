"""Real files as their authors saved them, against their tidy twins."""

from collections import defaultdict

import pytest
from quaycast.daemon.errors import UserError
from quaycast.daemon.files.reader import Reading, read_file


@pytest.fixture
def records(real_data):
    return lambda name, **options: [row for _, row in read_file(real_data / name, Reading(**options)).rows]


@pytest.mark.parametrize(
    ("name", "site", "count", "differing", "options"),
    [
        ("long_beach_teu.csv", "Long Beach", 1113, 0, {}),
        # The file itself gives March 2015 as 0.3 TEU more than its twin does.
        ("los_angeles_opendata_teu_2009_2016.csv", "Los Angeles", 93, 1, {}),
        # The twin has the subtotals. The parts are rounded, and so may add up to one TEU more or less.
        ("busan_portmis_container_2006_2019.csv", "Busan", 159, 26, {"duplicates": "sum"}),
    ],
)
def test_throughput(records, name, site, count, differing, options):
    def by_month(rows):
        return {(row["month"], row.get("flow", "total")): row["teu"] for row in rows}

    tidy = by_month(row for row in records("ports/throughput.csv") if row["site"] == site)
    found = by_month(records(f"as-saved/{name}", **options))
    assert len(found) == count
    gaps = [abs(teu - tidy[month]) for month, teu in found.items()]
    assert sum(map(bool, gaps)) == differing
    assert max(gaps) <= 1


def test_throughput_in_parts_names_the_option_that_adds_them(records):
    with pytest.raises(UserError, match="--duplicates sum"):
        records("as-saved/busan_portmis_container_2006_2019.csv")


def test_a_workbook_with_a_column_for_each_hour(records):
    def series(rows):
        """The workbook puts a code before each station's name."""
        by_node = defaultdict(list)
        for row in rows:
            by_node[row["node"]].append((row["time"], row["volume"]))
        return sorted(map(sorted, by_node.values()))

    found = records("as-saved/bengaluru_metro_2025-08_station_hourly.xlsx")
    assert series(found) == series(records("bengaluru-metro/august.csv"))


def test_calls_with_korean_headings_and_no_ids(records):
    def calls(name):
        return {
            (row["vessel"], row["arrival"]): {field: row[field] for field in row.keys() - {"call", "length"}}
            for row in records(name)
        }

    found, tidy = calls("as-saved/busan_hpnt_calls.csv"), calls("busan-calls/calls.csv")
    shared = found.keys() & tidy.keys()
    assert len(shared) > 10_700
    assert len(shared) == len(found)
    # The twin corrects two departures that the file has wrong.
    differing = [field for call in shared for field, value in found[call].items() if value != tidy[call][field]]
    assert differing == ["departure"] * 2
    assert all(found[call].keys() == tidy[call].keys() for call in shared)
