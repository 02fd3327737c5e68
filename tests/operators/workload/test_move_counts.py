from collections import Counter

import numpy as np
import pytest
from quaycast.operators.core.periods import DAY, HOUR
from quaycast.operators.core.settings import SiteSettings
from quaycast.operators.workload.move_counts import count_moves

from tests.support.sites import T0, Bench


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu"])
def test_counts_follow_corrections_and_withdrawals_on_any_day(zone):
    random, bench, held = np.random.default_rng(0), Bench(SiteSettings(timezone=zone), jobs=["workload"]), {}
    context = bench.site.runners["workload"].start().job.context
    for _ in range(40):
        # Near midnights, where a day's counts meet the next's.
        times = T0 + DAY * random.integers(4, size=5) + random.integers(-2 * HOUR, 2 * HOUR, 5)
        moves = [
            {"id": int(name), "time": int(time), "container": "c", "quay_crane": f"Q{name % 3}"}
            | {"deleted": bool(random.random() < 0.2)}
            for name, time in zip(random.choice(30, 5, replace=False), times, strict=True)
        ]
        assert not bench.send("moves", moves)
        held |= {move["id"]: move for move in moves}
        since, until = np.sort(context.calendar.floor(T0 + random.integers(-DAY, 4 * DAY, 2), HOUR)).tolist()
        hours, _, nodes = count_moves(context, since, until)
        expected = Counter(
            (context.calendar.floor(move["time"], HOUR), f"crane:{move['quay_crane']}")
            for move in held.values()
            if not move["deleted"] and since <= move["time"] < until
        )
        assert dict(zip(zip(nodes["time"], nodes["node"], strict=True), nodes["moves"], strict=True)) == expected
        assert hours["lifts"].sum() == expected.total()
