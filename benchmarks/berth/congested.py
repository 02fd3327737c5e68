"""A simulated terminal whose berths are nearly full and whose ships run late. It imports nothing of quaycast.

Weekly windows follow each other closely. A ship takes its berth when both are there, and of several at anchor the one
that was due first goes in. Cranes share a ship unevenly, stop for meals, and now and then break down.
"""

from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800
# A Monday's midnight in UTC.
START = 1_736_121_600

# Boxes a call, cranes, and metres: feeders, panamax ships and larger ones.
_CLASSES = (((300, 700), 2, (130, 190)), ((700, 1400), 3, (210, 295)), ((1400, 2400), 4, (300, 380)))
_BERTH_METRES = 400
# Windows are planned at this gross rate plus two hours, with so many hours between them.
_PLANNED_MOVES_PER_HOUR, _BUFFER_HOURS = 25, (2, 6)
# Four ships in ten are held up on the way, by this much on average, and so much of a delay lasts until next week.
_HELD_UP, _MEAN_DELAY, _LASTING = 0.4, 8 * HOUR, 0.4
_CYCLE_SECONDS = 128
_MEALS, _MEAL_SECONDS = (4 * HOUR, 12 * HOUR, 20 * HOUR), 30 * MINUTE
# A hatch cover or a change of bay comes once in so many moves, and a breakdown once in so many.
_MOVES_A_BAY, _MOVES_A_BREAKDOWN = 70, 5000


class Breakdown(NamedTuple):
    call: str
    crane: str
    start: int
    end: int


@dataclass
class Terminal:
    """The records that the terminal sends, and the truth that they do not show."""

    calls: list[dict[str, Any]] = field(default_factory=list)
    moves: list[dict[str, Any]] = field(default_factory=list)
    # By call, the hours that it lay at anchor and when it came there.
    waits: dict[str, float] = field(default_factory=dict)
    at_anchor: dict[str, int] = field(default_factory=dict)
    breakdowns: list[Breakdown] = field(default_factory=list)


class _Ship(NamedTuple):
    record: dict[str, Any]
    reaches_port: int
    cycle_seconds: float


def simulate_congestion(seed: int, weeks: int, berths: int = 3, with_positions: bool = False) -> Terminal:
    """With positions, calls say where they lie along the quay, and name no berth."""
    random, terminal = Random(seed), Terminal()
    for berth in range(berths):
        coming, free = _schedule(random, berth, weeks, with_positions), START
        while coming:
            moment = max(free, min(ship.reaches_port for ship in coming))
            ship = next(ship for ship in coming if ship.reaches_port <= moment)
            coming.remove(ship)
            departure = _work(random, terminal, ship, berth, moment)
            terminal.calls.append(ship.record | {"arrival": moment, "departure": departure})
            terminal.waits[ship.record["call"]] = (moment - ship.reaches_port) / HOUR
            terminal.at_anchor[ship.record["call"]] = ship.reaches_port
            free = departure + int(random.uniform(30, 90) * MINUTE)
    terminal.moves.sort(key=lambda move: move["time"])
    return terminal


def _schedule(random: Random, berth: int, weeks: int, with_positions: bool) -> list[_Ship]:
    """One berth's ships, in the order in which they are due."""
    ships: list[_Ship] = []
    opens = first = random.randrange(12) * HOUR
    while True:
        boxes, cranes, metres = random.choices(_CLASSES, (4, 4, 2))[0]
        usual = random.randint(*boxes)
        window = round(usual / cranes / _PLANNED_MOVES_PER_HOUR + 2) * HOUR
        if opens + window + _BUFFER_HOURS[0] * HOUR > first + WEEK:
            return sorted(ships, key=lambda ship: ship.record["planned_arrival"])
        service, length = f"S{berth + 1}{opens // HOUR:03}", random.randint(*metres)
        pace, delay = random.lognormvariate(0, 0.07), 0.0
        bow = berth * _BERTH_METRES + random.randint(0, _BERTH_METRES - length) // 4
        place = {"position_from": bow, "position_to": bow + length} if with_positions else {"berth": f"B{berth + 1}"}
        for week in range(weeks):
            held_up = random.expovariate(1 / _MEAN_DELAY) if random.random() < _HELD_UP else 0
            delay = _LASTING * delay + random.gauss(0, 0.75 * HOUR) + held_up
            due, moves = START + week * WEEK + opens, round(usual * random.lognormvariate(0, 0.15))
            discharges = round(moves * random.uniform(0.35, 0.65))
            record = {"call": f"{service}-{week + 1:02}", "service": service, "vessel": f"SIM {service}-{week % 3 + 1}"}
            record |= {"planned_arrival": due, "planned_departure": due + window, "length": length, "cranes": cranes}
            record |= {"discharge_moves": discharges, "load_moves": moves - discharges} | place
            cycle = _CYCLE_SECONDS * pace * random.lognormvariate(0, 0.08)
            ships.append(_Ship(record, due + int(max(delay, -HOUR)), cycle))
        opens += window + random.randint(*_BUFFER_HOURS) * HOUR


def _work(random: Random, terminal: Terminal, ship: _Ship, berth: int, arrival: int) -> int:
    """Logs the ship's moves, and returns its departure."""
    call, discharges = ship.record["call"], ship.record["discharge_moves"]
    total, shares = (
        discharges + ship.record["load_moves"],
        [random.uniform(0.85, 1.15) for _ in range(ship.record["cranes"])],
    )
    last = arrival
    for place in range(len(shares)):
        first, end = (round(total * sum(shares[:upto]) / sum(shares)) for upto in (place, place + 1))
        crane, clock = f"Q{berth + 1}{place + 1}", arrival + random.uniform(20, 60) * MINUTE
        for box in range(first, end):
            clock += ship.cycle_seconds * random.gammavariate(9, 1 / 9)
            if random.random() < 1 / _MOVES_A_BAY:
                clock += random.uniform(4, 15) * MINUTE
            if box > first and random.random() < 1 / _MOVES_A_BREAKDOWN:
                repair = 45 * MINUTE + random.expovariate(1 / (1.5 * HOUR))
                terminal.breakdowns.append(Breakdown(call, crane, terminal.moves[-1]["time"], int(clock + repair)))
                clock += repair
            if any(0 <= clock % DAY - meal < _MEAL_SECONDS for meal in _MEALS):
                clock += _MEAL_SECONDS - clock % _MEAL_SECONDS + random.uniform(0, 2 * MINUTE)
            kind = "discharge" if box - first < (end - first) * discharges / total else "load"
            move = {"time": int(clock), "container": f"{call}/{box}", "kind": kind, "quay_crane": crane, "call": call}
            terminal.moves.append(move)
        last = max(last, int(clock))
    return last + int(random.uniform(25, 70) * MINUTE)
