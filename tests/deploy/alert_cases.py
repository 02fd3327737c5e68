"""For each alert, series that make it fire, and near misses that must not.

Series are in promtool's notation, a sample a minute. `quaycast_` and the job's label are left out.
"""

import json
from typing import NamedTuple


class Case(NamedTuple):
    minute: int
    series: dict[str, str]
    labels: dict[str, str]
    description: str
    # Each replaces some of the series. None takes one away.
    near_misses: list[dict[str, str | None]]


_KINDS = {"load", "complexity", "overrun", "conflict", "stoppage", "silence"}
# A name must come through the lookups of a description.
SITE = 'St John\'s "A" \\ (1)+'


def warning_series(kind, subject, severity="alert", values="x20", **details):
    """One warning, 12 hours ahead and 2.5 long, with a chance of 90% and a peak of 3.6 against 3."""
    labels = f'site={json.dumps(SITE)}, kind="{kind}", severity="{severity}", subject="{subject}"'
    figures = {"lead_hours": 12, "probability": 0.9, "duration_hours": 2.5, "expected_peak": 3.6, "threshold": 3}
    info = "".join(f', {name}="{text}"' for name, text in ({"start": "Tue 14:00 CET"} | details).items())
    series = {f"warning_{name}{{{labels}}}": f"{figure}{values}" for name, figure in figures.items()}
    return series | {f"warning_info{{{labels}{info}}}": f"1{values}"}


def _warning(kind, subject, description, unlike=None, **details):
    """`unlike` holds the details of a warning of the same kind that another rule is for."""
    series = warning_series(kind, subject, **details)
    others = [warning_series(other, subject, **details) for other in _KINDS - {kind}]
    others.append(warning_series(kind, subject, "notice", **details))
    if unlike is not None:
        others.append(warning_series(kind, subject, **unlike))
    misses = [dict.fromkeys(series) | other for other in others]
    return Case(0, series, {"site": SITE, "subject": subject}, description.replace("SITE", SITE), misses)


def _accuracy(metric, bad, good, description):
    score, outcomes = (f'accuracy_{name}{{site="s", job_name="volumes", lead="1"}}' for name in (metric, "outcomes"))
    series, misses = {score: f"{bad}x400", outcomes: "500x400"}, [{score: f"{good}x400"}, {outcomes: "20x400"}]
    return Case(360, series, {"site": "s", "job_name": "volumes"}, description, misses)


_NODE, _JOB = '{site="s", job_name="volumes", node="hub"}', '{site="s", job_name="volumes"}'
_ACTUAL, _CAPACITY = f"node_actual{_NODE}", f"node_capacity{_NODE}"
_ACTUAL_TIME = f"node_actual_timestamp_seconds{_JOB}"
_HOURLY, _DAILY = (f'node_period_seconds{{site="s", job_name="volumes", period="{name}"}}' for name in ("hour", "day"))
_SHIPS = {"vessel": "Tern", "berth": "B2", "other_ship": "Auk"}
VOLUMES_AGE = 'site_data_age_seconds{site="s", kind="volumes"}'
_A, _B = 'up{instance="a"}', 'up{instance="b"}'
_STALE, _REFUSED = 'site_stale{site="s"}', 'site_refused{site="s", instance="a"}'
_AGE = 'site_data_age_seconds{site="s", kind="moves"}'
_RECORDS, _LAG = 'records_total{kind="moves"}', 'partition_lag_messages{partition="2"}'
_START, _OVERDUE = 'process_start_time_seconds{instance="a"}', 'model_challenge_overdue_seconds{site="s", task="stay"}'
_FAILED = 'challenges_total{outcome="failed"}'

CASES = {
    "QuaycastOverloadForecast": _warning(
        "load",
        "hub",
        "hub at SITE is expected to be overloaded in 12 h, from Tue 14:00 CET, for 2.5 h: 4 in a period against 3.",
        unlike={"shift": "late"},
    ),
    "QuaycastOverCapacity": Case(
        1,
        {_ACTUAL: "120x5", _CAPACITY: "100x5", _ACTUAL_TIME: "-86400x5", _DAILY: "86400x5"},
        {"site": "s", "job_name": "volumes", "node": "hub"},
        "hub at s got 120% of its capacity in the day from 1969-12-31 00:00:00 +0000 UTC.",
        [
            {_ACTUAL: "100x5"},
            {_CAPACITY: None},
            {_ACTUAL_TIME: "-259200x5"},
            {_ACTUAL_TIME: "-14400x5", _DAILY: None, _HOURLY: "3600x5"},
        ],
    ),
    "QuaycastComplexityHigh": _warning(
        "complexity", "yard", "The yard network at SITE has a 90% chance of high complexity from Tue 14:00 CET."
    ),
    "QuaycastShortage": _warning(
        "load",
        "yard_cranes",
        "The shift late from Tue 14:00 CET at SITE has a 90% chance of being short of yard cranes: "
        "3.6 needed against 3.",
        unlike={},
        shift="late",
    ),
    "QuaycastBerthOverrun": _warning(
        "overrun",
        "V17",
        "Call V17 (Tern) at SITE, berth B2, has a 90% chance of overrunning. "
        "It should leave at Tue 14:00 CET, and is expected 2.5 h later. Auk is due next.",
        **_SHIPS,
    ),
    "QuaycastBerthConflict": _warning(
        "conflict",
        "V18",
        "Call V18 (Tern) at SITE, berth B2, has a 90% chance of waiting for Auk to leave. "
        "It is due at Tue 14:00 CET, and is expected to wait 3.6 h.",
        **_SHIPS,
    ),
    "QuaycastCraneStopped": _warning(
        "stoppage", "QC3", "Crane QC3 at SITE has made no move on Tern at berth B2 since Tue 14:00 CET.", **_SHIPS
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
    "QuaycastMovesSilent": Case(
        15,
        warning_series("silence", "moves", "notice"),
        {"site": SITE, "subject": "moves"},
        f"No move has come from {SITE} since Tue 14:00 CET, though a ship has work left.",
        [warning_series("silence", "moves", "notice", "x9 stale")],
    ),
    "QuaycastFeedStale": Case(
        15,
        {_AGE: "46800x20", 'site_stale_after_seconds{site="s"}': "43200x20", _STALE: "0x20"},
        {"site": "s", "kind": "moves"},
        "The newest moves of s are 13h 0m 0s old.",
        [
            {_AGE: "38160x20"},
            {_STALE: "1x20"},
            {_AGE: "700000x20"},
            {_AGE: None, VOLUMES_AGE: "200000x20", _DAILY: "86400x20"},
        ],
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
