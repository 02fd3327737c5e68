from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.jobs.volumes.settings import VolumeSettings

from tests.support.sites import Bench

# A Monday.
START = datetime(2025, 3, 3, tzinfo=UTC)


class Network(Bench):
    """A site with only the volumes job. Hours are counted from `start`."""

    def __init__(self, start=START, job="volumes", volumes=None, **settings):
        super().__init__(SiteSettings(volumes=VolumeSettings(**volumes or {}), **settings), jobs=[job])
        self.start, self.name = start.astimezone(UTC), job

    def time(self, hour):
        return (self.start + timedelta(hours=hour)).astimezone(ZoneInfo(self.settings.timezone))

    def at(self, hour):
        return self.time(hour).isoformat()

    def rates(self, days, nodes=6, size=300):
        """Hours by nodes: a morning peak at 08:00 on the local clock."""
        clock = np.array([self.time(hour).hour for hour in range(round(days * 24))])[:, None]
        return size * (0.3 + np.exp(-0.5 * ((clock - 8) / 1.5) ** 2)) * (1 + np.arange(nodes) / 5)

    def counts(self, days, nodes=6, size=300, seed=0):
        return np.random.default_rng(seed).poisson(self.rates(days, nodes, size)).astype(float)

    def records(self, values, first=0):
        return [
            {"node": f"n{node}", "time": self.at(first + hour), "volume": volume}
            for hour, row in enumerate(values.tolist())
            for node, volume in enumerate(row)
            if volume == volume
        ]

    def load(self, values, first=0):
        assert not self.send("volumes", self.records(values, first))
        self.wait()
        return self

    def forecasts(self):
        return self.job(self.name).forecasts()

    def table(self, column="forecast"):
        return self.forecasts().pivot(index="lead", columns="series", values=column)

    def hours_closed(self):
        watermark = self.job(self.name).watermark
        return watermark and (watermark - self.start.timestamp()) / 3600


@pytest.fixture(scope="session")
def network():
    return Network
