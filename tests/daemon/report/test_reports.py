import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quaycast.daemon.offline.backtest_files import BacktestFiles
from quaycast.daemon.offline.backtest_warnings import BacktestWarnings
from quaycast.daemon.report.axes import number_ticks, time_ticks
from quaycast.daemon.report.backtest import render_report
from quaycast.daemon.report.forecast import render_forecast
from quaycast.operators.core.periods import Calendar
from quaycast.operators.jobs.catalogue import JOBS

from tests.daemon.report.support import PERIODS, backtested, forecasts, scored

MARKUP = '"><script>alert(1)</script>{{ 7 * 7 }}'


def plots(page):
    """By title. Each must be well-formed, with nothing drawn outside it."""
    found = {}
    for text in re.findall(r"<svg.*?</svg>", page, re.DOTALL):
        plot = ElementTree.fromstring(text)
        outlines = " ".join(path.get("d") for path in plot.iter("path"))
        assert not re.search("nan|inf", outlines)
        assert all(0 <= float(number) <= 380 for number in re.findall(r"-?[\d.]+", outlines))
        found[plot.get("aria-label")] = plot
    return found


def points(plot, style):
    (line,) = (path for path in plot.iter("path") if path.get("class") == f"line {style}")
    return np.array(line.get("d")[1:].split(), float).reshape(-1, 2)


def words(page):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL).split())


def test_the_report_gives_the_scores_and_draws_them_to_scale():
    page = render_report(*scored({"volumes": forecasts()}))
    assert "WAPE 10.00% baseline (last week) 25.00% Against the baseline 60.0% less error" in words(page)
    drawn = plots(page)
    by_lead = drawn["WAPE, beside the baseline's"]
    floor = max(float(path.get("d").split()[1].split("H")[0]) for path in by_lead.findall("path[@class='grid']"))
    ours, naive = (floor - points(by_lead, style)[:, 1] for style in ("forecast", "baseline"))
    assert ours / naive == pytest.approx([0.4] * 3, abs=0.01)
    assert len(drawn["Reliability of warning probabilities"].findall("circle")) == 4
    assert {"Outcomes inside the 80% interval", "a", "b"} < drawn.keys()
    assert len(points(drawn["a"], "actual")) == 32


def test_every_job_has_a_section_and_names_stay_text():
    page = render_report(*backtested(names=[MARKUP, "b"]))
    assert re.findall(r'<section id="(\w+)"', page) == list(JOBS)
    assert {MARKUP, "Forecast stay against the real one"} < plots(page).keys()
    assert not re.search(r"<script|https?:|src=|@import|url\(", page)


@pytest.mark.parametrize("shape", [{"origins": 1, "leads": 1, "names": ["a"]}, {"level": 0.0}, {"level": 1e12}])
def test_odd_backtests_are_drawn_too(shape):
    page = render_report(*backtested(**shape))
    assert "a" in plots(page)
    assert not re.search(r"\b(nan|None|inf)\b", words(page))


def test_unknown_outcomes_and_baselines_leave_gaps():
    rows = forecasts()
    assert "nothing to score" in render_report(*scored({"volumes": rows.assign(actual=np.nan)}))
    rows = rows.assign(baseline=np.nan, actual=rows["actual"].mask(rows["instant"] == rows["instant"].min() + 5 * 3600))
    page = render_report(*scored({"volumes": rows}))
    assert len(plots(page)["a"].findall("path[@class='line actual']")) == 2
    assert "Against the baseline" not in page


def test_ten_thousand_nodes_make_no_larger_a_report():
    rows = forecasts(names=[f"n{number}" for number in range(10_000)], origins=2, leads=2)
    jobs, scores = scored({"volumes": rows.head(4)})
    scores["volumes"]["by_series"] = dict.fromkeys(rows["series"], scores["volumes"]["by_series"]["n0"])
    rows.loc[rows["series"] == "n9876", "actual"] *= 2
    page = render_report(jobs | {"volumes": rows}, scores)
    assert "The 12 largest of 10,000 nodes" in page
    assert "n9876" in plots(page)
    assert len(page) < 50_000


def test_backtests_of_two_sites_are_told_apart(tmp_path):
    files, rows = BacktestFiles(), forecasts()
    for site in ("north", "south"):
        files.add("volumes", rows.assign(site=site, time=rows["instant"], origin=rows["instant"]), Calendar("UTC"))
    files.write(tmp_path, BacktestWarnings())
    assert {"north: a", "south: a"} < plots((tmp_path / "report.html").read_text()).keys()


def test_a_forecast_follows_its_history():
    jobs = {}
    for job in PERIODS:
        rows = forecasts(job, [MARKUP], origins=1, leads=12)
        history = rows.loc[
            rows["lead"] <= (0 if job == "berth" else 8), ["site", "series", "time", "instant", "actual"]
        ]
        jobs[job] = history, rows.loc[rows["lead"] > 8].drop(columns=["actual", "threshold"], errors="ignore")
    page = render_forecast(jobs)
    past, future = (points(plots(page)[MARKUP], style) for style in ("actual", "forecast"))
    assert (len(past), len(future)) == (8, 4)
    assert past[:, 0].max() < future[:, 0].min()
    assert "440 h 360 to 520 h" in words(page)
    assert "<script" not in page


def test_a_forecast_starts_with_its_overloads_against_stated_capacities():
    rows = forecasts(names=["large", MARKUP], origins=1, leads=8).drop(columns="actual")
    rows["capacity"] = rows["threshold"].where(rows["series"] == MARKUP)
    page = render_forecast({"volumes": (rows.head(0), rows)})
    assert re.findall(r"Thu 1 Jan (\S+) 2&nbsp;h 440 350 80%", words(page)) == ["02:00", "06:00"]
    drawn = plots(page)
    assert list(drawn) == [MARKUP, "large"]
    assert len(points(drawn[MARKUP], "threshold")) == len(points(drawn["large"], "baseline dashed")) == 8
    assert "<script" not in page
    assert "No stated capacity" in render_forecast({"volumes": (rows.head(0), rows.assign(warned=False))})


def test_totals_are_not_called_hourly():
    rows = forecasts(names=["a"], origins=1).drop(columns="actual")
    totals = rows.assign(name="day", period="day"), rows.assign(name="night", period="shift")
    by_day, by_shift = (render_forecast({"volumes": (rows.head(0), each)}) for each in totals)
    assert "each day&#39;s total" in by_day
    assert "(270 to 390), 1 Jan 2026." in by_day
    assert "each shift&#39;s total" in by_shift


@given(st.floats(0, 1e15))
def test_number_ticks_are_few_and_span_the_values(most):
    ticks = number_ticks(0, most)
    assert 2 <= len(ticks) <= 7
    assert ticks[0][0] == 0
    assert ticks[-1][0] >= most * (1 - 1e-9)


@given(st.integers(0, 2 * 10**9), st.integers(0, 2 * 10**9))
def test_time_ticks_are_few_and_inside_the_span(first, length):
    ticks = time_ticks(first, first + length)
    assert len(ticks) <= 6
    assert all(first <= at <= first + length for at, _ in ticks)
