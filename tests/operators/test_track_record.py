"""A kind of warning is an alert only where its record at the site has earned that."""

from dataclasses import replace

import pytest
from quaycast.operators.core.periods import HOUR
from quaycast.operators.core.track_record import LEAST_JUDGED
from quaycast.operators.core.warning_scores import warning_scores
from quaycast.operators.core.warnings import Incident, Outcome, WarningResult, span_of
from quaycast.operators.jobs.catalogue import JOBS

from tests.support.sites import T0, Bench
from tests.support.toy_job import TOY, ToyJob

WARN, TROUBLE, CALM = 1, 2, 3


class WarningJob(ToyJob):
    """An hour of WARN warns of the next two, and it comes true if one of those is TROUBLE."""

    kind, severity, hindcasts = "complexity", "alert", ()

    def results(self):
        text, start = self.context.calendar.text, self.watermark
        span = {"start": text(start), "end": text(start + 2 * HOUR), "valid_until": text(start + 2 * HOUR)}
        rest = {"threshold": None, "probability": 0.9, "expected_peak": None, "why": [], "lead_hours": 1.5}
        known = next(iter(self.context.warnings.open().values()), None)
        fresh = WarningResult(
            site="test", key=str(start), kind=self.kind, subject="a", severity=self.severity, **span, **rest
        )
        return self.context.warnings.replace_all([known or fresh] if self.volumes.iloc[-1] == WARN else [])

    def came_true(self, warning):
        start, end = span_of(warning)
        return bool((self.volumes.loc[start : end - 1] == TROUBLE).any()) if end <= self.watermark else None

    def incidents(self, since):
        hours = self.volumes.loc[since:]
        return [Incident(self.kind, "a", time + 1, time + HOUR - 1) for time in hours.index[hours == TROUBLE]]

    def hindcast_warnings(self, until):
        return self.hindcasts


class Warned(Bench):
    hours = 0

    def play(self, *volumes):
        told = []
        for volume in volumes:
            self.send("volumes", [{"node": "a", "time": T0 + self.hours * HOUR, "volume": volume}])
            self.hours += 1
            told += self.publish("warnings")
        return told

    def raised(self, count, outcome):
        return [one["severity"] for one in self.play(*[WARN, outcome, CALM] * count) if one["status"] == "raised"]

    def score(self):
        (score,) = warning_scores([self.site.runners["toy"].start().track_record.tallies])
        return score


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setitem(
        JOBS, "toy", replace(TOY, package=__name__.rpartition(".")[0], job="test_track_record:WarningJob")
    )
    return Warned(jobs=["toy"])


def test_a_kind_is_a_notice_until_twenty_warnings_show_that_most_come_true(site):
    assert site.raised(LEAST_JUDGED + 1, TROUBLE) == ["notice"] * LEAST_JUDGED + ["alert"]
    site.restart()
    assert site.raised(LEAST_JUDGED + 2, CALM) == ["alert"] * (LEAST_JUDGED + 1) + ["notice"]


def test_a_ship_that_blocks_another_is_an_alert_until_its_record_says_otherwise(site, monkeypatch):
    monkeypatch.setattr(WarningJob, "kind", "overrun")
    assert site.raised(LEAST_JUDGED + 1, CALM) == ["alert"] * LEAST_JUDGED + ["notice"]


def test_a_notice_that_always_comes_true_stays_a_notice(site, monkeypatch):
    monkeypatch.setattr(WarningJob, "severity", "notice")
    assert set(site.raised(LEAST_JUDGED + 2, TROUBLE)) == {"notice"}


def test_hindcasts_earn_a_severity_and_stay_out_of_the_live_scores(site, monkeypatch):
    monkeypatch.setattr(WarningJob, "hindcasts", [Outcome("complexity", True, True)] * LEAST_JUDGED)
    assert site.raised(1, CALM) == ["alert"]
    assert (site.score().warnings, site.score().precision) == (1, 0)


def test_a_lowered_warning_that_the_job_keeps_is_not_told_again_and_is_judged_once(site):
    told = site.play(WARN, WARN, TROUBLE)
    assert [(one["status"], one["severity"]) for one in told] == [("raised", "notice"), ("cleared", "notice")]
    site.restart()
    site.play(CALM, CALM)
    assert site.score().warnings == 1


def test_scores_count_warnings_and_incidents(site):
    site.raised(3, TROUBLE)
    site.raised(1, CALM)
    site.play(CALM, TROUBLE, CALM, TROUBLE)
    score = site.score()
    assert (score.warnings, score.precision, score.incidents, score.recall, score.lead_hours) == (4, 0.75, 5, 0.6, 1.5)
    assert (score.alerts, score.alert_precision) == (0, None)
