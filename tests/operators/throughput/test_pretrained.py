import pytest

from tests.support.pretrained import answer, stand_in  # noqa: F401

pytestmark = pytest.mark.usefixtures("stand_in")


def test_by_itself_it_gives_the_months_and_the_year_follows_them(port, site):
    months = port()["throughput"]
    (result,) = answer(site(months, model="chronos-2-only")).publish()
    last_year = [month["teu"] for month in months[-12:]]
    assert [month["forecast"] for month in result["months"]] == pytest.approx(last_year, abs=1)
    assert result["year"]["forecast"] == pytest.approx(sum(last_year), abs=12)
    assert (result["model"], result["weights"]) == ("chronos-2-only", {"chronos-2-only": 1})


def test_flows_that_end_in_different_months_each_keep_their_answer(port, site):
    months = port(flows=("import", "export"))["throughput"]
    bench = answer(site(months[:-1], challengers={"throughput": ("chronos-2",)}))
    results = bench.publish()
    assert len({result["origin"] for result in results}) == 2
    for result in results:
        assert result["model"] == "chronos-2+combination"
        assert 0 < result["weights"]["chronos-2"] < 1 == pytest.approx(sum(result["weights"].values()), abs=0.01)
    bench.restart()
    assert not bench.publish()
    assert not bench.site.pretrained_requests()
