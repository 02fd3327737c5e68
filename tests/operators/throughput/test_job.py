import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quaycast.operators.core.errors import RefusedError
from quaycast.operators.core.periods import month_text
from quaycast.operators.forecasting.models.monthly import members
from quaycast.operators.forecasting.numerics import torch
from quaycast.operators.jobs.throughput import models
from quaycast.operators.jobs.throughput.settings import ThroughputSettings

from tests.support.sites import Bench


def months_of(values, first=600):
    return [{"month": month_text(first + at), "teu": teu} for at, teu in enumerate(values) if teu is not None]


def medians(result):
    return [month["forecast"] for month in result["months"]]


def unstamped(results):
    return [result | {"id": "", "revision": 0} for result in results]


def assert_sound(result):
    for estimate in (*result["months"], result["year"]):
        quantiles = list(estimate["quantiles"].values())
        assert None not in quantiles
        assert quantiles == sorted(quantiles)
        assert 0 <= estimate["low"] <= estimate["forecast"] <= estimate["high"]


def test_each_flow_gets_twelve_local_months_and_their_total(port, site):
    bench = site(port(flows=("import", "export"))["throughput"], timezone="America/New_York", country="US")
    results = bench.publish("throughput-forecasts")
    assert [result["key"] for result in results] == ["test/export/2024-01", "test/import/2024-01"]
    for result in results:
        assert_sound(result)
        assert (result["model"], result["fallback"]) == ("combination", None)
        assert list(result["weights"]) == [member.name for member in models.PRIORS]
        assert sum(result["weights"].values()) == pytest.approx(1, abs=0.01)
        assert result["origin"] == result["months"][0]["time"] == "2024-01-01T00:00:00-05:00"
        assert result["months"][6]["time"] == "2024-07-01T00:00:00-04:00"
        year = result["year"]
        assert (year["from"], year["to"]) == ("2024-01", "2024-12")
        assert year["forecast"] == pytest.approx(sum(medians(result)), abs=6)
        assert year["high"] - year["low"] < sum(month["high"] - month["low"] for month in result["months"])
    view = json.loads(json.dumps(bench.job("throughput").view()))
    assert view["years"]["import"]["high"] == results[1]["year"]["high"]


@pytest.mark.parametrize("horizon", [1, 24])
def test_the_year_is_twelve_months_whatever_the_horizon(port, site, horizon):
    records = port(months=40)["throughput"]
    (usual,), (result,) = site(records).publish(), site(records, throughput=ThroughputSettings(horizon)).publish()
    assert len(result["months"]) == horizon
    assert result["year"]["forecast"] == pytest.approx(usual["year"]["forecast"], rel=0.01)


def test_a_revised_month_reissues_its_own_flow_under_the_same_key(port, site):
    records = port(flows=("import", "export"))["throughput"]
    bench = site(records)
    before = bench.publish()[0]
    bench.send("throughput", [records[-1] | {"teu": records[-1]["teu"] * 1.05}])
    (after,) = bench.publish()
    assert after["key"] == before["key"]
    assert after["revision"] > before["revision"]
    assert after["year"]["forecast"] > before["year"]["forecast"]


def test_only_what_changed_is_worked_out_again(port, site, monkeypatch):
    records = port()
    bench = site(records["throughput"][:-1])
    bench.publish()
    origins, decompose = set(), members.decompose
    monkeypatch.setattr(members, "decompose", lambda each, *rest: origins.add(each.origin) or decompose(each, *rest))
    bench.send("throughput", records["throughput"][:-1])
    bench.send("indicators", records["indicators"])
    assert (bench.publish(), origins) == ([], set())
    bench.send("throughput", records["throughput"][-1:])
    assert len(bench.publish()) == len(origins) == 1


