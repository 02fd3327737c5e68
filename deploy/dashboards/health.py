"""Whether the workers keep up, and whether every site is sending."""

from grafana_foundation_sdk.builders.dashboard import Dashboard
from quaycast.daemon.web import catalogue as metrics
from quaycast.daemon.web.catalogue import Metric

from .boards import board
from .panels import NONE_IS_GOOD, Colours, Line, Panel, Value, alert_list, chart, listing
from .queries import DEPLOYMENT

_YES_IS_GOOD: Colours = ((None, "red"), (1, "green"))
_NO_YES = ("no", "yes")


def build() -> Dashboard:
    lags = [
        Line("input", DEPLOYMENT.by("", metrics.INTAKE_LAG)),
        Line("partition {{partition}}", DEPLOYMENT.by("partition", metrics.PARTITION_LAG)),
    ]
    taken = [Line("{{kind}}", _rate("kind", metrics.RECORDS)), Line("rejected", _rate("", metrics.REJECTED))]
    commits = f"histogram_quantile(0.95, {_rate('le', f'{metrics.COMMIT_SECONDS.name}_bucket')})"
    challenges = f"round(sum by (outcome) (increase({DEPLOYMENT(metrics.CHALLENGES)}[1h])))"
    ages = Line("{{site}} {{kind}}", DEPLOYMENT.by("site, kind", metrics.SITE_DATA_AGE, 'kind=~"volumes|moves"'))
    processor = Line("{{instance}}", _rate("instance", "process_cpu_seconds_total"))
    memory = Line("{{instance}}", DEPLOYMENT.by("instance", "process_resident_memory_bytes"))
    panels = [
        _workers(),
        alert_list('job=${job:doublequote}, audience="service"'),
        _sites(),
        chart("Age of the newest data", "By the records' own times.", [ages], "s"),
        chart("Lag", "Messages on the input topics, and batches on each internal partition.", lags, width=8),
        chart("Records a second", "`quaycast tail rejected` gives the reasons for rejections.", taken, width=8),
        chart("Outputs a second", "By topic.", [Line("{{topic}}", _rate("topic", metrics.PUBLISHED))], width=8),
        chart("Commit to Redis", "The 95th percentile.", [Line("commit", commits)], "s", 6),
        chart(
            "Challenges an hour",
            "Won: a new model serves. Held: the old stays.",
            [Line("{{outcome}}", challenges)],
            width=6,
        ),
        chart("Cores", "Without the trainer's process.", [processor], width=6),
        chart("Memory", "Without the trainer's process.", [memory], "bytes", 6),
    ]
    return board("health", "service health", "now-6h", [], panels)


def _rate(labels: str, counter: Metric | str) -> str:
    return f"sum by ({labels}) (rate({DEPLOYMENT(counter)}[$__rate_interval]))"


def _workers() -> Panel:
    def of_workers(metric: Metric | str) -> str:
        return DEPLOYMENT.by("instance", metric)

    values = [
        Value("Scraped", of_workers("up"), colours=_YES_IS_GOOD, words=_NO_YES),
        Value("Ready", of_workers(metrics.READY), colours=_YES_IS_GOOD, words=_NO_YES),
        Value("Sites", of_workers(metrics.SITES_OWNED)),
        Value("Series left out", of_workers(metrics.SERIES_DROPPED), colours=((None, "green"), (1, "yellow"))),
        Value("Running for", f"time() - {of_workers('process_start_time_seconds')}", "s", decimals=0),
    ]
    return listing("Workers", "An unready worker's /readyz says why.", {"instance": "Worker"}, values, "Ready", 16)


def _sites() -> Panel:
    failed = f"sum by (site) ({DEPLOYMENT.by('site, job_name', metrics.JOB_FAILED)})"
    values = [
        Value("Silent for", DEPLOYMENT.by("site", metrics.SITE_SILENCE), "s", decimals=0),
        Value("Stale", DEPLOYMENT.by("site", metrics.SITE_STALE), colours=NONE_IS_GOOD, words=_NO_YES),
        Value("Failed jobs", failed, colours=NONE_IS_GOOD),
        Value("Unreadable", DEPLOYMENT.by("site", metrics.SITE_REFUSED), colours=NONE_IS_GOOD, words=_NO_YES),
    ]
    return listing("Sites", "Each is reported by its owner.", {"site": "Site"}, values, "-Silent for", 12, 9)
