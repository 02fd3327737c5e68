import warnings

import numpy as np
import pandas as pd
import pytest
from quaycast import DataWarning, UserError, backtest, forecast


def volumes(step, days, hours=range(24)):
    times = pd.date_range("2025-03-03", periods=pd.Timedelta(days=days) // pd.Timedelta(step), freq=step)
    times = times[times.hour.isin(hours)]
    rng, texts = np.random.default_rng(0), times.strftime("%Y-%m-%d" if step == "1D" else "%Y-%m-%dT%H:%M")
    return pd.concat(
        pd.DataFrame({"node": node, "time": texts, "volume": rng.poisson(500, len(times))}) for node in "ab"
    )


def test_a_bare_horizon_counts_hours_until_a_period_is_stated():
    with pytest.warns(DataWarning, match="covers 1 day. For days, write --horizon 30d"):
        assert len(forecast(volumes("1D", 28), horizon=30)) == 2
    assert forecast(volumes("1D", 28), horizon="30d")["lead"].tolist()[:30] == list(range(1, 720, 24))
    assert forecast(volumes("1D", 28), period="1d", horizon=30)["lead"].tolist()[:30] == list(range(1, 31))
    assert len(forecast(volumes("1D", 28), period="1d", by="week")) == 8


def test_short_rows_are_summed_to_hours_with_a_note_or_forecast_as_they_are():
    with pytest.warns(DataWarning, match="--period 10min"):
        assert forecast(volumes("10min", 4))["mean"].mean() == pytest.approx(3000, rel=0.03)
    ahead = forecast(volumes("10min", 4), period="10min", horizon="2h")
    assert (len(ahead), ahead["mean"].mean()) == (24, pytest.approx(500, rel=0.03))


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        ("1h", {"period": "10min"}, "1 hour apart.*--period 1h"),
        ("15min", {"period": "10min"}, "--period 15min"),
        ("1D", {"period": "1h"}, "--period 1d"),
        ("1h", {"period": "2h"}, "not one of"),
        ("1h", {"horizon": "14w"}, "at most 13 weeks"),
        ("1D", {"horizon": "54w"}, "too far"),
        ("1h", {"horizon": "soon"}, "--horizon soon"),
        ("1h", {"horizon": 0}, "--horizon 0"),
        ("1h", {"by": "week"}, "no whole week"),
        ("1h", {"period": "1d", "by": "shift"}, "shorter"),
    ],
)
def test_what_does_not_fit_is_refused(step, options, message):
    with pytest.raises(UserError, match=message):
        forecast(volumes(step, 7), **options)


def test_a_backtest_of_short_periods_knows_each_as_it_ends():
    rows = volumes("15min", 5)
    result = backtest(rows, period="15min", since="2025-03-07T09:15", horizon=2, every="3h").forecasts
    assert result["origin"].dt.strftime("%H:%M").unique().tolist() == ["09:15", "12:15", "15:15", "18:15", "21:15"]
    recorded = rows.set_index(["node", "time"])["volume"]
    keys = zip(result["series"], result["time"].dt.strftime("%Y-%m-%dT%H:%M"), strict=True)
    assert result["actual"].tolist() == [recorded[key] for key in keys]
    with pytest.raises(UserError, match="no whole number"):
        backtest(rows, period="15min", since="2025-03-07", every="20min")


@pytest.mark.parametrize(("by", "days"), [("day", 1), ("week", 7)])
def test_totals_are_scored_where_only_closed_hours_are_absent(by, days):
    rows = volumes("1h", 28, range(6, 22))
    rows = rows.loc[(rows["node"] != "b") | (rows["time"] != "2025-03-24T10:00")]
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        result = backtest(rows, since="2025-03-24", horizon="1w", every="1w", by=by, model="blend")
    first = result.forecasts.query("lead == 1").set_index("series")
    own = rows.query("node == 'a' and time >= '2025-03-24'")["volume"].to_numpy()
    assert first["actual"].tolist() == pytest.approx([own[: 16 * days].sum(), np.nan], nan_ok=True)
    assert first["baseline"].tolist() == pytest.approx([8000 * days] * 2, rel=0.03)
    assert result.scores["volumes"]["wape"] < 3


def test_a_stride_longer_than_the_window_loses_no_actual():
    result = backtest(volumes("1h", 110), since="2025-03-10", horizon=24, every="15w", model="naive")
    assert result.scores["volumes"]["count"] == 48
