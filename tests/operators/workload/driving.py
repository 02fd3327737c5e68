"""Small terminals, whose right workload can be worked out by hand."""

from quaycast.operators.core.periods import HOUR
from quaycast.operators.core.settings import SiteSettings

from tests.operators.complexity.driving import beat, text
from tests.support.sites import Bench

PACE = 25


def worked(call, first_hour, hours, cranes=("Q1", "Q2"), block="B1"):
    """Each crane makes `PACE` lifts an hour, with five vehicles and two yard cranes of its own."""
    return [
        {"time": text(hour * HOUR + lift * HOUR // PACE), "container": f"{crane}-{hour}-{lift}", "kind": "discharge"}
        | {"quay_crane": crane, "vehicle": f"{crane}-V{lift % 5}", "yard_crane": f"{crane}-Y{lift % 2}"}
        | {"block": block, "call": call}
        for hour in range(first_hour, first_hour + hours)
        for crane in cranes
        for lift in range(PACE)
    ]


def landside(kind, counts):
    """`counts` holds the moves of each hour."""
    return [
        {
            "time": text(hour * HOUR + n),
            "container": f"{kind}-{hour}-{n}",
            "kind": kind,
            "yard_crane": "Y",
            "block": "G",
        }
        for hour, count in counts.items()
        for n in range(count)
    ]


def plan(call, hour, moves, cranes=2, **more):
    return {"call": call, "planned_arrival": text(hour * HOUR), "discharge_moves": moves, "load_moves": 0} | (
        {"cranes": cranes} | more
    )


def berthed(call, hour, moves, **more):
    return plan(call, hour, moves, arrival=text(hour * HOUR), **more)


def past_calls(days):
    """The moves and the records of a ship a day, each on time and worked from 07:00 to 15:00."""
    moves = [move for day in range(days) for move in worked(f"P{day}", 24 * day + 7, 8)]
    stays = {f"P{day}": 24 * day + 6.5 for day in range(days)}
    return moves, [
        berthed(call, at, 16 * PACE, departure=text((at + 9) * HOUR), berth="N") for call, at in stays.items()
    ]


def terminal(moves, calls=(), hour=None, job="workload", **settings):
    bench = Bench(SiteSettings(**settings), jobs=[job])
    for kind, records in (("calls", list(calls)), ("moves", moves)):
        assert not records or bench.send(kind, records) == []
    bench.wait()
    if hour is not None:
        beat(bench, hour * HOUR)
    return bench
