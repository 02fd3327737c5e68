"""Whatever a plug-in does costs it that turn, and no more."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import psutil
import pytest
from quaycast import Covariates, ForecasterError, Panel
from quaycast.daemon.plugins.discovery import register_plugins
from quaycast.daemon.plugins.limits import PluginLimits
from quaycast.daemon.worker.trainer import Trainer
from quaycast.operators.core.errors import RefusedError
from quaycast.operators.forecasting.backtesting import Folds
from quaycast.operators.forecasting.base import Model
from quaycast.operators.forecasting.metrics import wape
from quaycast.operators.forecasting.models.naive import SeasonalNaive
from quaycast.operators.forecasting.panel import MONTHS, ArraySource
from quaycast.operators.forecasting.predictor import Predictor
from quaycast.operators.forecasting.registry import PLUGINS, Task
from quaycast.operators.forecasting.selection import Challenge, PanelTrainingSet

from tests.support.services import wait_until

TASK = Task("toy", {"naive": SeasonalNaive}, {}, (), 1, period=MONTHS)


@pytest.fixture(autouse=True)
def _registered(_on_the_path):
    register_plugins(PluginLimits(megabytes=512))


def panel(order="behave"):
    values = np.tile(100.0 + np.arange(48)[:, None], 2)
    return Panel(period=MONTHS, names=[order, "b"], start=0, end=48, source=ArraySource(0, values))


def predict(order="behave", name="obedient"):
    return TASK.create(name).predict({}, panel(order), Covariates(), 3)


def fit(order="behave"):
    return TASK.create("obedient").fit(panel(order), 1)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def hurry(name):
    """Loads it at leisure, and then gives it little time."""
    PLUGINS[name].load()
    PLUGINS[name].limits = PluginLimits(seconds=1)


def test_only_a_plugin_that_is_named_starts_and_it_is_never_imported_here():
    before = set(psutil.Process().children())
    assert {"sevens", "hangs"} < set(TASK.names)
    assert set(psutil.Process().children()) == before
    assert [end.tolist() for end in predict(name="sevens").interval()] == [[pytest.approx([e] * 2)] * 3 for e in (5, 9)]
    assert len(set(psutil.Process().children()) - before) == 1
    assert "unruly" not in sys.modules


def test_it_is_online_unless_it_fits_and_serves_only_its_periods():
    assert (TASK.is_online("hourly"), TASK.is_online("last-mean")) == (True, False)
    with pytest.raises(RefusedError, match="does not serve months"):
        TASK.check("hourly")


def test_it_gets_a_plain_snapshot_without_the_future_or_the_settings(monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class JobsPanel(Panel):
        private: object

    monkeypatch.setenv("QUAYCAST_REDIS", "redis://:secret@127.0.0.1")
    history = JobsPanel(**vars(panel()), private=lambda: None).before(30)
    artifact = TASK.create("obedient").fit(history, 1)
    assert (artifact["seen"], artifact["secret"]) == (b"('Panel', 'ArraySource', 30)", b"None")


def test_a_wrong_answer_gets_its_cause_and_the_same_process_goes_on(capfd):
    process = fit()["pid"]
    for order, cause in {
        "raise": r"`predict` raised ValueError: no luck \(unruly.py, line \d+\)",
        "ask": "EOFError",
        "shape": r"shape of its mean is \(2, 3\), and should be \(3, 2\)",
        "quantile shape": "shape of its quantiles",
        "infinite": "infinite",
        "infinite quantile": "infinite|not finite",
        "nan quantile": "not finite",
        "nan": "all NaN",
        "array": "returned ndarray, and not a Forecast",
    }.items():
        with pytest.raises(ForecasterError, match=cause):
            predict(order)
    for order in ("text", "object", "nothing", "huge"):
        with pytest.raises(ForecasterError, match="artifact"):
            fit(order)
    assert (predict("print").mean == 7).all()
    assert np.isfinite(Predictor(TASK, Model("obedient")).predict(panel("gap"), Covariates(), 3).interval()).all()
    assert fit()["pid"] == process != str(os.getpid()).encode()
    assert "chatter" not in "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        ("exit", "code 1, and last printed 'had enough'"),
        ("crash", "signal 11"),
        ("hang", "more than 1 seconds"),
        ("swell", "512 `plugin_megabytes`"),
    ],
)
def test_a_process_that_is_lost_takes_its_children_along_and_is_replaced(order, cause):
    started, limits = fit("spawn"), PLUGINS["obedient"].limits
    if order == "hang":
        hurry("obedient")
    with pytest.raises(ForecasterError, match=cause):
        predict(order)
    wait_until(lambda: has_ended(int(started["pid"])) and has_ended(int(started["helper"])), "both to end")
    PLUGINS["obedient"].limits = limits
    assert (predict().mean == 7).all()


def test_one_that_keeps_hanging_is_suspended_and_later_tried_again(monkeypatch):
    hurry("obedient")
    for _ in range(3):
        assert (predict().mean == 7).all()
        with pytest.raises(ForecasterError, match=r"^it took more"):
            predict("hang")
    with pytest.raises(ForecasterError, match=r"suspended.*took more"):
        predict()
    monkeypatch.setattr("quaycast.daemon.plugins.proxy._WINDOW_IN_LIMITS", 0)
    assert (predict().mean == 7).all()


def test_one_that_hangs_holds_up_no_other_model():
    process = psutil.Process(int(fit()["pid"]))
    with ThreadPoolExecutor(1) as threads:
        hanging = threads.submit(predict, "hang")
        assert (predict(name="sevens").mean == 7).all()
        assert not TASK.is_online("obedient")
        assert not hanging.done()
        process.kill()
        assert isinstance(hanging.exception(), ForecasterError)


@pytest.mark.parametrize(("name", "cause"), [("absent", "NotThere"), ("alien", "not a subclass")])
def test_one_that_cannot_be_loaded_gives_way_to_the_default(name, cause, caplog):
    predictor = Predictor(TASK, Model(name))
    assert predictor.predict(panel(), Covariates(), 1).mean[0, 0] == pytest.approx(136, abs=15)
    assert predictor.label == "naive"
    assert cause in caplog.text


def test_hindcasts_are_its_own_where_it_has_them():
    folds = Folds.grid(np.array([24, 36]), 2)
    own, usual = (TASK.create(name).hindcast({}, panel(), Covariates(), *folds) for name in ("own-hindcast", "sevens"))
    assert (own.tolist(), usual.round(6).tolist()) == ([[3, 3]] * 4, [[7, 7]] * 4)


def test_in_the_trainers_process_one_wins_beside_one_that_fails():
    training_set = PanelTrainingSet(TASK, panel(), 0, Folds.grid(np.array([44]), 3), wape)
    entrants = Model("naive"), Model("raises")
    trainer = Trainer(120, PluginLimits())
    try:
        evaluation = trainer.run(Challenge("site", "toy", training_set, ("last-mean",), entrants[0], entrants))
        children = [child.pid for child in psutil.Process(trainer._process.pid).children()]
    finally:
        trainer.stop()
    assert np.frombuffer(evaluation.winner.artifact["mean"]).tolist() == [142, 142]
    assert "no luck" in evaluation.failures["raises"]
    assert len(children) == 2
    wait_until(lambda: all(map(has_ended, children)), "the plug-ins to end with the trainer")
