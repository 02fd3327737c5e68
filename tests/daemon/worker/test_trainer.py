import os
from contextlib import suppress

import psutil
import pytest
from quaycast.daemon import cpu
from quaycast.daemon.plugins.limits import PluginLimits
from quaycast.daemon.worker.trainer import Trainer, TrainingError
from quaycast.operators.forecasting.base import Model
from quaycast.operators.forecasting.selection import Challenge

from tests.support.services import wait_until
from tests.support.unruly_training_set import MIB, UnrulyTrainingSet


def challenge(behaviour):
    return Challenge("site", "task", UnrulyTrainingSet(), (behaviour,), Model("online"), ())


@pytest.fixture
def trainer():
    trainer = Trainer(limit_seconds=120, plugin_limits=PluginLimits())
    yield trainer
    trainer.stop()


def test_one_process_trains_again_and_again_and_it_is_not_the_workers(trainer):
    first, second = (trainer.run(challenge("fit")).winner.artifact["process"] for _ in range(2))
    assert first == second != str(os.getpid()).encode()


@pytest.mark.parametrize(
    ("behaviour", "reason"), [("raise", "ValueError: no"), ("die", "lack of memory"), ("hang", "more than 0.5 seconds")]
)
def test_a_trainer_that_fails_costs_one_attempt(trainer, behaviour, reason):
    trainer._limit_seconds = 0.5 if behaviour == "hang" else 120
    with pytest.raises(TrainingError, match=reason):
        trainer.run(challenge(behaviour))
    trainer._limit_seconds = 120
    assert trainer.run(challenge("fit")).winner.name == "fit"


class Container:
    """A simulated cgroup, which is charged with the real size of the trainer's process."""

    def __init__(self):
        self.limit, self.worker, self.peak = 1024 * MIB, 400 * MIB, 0

    def free_memory(self, _):
        used = self.worker
        for child in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                used += child.memory_info().rss if "--multiprocessing-fork" in child.cmdline() else 0
        self.peak = max(self.peak, used)
        return self.limit - used


@pytest.fixture
def container(monkeypatch):
    container = Container()
    monkeypatch.setattr("quaycast.daemon.cgroup.limited_cgroups", lambda: ["container"])
    monkeypatch.setattr("quaycast.daemon.cgroup.free_memory", container.free_memory)
    return container


@pytest.mark.parametrize("behaviour", ["gulp", "creep", "share"])
def test_training_ends_before_the_container_is_full(container, trainer, behaviour):
    with pytest.raises(TrainingError, match="stopped for lack of memory"):
        trainer.run(challenge(behaviour))
    assert container.worker < container.peak < container.limit
    assert trainer.run(challenge("fit")).winner.name == "fit"


def test_training_may_use_the_memory_that_is_there(container, trainer):
    container.limit = 2048 * MIB
    assert trainer.run(challenge("gulp")).winner.name == "gulp"


def test_an_idle_trainer_gives_way_to_a_worker_that_grows(container, trainer):
    process = psutil.Process(int(trainer.run(challenge("fit")).winner.artifact["process"]))
    container.worker = 900 * MIB
    wait_until(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE, "the trainer to end", 10)
    with pytest.raises(TrainingError, match="stopped for lack of memory"):
        trainer.run(challenge("fit"))
    container.worker = 400 * MIB
    assert trainer.run(challenge("fit")).winner.name == "fit"


@pytest.mark.parametrize(("quota", "threads"), [(1, 1), (2, 1), (8, 7)])
def test_threads_follow_the_cpu_quota_and_leave_the_worker_a_core(monkeypatch, quota, threads):
    monkeypatch.setattr(cpu, "cpu_count", lambda **_: quota)
    assert cpu.training_threads() == threads
