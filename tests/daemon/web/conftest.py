from datetime import UTC, datetime, timedelta

import pytest
from quaycast.daemon.offline.playback import Playback
from quaycast.daemon.offline.recording import record_rows
from quaycast.daemon.simulator.parcels import simulate_parcels
from quaycast.daemon.simulator.port import simulate_port
from quaycast.daemon.simulator.terminal import simulate_terminal
from quaycast.operators.core.periods import HOUR
from quaycast.operators.core.settings import SiteSettings


@pytest.fixture(scope="session")
def simulated():
    """Three sites that between them have every job and some scores, and their present."""
    present = datetime(2025, 5, 27, 14, tzinfo=UTC)
    midnight, now = present.replace(hour=0), int(present.timestamp())
    records = {
        "parcels": simulate_parcels(3, midnight - timedelta(14), 20, nodes=8),
        "terminal": simulate_terminal(3, midnight - timedelta(3), 6, quay_cranes=8),
        "port": simulate_port(3, present, months=48),
    }
    records["parcels"]["events"].append({"name": "fair", "from": now - 2 * HOUR, "to": now, "factor": 1.05})
    records["parcels"]["groups"] = [{"node": records["parcels"]["volumes"][0]["node"], "group": "north"}]
    # Too few gangs for the early shift, so that a warning has been judged by the present.
    records["terminal"]["capacities"] = [
        {"node": "gangs", "capacity": 1},
        {"node": "gangs", "capacity": 20, "valid_from": present.isoformat()},
    ]
    settings = SiteSettings(training=False, stale_seconds=45 * 24 * HOUR, models={"throughput": "naive"})
    playbacks = [Playback(name, record_rows(rows, name).sites[name], settings) for name, rows in records.items()]
    for playback in playbacks:
        for hours in (8, 2, 1, 0):
            playback.publish(now - hours * HOUR)
    return [playback.site for playback in playbacks], now
