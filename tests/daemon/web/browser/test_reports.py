"""The reports, opened from their files."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from quaycast.daemon.offline.about import About
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.daemon.report.backtest import render_report
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.daemon.simulator.port import simulate_port
from quaycast.daemon.simulator.terminal import simulate_terminal
from quaycast.operators.core.periods import HOUR
from quaycast.operators.core.settings import SiteSettings

from tests.daemon.report.support import PERIODS, backtested, forecasts, scored
from tests.daemon.web.browser.looking import check_looks, open_file, rows, run, saved, visit
from tests.daemon.web.support import MARKUP
from tests.support.deployment import http_get

pytestmark = pytest.mark.xdist_group("chromium")

NAME = MARKUP.replace("\n", "")
START = datetime(2025, 3, 1, tzinfo=UTC)


@pytest.fixture
def forecast(tab, tmp_path, monkeypatch):
    """Opens the page of `quaycast forecast`, and gives its CSV."""
    monkeypatch.chdir(tmp_path)
    Path("quaycast.toml").write_text("[defaults]\ntraining = false\nvolumes = { rate_per_person = 25 }\n")

    def forecast(line, **files):
        for name, records in files.items():
            pd.DataFrame(records).to_csv(f"{name}.csv", index=False)
        run(monkeypatch, "forecast", *line.split(), "--config=quaycast.toml", "--out=next.csv", "--out=next.html")
        tab.goto("about:blank")
        open_file(tab, "next.html")
        return pd.read_csv("next.csv")

    return forecast


@pytest.fixture
def backtest(tab, tmp_path):
    def backtest(jobs, scores):
        text = render_report(jobs, scores, {"test": "Europe/London"}, About(["volumes.csv: 9 rows."], [NAME]))
        (file := tmp_path / "report.html").write_text(text, "utf-8")
        tab.goto("about:blank")
        open_file(tab, file)

    return backtest


def test_a_report_by_day_has_its_overloads_history_last_year_scenario_and_roster(tab, forecast):
    days = pd.date_range("2024-01-01", "2025-02-28")
    earlier = pd.DataFrame(
        {"node": "hub-1", "time": days.strftime("%Y-%m-%d"), "volume": 5000 + np.arange(len(days)) % 50}
    )
    hours = pd.DataFrame(simulate_parcels(5, START, 9, 4)["volumes"]).assign(time=lambda rows: rows["time"].str[:16])
    table = forecast(
        "hours.csv days.csv capacities.csv groups.csv --scenario sale.csv --by day --horizon 14d --explain",
        hours=hours,
        days=earlier,
        capacities=[{"node": "hub-1", "capacity": 1.05 * hours.query("node == 'hub-1'")["volume"].max()}],
        groups=[{"node": node, "group": "hubs"} for node in ("hub-1", "hub-2")],
        sale=[{"name": "sale", "from": "2025-03-12", "to": "2025-03-12", "node": "hub-1", "factor": 5}],
    ).query("series == 'hub-1'")
    expect(tab.locator(".warning").first).to_contain_text(re.compile("hub-1 over capacity.*Wed 12 Mar"))
    assert "appears" in {row["Change"] for row in rows(tab, "changed warnings of volumes at default")}
    assert rows(tab, "groups of default")[0]["Nodes"] == "2"
    expect(tab.locator(".about")).to_contain_text(re.compile("hours.csv.*sale.csv.*Times are in UTC"))
    check_looks(tab, is_audited=False)

    visit(tab, "hub-1", job="volumes", series="hub-1")
    drawn = saved(tab, "hub-1 by day, with its history").set_index("time")
    coming = drawn.dropna(subset="forecast")
    for name in ("forecast", "low", "high", "base", "difference", "overload_probability"):
        assert coming[name].tolist() == table[name].tolist()
    assert coming["part:event"].tolist() == table["event"].tolist()
    assert coming["last_year"].iloc[0] == earlier.set_index("time")["volume"]["2024-03-11"]
    assert drawn["actual"]["2025-03-09T00:00:00+00:00"] == hours.query("node == 'hub-1'")["volume"].tail(24).sum()
    assert "Event" in {row["Cause"] for row in rows(tab, "reasons for hub-1")}
    check_looks(tab, is_audited=False)

    table = forecast("hours.csv capacities.csv sale.csv --by shift --horizon 4d")
    expect(tab.locator(".warning").first).to_contain_text("hub-1 over capacity")
    assert table.query("series == 'hub-1'")["overload_probability"].max() > 0.5

    table = forecast("hours.csv --roster").query("series == 'hub-1'")
    visit(tab, "hub-1", job="volumes", series="hub-1")
    assert [int(row["People"]) for row in rows(tab, "roster of hub-1")] == table["people"].tolist()
    assert all(url.startswith(("file:", "blob:")) for url in tab.requested)


def test_the_terminals_and_the_ports_reports_give_classes_departures_and_years(tab, forecast):
    records = simulate_terminal(3, START, 2, quay_cranes=6)
    moves, cut = pd.DataFrame(records["moves"]), "2025-03-02T12:00"
    calls = pd.DataFrame(records["calls"]).drop_duplicates("call", keep="last")
    calls = calls.assign(**{name: calls[name].where(calls[name] < cut) for name in ("arrival", "departure")})
    table = forecast("moves.csv calls.csv", moves=moves[moves["time"] < cut], calls=calls)
    assert tab.locator(".windows b").all_inner_texts()[:6] == table.query("series == 'quay.nodes'")["class"].tolist()
    leaves = saved(tab, "calls of default").set_index("call")["departure"]
    assert leaves.to_dict() == table.dropna(subset="departure").set_index("series")["departure"].to_dict()

    table = forecast("teu.csv --model naive", teu=simulate_port(3, START, months=30)["throughput"])
    total = next(row for row in rows(tab, "years ahead of default") if row["Flow"] == "total")
    assert total["Year ahead"].startswith(f"{pd.Timestamp(table['time'][0]):%b %Y} to")
    assert float(total["TEU"].replace(",", "")) == pytest.approx(
        table.query("series == 'total'")["forecast"].sum(), 0.02
    )


def test_a_backtest_leads_with_where_it_loses_and_has_every_lead(tab, backtest):
    issued = forecasts(names=["n2", "n10", NAME], leads=24)
    issued.loc[issued["series"] == "n10", "forecast"] *= 1.5
    backtest(*scored({"volumes": issued}))
    expect(tab.locator(".tiles").first).to_contain_text(re.compile(r"baseline \(last week\) 25.0%.*1 of 3nodes"))
    expect(tab.locator("h3:text('lose most') + .plots figcaption b")).to_have_text("n10")
    lines = rows(tab, "scores, Node volumes")
    assert [(line["Node"], line["WAPE"], line["Error saved"]) for line in lines[:1]] == [
        ("n10", "65.0%", "\u2212160.0%")
    ]
    assert len(rows(tab, "warnings by lead, Node volumes")) == 24
    tab.get_by_role("button", name="Node", exact=True).click()
    expect(tab.get_by_role("group", name="scores, Node volumes").locator("a")).to_have_text([NAME, "n2", "n10"])

    heights = []
    for style in ("forecast", "baseline"):
        outline = tab.get_by_role("img", name="Error by lead").locator(f".line.{style}").get_attribute("d")
        heights.append(1000 - float(outline.split()[1]))
    assert heights[0] / heights[1] == pytest.approx((10 + 10 + 65) / 3 / 25, abs=0.01)
    expect(tab.locator(".notes")).to_contain_text(NAME)
    check_looks(tab)


def test_odd_backtests_are_drawn_too(tab, backtest):
    for shape in ({}, {"origins": 1, "leads": 1, "names": ["a"]}, {"level": 0.0}, {"level": 1e12}):
        backtest(*backtested(**shape))
        expect(tab.locator("section .tiles")).to_have_count(len(PERIODS))
        assert not re.search(r"NaN|undefined|Infinity", tab.inner_html("#view"))
    issued = forecasts()
    backtest(*scored({"volumes": issued.assign(actual=np.nan)}))
    expect(tab.locator(".volumes")).to_contain_text("nothing to score")
    actual = issued["actual"].mask(issued["instant"] == issued["instant"].min() + 5 * HOUR)
    backtest(*scored({"volumes": issued.assign(baseline=np.nan, actual=actual)}))
    assert "Against the baseline" not in tab.inner_text(".tiles")
    visit(tab, "a", site="test", job="volumes", series="a")
    assert tab.locator("path.actual").get_attribute("d").count("M") == 2


@pytest.mark.slow
def test_on_the_sorting_network_every_card_chart_table_answer_and_row_agrees(tab, page, forecast, real_data):
    """The site runs through its last day hour by hour, so that its warnings were raised from earlier forecasts."""
    recorded = pd.read_csv(real_data / "sorting-network/hourly.csv")
    times = pd.to_datetime(recorded["Date"]) + pd.to_timedelta(recorded["Hour"], "h")
    hours = pd.DataFrame({"node": recorded["Center"], "time": times.astype(str), "volume": recorded["Quantity"]})
    capacities = hours[times >= "2023-11-15"].groupby("node")["volume"].quantile(0.93).round().rename("capacity")
    records = {"volumes": hours.to_dict("records"), "capacities": capacities.reset_index().to_dict("records")}
    settings = SiteSettings(timezone="Asia/Shanghai", absent="zero", training=False)
    playback = Playback("default", record_rows(records, "default").sites["default"], settings)
    for step in playback.steps()[-24:].tolist():
        playback.publish(step)
    page.show(playback.site, step)
    line = "hours.csv capacities.csv --timezone Asia/Shanghai --absent zero"
    table = forecast(line, hours=hours, capacities=capacities.reset_index())

    def answer(route, **query):
        return json.loads(http_get(f"{page.url}api/{route}?{urlencode(query | {'site': 'default'})}")[1])

    told = {warning.key: warning.expected_peak for warning in playback.site.open_warnings()}
    warnings = answer("warnings")["warnings"]
    assert sum(told[warning["key"]] != warning["expected_peak"] for warning in warnings) > 10
    for warning in warnings:
        own = table[
            (table["series"] == warning["subject"]) & table["time"].between(warning["from"], warning["to"], "left")
        ]
        assert (warning["expected_peak"], warning["probability"]) == (own["forecast"].max(), own["probability"].max())
    figures = ["forecast", "low", "high", "capacity", "probability"]
    for node, own in table.groupby("series"):
        curve, series = answer("forecast", series=node), answer("series", series=node)["tables"]["periods"]
        assert all(curve[name] == series[name] == own[name].tolist() for name in figures)

    for url in (tab.url, page.url):
        tab.goto(url)
        expect(tab.locator(".warning")).to_have_count(6)
        for address in tab.locator(".headline a").evaluate_all("links => links.map(link => link.hash)"):
            tab.evaluate("hash => { location.hash = hash }", address)
            node = re.search(r"series=(\w+)", address)[1]
            expect(tab.locator("h2").first).to_have_text(node)
            own, card = table[table["series"] == node], tab.locator(".warning").first.inner_text()
            drawn = saved(tab, f"{node} by hour, with its history").dropna(subset="forecast")
            assert drawn["forecast"].tolist() == own["forecast"].tolist()
            shown = rows(tab, f"{node} by hour")
            assert [row["Forecast"] for row in shown] == [f"{value:,.0f}" for value in own["forecast"]]
            peak, at = re.search(r"([\d,]+) expected at (\d\d:\d\d)", card).groups()
            assert any(row["From"].endswith(at) and row["Forecast"] == peak for row in shown)
            assert re.search(r">?\d+%", card)[0] in {row["Chance to reach it"] for row in shown}
            assert f"{own['forecast'].max():,.0f}" in tab.locator(".callout").all_inner_texts()
        visit(tab, "Node volumes", job="volumes")
        listed, highest = (
            saved(tab, "nodes of default").set_index("name"),
            table.groupby("series").max(numeric_only=True),
        )
        assert listed["peak"].to_dict() == highest["forecast"].to_dict()
        assert listed["probability"].to_dict() == highest["probability"].to_dict()
        visit(tab, "Warnings", view="warnings")
        for card in saved(tab, "warnings").itertuples():
            assert ("over capacity" in card.what) == (card.expected_peak > card.threshold)
