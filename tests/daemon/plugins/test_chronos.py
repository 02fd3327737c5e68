"""Chronos-2 in the commands and the worker. Only the slow tests load the real model."""

import threading
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from quaycast.daemon.checks import check_models
from quaycast.daemon.notebook import UserError, backtest, forecast
from quaycast.daemon.plugins import pretrained
from quaycast.daemon.settings import Settings
from quaycast.daemon.worker import pretrained_runs
from quaycast.operators.core.errors import RefusedError

from tests.support.pretrained import stand_in  # noqa: F401
from tests.support.shards import ShardBench
from tests.support.sites import volumes

needs_the_extra = pytest.mark.skipif(not find_spec("chronos"), reason="needs the extra `pretrained`")
TIMES = pd.date_range("2025-03-03", periods=15 * 24, freq="h")
RAIN = (np.random.default_rng(0).random(len(TIMES)) < 0.3) * 1.0
TRUTH = pd.DataFrame({"node": "hub", "time": TIMES, "volume": (200 + 10 * TIMES.hour) * (1 - RAIN / 2), "rain": RAIN})
HISTORY = TRUTH[:-24].drop(columns="rain")


def test_without_the_extra_it_is_refused_by_name_and_the_rest_works(monkeypatch):
    monkeypatch.setattr(pretrained, "find_spec", lambda name: None)
    with pytest.raises(UserError, match="the extra `pretrained`"):
        forecast(HISTORY, model="chronos-2")
    with pytest.raises(RefusedError, match="the extra `pretrained`"):
        check_models(Settings(defaults={"challengers": {"volumes": ["boosted", "chronos-2"]}}))
    assert len(forecast(HISTORY, model="blend", horizon=2)) == 2


def test_a_folder_without_a_model_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(pretrained, "find_spec", lambda name: True)
    with pytest.raises(RefusedError, match=r"`pretrained_model` names: there is no config\.json"):
        check_models(Settings(pretrained_model=str(tmp_path), defaults={"models": {"throughput": "chronos-2"}}))


def models(bench, seconds=1):
    bench.step(seconds)
    return {result["model"] for result in bench.results("node-forecasts")}


def settle():
    pretrained_runs._THREAD.submit(int).result(60)


def test_no_step_waits_for_it_and_its_answer_is_committed(stand_in):  # noqa: F811
    stand_in.gate, bench = threading.Event(), ShardBench(models={"volumes": "chronos-2-only"})
    bench.send("volumes", volumes("test", range(48)))
    assert models(bench) == {"blend"}
    bench.send("volumes", volumes("test", [48]))
    assert models(bench) == {"blend"}
    stand_in.gate.set()
    settle()
    assert models(bench) == set()
    settle()
    assert models(bench) == {"chronos-2-only"}
    bench.restart()
    assert models(bench) == set()
    settle()
    assert len(stand_in.shown) == 2


def test_after_a_failure_the_site_asks_again_later(stand_in, caplog):  # noqa: F811
    stand_in.is_broken, bench = True, ShardBench(models={"volumes": "chronos-2-only"})
    bench.send("volumes", volumes("test", range(48)))
    assert models(bench) == {"blend"}
    settle()
    stand_in.is_broken = False
    assert models(bench) == models(bench, 500) == set()
    assert "it is broken" in caplog.text
    assert len(stand_in.shown) == 1
    bench.step(200)
    settle()
    assert models(bench) == {"chronos-2-only"}


@pytest.mark.slow
@needs_the_extra
def test_the_real_model_follows_a_covariate():
    for model, label in (("chronos-2-only", "chronos-2-only"), ("chronos-2", "chronos-2+")):
        said = backtest(TRUTH, since=str(TIMES[-24]), model=model, horizon=24, every=24, covariates=["rain"])
        assert said.scores["volumes"]["models"][0].startswith(label)
        assert said.scores["volumes"]["wape"] < 10


@pytest.mark.slow
@needs_the_extra
def test_a_folder_gives_what_the_hub_does_and_a_damaged_one_is_named(monkeypatch, tmp_path):
    from huggingface_hub import snapshot_download

    from_the_hub = forecast(HISTORY, model="chronos-2-only", horizon=3)
    monkeypatch.setenv("QUAYCAST_PRETRAINED_MODEL", snapshot_download("amazon/chronos-2"))
    pd.testing.assert_frame_equal(forecast(HISTORY, model="chronos-2-only", horizon=3), from_the_hub)
    (tmp_path / "config.json").write_text("{")
    monkeypatch.setenv("QUAYCAST_PRETRAINED_MODEL", str(tmp_path))
    with pytest.raises(UserError, match="'chronos-2' gave no forecast"):
        forecast(HISTORY, model="chronos-2-only", horizon=3)


@pytest.mark.slow
@needs_the_extra
def test_in_a_worker_the_combination_follows_the_own_forecast_under_its_key(deployment):
    deployment.configure(partitions=1, defaults__challengers__volumes=["chronos-2"])
    deployment.start_worker().wait_ready()
    deployment.send("volumes", [volumes("test", range(96), "a")])
    first, *_, last = deployment.wait_for("node-forecasts", lambda results: results and "+" in results[-1]["model"])
    assert (first["model"], last["model"]) == ("blend", "chronos-2+blend")
    assert (first["key"], first["revision"] < last["revision"]) == (last["key"], True)
