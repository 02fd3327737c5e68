"""Clock readings and instants, where clocks change by an hour, by half of one and by two."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from quaycast.operators.core.periods import ALL_TIME, DAY, Calendar

ZONES = ["Europe/Dublin", "America/Santiago", "Australia/Lord_Howe", "Pacific/Chatham", "Antarctica/Troll"]
YEAR = np.arange(1_704_067_200, 1_735_689_600, 1237)


@pytest.mark.parametrize("zone", ZONES)
def test_every_instant_is_the_first_or_the_second_with_its_reading(zone):
    calendar = Calendar(zone)
    wall = calendar.wall(YEAR)
    shown = pd.to_datetime(YEAR, unit="s", utc=True).tz_convert(zone).tz_localize(None)
    assert (wall == shown.to_numpy("datetime64[s]").astype(int)).all()
    first, second = calendar.from_wall(wall), calendar.from_wall(wall, "second")
    assert ((first == YEAR) | (second == YEAR)).all()
    assert (first <= second).all()
    assert (first < second).any()


@pytest.mark.parametrize(
    ("zone", "skipped", "jump"),
    [
        ("Europe/Dublin", "2024-03-31T01:20", "2024-03-31T02:00:00+01:00"),
        ("Australia/Lord_Howe", "2024-10-06T02:10", "2024-10-06T02:30:00+11:00"),
        ("Pacific/Chatham", "2024-09-29T02:50", "2024-09-29T03:45:00+13:45"),
        ("Antarctica/Troll", "2024-03-31T01:10", "2024-03-31T03:00:00+02:00"),
    ],
)
def test_a_skipped_reading_is_the_moment_of_the_jump(zone, skipped, jump):
    wall = int(datetime.fromisoformat(skipped).replace(tzinfo=UTC).timestamp())
    assert Calendar(zone).texts(Calendar(zone).from_wall([wall])) == [jump]


@pytest.mark.parametrize("zone", ["UTC", *ZONES])
def test_the_ends_of_all_time_have_readings(zone):
    calendar, ends = Calendar(zone), np.array(ALL_TIME)
    assert (abs(calendar.wall(ends) - ends) < DAY).all()
    assert (calendar.from_wall(calendar.wall(ends)) == ends).all()
