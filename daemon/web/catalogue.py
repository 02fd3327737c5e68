"""Every metric that quaycast exports. The exporters, docs/metrics.md and the dashboards are made from this list."""

from dataclasses import dataclass
from typing import Literal

from ...operators.jobs.catalogue import JOBS

MetricType = Literal["gauge", "counter", "histogram"]


@dataclass(frozen=True)
class Metric:
    """`name` is as it is queried, so a counter's ends in `_total`."""

    name: str
    type: MetricType
    labels: tuple[str, ...]
    help: str
    group: str


LABELS = {
    "site": "The terminal, port or network.",
    "job_name": f"One of {', '.join(f'`{name}`' for name in JOBS)}. Prometheus keeps `job` for itself.",
    "node": "A sorting centre, a group as `group:NAME`, or for the `equipment` job a crane or block.",
    "period": "`hour`, `day`, or minutes such as `15min`.",
    "lead": "For a forecast, periods from the one that holds the scrape, which is 0. For a score, the lead at issue.",
    "kind": "Of a warning: as on the topic `warnings`. Of a record: its input topic, without the prefix.",
    "rule": "A rule of the [check of meaning](files.md#the-check-of-meaning), such as `names` or `counters`.",
    "scored_kind": "A warning's kind, with `load` split into `load-capacity`, `load-unusual` and `load-peak`.",
    "severity": "`alert` is worth waking someone for, and `notice` is not.",
    "subject": "The node, network, call, crane or kind of machine that a warning is about.",
    "start": "When a warning's trouble starts, by the site's clock, such as `Tue 27 May 14:00 CEST`.",
    "other_ship": "The ship that is due next after an overrun, or is in the way in a conflict. Otherwise empty.",
    "shift": "A shift's name. Of warnings, only a shortage has one.",
    "place": "A shift's place in time among those that have not ended, from 0.",
    "resource": "`lifts`, `gate` or `rail` for moves, and `gangs`, `vehicles` or `yard_cranes` for machines.",
    "network": "`quay` or `yard`.",
    "measure": "`nodes`, `degree`, `clustering` or `communities`.",
    "call": "A ship's visit.",
    "vessel": "Its ship, or empty.",
    "berth": "Its berth, or empty.",
    "blocked_by": "The call that it waits for, or empty.",
    "status": "`planned` or `at_berth`.",
    "flow": "A series of monthly throughput, such as `import`.",
    "month": "Such as `2026-03`.",
    "task": "One thing that a job learns.",
    "model": "The model's name, and after `@` the version of a trained one.",
    "outcome": "Of a warning: `hit`, `missed` or `false`. Of a challenge: `won`, `held` or `failed`.",
    "topic": "An output topic, without the prefix.",
    "partition": "A partition of the internal topic.",
    "version": "The release of quaycast.",
}

METRICS: list[Metric] = []


class _Group:
    def __init__(self, title: str, *labels: str) -> None:
        self._title, self._labels = title, labels

    def __call__(self, name: str, help: str, *labels: str, type: MetricType = "gauge") -> Metric:
        METRICS.append(Metric(f"quaycast_{name}", type, (*self._labels, *labels), help, self._title))
        return METRICS[-1]


_warning = _Group("Warnings", "site", "kind", "severity")
WARNINGS_OPEN = _warning("warnings_open", "Warnings that are neither cleared nor lapsed. Zero is exported too.")
WARNING_PROBABILITY = _warning("warning_probability", "The probability of a subject's first open warning.", "subject")
WARNING_LEAD = _warning("warning_lead_hours", "Hours until that warning's trouble starts; 0 once it has.", "subject")
WARNING_DURATION = _warning("warning_duration_hours", "Hours from that warning's `from` to its `to`.", "subject")
WARNING_PEAK = _warning("warning_expected_peak", "Its `expected_peak`, in the unit of its kind.", "subject")
WARNING_THRESHOLD = _warning("warning_threshold", "Its `threshold`, in the same unit.", "subject")
WARNING_INFO = _warning(
    "warning_info", "Always 1: says when, and who.", "subject", "start", "vessel", "berth", "other_ship", "shift"
)

_node = _Group("Nodes", "site", "job_name", "node")
NODE_FORECAST = _node("node_forecast", "The median volume of the period `lead` periods from now.", "lead")
NODE_FORECAST_LOW = _node("node_forecast_low", "The lower end of its 80% interval.", "lead")
NODE_FORECAST_HIGH = _node("node_forecast_high", "The upper end of its 80% interval.", "lead")
NODE_ACTUAL = _node("node_actual", "The volume of the newest closed period, if the node has one for it.")
_nodes = _Group("Nodes", "site", "job_name")
NODE_ACTUAL_TIME = _nodes("node_actual_timestamp_seconds", "The start of that period.")
NODE_PERIOD = _nodes("node_period_seconds", "The length of a period: by default an hour.", "period")
NODE_LEAD_TIME = _nodes("node_lead_timestamp_seconds", "The start of the period `lead` periods from now.", "lead")
NODE_CAPACITY = _node("node_capacity", "The stated capacity, for one period. Absent where none is stated.")
NODE_THRESHOLD = _node("node_threshold", "The volume that counts as a breach: the capacity, or else a learnt level.")
NODE_BREACH_PROBABILITY = _node("node_breach_probability", "The highest chance of a breach at any exported lead.")
NODE_HOURS_TO_BREACH = _node("node_hours_to_breach", "Hours until the first period that is warned of, if any is.")

