import pandas as pd
import pytest
from quaycast.daemon.errors import UserError


def volumes(times=None, figures=None, separator=";"):
    times = times or [f"2024-03-14 {hour:02}:00" for hour in range(len(figures))]
    rows = [("node", "time", "volume"), *zip("A" * len(times), times, figures or "1" * len(times), strict=True)]
    return "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "spelt",
    [
        "2024/3/14 15:00",
        "14/03/2024 15:00:00",
        "3/14/2024 3:00 PM",
        "14.03.2024 15:00",
        "14 Mar 2024 15:00",
        "14-MAR-2024 15.00",
        "Thursday, March 14th, 2024, 3 pm",
        "2024年3月14日 15时",
        "2024. 3. 14. 15:00",
        "20240314 1500",
        "202403141500",
        "2024031415",
        "24-03-14 1500",
        "24-Mar-14 1500",
        "45365.625",
        "2024-03-14T15:00:00.000",
    ],
)
def test_spellings_of_a_time(read, spelt):
    assert read(volumes([spelt])).values("time") == ["2024-03-14T15:00:00"]


def test_a_time_says_no_more_than_its_cell(read):
    spelt = ["14/03/2024", "14/03/2024 00:00", "14/03/2024 24:00", "14/03/2024 08:00 +0530", "1710460800000"]
    assert read(volumes(spelt)).values("time") == [
        "2024-03-14",
        "2024-03-14T00:00:00",
        "2024-03-15T00:00:00",
        "2024-03-14T08:00:00+05:30",
        "1710460800000",
    ]


def test_a_range_of_hours_is_not_an_offset(read):
    found = read(volumes(["2024-03-14 08:00-09:00", "2024-03-14 09:00-10:00"]))
    assert found.values("time") == ["2024-03-14T08:00:00", "2024-03-14T09:00:00"]
    found = read(volumes(["2024-03-14 04:00-05:00", "2024-03-14 05:00-05:00"]))
    assert found.values("time") == ["2024-03-14T04:00:00-05:00", "2024-03-14T05:00:00-05:00"]


def test_a_heading_can_say_that_times_are_in_utc(read):
    assert read("node,Time (UTC),volume\nA,2024-03-14 08:00,1\n").values("time") == ["2024-03-14T08:00:00+00:00"]


def test_day_or_month_first_is_settled_by_the_file_or_the_option_and_never_guessed(read):
    unclear = ["01/01/2024 08:00", "01/02/2024 08:00"]
    with pytest.raises(UserError, match=r"line 3: '01/02/2024 08:00'.*dmy for 1 February 2024.*mdy for 2 January"):
        read(volumes(unclear))
    assert read(None, dates="mdy").values("time")[1] == "2024-01-02T08:00:00"
    assert read(volumes([*unclear, "13/02/2024 08:00"])).values("time")[1] == "2024-02-01T08:00:00"
    with pytest.raises(UserError, match="in one order"):
        read(volumes([*unclear, "13/02/2024 08:00", "02/14/2024 08:00"]))
    assert list(read(None, dates="dmy").faults) == [5]


def test_a_short_year_is_told_from_the_day_and_the_owner_is_told(read):
    found = read(volumes(["13/03/24 08:00", "14/03/24 08:00"]))
    assert found.values("time")[0] == "2024-03-13T08:00:00"
    assert "14 March 2024" in found.said or "13 March 2024" in found.said


@pytest.mark.parametrize(
    "months",
    [
        ("Jan-09", "Feb-09", "Mar-09"),
        ("January 2009", "February 2009", "March 2009"),
        ("200901", "200902", "200903"),
        ("2009M01", "2009M02", "2009M03"),
        ("1/2009", "2/2009", "3/2009"),
        ("2009年1月", "2009年2月", "2009年3月"),
        ("01/01/2009", "02/01/2009", "03/01/2009"),
        ("01/01/09", "01/02/09", "01/03/09"),
        ("01/31/2009 12:00:00 AM", "02/28/2009 12:00:00 AM", "03/31/2009 12:00:00 AM"),
    ],
)
def test_spellings_of_months(read, months):
    found = read("Date,TEU\n" + "".join(f"{month},5\n" for month in months))
    assert (found.kind, found.values("month")) == ("throughput", ["2009-01", "2009-02", "2009-03"])


def test_midnights_alone_are_days_and_a_dropped_midnight_is_an_hour(read):
    days = [f"2024-03-{day} 00:00:00" for day in (14, 15, 16)]
    assert read(volumes(days)).values("time") == ["2024-03-14", "2024-03-15", "2024-03-16"]
    assert read(None, suffix=":period=hour").values("time")[0] == "2024-03-14T00:00:00"
    hours = ["2024-03-14", "2024-03-14 01:00", "2024-03-14 02:00", "2024-03-14 03:00"]
    assert read(volumes(hours)).values("time")[0] == "2024-03-14T00:00:00"
    assert read(volumes(hours, "3111")).values("time")[0] == "2024-03-14"


