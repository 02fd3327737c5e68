from datetime import UTC, datetime

import pytest
from quaycast.daemon.simulator.port import simulate_port
from quaycast.operators.core.settings import SiteSettings

from tests.support.sites import Bench


@pytest.fixture
def port():
    """Simulated records by kind, up to December 2023."""

    def records(months=48, flows=("total",), seed=1):
        simulated = simulate_port(seed, datetime(2024, 1, 1, tzinfo=UTC), months)
        return simulated | {"throughput": [row for row in simulated["throughput"] if row["flow"] in flows]}

    return records


@pytest.fixture
def site():
    """A site that has been sent the given records."""

    def bench(months, indicators=(), model=None, **settings):
        bench = Bench(SiteSettings(models={"throughput": model} if model else {}, **settings), jobs=["throughput"])
        assert not bench.send("throughput", list(months))
        if indicators:
            assert not bench.send("indicators", list(indicators))
        return bench

    return bench
