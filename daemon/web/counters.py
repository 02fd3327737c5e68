"""The worker's own metrics."""

from collections import Counter as Tally
from collections.abc import Iterable

from prometheus_client import Counter, Gauge, Histogram

from ...operators.results import Message

RECORDS = Counter("quaycast_records", "Records that intake has forwarded.", ["kind"])
PUBLISHED = Counter("quaycast_published", "Messages published, rejections included.", ["topic"])
CHALLENGES = Counter("quaycast_challenges", "Challenges that ended: won, held or failed.", ["outcome"])
INTAKE_LAG = Gauge("quaycast_intake_lag_messages", "Input messages that no worker has forwarded yet.")
COMMIT_SECONDS = Histogram("quaycast_commit_seconds", "Time that a commit to Redis takes.")


def count_published(messages: Iterable[Message]) -> None:
    for topic, count in Tally(message.topic for message in messages).items():
        PUBLISHED.labels(topic).inc(count)