def test_order_batching_and_restarts_change_nothing(port, site):
    records = port()["throughput"]
    shuffled = random.Random(0).sample(records, len(records))
    bench = site([row | {"teu": 5.0} for row in shuffled[:3]])
    for start in range(0, len(shuffled), 16):
        bench.send("throughput", shuffled[start : start + 16])
        stepped = bench.publish()
    assert unstamped(stepped) == unstamped(site(records).publish())
    outlook = bench.job("throughput").forecasts()
    bench.restart()
    assert bench.publish() == []
    assert bench.job("throughput").forecasts().equals(outlook)


def test_a_short_history_gets_a_labelled_answer_with_a_wide_interval(site):
    (result,) = site(months_of([1000])).publish()
    assert result["model"] == "structural"
    assert "this flow has 1." in result["fallback"]
    assert result["year"]["previous"] is None
    assert all(month["low"] < 970 < 1050 < month["high"] < 1400 for month in result["months"][2:])


def test_a_gap_is_unknown_and_not_zero(port, site):
    records = port(months=60)["throughput"]
    (whole,), (one,), (many,) = (site(records[:-10] + records[gap - 10 :]).publish() for gap in (0, 1, 8))
    assert (one["model"], one["missing"]) == ("combination", ["2023-03"])
    assert (many["model"], many["fallback"]) == ("structural", "8 of the last 36 months are missing.")
    for result in (one, many):
        assert medians(result) == pytest.approx(medians(whole), rel=0.08)


@pytest.mark.parametrize("factor", [0, 0.6, 1e6])
@pytest.mark.parametrize("months", [[-1], [-2, -1], [-11]])
def test_a_strike_or_a_wild_figure_is_named_and_not_carried_forward(port, site, factor, months):
    records = port()["throughput"]
    (calm,) = site(records).publish()
    for at in months:
        records[at]["teu"] *= factor
    (result,) = site(records).publish()
    assert result["shocks"] == [records[at]["month"] for at in months]
    assert medians(result) == pytest.approx(medians(calm), rel=0.1)


@pytest.mark.parametrize("factor", [0.5, 1000])
def test_a_change_that_lasts_is_followed(port, site, factor):
    records = port()["throughput"]
    (calm,) = site(records).publish()
    (result,) = site(records[:-4] + [row | {"teu": row["teu"] * factor} for row in records[-4:]]).publish()
    assert result["year"]["forecast"] == pytest.approx(factor * calm["year"]["forecast"], rel=0.12)


def test_a_port_that_closes_each_winter_opens_again_but_one_that_stopped_does_not(site):
    year = [500] * 9 + [0] * 3
    (seasonal,), (stopped,) = site(months_of(year * 4)).publish(), site(months_of([500] * 45 + [0] * 3)).publish()
    assert (seasonal["model"], medians(seasonal)) == ("seasonal-median", year)
    assert medians(stopped) == [0] * 12


def test_a_flow_that_never_changes_stays_about_there(site):
    (result,) = site(months_of([700] * 60)).publish()
    assert medians(result) == pytest.approx([700] * 12, rel=0.03)


def test_withdrawn_flows_leave_nothing_behind(site):
    records = months_of([10, 20])
    bench = site(records)
    assert bench.publish()
    bench.send("throughput", [row | {"deleted": True} for row in records])
    job = bench.job("throughput")
    assert (bench.publish(), job.watermark, job.view(), len(job.forecasts())) == ([], None, {"years": {}}, 0)
    assert job.actuals(0).empty


def test_forecasts_are_scored_beside_the_baseline(site):
    bench = site(months_of(range(100, 114)), model="naive")
    assert medians(bench.publish()[0]) == list(range(102, 114))
    bench.send("throughput", months_of([120], first=614))
    bench.publish()
    score = bench.site.runners["throughput"].running.live_scores.leads[1]
    assert (score.error, score.baseline_error) == (18, 18)


@pytest.mark.parametrize("model", models.TASK.online)
def test_every_online_model_answers_under_its_name(port, site, model):
    records = port(months=40)["throughput"]
    (result,) = site(records, model=model).publish()
    assert_sound(result)
    assert result["model"] == model
    assert medians(result)[0] == pytest.approx(np.mean([row["teu"] for row in records[-12:]]), rel=0.3)


