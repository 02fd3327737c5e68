"""The status page, in Chromium."""

import json
import re
import subprocess

import pytest
from playwright.sync_api import expect
from quaycast.daemon.settings import Settings
from quaycast.daemon.web.local import serve_sites
from quaycast.operators.core.periods import DAY, HOUR
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.jobs.catalogue import JOBS

from tests.daemon.web.browser.looking import check_looks, rows, saved, visit
from tests.daemon.web.support import MARKUP, Partition, overloaded, peaking
from tests.support.deployment import QUAYCAST
from tests.support.outages import outages
from tests.support.sites import NOW, T0, Bench, volumes
from tests.support.toy_job import TOY

pytestmark = pytest.mark.xdist_group("chromium")

NAME = MARKUP.replace("\n", "")


def test_every_view_is_drawn_from_this_server_alone_and_suits_every_reader(tab, page, simulated):
    sites, now = simulated
    for site in sites:
        page.show(site, now)
    # A live page is redrawn less often, which leaves the audits more of the processor.
    page.mode = "live"
    tab.goto(page.url)
    expect(tab.locator("h2")).to_have_text(
        [
            "Needs action",
            "Node volumes · parcels",
            "Time at berth · terminal",
            "Terminal workload · terminal",
            "Handling complexity · terminal",
            "Equipment load · terminal",
            "Monthly throughput · port",
        ]
    )
    networks = sites[1].runners["complexity"].running.job.view()["networks"]
    assert tab.locator(".graph circle").count() == sum(network["nodes"] for network in networks.values()) > 0
    expect(tab.locator(".why")).to_contain_text([" ".join(network["drivers"]) for network in networks.values()])
    assert tab.locator(".volumes path.band").first.bounding_box()["width"] > 100
    assert len(rows(tab, "route change of parcels")) > 1
    check_looks(tab)

    call = sites[1].runners["berth"].running.job.view()["calls"][0]
    tab.locator(".stay", has_text=call["vessel"]).first.click()
    expect(tab.locator(".tiles")).to_contain_text(re.compile(f"Leaves[^,]+, {call['departure'][11:16]}"))
    check_looks(tab)
    visit(tab, "hub-1", site="parcels", job="volumes", series="hub-1")
    check_looks(tab)
    for heading, query in (
        ("Warnings", {"view": "warnings"}),
        ("Accuracy", {"view": "accuracy"}),
        ("Sites", {"view": "health"}),
        ("Node volumes", {"job": "volumes"}),
        ("Handling complexity", {"job": "complexity"}),
        ("total", {"site": "port", "job": "throughput", "series": "total"}),
    ):
        visit(tab, heading, **query)
        check_looks(tab, is_audited=heading == "Warnings")
    assert all(url.startswith(page.url) for url in tab.requested)

    tab.get_by_label("Site", exact=True).select_option("port")
    expect(tab.locator("h2")).to_have_text(["Monthly throughput · port"])

    page.show(sites[1], now + 8 * HOUR)
    visit(tab, "Handling complexity", site="terminal", job="complexity")
    expect(tab.locator("#troubles")).to_contain_text("Handling complexity")
    expect(tab.locator(".pair .old")).to_have_text(["No coming window is forecast."] * 2)


def test_it_follows_the_site_in_the_sites_time_and_says_when_its_data_is_old(tab, page):
    partition = overloaded(["hub", *(f"depot-{number}" for number in range(8))], timezone="Asia/Shanghai")
    site = partition.state.sites["test"]
    page.show(site, NOW)
    tab.goto(page.url)
    expect(tab.locator(".warning")).to_contain_text(re.compile("hub over capacity.*In 12 h: Thu 1 Jan, 20:00 to 21:00"))
    expect(tab.locator(".further")).to_contain_text("Also: In 36 h")
    expect(tab).to_have_title("(2) quaycast · simulated")
    tab.locator(".volumes svg").first.hover(position={"x": 40, "y": 40})
    expect(tab.locator("#readout")).to_have_text(re.compile(r"^Tue 30 Dec, \d\d:00: 10\d happened$"))
    tab.get_by_role("button", name="Table of hub").click()
    tab.locator(".headline a").click()
    expect(tab.locator("h2").first).to_have_text("hub")

    partition.send("capacities", [{"node": "hub", "capacity": 900}])
    partition.settle()
    page.show(site, NOW + HOUR)
    expect(tab.locator("#view")).to_contain_text("The warning at this address is no longer open")
    tab.go_back()
    expect(tab.locator(".calm")).to_be_visible()
    assert rows(tab, "hub, test")[-1]["Capacity"] == "900"

    # Monthly data is current for months, and the feed is not yet stale.
    partition.send("throughput", [{"month": f"2025-{month:02}", "teu": 1000} for month in range(1, 13)])
    partition.settle()
    page.show(site, NOW + 8 * HOUR)
    expect(tab.locator("#troubles")).to_have_text(
        re.compile(r"^Node volumes: old data, up to Thu 1 Jan, 08:00, 8 h ago")
    )
    expect(tab.locator(".action")).to_contain_text("There is no all-clear")
    page.show(site, NOW + 30 * DAY)
    expect(tab.locator("#troubles")).to_contain_text("The feed is stale")


