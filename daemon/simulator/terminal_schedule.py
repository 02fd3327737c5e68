"""The simulated terminal's liner services, and the calls that they make."""

from dataclasses import dataclass
from random import Random

from ...operators.core.periods import DAY, HOUR

WEEK = 7 * DAY
# The gross rate that berth windows are planned with.
_PLANNED_MOVES_PER_HOUR = 25
_OMITTED = 0.04


@dataclass(frozen=True)
class ShipClass:
    name: str
    moves: tuple[int, int]
    cranes: int
    metres: tuple[int, int]


_CLASSES = (
    ShipClass("feeder", (250, 700), 2, (130, 190)),
    ShipClass("panamax", (700, 1500), 3, (210, 295)),
    ShipClass("post-panamax", (1500, 2900), 4, (300, 400)),
)


@dataclass(frozen=True)
class Visit:
    """One call as it is planned, and the moment at which the ship really reaches the anchorage."""

    call: str
    service: str
    vessel: str
    vessel_type: str
    metres: int
    berth: int
    cranes: int
    planned_arrival: int
    planned_departure: int
    reaches_port: float
    discharge_moves: int
    load_moves: int
    # Stowage and hull make some ships slower to work than others.
    cycle_factor: float
    twin_share: float


def plan_visits(random: Random, start: int, end: int, cranes_by_berth: list[int]) -> list[Visit]:
    """Fills each berth's week with windows, and repeats them from `start` to `end`."""
    visits: list[Visit] = []
    services = 0
    for berth, most_cranes in enumerate(cranes_by_berth):
        opens = first = random.randrange(1, 8) * HOUR
        while True:
            kind = random.choices(_CLASSES, (4, 4, 2))[0]
            moves, cranes = random.randint(*kind.moves), min(kind.cranes, most_cranes)
            stay = round(moves / cranes / _PLANNED_MOVES_PER_HOUR + 2) * HOUR
            if opens + stay > first + WEEK:
                break
            services += 1
            windows = range(start - start % HOUR + opens, end, WEEK)
            visits += _sail(random, f"S{services:02}", kind, moves, berth, cranes, windows, stay)
            opens += stay + random.randrange(4, 16) * HOUR
    return sorted(visits, key=lambda visit: (visit.planned_arrival, visit.call))


def _sail(
    random: Random, service: str, kind: ShipClass, moves: int, berth: int, cranes: int, windows: range, stay: int
) -> list[Visit]:
    """A service's ships take turns, and a late week tends to be followed by another."""
    pace, discharged, twins = random.gauss(0, 0.07), random.uniform(0.35, 0.65), random.uniform(0.03, 0.2)
    fleet = [
        (f"SIM {service}-{place + 1}", random.randint(*kind.metres), 1 + pace + random.gauss(0, 0.04))
        for place in range(random.randint(2, 5))
    ]
    visits, delay = [], 0.0
    for week, planned in enumerate(windows):
        slip = random.gauss(0, 0.75 * HOUR) + (random.expovariate(1 / (8 * HOUR)) if random.random() < 0.4 else 0)
        delay = 0.4 * delay + slip
        if random.random() < _OMITTED:
            continue
        vessel, metres, cycle_factor = fleet[week % len(fleet)]
        boxes = moves * random.lognormvariate(0, 0.18)
        discharge = round(boxes * min(0.9, max(0.1, random.gauss(discharged, 0.06))))
        visits.append(
            Visit(
                call=f"{service}-{week + 1:03}",
                service=service,
                vessel=vessel,
                vessel_type=kind.name,
                metres=metres,
                berth=berth,
                cranes=max(1, cranes - (random.random() < 0.15)),
                planned_arrival=planned,
                planned_departure=planned + stay,
                reaches_port=planned + max(delay, -HOUR / 2),
                discharge_moves=discharge,
                load_moves=round(boxes) - discharge,
                cycle_factor=cycle_factor * random.lognormvariate(0, 0.04),
                twin_share=twins,
            )
        )
    return visits