_network = _Group("Handling complexity", "site", "network")
COMPLEXITY = _network("complexity", "A measure of the network over the rolling 20 minutes.", "measure")
COMPLEXITY_CLASS = _network("complexity_class", "Its class: 0 idle, 1 low, 2 medium, 3 high.")
COMPLEXITY_TIME = _network("complexity_timestamp_seconds", "The end of those 20 minutes. It stands still in a silence.")
COMPLEXITY_LEAD_TIME = _network("complexity_lead_timestamp_seconds", "The start of the window at `lead`.", "lead")
COMPLEXITY_FORECAST = _network("complexity_forecast", "The measure `lead` windows from now.", "measure", "lead")
COMPLEXITY_FORECAST_LOW = _network("complexity_forecast_low", "The lower end of its 80% interval.", "measure", "lead")
COMPLEXITY_FORECAST_HIGH = _network("complexity_forecast_high", "The upper end of its 80% interval.", "measure", "lead")
COMPLEXITY_FORECAST_CLASS = _network("complexity_forecast_class", "That window's likeliest class, 0 to 3.", "lead")
COMPLEXITY_HIGH_PROBABILITY = _network("complexity_high_probability", "The chance that its class is `high`.", "lead")

CALLS_OPEN = _Group("Berths", "site")("calls_open", "Calls that are planned or at berth.")
_call = _Group("Berths", "site", "call", "vessel", "berth", "status")
BERTH_ARRIVAL = _call("berth_arrival_timestamp_seconds", "The berthing, or for a planned call its median.")
BERTH_WAIT = _call("berth_wait_hours", "The median wait for its place, if it is in the line-up.", "blocked_by")
BERTH_STAY = _call("berth_stay_hours", "The median of the whole stay.")
BERTH_DEPARTURE = _call("berth_departure_timestamp_seconds", "The median departure.")
BERTH_DEPARTURE_LOW = _call("berth_departure_low_timestamp_seconds", "The early end of its 80% interval.")
BERTH_DEPARTURE_HIGH = _call("berth_departure_high_timestamp_seconds", "The late end of its 80% interval.")
BERTH_PLANNED_DEPARTURE = _call("berth_planned_departure_timestamp_seconds", "The planned departure.")
BERTH_PROGRESS = _call("berth_progress_ratio", "The share of the planned moves that are done.")
BERTH_OVERRUN_PROBABILITY = _call("berth_overrun_probability", "The chance of staying beyond the planned departure.")

_shift = _Group("Workload", "site", "shift", "place")
WORKLOAD_START = _shift("workload_start_timestamp_seconds", "The start of the shift.")
WORKLOAD_FORECAST = _shift("workload_forecast", "Its expected moves, or most machines at work at once.", "resource")
WORKLOAD_FORECAST_LOW = _shift("workload_forecast_low", "The lower end of its 80% interval.", "resource")
WORKLOAD_FORECAST_HIGH = _shift("workload_forecast_high", "The upper end of its 80% interval.", "resource")
WORKLOAD_AVAILABLE = _shift("workload_available", "The machines stated, or else the most seen at work.", "resource")
WORKLOAD_SHORTAGE_PROBABILITY = _shift("workload_shortage_probability", "The chance of needing more.", "resource")

_flow = _Group("Throughput", "site", "flow")
THROUGHPUT_FORECAST = _flow("throughput_forecast_teu", "The median of the month `lead` months on.", "month", "lead")
THROUGHPUT_FORECAST_LOW = _flow("throughput_forecast_low_teu", "The lower end of its 80% interval.", "month", "lead")
THROUGHPUT_FORECAST_HIGH = _flow("throughput_forecast_high_teu", "The upper end of its 80% interval.", "month", "lead")
THROUGHPUT_ACTUAL = _flow("throughput_actual_teu", "The newest known month.")
THROUGHPUT_YEAR = _flow("throughput_year_forecast_teu", "The median total of the twelve months after it.")
THROUGHPUT_PREVIOUS_YEAR = _flow("throughput_previous_year_teu", "The total of the newest twelve, if all are known.")

# By job and by key in its view, the gauges that its descriptor asks for.
JOB_GAUGES = {
    name: {key: _Group(job.title, "site")(f"{name}_{key}", help) for key, help in job.gauges.items()}
    for name, job in JOBS.items()
}

