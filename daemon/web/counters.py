"""What the worker counts as it goes. All else is read from the statuses when it is scraped."""

from collections import Counter as Tally
from collections.abc import Iterable

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from ...operators.core.results import Message, Rejected
from ...operators.jobs.catalogue import OUTPUT_TOPICS
from ...operators.records.kinds import KINDS
from . import catalogue

disable_created_metrics()


def _counter(metric: catalogue.Metric, values: Iterable[str] = ()) -> Counter:
    """Each series starts at zero, or Prometheus would miss its first rise."""
    counter = Counter(metric.name, metric.help, metric.labels)
    for value in values:
        counter.labels(value)
    return counter


RECORDS = _counter(catalogue.RECORDS, KINDS)
PASSED_OVER = _counter(catalogue.PASSED_OVER)
REJECTED = _counter(catalogue.REJECTED)
PUBLISHED = _counter(catalogue.PUBLISHED, OUTPUT_TOPICS)
CHALLENGES = _counter(catalogue.CHALLENGES, ("won", "held", "failed"))
INTAKE_LAG = Gauge(catalogue.INTAKE_LAG.name, catalogue.INTAKE_LAG.help)
COMMIT_SECONDS = Histogram(catalogue.COMMIT_SECONDS.name, catalogue.COMMIT_SECONDS.help)


def count_published(messages: Iterable[Message]) -> None:
    tally = Tally(message.topic for message in messages)
    for topic, count in tally.items():
        PUBLISHED.labels(topic).inc(count)
    REJECTED.inc(tally[Rejected.topic])
