"""The status page and a report, in Chromium."""

import re
import shutil

import pytest
from quaycast.daemon.report.backtest import render_report
from quaycast.daemon.settings import Settings
from quaycast.daemon.web.local import serve_sites
from quaycast.operators.core.periods import DAY, HOUR
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.jobs.catalogue import JOBS

from tests.daemon.report.support import backtested
from tests.daemon.web.support import MARKUP, Partition, overloaded, peaking
from tests.support.sites import NOW, T0, Bench, volumes
from tests.support.toy_job import TOY

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=60_000)
pytestmark = pytest.mark.xdist_group("chromium")

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
NAME = MARKUP.replace("\n", "")


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def tab(browser):
    """In another zone than any site's. It fails the test if a script does, or if anything is refused."""
    tab = browser.new_page(timezone_id="America/Denver")
    tab.set_default_timeout(60_000)
    tab.requested, problems = [], []
    tab.on("request", lambda request: tab.requested.append(request.url))
    tab.on("pageerror", problems.append)
    tab.on("console", lambda message: "Failed to load resource" in message.text or problems.append(message.text))
    yield tab
    tab.close()
    assert problems == []


@pytest.fixture
def page():
    with serve_sites(Settings(), port=0, mode="simulated") as page:
        yield page


def fits(tab, width):
    tab.set_viewport_size({"width": width, "height": 800})
    return tab.evaluate("document.documentElement.scrollWidth") <= width


def test_every_part_is_drawn_warnings_first_from_this_server_alone(tab, page, simulated):
    sites, now = simulated
    for site in sites:
        page.show(site, now)
    tab.goto(page.url)
    expect(tab.locator("h2")).to_have_text(
        [
            "Open warnings",
            "Node volumes",
            "Operation network",
            "Equipment load",
            "Route change",
            "Berths",
            "Monthly throughput",
            "Terminal workload",
            "Accuracy",
        ]
    )
    expect(tab.locator("header")).to_contain_text("Simulated data")
    networks = sites[1].runners["complexity"].running.job.view()["networks"]
    assert tab.locator(".graph circle").count() == sum(network["nodes"] for network in networks.values()) > 0
    assert tab.locator(".volumes path.band").first.bounding_box()["width"] > 100
    assert not any(word in tab.inner_html("main") for word in ("NaN", "undefined", "null", "Infinity"))
    assert fits(tab, 1360)
    assert fits(tab, 360)
    assert all(url.startswith(page.url) for url in tab.requested)

    tab.get_by_role("navigation").get_by_text("Berths").click()
    expect(tab.locator(".berths h2")).to_be_in_viewport()
    expect(tab.get_by_role("navigation")).to_be_in_viewport()

    tab.get_by_label("Site").select_option("port")
    expect(tab.locator("h2")).to_have_text(["Open warnings", "Monthly throughput", "Accuracy"])


def test_it_follows_the_site_in_the_sites_time_and_keeps_what_the_reader_opened(tab, page):
    partition = overloaded(["hub", *(f"depot-{number}" for number in range(8))], timezone="Asia/Shanghai")
    site = partition.state.sites["test"]
    page.show(site, NOW)
    tab.goto(page.url)
    expect(tab.locator(".alert").first).to_contain_text("hub over capacity")
    expect(tab.locator(".alert").first).to_contain_text("In 12 h: Thu 20:00 to 21:00")
    expect(tab).to_have_title("(2) quaycast · simulated")
    hub = tab.locator(".agenda > div", has_text="hub")
    evenings = [tab.locator(".agenda small", has_text="18:00").nth(day).bounding_box()["x"] for day in (0, 1)]
    starts = [bar.bounding_box()["x"] for bar in hub.locator(".warning-alert").all()]
    assert starts == pytest.approx([x + (evenings[1] - evenings[0]) * 2 / 24 for x in evenings], abs=1)
    hub.get_by_role("button").click()
    expect(tab.locator(".volumes figcaption b")).to_have_text(["hub"])
    tab.get_by_role("searchbox").clear()
    tab.locator(".volumes svg").first.hover(position={"x": 40, "y": 40})
    expect(tab.locator("#readout")).to_have_text(re.compile(r"^Tue \d\d:00: 10\d$"))
    tab.get_by_role("button", name="Show all 9 nodes").click()

    partition.send("capacities", [{"node": "hub", "capacity": 900}])
    partition.settle()
    page.show(site, NOW + HOUR)
    expect(tab.locator(".alert")).to_have_count(0)
    expect(tab.locator(".volumes figure")).to_have_count(9)
    tab.get_by_role("searchbox").fill("OT-7")
    expect(tab.locator(".volumes figcaption b")).to_have_text(["depot-7"])

    page.show(site, NOW + 30 * DAY)
    expect(tab.locator("#sections .trouble")).to_contain_text(["the feed is stale", "lie in the past"])
    expect(tab.locator(".warnings")).to_contain_text("No warning is open")


