"""One scrape: the process's own metrics, and then as much of its sites as `max_series` allows."""

import logging
import math
from collections.abc import Iterable, Iterator
from importlib.metadata import version

from prometheus_client import REGISTRY, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from . import catalogue
from .samples import Bundle, Sample, bundles_of
from .status import SiteStatus

log = logging.getLogger(__name__)

_VERSION = version("quaycast")


def scrape(sites: Iterable[tuple[SiteStatus, float]], own: Iterable[Sample], max_series: int) -> bytes:
    """Each site comes with its present time. `own` holds what the caller knows of itself."""
    sites, counted = list(sites), list(REGISTRY.collect())
    samples = [*own, (catalogue.BUILD_INFO, (_VERSION,), 1), (catalogue.SITES_OWNED, (), len(sites))]
    room = max_series - sum(len(family.samples) for family in counted) - len(samples) - 1
    dropped = 0
    for bundle in sorted(_bundles(sites), key=lambda bundle: (bundle.tier, -bundle.risk)):
        # After the first that does not fit, a smaller one would be kept in place of one more at risk.
        if dropped or bundle.size > room:
            dropped += bundle.size
        else:
            room -= bundle.size
            samples += bundle.samples()
    samples.append((catalogue.SERIES_DROPPED, (), dropped))
    return generate_latest(_Collected([*counted, *_families(samples)]))  # pyright: ignore[reportArgumentType]


def _bundles(sites: Iterable[tuple[SiteStatus, float]]) -> Iterator[Bundle]:
    for status, now in sites:
        try:
            yield from bundles_of(status, now)
        except Exception:
            log.exception("Could not export all the metrics of site %r", status.site)


def _families(samples: Iterable[Sample]) -> Iterator[Metric]:
    types = {"gauge": GaugeMetricFamily, "counter": CounterMetricFamily}
    families: dict[str, GaugeMetricFamily | CounterMetricFamily] = {}
    for metric, labels, value in samples:
        if value is not None and math.isfinite(value):
            if metric.name not in families:
                families[metric.name] = types[metric.type](metric.name, metric.help, labels=metric.labels)
            families[metric.name].add_metric(labels, float(value))
    return iter(families.values())


class _Collected(Collector):
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> list[Metric]:
        return self._families