@pytest.mark.parametrize(
    "figures",
    [
        ("1,234", "1,234,567.5"),
        ("1.234", "1.234.567,5"),
        ("1 234", "1\xa0234\u202f567,5"),
        ("1'234", "1'234'567.5"),
        ("1,234", "12,34,567.5"),
        ("1.234e3", "\uff11234567.5"),
    ],
)
def test_spellings_of_numbers(read, figures):
    assert read(volumes(figures=figures)).values("volume") == [1234, 1234567.5]


def test_a_mark_that_could_be_either_is_never_guessed_silently(read):
    with pytest.raises(UserError, match=r"line 3: '1.234' may be 1.234 or 1234; add --decimal"):
        read(volumes(figures=["987", "1.234"]))
    assert read(None, decimal="comma").values("volume") == [987, 1234]
    found = read(volumes(figures=["987", "1,234"], separator=","))
    assert found.values("volume") == [987, 1234]
    assert "--decimal comma" in found.said


def test_one_slip_does_not_change_the_mark_of_a_file(read):
    with pytest.raises(UserError, match="--decimal"):
        read(volumes(figures=["12,5", *(f"1,{200 + number}" for number in range(23))]))
    assert list(read(None, decimal="point").faults) == [2]


def test_two_values_for_one_record_need_the_option(read):
    times = ["2024-03-14 08:00", "2024-03-14 09:00", "2024-03-14T08:00:00"]
    with pytest.raises(UserError, match=r"lines 2 and 4 give `volume` as 1 and 4 for node A.*--duplicates"):
        read(volumes(times, "124"))
    settled = {"last": [2, 4], "first": [1, 2], "sum": [5, 2], "skip": [2]}
    assert {policy: read(None, duplicates=policy).values("volume") for policy in settled} == settled
    assert sorted(read(None, duplicates="skip").faults) == [2, 4]


def test_a_repeated_row_counts_once_and_parts_of_an_hour_are_all_kept(read):
    found = read(volumes(["2024-03-14 08:00", "2024-03-14 08:00", "2024-03-14 08:15", "2024-03-14 08:30"]))
    assert found.values("volume") == [1, 1, 1]
    assert "--duplicates sum" in found.said


def test_a_withdrawal_and_a_corrected_call_are_not_conflicts(read):
    assert len(read("node,time,volume,deleted\nA,2024-03-14 08:00,1,\nA,2024-03-14 08:00,,yes\n").records) == 2
    found = read("call,discharge_moves,load_moves\nC1,10,20\nC1,10,25\n")
    assert found.values("load_moves") == [25]
    assert "later line" in found.said


AUTUMN = [f"2024-10-27 {hour:02}:00" for hour in (0, 1, 1, 2, 3)]


@pytest.mark.parametrize("step", [1, -1])
def test_the_hour_that_happens_twice_is_settled_by_the_order_of_rows(read, step):
    found = read(volumes(AUTUMN[::step], "12345"[::step]), zone="Europe/London")
    assert found.values("time", "volume")[1:4][::step][:2] == [
        ("2024-10-27T01:00:00+01:00", 2),
        ("2024-10-27T01:00:00+00:00", 3),
    ]


def test_without_a_zone_that_hour_names_the_option(read):
    with pytest.raises(UserError, match="--timezone"):
        read(volumes(AUTUMN, "12345"))


def test_moves_in_that_hour_are_settled_by_where_the_log_turns_back(read):
    clocks = ("00:50", "01:10", "01:50", "01:05", "01:40", "02:10")
    found = read("time,container\n" + "".join(f"2024-10-27 {at},C{at}\n" for at in clocks), zone="Europe/London")
    assert [time[19:] for time in found.values("time")] == ["", "+01:00", "+01:00", "+00:00", "+00:00", ""]


def test_only_an_empty_hour_may_be_one_that_the_clocks_skip(read):
    spring = [f"2024-03-31 {hour:02}:00" for hour in range(3)]
    assert read(volumes(spring, "103"), zone="Europe/London").values("volume") == [1, 3]
    assert read(volumes(spring, "123"), zone="Europe/London").values("volume") == [1, 2, 3]


def test_names_that_differ_only_in_case_are_pointed_out(read):
    assert "'North' and 'NORTH'" in read("node,capacity\nNorth,1\nNORTH,2\n").said


def test_names_that_were_saved_as_decimals_are_whole_again(read):
    found = read("node,capacity\n3183.0,1\n3184.0,2\n")
    assert found.values("node") == ["3183", "3184"]
    assert "3183.0 is read as 3183" in found.said
    assert read("node,capacity\n1.0,1\n1.1,2\n007,3\n").values("node") == ["1.0", "1.1", "007"]


@pytest.mark.parametrize(
    ("step", "spelling", "message", "period"),
    [
        ("8h", "%F %H:%M", "8 hours apart", "hour"),
        ("24h", "%FT%H:%MZ", "24 hours apart", "day"),
        ("7D", "%F", "7 days apart", "day"),
        ("MS", "%F", "--kind throughput", "day"),
    ],
)
def test_totals_of_longer_periods_are_not_taken_for_an_hours_or_a_days(read, step, spelling, message, period):
    times = list(pd.date_range("2024-01-01 06:00", periods=12, freq=step).strftime(spelling))
    with pytest.raises(UserError, match=message):
        read(volumes(times))
    assert read(None, suffix=f":period={period}").values("period") == [period] * 12
