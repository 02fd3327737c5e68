"""What a backtest's report holds. How it looks is tested in the browser."""

import re

from quaycast.daemon.offline.about import About
from quaycast.daemon.offline.backtest_files import BacktestFiles
from quaycast.daemon.offline.backtest_warnings import BacktestWarnings
from quaycast.daemon.offline.comparison import Comparison
from quaycast.daemon.report.backtest import render_report
from quaycast.operators.core.periods import Calendar

from tests.daemon.report.support import forecasts, scored
from tests.support.reports import Held

MARKUP = '"></script><script>alert(1)</script>$script'


def test_every_node_is_in_it_with_its_freshest_forecasts_and_names_stay_text(tmp_path):
    names = [MARKUP, *(f"n{number}" for number in range(500))]
    page = render_report(*scored({"volumes": forecasts(names=names, origins=4)}), {"test": "UTC"}, About([MARKUP]))
    (file := tmp_path / "report.html").write_text(page, "utf-8")
    assert Held(file).names() == set(names)
    assert Held(file).series(MARKUP, site="test")["periods"]["lead"] == [1, 1, 1, 1, 2, 3]
    assert (page.count("<script"), page.count("</script")) == (2, 2)
    assert "connect-src" not in re.search(r'Content-Security-Policy" content="(.*)"', page)[1]


def test_backtests_of_two_sites_are_told_apart(tmp_path):
    files, rows = BacktestFiles(), forecasts().assign(period="hour")
    for site, zone, factor in (("north", "UTC", 1), ("south", "Asia/Seoul", 2)):
        own = rows.assign(site=site, time=rows["instant"], origin=rows["instant"], forecast=factor * rows["forecast"])
        files.add("volumes", own, Calendar(zone))
    files.write(tmp_path, BacktestWarnings(), Comparison([], print, print), About())
    held = Held(tmp_path / "report.html").answer("backtest")
    assert held["zones"] == {"north": "UTC", "south": "Asia/Seoul"}
    errors = {line["site"]: line["wape"] for line in held["jobs"]["volumes"]["series"] if line["name"] == "a"}
    assert errors == {"north": 10, "south": 120}
