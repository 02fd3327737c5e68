from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from quaycast.operators.core.settings import RosterSettings
from quaycast.operators.jobs.volumes.rosters.covering import fewest_people
from quaycast.operators.records.types import Shift

from tests.support.rosters import fewest_by_sweep

SIX_SHIFTS = tuple(Shift(f"from {hour}", f"{hour}:00") for hour in (0, 5, 8, 12, 14, 16))


def random_shifts(rng, hours, count):
    starts = np.sort(rng.integers(0, hours, count))
    clock = np.arange(hours)[:, None]
    return (starts <= clock) & (clock < starts + rng.integers(1, hours // 2 + 1, count)), starts


@pytest.mark.parametrize("seed", range(20))
def test_one_kind_of_staff_equals_a_sweep(seed):
    rng = np.random.default_rng(seed)
    (is_on, starts), needs = random_shifts(rng, 48, 12), rng.exponential(20, (48, 5))
    found = fewest_people(needs, is_on, starts // 24, np.full(5, np.inf), Fraction(1))
    assert (is_on @ found.regular >= needs)[is_on.any(axis=1)].all()
    assert found.regular.sum(axis=0).tolist() == fewest_by_sweep(needs, is_on).tolist()
    assert not found.temporary.any()


@pytest.mark.parametrize("seed", range(20))
def test_two_kinds_of_staff_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    (is_on, starts), needs, limits = random_shifts(rng, 8, 3), rng.uniform(0, 3, (8, 4)), np.arange(4.0)
    pace, days = Fraction(int(rng.integers(60, 110)), 100), starts // 5
    found, is_day = fewest_people(needs, is_on, days, limits, pace), np.unique(days)[:, None] == days
    every = np.array(list(product(range(6), repeat=6))).T
    for node, (regular, temporary) in enumerate(zip(found.regular.T, found.temporary.T, strict=True)):

        def is_enough(regular, temporary, node=node):
            is_covered = (is_on @ (regular + float(pace) * temporary) >= needs[:, [node]])[is_on.any(axis=1)]
            return is_covered.all(axis=0) & (is_day @ regular <= limits[node]).all(axis=0)

        assert is_enough(regular[:, None], temporary[:, None]).all()
        assert (regular + temporary).sum() == every.sum(axis=0)[is_enough(every[:3], every[3:])].min()
    assert found.is_optimal.all()


def staffed(roster, times):
    """The work that a node's roster gives in each of those hours, at 25 and 20 an hour."""
    starts = pd.to_datetime([shift["time"] for shift in roster["shifts"]], utc=True).tz_localize(None).to_numpy()
    ends = starts + pd.to_timedelta([shift["hours"] for shift in roster["shifts"]], "h").to_numpy()
    hours = pd.to_datetime(times, utc=True).tz_localize(None).to_numpy()[:, None]
    return ((starts <= hours) & (hours < ends)) @ [
        25 * one["regular"] + 20 * one["temporary"] for one in roster["shifts"]
    ]


@pytest.mark.parametrize(
    "shifts", [SIX_SHIFTS, (Shift("a", "6:00", 12), Shift("b", "9:00", 4), Shift("c", "17:00", 13))]
)
@pytest.mark.parametrize("quantile", [0.5, 0.9])
def test_published_rosters_cover_every_hour_across_midnight_and_a_clock_change(network, shifts, quantile):
    settings = RosterSettings(quantile, max_regular=30, max_regular_by_node={"n1": 0}, temporary_rate=20)
    site = network(volumes={"rate_per_person": 25}, shifts=shifts, roster=settings, timezone="America/New_York")
    messages = site.load(site.counts(5.5, nodes=2)).publish()
    forecasts, rosters = ([one for one in messages if key in one] for key in ("mean", "uncovered"))
    assert [one["node"] for one in rosters] == ["n0", "n1"]
    for forecast, roster, limit in zip(forecasts, rosters, (30, 0), strict=True):
        assert (staffed(roster, forecast["times"]) >= forecast["forecast" if quantile == 0.5 else "high"]).all()
        by_day = pd.DataFrame(roster["shifts"]).groupby(lambda at, own=roster: own["shifts"][at]["time"][:10])
        assert by_day["regular"].sum().tolist() == by_day["people"].sum().clip(upper=limit).tolist()
        whole = {(one["name"], one["time"]): one["people"] for one in roster["shifts"] if one["whole"]}
        assert {(one["name"], one["time"]): one["headcount"] for one in forecast["shifts"]} == whole
        assert [day["headcount"] for day in forecast["days"]] == [
            by_day["people"].sum()[forecast["days"][0]["time"][:10]]
        ]


def test_where_shifts_do_not_overlap_the_headcount_is_the_shifts_volume_over_its_rate(network):
    site = network(volumes={"rate_per_person": 25})
    totals = site.load(site.counts(5)).job("volumes").totals("shift")
    assert totals["headcount"].tolist() == np.ceil(totals["mean"] / 200).tolist()


def test_a_groups_headcount_is_the_sum_of_its_nodes(network):
    site = network(volumes={"rate_per_person": 25}, shifts=SIX_SHIFTS)
    site.send("groups", [{"node": node, "group": "all"} for node in ("n0", "n1")])
    totals = site.load(site.counts(5, nodes=2)).job("volumes").totals("shift")
    people = totals.pivot(index="time", columns="series", values="headcount")
    assert people["group:all"].equals(people["n0"] + people["n1"])
    assert [one["node"] for one in site.publish("rosters")] == ["n0", "n1"]


def test_quarter_hours_are_staffed_by_the_hour(network):
    site = network(volumes={"rate_per_person": 25, "period": "15min", "horizon": "1d"})
    site.send("volumes", [{"node": "n0", "time": site.at(at / 4), "volume": 60} for at in range(4 * 24 * 8 + 1)])
    site.wait()
    assert set(site.job("volumes").roster()["people"]) == {10}