def test_everything_at_every_site_can_be_found_by_keyboard(tab, page):
    nodes = ["depot-1", "depot-10", "depot-2", "Zürich", *(f"n{number}" for number in range(300))]
    partition = Partition()
    partition.send("volumes", peaking(nodes, days=3), site="z")
    partition.send("capacities", [{"node": node, "capacity": 300} for node in nodes[4:]], site="z")
    for site in "abcd":
        partition.send("volumes", peaking(["hub"], days=3), site=site)
    partition.settle()
    for site in partition.state.sites.values():
        page.show(site, NOW)
    tab.goto(page.url)
    expect(tab.locator(".action")).to_contain_text("300 nodes may reach capacity at z")
    assert [row["Site"] for row in rows(tab, "sites")] == [*"zabcd"]

    tab.keyboard.press("Tab")
    tab.keyboard.press("Tab")
    tab.keyboard.type("DEPOT")
    expect(tab.locator("h2").first).to_contain_text("DEPOT")
    assert [row["Name"] for row in rows(tab, "names found")] == ["depot-1", "depot-2", "depot-10"]
    for typed, name in (("depot-1", "depot-1"), ("zurich", "Zürich"), ("n299", "n299")):
        tab.get_by_role("searchbox").fill(typed)
        tab.keyboard.press("Enter")
        expect(tab.locator("h2").first).to_have_text(name)
    tab.reload()
    expect(tab.locator(".tiles")).to_contain_text("Capacity 300")

    visit(tab, "Warnings", site="z", view="warnings")
    expect(tab.locator(".tools")).to_contain_text("60 of 500 rows")
    tab.get_by_role("button", name="Show all").press("Enter")
    expect(tab.locator("tbody tr")).to_have_count(500)
    for query in ({"site": "nowhere"}, {"site": "a", "job": "volumes", "series": "n1"}):
        visit(tab, "Sites", view="health")
        visit(tab, "Not found", **query)


def test_enter_opens_the_name_that_was_typed_however_soon_it_follows(tab, page):
    page.show(overloaded(["hub", "depot-1", "depot-2"]).state.sites["test"], NOW)
    tab.goto(page.url)
    visit(tab, "depot", q="depot")
    # In one task, as from a barcode scanner, so that Enter comes before the page hears of its new address.
    type_and_enter = """(box, text) => {
        box.value = text;
        box.dispatchEvent(new Event("input"));
        box.form.requestSubmit();
    }"""
    for name in ("hub", "depot-2"):
        tab.get_by_role("searchbox").evaluate(type_and_enter, name)
        expect(tab.locator("h2").first).to_have_text(name)

    tab.go_back()
    expect(tab.locator("h2").first).to_have_text("Search for “depot-2”")


