import os

import pytest
from quaycast.daemon import cpu
from quaycast.daemon.worker.trainer import Trainer, TrainingError
from quaycast.operators.learning.challenge import Challenge
from quaycast.operators.learning.contract import Model

from tests.support.unruly_lessons import UnrulyLessons


def challenge(behaviour):
    return Challenge("site", "task", UnrulyLessons(), (behaviour,), Model("online"), ())


@pytest.fixture
def trainer():
    trainer = Trainer(limit_seconds=120)
    yield trainer
    trainer.stop()


def test_one_process_trains_again_and_again_and_it_is_not_the_workers(trainer):
    first, second = (trainer.run(challenge("fit")).winner.parts["process"] for _ in range(2))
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


@pytest.mark.parametrize(("quota", "threads"), [(1, 1), (2, 1), (8, 7)])
def test_threads_follow_the_cpu_quota_and_leave_the_worker_a_core(monkeypatch, quota, threads):
    monkeypatch.setattr(cpu, "cpu_count", lambda **_: quota)
    assert cpu.training_threads() == threads
