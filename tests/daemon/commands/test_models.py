from datetime import UTC, datetime

from quaycast.daemon.commands import app, models
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.operators.core.inspection import describe_models
from quaycast.operators.core.settings import SiteSettings
from typer.testing import CliRunner


def test_show_names_the_online_model_and_the_baseline_of_each_lead(monkeypatch):
    records = record_rows(simulate_parcels(1, datetime(2025, 3, 1, tzinfo=UTC), 9, 4), "hub")
    playback = Playback("hub", records.sites["hub"], SiteSettings(training=False), ["volumes"])
    for step in playback.steps()[-3:].tolist():
        playback.publish(step)
    (task,) = describe_models(playback.site)
    monkeypatch.setattr(models, "_tasks", lambda *_: [task])
    title, _, header, first, *_ = CliRunner().invoke(app, ["models", "show", "hub"]).stdout.splitlines()
    assert title == "volumes: blend serves"
    assert first[header.index("baseline") :].startswith(task["scores"][0]["baseline"])
