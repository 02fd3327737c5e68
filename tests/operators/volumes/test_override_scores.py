import pytest
from quaycast.daemon.web.status_builder import StatusBuilder


@pytest.mark.parametrize(("happened", "skill"), [(2, (0.8, 1)), (1, (-99, -3))])
def test_live_scores_say_whether_an_override_helped(network, happened, skill):
    site = network(training=False)
    values, start = site.counts(15, nodes=3), 14 * 24
    values[start + 2 : start + 6, 0] *= happened
    site.send(
        "events", {"name": "sale", "from": site.at(start + 2), "to": site.at(start + 6), "node": "n0", "factor": 2}
    )
    site.load(values[:start]).publish()
    for hour in range(start, start + 8):
        site.load(values[hour : hour + 1], hour).publish()
        site.restart()
    site.publish()
    scores = {score.lead: score for score in StatusBuilder(site.site).build().jobs["volumes"].scores}
    assert (scores[1].outcomes, scores[1].overridden) == pytest.approx((24, 4), abs=0.5)
    assert skill[0] < scores[1].override_skill < skill[1]
    assert scores[6].overridden == pytest.approx(1, abs=0.1)
