"""For each alert, series that make it fire, and near misses that must not.

Series are in promtool's notation, a sample a minute. `quaycast_` and the job's label are left out.
"""

from typing import NamedTuple


class Case(NamedTuple):
    minute: int
    series: dict[str, str]
    labels: dict[str, str]
    description: str
    # Each replaces some of the series. None takes one away.
    near_misses: list[dict[str, str | None]]


def _warning(metric, kind, subject, value, description):
    def name(of_kind, severity):
        return f'{metric}{{site="s", kind="{of_kind}", severity="{severity}", subject="{subject}"}}'

    others = {name(other, "alert"): value for other in {"load", "complexity", "overrun"} - {kind}}
    misses = [{name(kind, "alert"): None, name(kind, "notice"): value} | others]
    return Case(0, {name(kind, "alert"): value}, {"site": "s", "subject": subject}, description, misses)


def _accuracy(metric, bad, good, description):
    score, outcomes = (f'accuracy_{name}{{site="s", job_name="volumes", lead="1"}}' for name in (metric, "outcomes"))
    series, misses = {score: f"{bad}x400", outcomes: "500x400"}, [{score: f"{good}x400"}, {outcomes: "20x400"}]
    return Case(360, series, {"site": "s", "job_name": "volumes"}, description, misses)


_NODE, _JOB = '{site="s", job_name="volumes", node="hub"}', '{site="s", job_name="volumes"}'
_ACTUAL, _CAPACITY = f"node_actual{_NODE}", f"node_capacity{_NODE}"
_ACTUAL_TIME = f"node_actual_timestamp_seconds{_JOB}"
_A, _B = 'up{instance="a"}', 'up{instance="b"}'
_STALE, _REFUSED = 'site_stale{site="s"}', 'site_refused{site="s", instance="a"}'
_AGE = 'site_data_age_seconds{site="s", kind="moves"}'
_RECORDS, _LAG = 'records_total{kind="moves"}', 'partition_lag_messages{partition="2"}'
_START, _OVERDUE = 'process_start_time_seconds{instance="a"}', 'model_challenge_overdue_seconds{site="s", task="stay"}'
_FAILED = 'challenges_total{outcome="failed"}'

