import pytest
from quaycast.operators.core.errors import RefusedError
from quaycast.operators.core.inspection import describe_models
from quaycast.operators.core.periods import HOUR
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.core.site import Site
from quaycast.operators.forecasting.versions import KEPT_VERSIONS
from quaycast.operators.jobs.catalogue import JOBS

from tests.support.sites import Bench
from tests.support.toy_job import POISON, TOY

START = 1_700_000_000 // HOUR * HOUR


@pytest.fixture(autouse=True)
def _toy(monkeypatch):
    monkeypatch.setitem(JOBS, "toy", TOY)


class Toy(Bench):
    def __init__(self, **settings):
        super().__init__(SiteSettings(**settings), ["toy"])
        self.hour = 0

    def load(self, *volumes):
        self.send(
            "volumes",
            [{"node": "a", "time": START + (self.hour + n) * HOUR, "volume": v} for n, v in enumerate(volumes)],
        )
        self.hour += len(volumes)

    def live(self, *volumes):
        for volume in volumes:
            self.publish()
            self.load(volume)
        self.publish()

    @property
    def registry(self):
        return self.site.runners["toy"].start().scored

    @property
    def serving(self):
        return self.registry.serving.label


def promoted(**settings):
    toy = Toy(**settings)
    toy.load(*[100] * 48)
    toy.train()
    return toy


def test_a_challenger_that_wins_on_the_holdout_serves_and_survives_a_restart():
    toy = promoted()
    toy.restart()
    assert [(m["model"], m["value"]) for m in toy.publish()] == [("mean@1", 100)]


def test_a_challenger_that_only_fits_the_past_is_not_promoted():
    toy = Toy()
    toy.load(*[100] * 36, *[55] * 12)
    (evaluation,) = toy.train()
    assert evaluation.losses == {"fixed": 5, "mean (new)": 45}
    assert toy.serving == "fixed"


def test_a_tie_leaves_the_serving_model():
    toy = promoted()
    toy.load(*[100] * 24)
    assert [evaluation.winner for evaluation in toy.train()] == [None]


def test_challenges_follow_the_schedule_and_come_less_often_as_a_site_ages():
    toy, days = promoted(), []
    for day in range(1, 25):
        toy.load(*[100] * 24)
        days += [day] * len(toy.train())
    assert days == [1, 3, 9, 16, 23]


def test_versions_are_bounded():
    toy = Toy()
    for level in range(1, 9):
        toy.load(*[100 * level] * 168)
        toy.train()
    assert toy.serving == "mean@8"
    assert sum("/models/toy/" in name for name in toy.site.store.fields) == KEPT_VERSIONS + 1


def test_a_model_clearly_worse_than_the_baseline_gives_way():
    toy = promoted()
    toy.live(*[300] * 20)
    assert toy.serving == "mean@1"
    toy.live(*[300] * 6)
    assert toy.serving == "fixed"
    assert "clearly worse" in toy.registry.lineage.notes[-1].text


def test_one_shock_does_not_cause_a_fall_back():
    toy = promoted()
    toy.live(*[100] * 30, 9000, *[100] * 5)
    assert toy.serving == "mean@1"


def test_drift_brings_a_challenge_forward():
    toy = promoted()
    for _ in range(9):
        toy.load(*[100] * 24)
        toy.train()
    toy.live(*[100] * 40)
    assert toy.train() == []
    toy.live(*[130] * 12)
    assert toy.registry.lineage.wanted == "drift"
    assert len(toy.train()) == 1


def test_a_pinned_version_is_neither_challenged_nor_dropped():
    toy = promoted()
    toy.registry.pin(1, toy.now)
    toy.live(*[300] * 40)
    assert (toy.train(), toy.serving) == ([], "mean@1")
    with pytest.raises(RefusedError, match="no version 7; it has 0, 1"):
        toy.registry.pin(7, toy.now)


def test_a_verdict_that_arrives_after_a_pin_changes_nothing():
    toy = Toy()
    toy.load(*[100] * 48)
    toy.site.update(toy.now)
    evaluation = toy.site.challenge(toy.now).run(1)
    toy.registry.pin(0, toy.now)
    toy.site.accept(evaluation, toy.now)
    assert toy.serving == "fixed"


def test_rollback_goes_back_one_version_at_a_time():
    toy = promoted()
    toy.load(*[200] * 48)
    toy.train()
    served = [toy.serving]
    for _ in range(2):
        toy.registry.roll_back(toy.now)
        served.append(toy.serving)
    assert served == ["mean@2", "mean@1", "fixed"]


def test_a_failed_challenge_costs_one_attempt():
    toy = Toy()
    toy.load(*[100] * 48)
    toy.site.update(toy.now)
    toy.site.fail_challenge(toy.site.challenge(toy.now).task, "it hung", toy.now)
    assert toy.train() == []
    toy.load(*[100] * 24)
    assert len(toy.train()) == 1


def test_a_challenge_cut_short_by_a_crash_is_tried_again_but_not_for_ever():
    toy, begun = Toy(), 0
    toy.load(*[100] * 48)
    for _ in range(6):
        toy.site.update(toy.now)
        begun += toy.site.challenge(toy.now) is not None
        toy.restart()
    assert begun == 3


def test_a_chosen_model_serves_even_where_the_online_one_is_better():
    toy = Toy(models={"toy": "mean"})
    toy.load(*[100] * 36, *[50] * 12)
    toy.train()
    assert toy.serving == "mean@1"


def test_training_can_be_frozen():
    assert promoted(training=False).serving == "fixed"


def test_live_scores_judge_what_was_first_issued():
    toy = Toy()
    toy.load(40, 40)
    toy.live(54)
    (task,) = describe_models(toy.site)
    assert task["scores"] == [
        {"lead": 1, "mae": 4, "wape": 4 / 54, "bias": -4, "coverage": 1, "skill": 1 - 4 / 13}
        | {"baseline": "naive", "baseline_wape": 13 / 54, "hit": 0, "missed": 1, "false": 0}
        | {"overridden": 0, "override_mae": None, "mae_without_overrides": None, "override_skill": None}
    ]


def test_a_changed_result_is_reissued_under_its_key_and_an_unchanged_one_is_not():
    toy = Toy()
    toy.load(*[100] * 48)
    (first,) = toy.publish()
    toy.restart()
    assert toy.publish() == []
    toy.train()
    (second,) = toy.publish()
    assert (second["key"], second["revision"]) == (first["key"], first["revision"] + 1)
    assert second["id"] != first["id"]


def test_a_failing_job_keeps_the_facts_undoes_its_writes_and_recovers():
    toy = Toy()
    toy.site = Site("test", toy.settings, toy.now, jobs=["toy"], contain_failures=True)
    toy.load(1, POISON)
    assert toy.publish() == []
    assert toy.site.runners["toy"].failure == "ArithmeticError: poisoned"
    assert len(toy.site.history.facts["volumes"].read()) == 2
    assert "jobs/toy/memo/count" not in toy.site.store.fields
    toy.hour = 1
    toy.load(2)
    toy.wait(60)
    assert len(toy.publish()) == 1
    assert toy.site.runners["toy"].failure is None
