"""How many lifts to move from which crane to which window, so that crowded windows are no longer `high`."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from msgspec import Struct, field

from .results import ComingWindow, ComplexityResult

# A window has room if `high` is at most this likely, as a share of what raises a warning.
_ROOM = 0.5
# A crane keeps at least half of its lifts, so that its ship is not held up for long.
_MOST_MOVED = 0.5


class Transfer(Struct):
    crane: str
    lifts: int
    start: str = field(name="from")
    to: str


class Advice(NamedTuple):
    room: list[ComingWindow]
    transfers: list[Transfer]
    sentence: str


def advise(
    newest: ComplexityResult, coming: Sequence[ComingWindow], crowded: slice, limit: float, likely: float
) -> Advice:
    """Greedy levelling: each crowded window in turn sheds the busiest cranes' lifts to the nearest window with room.

    `limit` is the load from which a window is high, and load is turned into lifts at the newest window's ratio. If no
    window has room, the load is levelled towards the mean of them all instead.
    """
    loads = {window.time: window.nodes.forecast + window.communities.forecast for window in coming}
    room = [w for w in coming if w.probabilities["high"] <= likely * _ROOM and loads[w.time] < limit]
    level = limit if room else sum(loads.values()) / len(loads)
    per_load = newest.tasks / max(newest.nodes + newest.communities, 1)
    takers = room or [window for window in coming if window not in coming[crowded]]
    spare = {window.time: int((level - loads[window.time]) * per_load) for window in takers}
    transfers = []
    for window in coming[crowded]:
        # `high` is likely here even where the expected load falls just short of it.
        excess = max(ceil((loads[window.time] - level) * per_load), 1 if room else 0)
        for crane in newest.busiest_cranes:
            movable = ceil(crane.tasks * _MOST_MOVED)
            wanted = min(excess, movable)
            for taker in sorted(takers, key=lambda w: (-min(spare[w.time], wanted), abs(w.lead - window.lead))):
                if (lifts := min(excess, movable, spare[taker.time])) > 0:
                    transfers.append(Transfer(crane.name, lifts, window.time, taker.time))
                    excess, movable, spare[taker.time] = excess - lifts, movable - lifts, spare[taker.time] - lifts
    return Advice(room, transfers, _sentence(transfers, room))


def _sentence(transfers: list[Transfer], room: list[ComingWindow]) -> str:
    """Of the first crowded window. The next forecast comes before the others begin."""
    if transfers:
        first = [each for each in transfers if each.start == transfers[0].start]
        parts = [f"{t.lifts} {'lift' if t.lifts == 1 else 'lifts'} of {t.crane} to {t.to[11:16]}" for t in first]
        return f"To ease the window of {first[0].start[11:16]}, move {', '.join(parts)}."
    if room:
        return f"To level the load, move tasks to the windows from {', '.join(w.time[11:16] for w in room)}."
    return "No window of the next six hours is so much quieter that moving lifts would help."