def test_names_stay_text_and_a_ship_has_one_departure(tab, page):
    partition = Partition()
    named = dict.fromkeys(("quay_crane", "yard_crane", "block", "call"), NAME) | {"vehicle": f"{NAME}2", "kind": "load"}
    call = {"call": NAME, "vessel": NAME, "berth": NAME, "discharge_moves": 900, "load_moves": 900}
    for kind, records in {
        "volumes": peaking([NAME, "=1+1", "x" * 150 + "a", "x" * 150 + "b"]),
        "capacities": [{"node": NAME, "capacity": 300}],
        "moves": [named | {"time": NOW - 300 * step, "container": str(step)} for step in range(1, 40)],
        "calls": [call | {"arrival": NOW - 4 * HOUR, "planned_departure": NOW}],
    }.items():
        partition.send(kind, records, site=NAME)
    partition.settle(300)
    page.show(partition.state.sites[NAME], partition.now)
    tab.goto(page.url)
    for part in (".headline", ".timeline a", ".volumes figcaption", ".stay", ".graph title"):
        expect(tab.locator(part, has_text=NAME).first).to_be_attached()
    (ship,) = rows(tab, f"calls of {NAME}")
    expect(tab.locator(".warning", has_text="leave late")).to_contain_text(f"to leave at {ship['Leaves'][-5:]} on")
    assert tab.locator("img").count() == 0
    assert tab.evaluate("window.broken") is None
    check_looks(tab, is_audited=False)
    visit(tab, "Node volumes", job="volumes")
    assert set(saved(tab, f"nodes of {NAME}")["name"]) == {NAME, "'=1+1", "x" * 150 + "a", "x" * 150 + "b"}


def test_it_asks_for_the_token_and_says_when_the_service_is_gone(tab, tmp_path):
    (token := tmp_path / "token").write_text("s3cret-密码", "utf-8")
    with serve_sites(Settings(token_file=token), port=0) as page:
        page.show(overloaded().state.sites["test"], NOW)
        tab.goto(page.url)
        for offer, shown in (("неверно", "not the right one"), ("s3cret-密码", "hub over capacity")):
            tab.get_by_label("token").fill(offer)
            tab.keyboard.press("Enter")
            expect(tab.locator("main")).to_contain_text(shown, use_inner_text=True)
        expect(tab.locator("#login")).to_be_hidden()
    expect(tab.get_by_role("alert")).to_contain_text("quaycast does not answer. What is shown is from")
    assert not any("s3cret" in url for url in tab.requested)


def test_a_job_that_the_page_has_never_heard_of_gets_its_curves_and_its_baselines_name(tab, page, monkeypatch):
    monkeypatch.setitem(JOBS, "toy", TOY)
    bench = Bench(SiteSettings(training=False), jobs=["toy"])
    for hour in range(3):
        bench.send("volumes", volumes("test", [hour], "a"))
        bench.publish()
    page.show(bench.site, T0 + 3 * HOUR)
    tab.goto(page.url)
    expect(tab.locator("section.toy")).to_contain_text("Volume an hour, for 1 node")
    expect(tab.locator("header")).to_contain_text("Simulated data")
    visit(tab, "Accuracy", view="accuracy")
    assert [rows(tab, "accuracy of Toy")[0][name] for name in ("Ahead", "Baseline")] == ["1 h", "naive"]


def test_a_replay_pauses_steps_and_stops_at_a_time(tab, tmp_path):
    (tmp_path / "volumes.jsonl").write_text("\n".join(map(json.dumps, peaking(["hub"], days=4))))
    line = "replay volumes.jsonl --timezone Asia/Tokyo --from 2025-12-31T12:00 --until 2026-01-01"
    line += " --serve --paused --port 0"
    with subprocess.Popen([*QUAYCAST, *line.split()], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as replay:
        try:
            tab.goto(next(said.split()[-1] for said in replay.stderr if "Status page" in said))
            clock, player = tab.locator("#clock"), tab.locator(".player")
            expect(clock).to_contain_text("31 Dec 2025, 12:00")
            player.get_by_role("button", name="Step").click()
            expect(clock).to_contain_text("31 Dec 2025, 13:00")
            player.get_by_label("Stop at").fill("2025-12-31T17:30")
            player.get_by_role("button", name="Play until").click()
            expect(clock).to_contain_text("31 Dec 2025, 17:00")
            expect(player).to_contain_text("Paused")
            player.get_by_role("button", name="Play", exact=True).click()
            expect(player).to_have_text("The replay has ended.")
            expect(clock).to_contain_text("1 Jan 2026, 00:00")
        finally:
            replay.kill()


@pytest.mark.slow
def test_every_outage_is_plain_on_the_page(tab, tmp_path):
    told = [name for name, _ in outages(tab, tmp_path)]
    assert told == ["a stale feed", "a killed worker", "the handover", "a lost Redis", "a lost broker"]
