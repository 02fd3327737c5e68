"""Covariates: what helps is used as it was known, and nothing else costs anything."""

import numpy as np
import pandas as pd
import pytest
from quaycast import backtest, forecast

DAYS, AHEAD = 90, 6
BOTH = pytest.mark.parametrize("per_day", [1, 24], ids=["days", "hours"])
pytestmark = pytest.mark.filterwarnings("ignore::quaycast.DataWarning")


def times(per_day):
    stamps = pd.date_range("2024-01-01", periods=(DAYS + AHEAD) * per_day, freq=pd.Timedelta(days=1) / per_day)
    return stamps if per_day > 1 else stamps.strftime("%Y-%m-%d")


def volumes(by_day, per_day, node="a", seed=0):
    """The days before the last few, around 10,000 times their factors."""
    rng = np.random.default_rng(seed)
    rates = np.repeat(10_000 * by_day * (1 + 0.02 * rng.standard_normal(len(by_day))), per_day) / per_day
    return pd.DataFrame({"node": node, "time": times(per_day), "volume": rng.poisson(rates)})[: DAYS * per_day]


def covariate(name, values, notice=None, **more):
    rows = pd.DataFrame({"name": name, "time": times(1), "value": values, **more}).dropna()
    return rows if notice is None else rows.assign(known_from=pd.to_datetime(rows["time"]) - pd.Timedelta(notice))


def coming_days(*data, **options):
    return forecast(*data, horizon=f"{AHEAD}d", by="day", model="blend", **options)


def promotions():
    flags = (np.random.default_rng(5).random(DAYS + AHEAD) < 0.25) * 1.0
    flags[DAYS:] = [1, 0, 0, 1, 0, 0]
    return flags


@BOTH
def test_a_covariate_of_known_size_is_used_and_credited(per_day):
    flags = promotions()
    rows = coming_days(volumes(1 + 0.5 * flags, per_day), covariate("promotion", flags), explain=True)
    assert rows["forecast"].to_numpy() == pytest.approx(10_000 + 5000 * flags[DAYS:], rel=0.04)
    assert rows["covariate:promotion"].to_numpy() == pytest.approx(5000 * flags[DAYS:], abs=500)


@BOTH
def test_a_covariate_that_does_not_help_changes_nothing(per_day):
    past, changes = volumes(np.ones(DAYS + AHEAD), per_day), []
    alone = coming_days(past)["forecast"]
    for seed in range(5):
        noise = covariate("noise", np.random.default_rng(100 + seed).standard_normal(DAYS + AHEAD))
        changes.append((coming_days(past, noise)["forecast"] / alone - 1).abs().max())
    assert np.median(changes) < 0.001
    assert max(changes) < 0.02


@BOTH
def test_a_covariate_that_is_missing_ahead_costs_only_its_own_gain(per_day):
    flags, heat = promotions(), np.random.default_rng(6).uniform(-1, 1, DAYS + AHEAD)
    past, late = (
        volumes((1 + 0.5 * flags) * np.exp(0.1 * heat), per_day),
        np.where(np.arange(len(heat)) < DAYS - 2, heat, np.nan),
    )
    rows = coming_days(past, covariate("promotion", flags), covariate("heat", late))
    assert rows["forecast"].to_numpy() == pytest.approx(10_000 + 5000 * flags[DAYS:], rel=0.08)


@BOTH
def test_each_nodes_own_orders_foretell_its_volume(per_day):
    factors = np.exp(0.25 * np.random.default_rng(7).standard_normal((2, DAYS + AHEAD))) * [[1], [0.1]]
    past = pd.concat([volumes(each, per_day, node) for each, node in zip(factors, "ab", strict=True)])
    orders = pd.concat([covariate("orders", 900 * each, node=node) for each, node in zip(factors, "ab", strict=True)])
    assert coming_days(past, orders)["forecast"].to_numpy() == pytest.approx(
        10_000 * factors[:, DAYS:].ravel(), rel=0.09
    )


def test_orders_that_are_still_coming_in_are_read_as_of_their_notice():
    factors = np.exp(0.25 * np.random.default_rng(8).standard_normal(DAYS + AHEAD))
    early, final = covariate("orders", 400 * factors, "7D"), covariate("orders", 1000 * factors, "-1D")[:DAYS]
    rows = coming_days(volumes(factors, 1), pd.concat([early, final]))
    assert rows["forecast"].to_numpy() == pytest.approx(10_000 * factors[DAYS:], rel=0.1)


def test_a_forecast_of_a_covariate_that_has_always_been_wrong_is_not_believed():
    flags = promotions()
    guesses = np.append(np.random.default_rng(9).permutation(flags[:DAYS]), flags[DAYS:])
    vintages = pd.concat([covariate("rain", guesses, "7D"), covariate("rain", flags, "-1D")[:DAYS]])
    said = coming_days(volumes(1 - 0.4 * flags, 1), vintages)["forecast"]
    assert said.max() / said.min() < 1.12


@BOTH
def test_changing_a_later_vintage_changes_no_earlier_forecast(per_day):
    flags, cut = promotions(), "2024-03-26"
    past, early, final = (
        volumes(1 + 0.5 * flags, per_day),
        covariate("promotion", flags, "5D"),
        covariate("promotion", flags, "6h"),
    )
    changed = final.assign(value=np.where(final["known_from"] > cut, 1 - final["value"], final["value"]))
    first, second = (
        backtest(past, pd.concat([early, later]), since="2024-03-24", every="2d", horizon="3d", model="blend").forecasts
        for later in (final, changed)
    )
    is_before = first["origin"] <= pd.Timestamp(cut, tz="UTC")
    pd.testing.assert_frame_equal(first[is_before], second[is_before])
    assert not first.loc[~is_before, "forecast"].equals(second.loc[~is_before, "forecast"])
