"""A forecast depends on what was known at its origin, and not on how or when that arrived."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
from quaycast.daemon.offline.backtest import backtest
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.operators.core.settings import SiteSettings


def test_changing_the_data_from_an_hour_on_changes_no_forecast_issued_up_to_it():
    records = simulate_parcels(0, datetime(2025, 3, 3, tzinfo=UTC), 9, nodes=6)
    turn = datetime(2025, 3, 11, 6, tzinfo=UTC)
    known = [one for one in records["volumes"] if one["time"] < turn.isoformat()]
    later = [one | {"volume": 3 * one["volume"] + 0.5} for one in records["volumes"][len(known) :]]
    settings, runs = SiteSettings(absent="zero", models={"volumes": "boosted"}), []
    for volumes in (records["volumes"], [*known, *later, later[0] | {"node": "another"}]):
        playback = Playback(
            "test", record_rows(records | {"volumes": volumes}, "test").sites["test"], settings, ["volumes"]
        )
        runs.append(backtest(playback, "volumes", int(turn.timestamp()) - 36 * 3600, every=12).drop(columns="actual"))
    before = [rows[rows["origin"] <= turn.timestamp()] for rows in runs]
    assert before[0]["model"].nunique() > 1
    pd.testing.assert_frame_equal(*before, check_exact=True)
    assert runs[1]["forecast"].sum() > runs[0]["forecast"].sum()


def test_sixty_days_at_once_train_and_forecast_what_thirty_and_a_stream_do(network):
    whole, streamed = network(), network()
    values = whole.counts(60, nodes=3)
    streamed.load(values[:720])
    for first in range(720, len(values), 60):
        streamed.load(values[first : first + 60], first).publish()
    pd.testing.assert_frame_equal(streamed.forecasts(), whole.load(values).forecasts(), check_exact=True)
    ours, theirs = (site.job("volumes").training_set("volumes").history for site in (streamed, whole))
    assert ours.start == theirs.start
    assert np.array_equal(ours.values, theirs.values, equal_nan=True)


def test_a_restart_keeps_points_bounds_and_open_warnings(network):
    site = network()
    site.send("capacities", [{"node": "n0", "capacity": 310}])
    site.load(site.counts(4.2)).publish()
    forecasts, warnings = site.forecasts(), site.site.open_warnings()
    assert "alert" in {warning.severity for warning in warnings}
    site.restart()
    assert not site.publish()
    assert site.site.open_warnings() == warnings
    pd.testing.assert_frame_equal(site.forecasts(), forecasts, check_exact=True)


def test_an_event_announced_afterwards_recalibrates_the_days_that_it_covers(network):
    site = network()
    values = site.counts(9)
    values[6 * 24 : 7 * 24] *= 2
    site.load(values).publish()
    site.send("events", [{"name": "sale", "from": site.at(6 * 24), "to": site.at(7 * 24)}])
    forecasts = site.forecasts()
    site.restart()
    pd.testing.assert_frame_equal(site.forecasts(), forecasts, check_exact=True)