def test_names_stay_text(tab, page):
    partition = Partition()
    named = dict.fromkeys(("quay_crane", "yard_crane", "block", "call"), NAME) | {"vehicle": f"{NAME}2", "kind": "load"}
    call = {"call": NAME, "vessel": NAME, "berth": NAME, "discharge_moves": 900, "load_moves": 900}
    for kind, records in {
        "volumes": peaking([NAME]),
        "capacities": [{"node": NAME, "capacity": 300}],
        "moves": [named | {"time": NOW - 300 * step, "container": str(step)} for step in range(1, 40)],
        "calls": [call | {"arrival": NOW - 4 * HOUR, "planned_departure": NOW}],
    }.items():
        partition.send(kind, records, site=NAME)
    partition.settle(300)
    page.show(partition.state.sites[NAME], partition.now)
    tab.goto(page.url)
    for part in (".alert .headline", ".agenda button", ".volumes figcaption", ".call b", ".graph title"):
        expect(tab.locator(part).first).to_contain_text(NAME)
    assert tab.locator("img").count() == 0
    assert tab.evaluate("window.broken") is None
    assert fits(tab, 360)


def test_it_asks_for_the_token_and_says_when_the_service_is_gone(tab, tmp_path):
    (token := tmp_path / "token").write_text("s3cret")
    with serve_sites(Settings(token_file=token), port=0) as page:
        page.show(overloaded().state.sites["test"], NOW)
        tab.goto(page.url)
        for offer, shown in (("wrong", "not the right one"), ("s3cret", "hub over capacity")):
            tab.get_by_label("token").fill(offer)
            tab.keyboard.press("Enter")
            expect(tab.locator("main")).to_contain_text(shown, use_inner_text=True)
        expect(tab.locator("#login")).to_be_hidden()
    expect(tab.get_by_role("alert")).to_contain_text("quaycast does not answer. What is shown is from")
    assert not any("s3cret" in url for url in tab.requested)


def test_a_report_fits_a_phone_and_loads_nothing(tab, tmp_path):
    (file := tmp_path / "report.html").write_text(render_report(*backtested(names=[NAME, "x" * 200])))
    tab.goto(file.as_uri())
    expect(tab.locator("#volumes figcaption b", has_text="img")).to_have_text(NAME)
    assert fits(tab, 1360)
    assert fits(tab, 360)
    assert tab.requested == [file.as_uri()]


def test_a_job_that_the_page_has_never_heard_of_gets_its_curves_and_its_baselines_name(tab, page, monkeypatch):
    monkeypatch.setitem(JOBS, "toy", TOY)
    bench = Bench(SiteSettings(training=False), jobs=["toy"])
    for hour in range(3):
        bench.send("volumes", volumes("test", [hour], "a"))
        bench.publish()
    page.show(bench.site, T0 + 3 * HOUR)
    tab.goto(page.url)
    expect(tab.locator("section.toy")).to_contain_text("Volume an hour, for 1 node")
    expect(tab.locator("section.accuracy")).to_contain_text(re.compile(r"Toy.*1 h.*Baseline: naive\."))
