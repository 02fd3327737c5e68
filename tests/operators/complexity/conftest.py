from datetime import UTC, datetime

import pytest
from quaycast.daemon.simulator.terminal import simulate_terminal


@pytest.fixture(scope="session")
def terminal():
    """Six simulated days, from Monday 6 January 2025."""
    return simulate_terminal(7, datetime(2025, 1, 6, tzinfo=UTC), 6, quay_cranes=8)
