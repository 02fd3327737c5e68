import numpy as np
import pytest

from tests.support.sites import NOW, Bench

HOUR = 3600


@pytest.fixture
def bench():
    return Bench(jobs=["berth"])


@pytest.fixture(scope="session")
def history():
    """Makes departed calls, three a day until three days ago, which stay 2 h and an hour for each 100 moves."""

    def make(count, slow_service=1.0, seed=0):
        random, calls = np.random.default_rng(seed), []
        for number in range(count):
            arrival = NOW - (72 + 8 * (count - number)) * HOUR + int(random.integers(4 * HOUR))
            moves, service = int(random.integers(150, 900)), f"S{number % 5}"
            hours = (2 + moves / 50) * (slow_service if service == "S0" else 1) * random.lognormal(0, 0.06)
            calls.append(
                {"call": f"C{number}", "arrival": arrival, "departure": arrival + int(hours * HOUR)}
                | {"discharge_moves": moves, "load_moves": moves, "service": service, "vessel": f"V{number % 15}"}
                | {"berth": f"B{random.integers(3)}", "gross_tonnage": int(60 * moves * random.lognormal(0, 0.2))}
            )
        return calls

    return make