_score = _Group("Live accuracy", "site", "job_name", "lead")
ACCURACY_WAPE = _score("accuracy_wape_ratio", "Absolute error as a share of what happened. Older outcomes fade.")
ACCURACY_BASELINE_WAPE = _score("accuracy_baseline_wape_ratio", "The same for the best simple baseline.")
ACCURACY_SKILL = _score("accuracy_skill_ratio", "The share of the baseline's error that is saved. Below 0 is worse.")
ACCURACY_MAE = _score("accuracy_mae", "The mean absolute error, in the job's unit.")
ACCURACY_BIAS = _score("accuracy_bias", "The mean of the forecast less the outcome.")
ACCURACY_COVERAGE = _score("accuracy_coverage_ratio", "The share of outcomes inside the 80% interval.")
ACCURACY_OUTCOMES = _score("accuracy_outcomes", "How many outcomes these scores rest on, after fading.")
# By a score's field, the gauge of the nodes' or other series' scores, and that of the groups'.
ACCURACY = {
    "wape": ACCURACY_WAPE,
    "baseline_wape": ACCURACY_BASELINE_WAPE,
    "skill": ACCURACY_SKILL,
    "mae": ACCURACY_MAE,
    "bias": ACCURACY_BIAS,
    "coverage": ACCURACY_COVERAGE,
    "outcomes": ACCURACY_OUTCOMES,
}
GROUP_ACCURACY = {
    field: _score(metric.name.replace("quaycast_", "group_"), f"As {metric.name}, for groups, which that leaves out.")
    for field, metric in ACCURACY.items()
}
OVERRIDE_OUTCOMES = _score("override_outcomes", "Outcomes whose forecast an event or a route plan had moved.")
OVERRIDE_SKILL = _score("override_skill_ratio", "The share of their error that this saved. Below 0, it did harm.")
WARNING_OUTCOMES = _score("warning_outcomes_total", "Scored periods, by how warnings fared.", "outcome", type="counter")
_record = _Group("Live accuracy", "site", "job_name", "scored_kind")
WARNINGS_JUDGED = _record("warnings_judged_total", "Warnings whose outcome is known, each once.", type="counter")
WARNING_PRECISION = _record("warning_precision_ratio", "The share of those that came true.")
ALERTS_JUDGED = _record("alerts_judged_total", "The judged warnings that were alerts at any time.", type="counter")
ALERT_PRECISION = _record("alert_precision_ratio", "The share of those that came true.")
INCIDENTS = _record("incidents_total", "Times that the trouble came, warned of or not.", type="counter")
WARNING_RECALL = _record("warning_recall_ratio", "The share of those that had been warned of.")
WARNING_MEDIAN_LEAD = _record("warning_median_lead_hours", "The median notice that the true warnings gave.")

_task = _Group("Models", "site", "job_name", "task")
MODEL_INFO = _task("model_info", "Always 1: names the serving model.", "model")
MODEL_PINNED = _task("model_pinned", "1 while the model is pinned.")
MODEL_AGE = _task("model_age_seconds", "Time since the newest data it was fitted on. 0 for an online model.")
MODEL_CHALLENGE_OVERDUE = _task(
    "model_challenge_overdue_seconds", "Data time by which retraining is late. 0 where it is not, or is turned off."
)

_site = _Group("Sites", "site")
SITE_STALE = _site("site_stale", "1 while the site has been silent for longer than its `stale_seconds`.")
SITE_SILENCE = _site("site_silence_seconds", "Time since any record of the site arrived.")
SITE_STALE_AFTER = _site("site_stale_after_seconds", "The site's `stale_seconds`.")
SITE_DATA_AGE = _site("site_data_age_seconds", "Time since the date of the newest record of a kind.", "kind")
SITE_DOUBTED = _site("site_doubted_records", "Stored records that a rule of meaning doubts, or 0.", "rule")
SITE_REFUSED = _site("site_refused", "1 while the site's stored state cannot be read, and else 0.")
JOB_FAILED = _site("job_failed", "1 from a job's failure until it next publishes, and else 0.", "job_name")

_worker = _Group("The worker")
BUILD_INFO = _worker("build_info", "Always 1: names the release.", "version")
READY = _worker("ready", "1 while `/readyz` answers 200, and else 0.")
SITES_OWNED = _worker("sites_owned", "Sites that this worker owns.")
SERIES_DROPPED = _worker("series_dropped", "Series left out of this scrape to keep within `max_series`.")
INTAKE_LAG = _worker("intake_lag_messages", "Input messages that no worker has forwarded. All workers report it.")
PARTITION_LAG = _worker("partition_lag_messages", "Batches that the partition's owner has yet to store.", "partition")
PASSED_OVER = _worker(
    "passed_over_total", "Input messages in which no `[[inputs]]` table found a record.", "topic", type="counter"
)
RECORDS = _worker("records_total", "Records that intake has forwarded.", "kind", type="counter")
REJECTED = _worker("rejected_total", "Messages and records that could not be used.", type="counter")
PUBLISHED = _worker("published_total", "Messages published, rejections included.", "topic", type="counter")
CHALLENGES = _worker("challenges_total", "Challenges that ended.", "outcome", type="counter")
COMMIT_SECONDS = _worker("commit_seconds", "Time that a commit to Redis takes.", type="histogram")
