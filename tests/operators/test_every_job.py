"""The job contract, held against every job in the catalogue on simulated sites."""

import json
from datetime import UTC, datetime
from functools import cache

import jsonschema
import pandas as pd
import pytest
from quaycast.daemon.offline.backtest import backtest
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.daemon.simulator.port import simulate_port
from quaycast.daemon.simulator.terminal import simulate_terminal
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.core.site import Site
from quaycast.operators.jobs.catalogue import JOBS

from scripts.generate_docs import schemas

START = datetime(2025, 3, 3, tzinfo=UTC)
SETTINGS = SiteSettings(timezone="Asia/Kolkata")
POINTS = ["series", "time", "lead", "forecast", "low", "high"]

pytestmark = pytest.mark.parametrize("job", JOBS)


@cache
def simulated(kind):
    if kind == "volumes":
        return simulate_parcels(11, START, 24, 6)
    return simulate_port(11, START) if kind == "throughput" else simulate_terminal(11, START, 9, 6)


def playback_of(job, records=None):
    tables = record_rows(records or simulated(JOBS[job].kinds[0]), "site").sites["site"]
    return Playback("site", tables, SETTINGS, [job])


def points(site, job):
    outlook = site.runners[job].start().job.forecasts()[POINTS].astype({"series": object})
    return outlook.sort_values(POINTS[:3], ignore_index=True)


def test_a_job_made_afresh_says_what_one_updated_step_by_step_says(job):
    playback = playback_of(job)
    origins = playback.origins(job, int(playback.steps()[0]))[-4:].tolist()
    messages = [message for origin in origins for message in playback.publish(origin)]
    restarted = Site("site", SETTINGS, origins[-1], dict(playback.site.store.fields), [job])
    assert restarted.publish(origins[-1]) == []
    pd.testing.assert_frame_equal(points(restarted, job), outlook := points(playback.site, job))
    assert len(outlook)
    assert ((outlook["low"] >= 0) & (outlook["low"] <= outlook["forecast"])).all()
    assert (outlook["forecast"] <= outlook["high"]).all()
    assert messages
    for message in messages[-20:]:
        jsonschema.validate(json.loads(message.value), schemas()[message.topic])


def test_changing_the_data_from_some_moment_on_changes_no_forecast_issued_until_then(job):
    playback = playback_of(job)
    # A shift's actual needs a whole shift after the cut.
    every = 10 if JOBS[job].row_span else 2
    first, _, cut, _ = playback.origins(job, int(playback.steps()[0]))[-4 * every :: every].tolist()

    def later(text):
        return datetime.fromisoformat(text).timestamp() >= cut

    def changed(kind, record):
        if kind == "volumes" and later(record["time"]):
            return record | {"volume": 3 * record["volume"] + 50}
        if kind == "moves" and later(record["time"]):
            return record | {"vehicle": "only", "quay_crane": record.get("quay_crane") and "only", "call": None}
        if kind == "calls" and record.get("departure") and later(record["departure"]):
            return record | {"departure": "2025-03-20T00:00:00Z"}
        if kind == "throughput" and later(f"{record['month'][:7]}-02T00:00Z"):
            return record | {"teu": 2 * record["teu"]}
        return record

    records = {kind: [changed(kind, row) for row in rows] for kind, rows in simulated(JOBS[job].kinds[0]).items()}
    honest, tampered = (backtest(run, job, first, every) for run in (playback, playback_of(job, records)))
    issued = [rows.loc[rows["origin"] <= cut, ["origin", *POINTS]] for rows in (honest, tampered)]
    assert cut in set(issued[0]["origin"])
    pd.testing.assert_frame_equal(*issued)
    assert not honest["actual"].equals(tampered["actual"])
