"""The default's accuracy on real ports stays within 1% of the figures in benchmarks/throughput."""

from dataclasses import replace

import pandas as pd
import pytest

from benchmarks.throughput.ports import month, read_ports
from benchmarks.throughput.year_ahead import scores

_MAPE = {"Busan": 2.96, "Houston": 9.17, "Long Beach": 9.89, "Los Angeles": 12.59}
_COVERAGE = 72.3


@pytest.mark.slow
def test_a_year_ahead_from_2015_to_2024(real_data, monkeypatch):
    monkeypatch.setenv("QUAYCAST_DATA", str(real_data))
    ports, origins = read_ports(), range(month("2015-01"), month("2025-01"), 12)
    rows = pd.DataFrame(
        {"port": name, **row}
        for name in _MAPE
        for row in scores("combination", replace(ports[name], indicators={}, country=None), origins)
    )
    assert len(rows) == 82
    found = rows.groupby("port")["MAPE"].mean()
    assert {name: mape for name, mape in found.items() if mape > 1.01 * _MAPE[name]} == {}
    assert rows["coverage"].mean() >= 0.99 * _COVERAGE