@pytest.mark.parametrize("model", ["combination", "seasonal-naive", "ensemble"])
def test_each_flow_is_forecast_from_its_own_end(port, site, model):
    records = port(months=26)["throughput"]
    late, total = site(records + [row | {"flow": "late"} for row in records[:-5]], model=model).publish()
    assert [(each["model"] in (model, "structural"), each["year"]["from"]) for each in (late, total)] == [
        (True, "2023-08"),
        (True, "2024-01"),
    ]
    (alone,) = site(records[:-5], model=model).publish()
    assert (late["months"], late["year"]) == (alone["months"], alone["year"])
    assert_sound(late)
    assert late["year"]["forecast"] == pytest.approx(sum(medians(late)), abs=6)
    assert 0 < late["year"]["high"] - late["year"]["low"] < sum(each["high"] - each["low"] for each in late["months"])


_ERRATIC_YEAR = [310, 920, 150, 640, 880, 200, 470, 990, 120, 560, 730, 260]


def test_a_shared_model_can_win_a_challenge(site):
    records = months_of(_ERRATIC_YEAR * 6)
    # Too gappy for the combination, so that it does not give way to the baseline by itself.
    del records[-34:-27]
    bench = site(records, challengers={"throughput": ("seasonal-naive",)})
    bench.send("throughput", [row | {"flow": "young"} for row in months_of([5, 6], first=670)])
    bench.train()
    total, _ = bench.publish()
    assert (total["model"], medians(total)) == ("seasonal-naive", _ERRATIC_YEAR)


def test_the_combination_gives_way_to_a_baseline_that_clearly_beats_it(site):
    records = months_of(_ERRATIC_YEAR * 6)
    (result,), (chosen,) = site(records).publish(), site(records, model="structural").publish()
    assert (result["model"], medians(result)) == ("naive", _ERRATIC_YEAR)
    assert "clearly beaten" in result["fallback"]
    assert_sound(result)
    assert chosen["model"] == "structural"


@pytest.mark.parametrize("factors", [[2] * 4, [0.3], [0.3, 1, 1, 1, 1]])
def test_the_baseline_does_not_take_over_a_year_with_a_step_or_a_shock(site, factors):
    values = np.array(_ERRATIC_YEAR * 6, float)
    values[-len(factors) :] *= factors
    assert site(months_of(values.tolist())).publish()[0]["model"] == "combination"


def test_scores_are_beside_the_best_of_the_simple_baselines(site):
    bench = site(months_of(range(100, 114)), model="naive")
    bench.publish()
    bench.send("throughput", months_of([120], first=614))
    bench.publish()
    score = bench.site.runners["throughput"].running.live_scores.leads[1]
    assert (score.best_baseline, score.other_baselines) == ("last-month", {"last-month": 7, "year-mean": 12.5})


def test_a_deep_model_is_refused_without_the_extra(site, monkeypatch):
    monkeypatch.setattr(torch, "find_spec", lambda _: None)
    with pytest.raises(RefusedError, match="extra `deep`"):
        site(months_of([1]), model="lstm").publish()


_FIGURES = st.sampled_from([None, 0, 1e-300, 1, 9.9e11]) | st.floats(1, 1e6)


@given(
    runs=st.lists(st.tuples(_FIGURES, st.sampled_from([1, 1, 2, 13, 37])), max_size=4),
    last=_FIGURES.filter(lambda teu: teu is not None),
    first=st.sampled_from([0, 400]),
)
def test_any_history_gets_a_sound_answer(runs, last, first):
    bench = Bench(jobs=["throughput"])
    bench.send("throughput", months_of([*(teu for teu, count in runs for _ in range(count)), last], first))
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        (result,) = bench.publish()
    assert_sound(result)
