"""Stored models keep serving, and any forecaster of a plain panel serves by name."""

import json
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from quaycast.operators.core.site import Site
from quaycast.operators.forecasting import registry
from quaycast.operators.forecasting.base import Forecaster, ForecasterError
from quaycast.operators.forecasting.covariates import Covariates
from quaycast.operators.forecasting.distribution import Forecast
from quaycast.operators.forecasting.models.seasonal_profile.forecaster import Blend
from quaycast.operators.forecasting.models.seasonal_profile.stored_names import current_name
from quaycast.operators.forecasting.numerics.trees import feature_names
from quaycast.operators.forecasting.panel import HOURS, ArraySource, Panel
from quaycast.operators.jobs.volumes.job import VolumesJob
from quaycast.state.export import read_export

from scripts.make_export import END, EXPORTS, SETTINGS
from scripts.make_references import FOLDER

(TASK,) = VolumesJob.tasks


def plain(values):
    names = [f"n{node}" for node in range(values.shape[1])]
    return Panel(period=HOURS, names=names, start=0, end=len(values), source=ArraySource(0, values))


def test_a_model_stored_with_the_old_feature_names_forecasts_what_it_did():
    ((name, fields),) = read_export(EXPORTS / "format-1.zip")
    # The reference is from the code that had those names. Routes and events have since changed what they do.
    fields = {key: value for key, value in fields.items() if "/routes" not in key and "/events" not in key}
    site = Site(name, SETTINGS, now := (END + timedelta(minutes=1)).timestamp(), fields, ["volumes"])
    site.update(now)
    running = site.runners["volumes"].start()
    stored = running.scored.serving.artifact
    assert "carried" in json.loads(stored["weights"])
    assert "clarity" in feature_names(stored["trees"])
    frozen = pd.read_csv(FOLDER / "volumes.format-1.csv", dtype={"series": object})
    now = frozen[["series", "lead"]].merge(running.job.forecasts())[frozen.columns]
    pd.testing.assert_frame_equal(now, frozen, check_dtype=False, atol=0.011, rtol=1e-4)


def test_no_current_feature_has_an_old_ones_name(network):
    artifact = TASK.create("boosted").fit(plain(network().counts(4)), 1)
    names = [*json.loads(artifact["weights"]), *feature_names(artifact["trees"])]
    assert list(map(current_name, names)) == names


@pytest.mark.parametrize(
    ("model", "part", "name"),
    [("boosted", "weights", b"analogue"), ("boosted", "trees", b"analogue"), ("forest", "trees", b"mean_12")],
)
def test_an_unknown_feature_is_an_error_that_names_it(network, model, part, name):
    history = plain(network().counts(4))
    artifact = TASK.create(model).fit(history, 1)
    artifact[part] = artifact[part].replace(name, b"x" * len(name))
    with pytest.raises(ForecasterError, match="lacks: xxxxxxx"):
        TASK.create(model).predict(artifact, history, Covariates(), 1)


def test_a_forecaster_that_is_asked_again_follows_a_revised_history(network):
    values, forecaster = network().counts(6.5), Blend()
    forecaster.predict({}, plain(values), Covariates(), 24)
    values[:120] *= 2
    again, fresh = (one.predict({}, plain(values), Covariates(), 24) for one in (forecaster, Blend()))
    assert np.array_equal(again.interval(), fresh.interval())


class Yesterday(Forecaster):
    def predict(self, artifact, history, future, horizon):
        return Forecast(history.values[-24:][np.arange(horizon) % 24])


@pytest.mark.parametrize("model", ["seasonal-naive", "ensemble", "yesterday"])
def test_a_model_of_plain_panels_gives_whole_results(network, monkeypatch, model):
    monkeypatch.setitem(
        registry.PLUGINS, "yesterday", SimpleNamespace(periods=("hour",), is_online=True, create=Yesterday)
    )
    site = network(models={"volumes": model}, volumes={"quantiles": (0.95,)})
    site.send("capacities", [{"node": "n0", "capacity": 310}])
    site.send("volumes", [{"node": "daily", "time": site.at(24 * day)[:10], "volume": 2400} for day in range(9)])
    daily, first, *_ = site.load(site.counts(9)).publish("node-forecasts")
    assert first["model"] == model
    assert first["forecast"] == pytest.approx(site.rates(2)[:, 0], rel=0.35)
    ladder = np.array([first["low"], first["forecast"], first["high"], first["quantiles"]["0.95"]])
    assert (np.diff(ladder, axis=0) > 0).all()
    assert (ladder % 1 == 0).all()
    assert first["days"][0]["low"] < site.rates(1)[:, 0].sum() < first["days"][0]["high"]
    assert daily["days"][0]["forecast"] == pytest.approx(2400, rel=0.05)
    assert "alert" in {warning.severity for warning in site.site.open_warnings() if warning.subject == "n0"}
