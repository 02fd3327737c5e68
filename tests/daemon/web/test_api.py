import gzip
import json
import socket
import urllib.request
from urllib.parse import urlencode

import pytest
from quaycast.daemon.errors import UserError
from quaycast.daemon.settings import Settings
from quaycast.daemon.web.local import serve_sites
from quaycast.operators.core.periods import DAY

from tests.daemon.web.support import overloaded
from tests.support.deployment import http_get
from tests.support.sites import NOW

ODD = "a/../b?c=1&d #港"


def get(page, path, **query):
    status, text = http_get(f"{page.url}{path}?{urlencode(query)}")
    return status, json.loads(text)


@pytest.fixture(scope="module")
def site():
    return overloaded([ODD, "depot"]).state.sites["test"]


@pytest.fixture
def page(site):
    with serve_sites(Settings(), port=0) as page:
        page.show(site, NOW)
        yield page


def test_sites_statuses_warnings_and_forecasts(page):
    assert page.url.startswith("http://127.0.0.1:")
    assert get(page, "api/sites") == (200, {"mode": "replay", "sites": ["test"]})
    _, status = get(page, "api/status", site="test")
    assert (status["now"], status["stale"]) == ("2026-01-01T00:00:00+00:00", False)
    _, answer = get(page, "api/warnings")
    assert answer["count"] == len(answer["warnings"]) == len(status["warnings"])
    assert [answer["warnings"][0][name] for name in ("subject", "from")] == [ODD, "2026-01-01T12:00:00+00:00"]
    _, series = get(page, "api/forecast", site="test", series=ODD)
    assert series["forecast"][series["times"].index("2026-01-01T12:00:00+00:00")] > series["capacity"][0] == 300


def test_lapsed_warnings_are_not_open(page, site):
    page.show(site, NOW + 3 * DAY)
    assert get(page, "api/warnings", site="test") == (200, {"count": 0, "warnings": []})
    assert get(page, "api/status", site="test")[1]["stale"]


@pytest.mark.parametrize(
    ("path", "query", "status", "words"),
    [
        ("api/status", {}, 400, "?site="),
        ("api/status", {"site": ODD}, 404, "no site"),
        ("api/warnings", {"site": "nowhere"}, 404, "no site"),
        ("api/forecast", {"site": "test"}, 400, "?series="),
        ("api/forecast", {"site": "test", "series": "depot", "job": "berth"}, 404, "no series"),
    ],
)
def test_a_mistake_gets_a_reason(page, path, query, status, words):
    answer = get(page, path, **query)
    assert answer[0] == status
    assert words in answer[1]["error"]


def test_it_is_read_only_and_compresses_for_those_who_ask(page):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="405"):
        opener.open(f"{page.url}api/sites", b"{}")
    with opener.open(urllib.request.Request(f"{page.url}metrics", headers={"Accept-Encoding": "gzip"})) as response:
        assert b"quaycast_node_forecast{" in gzip.decompress(response.read())


def test_a_token_guards_the_data_and_not_the_probes(site, tmp_path):
    (token := tmp_path / "token").write_text("s3cret\n")
    with serve_sites(Settings(token_file=token), port=0) as page:
        page.show(site, NOW)
        for path in (
            "metrics",
            "api/sites",
            "api/status?site=test",
            "api/warnings",
            "api/forecast?site=test&series=depot",
        ):
            offers = ["", "Bearer", "Bearer s3cre", "Basic s3cret", "Bearer \xe9", "Bearer s3cret"]
            assert [http_get(page.url + path, {"Authorization": offer})[0] for offer in offers] == [401] * 5 + [200]
        assert [http_get(page.url + path)[0] for path in ("healthz", "readyz", "")] == [200] * 3


def test_an_empty_token_file_is_refused_rather_than_leaving_all_open(tmp_path):
    (token := tmp_path / "token").write_text(" \n")
    with pytest.raises(UserError, match="is empty"), serve_sites(Settings(token_file=token), port=0):
        pass


def test_a_taken_port_is_passed_over_unless_it_was_asked_for():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with serve_sites(Settings(port=port)) as page:
            assert f":{port}/" not in page.url
            assert http_get(f"{page.url}readyz") == (503, "starting\n")
        with pytest.raises(UserError, match=f"Cannot listen on 127.0.0.1:{port}"), serve_sites(Settings(), port=port):
            pass