CASES = {
    "QuaycastOverloadForecast": _warning(
        "warning_lead_hours", "load", "hub", "12", "hub at s is expected to be overloaded in 12 h."
    ),
    "QuaycastOverCapacity": Case(
        1,
        {_ACTUAL: "120x5", _CAPACITY: "100x5", _ACTUAL_TIME: "-3600x5"},
        {"site": "s", "node": "hub"},
        "hub at s got 120% of its capacity in the last closed hour.",
        [{_ACTUAL: "100x5"}, {_CAPACITY: None}, {_ACTUAL_TIME: "-14400x5"}],
    ),
    "QuaycastComplexityHigh": _warning(
        "warning_probability", "complexity", "yard", "0.7", "The yard network at s has a 70% chance of high complexity."
    ),
    "QuaycastBerthOverrun": _warning(
        "warning_probability", "overrun", "V17", "0.9", "Call V17 at s has a 90% chance of overrunning."
    ),
    "QuaycastBerthConflict": _warning(
        "warning_probability", "conflict", "V18", "0.8", "Call V18 at s has a 80% chance of waiting."
    ),
    "QuaycastNoSites": Case(
        30,
        {'sites_owned{instance="a"}': "0x40"},
        {},
        "No worker of quaycast owns a site, so nothing is forecast.",
        [{'sites_owned{instance="b"}': "1x40"}],
    ),
    "QuaycastSiteMissing": Case(
        20,
        {_REFUSED: "0x4 stale", _A: "1x30"},
        {"site": "s"},
        "No worker reports s, so its warnings cannot fire.",
        [{'site_refused{site="s", instance="b"}': "_x7 0x30"}, {_A: "0x30"}],
    ),
    "QuaycastSiteStale": Case(
        5,
        {_STALE: "1x10", 'site_silence_seconds{site="s"}': "46800x10"},
        {"site": "s"},
        "Nothing has come from s for 13h 0m 0s.",
        [{_STALE: "0x10"}],
    ),
    "QuaycastFeedStale": Case(
        15,
        {_AGE: "46800x20", 'site_stale_after_seconds{site="s"}': "43200x20", _STALE: "0x20"},
        {"site": "s", "kind": "moves"},
        "The newest moves of s are 13h 0m 0s old.",
        [{_AGE: "38160x20"}, {_STALE: "1x20"}, {_AGE: "700000x20"}],
    ),
    "QuaycastRecordsRejected": Case(
        16,
        {"rejected_total": "0+10x20"},
        {},
        "quaycast rejected 100% of its input in two hours.",
        [{_RECORDS: "0+2000x20"}, {"rejected_total": "50x20"}],
    ),
    "QuaycastDown": Case(
        10,
        {_A: "1x4 stale"},
        {},
        "No worker of quaycast is scraped, so no other alert can fire.",
        [{_B: "1x20"}, {_A: "0x20", _B: "1x20"}],
    ),
    "QuaycastWorkerUnreachable": Case(
        10, {_A: "0x20", _B: "1x20"}, {"instance": "a"}, "Prometheus cannot scrape a.", [{_A: "1x20"}, {_B: "0x20"}]
    ),
    "QuaycastWorkerNotReady": Case(
        15,
        {'ready{instance="a"}': "0x20"},
        {"instance": "a"},
        "a has not been ready for 15 minutes.",
        [{'ready{instance="a"}': "0x8 1 0x10"}],
    ),
    "QuaycastWorkerRestarting": Case(
        3, {_START: "1 2 3 4"}, {"instance": "a"}, "a restarted 3 times in an hour.", [{_START: "1 1 2 2"}]
    ),
    "QuaycastIntakeBehind": Case(
        20,
        {"intake_lag_messages": "2000+100x30"},
        {},
        "4000 input messages wait for quaycast, and they are not getting fewer.",
        [{"intake_lag_messages": "90000-1000x30"}, {"intake_lag_messages": "900x30"}],
    ),
    "QuaycastPartitionBehind": Case(
        20,
        {_LAG: "200x30"},
        {"partition": "2"},
        "200 batches wait on partition 2, and they are not getting fewer.",
        [{_LAG: "900-10x30"}, {_LAG: "0+1x30"}],
    ),
    "QuaycastCommitsSlow": Case(
        16,
        {"commit_seconds_sum": "0+20x20", "commit_seconds_count": "0+10x20"},
        {},
        "A commit of quaycast takes 2s on average.",
        [{"commit_seconds_sum": "0+1x20"}, {"commit_seconds_sum": "9x20", "commit_seconds_count": "1x20"}],
    ),
    "QuaycastSiteRefused": Case(5, {_REFUSED: "1x9"}, {"site": "s"}, "Nothing is forecast for s.", [{_REFUSED: "0x9"}]),
    "QuaycastJobFailing": Case(
        15,
        {f"job_failed{_JOB}": "1x20"},
        {"site": "s", "job_name": "volumes"},
        "The volumes job of s publishes nothing.",
        [{f"job_failed{_JOB}": "1x5 0x15"}],
    ),
    "QuaycastSeriesDropped": Case(
        60,
        {'series_dropped{instance="a"}': "144x70"},
        {"instance": "a"},
        "a leaves out 144 series to keep within max_series.",
        [{'series_dropped{instance="a"}': "0x70"}],
    ),
    "QuaycastTrainingFailing": Case(
        2,
        {_FAILED: "0 0 1"},
        {},
        "A challenge of quaycast failed in the last six hours. The serving model stays.",
        [{_FAILED: "0 0 0", 'challenges_total{outcome="held"}': "0 1 2"}],
    ),
    "QuaycastRetrainingOverdue": Case(
        360,
        {_OVERDUE: "60+60x400"},
        {"site": "s", "task": "stay"},
        "Retraining stay for s is 6h 1m 0s late.",
        [{_OVERDUE: "60+60x100 0x300"}],
    ),
    "QuaycastWorseThanBaseline": _accuracy("skill_ratio", -0.25, -0.05, "The skill of volumes at s is -25%."),
    "QuaycastIntervalsTooNarrow": _accuracy(
        "coverage_ratio", 0.5, 0.75, "The intervals of volumes at s hold 50% of outcomes."
    ),
}
