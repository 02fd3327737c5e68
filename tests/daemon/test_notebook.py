import warnings
from datetime import UTC, date, datetime

import pandas as pd
import pytest
from quaycast.daemon.notebook import DataWarning, UserError, backtest, forecast
from quaycast.daemon.simulator.parcels import simulate_parcels

QUICK = {"model": "blend", "horizon": 2}
ZONE = "Asia/Seoul"
HALVES = pd.to_timedelta(["0min", "30min"])

pytestmark = pytest.mark.filterwarnings("error::quaycast.daemon.notebook.DataWarning")


@pytest.fixture
def history():
    rows = pd.DataFrame(simulate_parcels(5, datetime(2025, 3, 1, tzinfo=UTC), 8, 4)["volumes"])
    return rows.assign(time=pd.to_datetime(rows["time"]).dt.tz_localize(None))


def test_a_frame_gives_forecasts_with_local_times_and_is_left_as_it_was(history):
    original = history.copy()
    rows = forecast(history, timezone=ZONE, **QUICK)
    assert list(rows)[:9] == ["job", "site", "series", "origin", "time", "lead", "forecast", "low", "high"]
    assert list(rows["time"].unique()) == list(pd.date_range("2025-03-09", periods=2, freq="h", tz=ZONE))
    assert str(rows["time"].dt.tz) == ZONE
    assert set(rows["series"]) == set(history["node"])
    pd.testing.assert_frame_equal(history, original)


def test_every_shape_of_one_history_gives_the_same_forecasts(history, tmp_path):
    history.to_csv(path := tmp_path / "volumes.csv", index=False)
    shapes = [
        path,
        history.pivot(index="time", columns="node", values="volume"),
        pd.concat(history.assign(time=history["time"] + part, volume=history["volume"] / 2) for part in HALVES),
        history.set_index(["node", "time"]),
        history.set_axis(["unique_id", "ds", "y"], axis=1),
        history.astype({"node": "category", "volume": "Int64"}),
        history.assign(time=history["time"].dt.tz_localize(ZONE).dt.tz_convert("UTC")),
    ]
    expected = forecast(history, timezone=ZONE, **QUICK)
    warnings.filterwarnings("ignore", ".*(summed to hours|counts hours)")
    for shape in shapes:
        pd.testing.assert_frame_equal(forecast(shape, timezone=ZONE, **QUICK), expected)
    renamed = history.rename(columns={"node": "Shed"})
    pd.testing.assert_frame_equal(forecast(renamed, columns={"node": "Shed"}, timezone=ZONE, **QUICK), expected)


def test_sites_in_two_zones_give_utc(history, tmp_path):
    sites = pd.DataFrame({"site": ["east", "west"], "timezone": [ZONE, "America/Lima"]})
    rows = forecast(sites, history.assign(site="east"), history.assign(site="west"), **QUICK)
    origins = rows.groupby("site")["origin"].first().astype(str).to_dict()
    assert origins == {"east": "2025-03-08 15:00:00+00:00", "west": "2025-03-09 05:00:00+00:00"}


def test_a_backtest_says_at_an_origin_what_a_forecast_from_there_says(history):
    result = backtest(history, since=date(2025, 3, 8), every=12, **QUICK)
    noon = result.forecasts.query("origin.dt.hour == 12").sort_values(["series", "lead"])
    ahead = forecast(history.query("time < '2025-03-08 12:00'"), **QUICK)
    figures = ["series", "time", "forecast", "low", "high"]
    assert noon[figures].to_numpy().tolist() == ahead[figures].to_numpy().tolist()
    errors = (result.forecasts["forecast"] - result.forecasts["actual"]).abs()
    assert result.scores["volumes"]["mae"] == pytest.approx(errors.mean(), abs=1e-3)
    assert set(result.forecasts["baseline_name"]) == {result.scores["volumes"]["baseline"]["name"]}


def test_rows_left_out_are_a_warning(history):
    history.loc[4, "volume"] = -1
    with pytest.warns(DataWarning, match="DataFrame 1, line 5: `volume`") as caught:
        assert len(forecast(history, **QUICK))
    assert caught[0].filename == __file__


def test_mistakes_name_their_cause(history):
    with pytest.raises(UserError, match="lacks `volume`"):
        forecast(history.drop(columns="volume"))
    with pytest.raises(UserError, match="no rows of data"):
        forecast(history.head(0))
    with pytest.raises(UserError, match="from 1 up"):
        forecast(history, horizon=0)
    with pytest.raises(UserError, match="at least 1"):
        backtest(history, since="2025-03-08", every=0)
    with pytest.raises(TypeError, match="no option 'zone'"):
        forecast(history, zone=ZONE)
    with pytest.raises(TypeError, match="DataFrames or paths"):
        forecast([history])


def test_a_backtest_scores_each_kind_of_warning_by_warning():
    times = pd.date_range("2025-03-01", periods=10 * 24, freq="h")
    # Three hours over the capacity each morning, but for the last.
    volume = 100 + 200 * (times.hour.isin([7, 8, 9]) & (times.day < 10))
    data = (
        pd.DataFrame({"node": "hub", "time": times, "volume": volume}),
        pd.DataFrame({"node": ["hub"], "capacity": 200}),
    )
    scores = backtest(*data, since="2025-03-07", horizon=6, every=6, model="blend", timezone=ZONE).scores["volumes"]
    counts = {"warnings": 4, "precision": 0.75, "alerts": 4, "alert_precision": 0.75, "incidents": 3, "recall": 1}
    assert scores["warnings_by_kind"] == {"load-capacity": counts | {"lead_hours": 1}}
    assert sum(lead["hit"] for lead in scores["warnings"].values()) == 9
