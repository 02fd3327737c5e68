"""The paper's parts: the tests of adequacy, the components, the swarm and the machine."""

import numpy as np
import pytest
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.forecasting.base import ForecasterError
from quaycast.operators.forecasting.models.handling_rates.features import PAPER_COLUMNS
from quaycast.operators.jobs.berth.settings import BerthSettings
from quaycast.operators.papers.berth_time import elm, swarm
from quaycast.operators.papers.berth_time.components import adequacy, principal_components

from benchmarks.berth.functions import sphere
from tests.support.sites import NOW, Bench


def correlated(correlation):
    """200 rows of three columns whose correlations are all exactly that."""
    noise = np.random.default_rng(0).normal(size=(200, 3))
    white = np.linalg.qr(noise - noise.mean(axis=0)).Q * np.sqrt(200)
    return white @ np.linalg.cholesky(correlation + (1 - correlation) * np.eye(3)).T


def test_adequacy_matches_the_closed_form():
    # Correlations of 1/2 have partial correlations of 1/3, and a determinant of 1/2.
    tests = adequacy(correlated(0.5))
    assert tests.kmo == pytest.approx((1 / 4) / (1 / 4 + 1 / 9))
    assert tests.chi_square == pytest.approx((199 - 11 / 6) * np.log(2))
    assert tests.is_met
    assert not adequacy(correlated(0.02)).is_met


@pytest.mark.parametrize(("correlation", "kept"), [(0.9, 1), (0.7, 2), (0.1, 3)])
def test_the_fewest_components_that_hold_the_share_are_kept(correlation, kept):
    assert principal_components(correlated(correlation), 0.85)[0].shape == (3, kept)


def test_the_improved_swarm_turns_from_exploring_to_following_and_converges():
    assert swarm.improved(0) == (0.9, 1.49, 1.49)
    assert swarm.improved(1) == pytest.approx((0.478, 0.529, 2.451), abs=0.001)
    found = swarm.minimise(lambda points: sphere(points - 7), 10, bound=100, speed=20)
    assert found.position == pytest.approx(np.full(10, 7), abs=1e-9)


def test_whole_arrays_score_as_single_machines_do():
    random = np.random.default_rng(0)
    inputs, positions = random.normal(size=(150, 3)), random.uniform(-1, 1, (33, 5 * 4))
    targets = 20 + inputs[:, 0] * inputs[:, 1] + inputs[:, 2]
    machines = (elm.Elm.solved(position.reshape(5, 4), inputs, targets) for position in positions)
    singly = [np.square(machine.predict(inputs) - targets).mean() / targets.var() for machine in machines]
    assert elm.SwarmError(inputs, targets, 5)(positions) == pytest.approx(singly, abs=0.01)

    trained = elm.train(inputs, targets, BerthSettings(elm_hidden_nodes=5, swarm_rounds=40))
    assert np.square(trained.predict(inputs) - targets).mean() / targets.var() < min(singly) / 2


def test_the_papers_twelve_features_are_used_where_they_are_given(bench, history):
    random = np.random.default_rng(0)
    numbers = [name for name in PAPER_COLUMNS if name != "hour"]
    bench.send("calls", [call | {name: int(random.integers(1, 6)) for name in numbers} for call in history(220)])
    assert elm.Encoding.fit(bench.job("berth").training_set("berth").calls.features).columns == list(PAPER_COLUMNS)


@pytest.mark.parametrize("model", ["elm", "lightgbm"])
def test_identical_calls_can_be_learnt(model):
    bench = Bench(SiteSettings(models={"berth": model}, berth=BerthSettings(swarm_rounds=2)), ["berth"])
    arrivals = [NOW - day * 86400 for day in range(200)]
    calls = [{"call": time, "arrival": time, "discharge_moves": 0, "load_moves": 0} for time in arrivals]
    bench.send("calls", [calls[0], *(call | {"departure": call["arrival"] + 5 * 3600} for call in calls[1:])])
    bench.train()
    [result] = bench.publish()
    assert (result["model"], result["stay_hours"]) == (f"{model}@1", 5)


def test_a_stored_feature_that_is_unknown_is_an_error(bench, history):
    bench.send("calls", history(220))
    with pytest.raises(ForecasterError, match="'draught'"):
        elm.Encoding(["draught"], {}, [0], [1]).scores(bench.job("berth").training_set("berth").calls.features)
