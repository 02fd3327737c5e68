import pytest
from quaycast.daemon.settings import Settings
from quaycast.daemon.web.local import serve_sites

from tests.support.chromium import PATIENCE_MILLISECONDS, chromium, chromium_program


@pytest.fixture(scope="package")
def browser():
    if not chromium_program():
        pytest.skip("chromium is not on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser):
    """In another zone than any site's. It fails the test if a script does, or if anything is refused."""
    tab = browser.new_page(timezone_id="America/Denver")
    tab.set_default_timeout(PATIENCE_MILLISECONDS)
    tab.requested, problems = [], []
    tab.on("request", lambda request: tab.requested.append(request.url))
    tab.on("pageerror", lambda error: problems.append(error.stack))
    tab.on("console", lambda message: "Failed to load resource" in message.text or problems.append(message.text))
    yield tab
    tab.close()
    assert problems == []


@pytest.fixture
def page():
    with serve_sites(Settings(), port=0, mode="simulated") as page:
        yield page
