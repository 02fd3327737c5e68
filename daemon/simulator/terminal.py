"""A simulated container terminal: ships, quay cranes, vehicles and yard cranes that wait for one another."""

import heapq
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from random import Random
from typing import Any

from ...operators.core.periods import DAY, HOUR, MINUTE
from .terminal_schedule import Visit, plan_visits

Record = dict[str, Any]
# A process yields the instant at which it wants to go on.
Process = Iterator[float]

_CRANES_PER_BERTH = 4
_VEHICLES_PER_CRANE = 5
_BLOCKS_PER_CRANE = 2
# 36 lifts an hour when nothing is in the way, which waits and stops bring down to about 25.
_QUAY_CYCLE = 100
# About 22 moves an hour.
_YARD_CYCLE = 160
_LIFTS_BETWEEN_BREAKDOWNS = 700
_SHIFT_HOURS = 8
_FIRST_SHIFT_HOUR = 6
_CALLS_ANNOUNCED = 3 * DAY
# Trucks an hour for each quay crane, by local hour.
_GATE_RATE = (1, 1, 1, 1, 1, 2, 5, 8, 10, 11, 11, 10, 8, 10, 11, 11, 10, 8, 6, 4, 3, 2, 2, 1)
_GATE_BY_WEEKDAY = (1, 1, 1, 1, 1, 0.5, 0.2)
_HOUSEKEEPING_RATE = 1.2


def simulate_terminal(seed: int, start: datetime, days: int, quay_cranes: int = 12) -> dict[str, list[Record]]:
    """The `moves` and `calls` of a terminal that opens, empty, at `start`, in that time's zone.

    Each call is given once, as it stands at the end: a ship at berth has no `departure`, and one that is
    expected has no `arrival` either.
    """
    if start.tzinfo is None or quay_cranes < 1:
        raise ValueError("a simulated terminal needs a start with a time zone, and at least one quay crane")
    return _Terminal(Random(seed), start, days, quay_cranes).run()


@dataclass
class _YardBlock:
    name: str
    drive_seconds: float
    # When each of its two yard cranes is next free.
    free_at: list[float] = field(default_factory=lambda: [0.0, 0.0])


@dataclass
class _Ship:
    visit: Visit
    # A heap of (when it is back at the quay, name): the ship's cranes share one pool of vehicles.
    vehicles: list[tuple[float, str]]
    stacks: dict[str, list[_YardBlock]]
    cranes_working: int
    last_move: float = 0


class _Terminal:
    def __init__(self, random: Random, start: datetime, days: int, quay_cranes: int) -> None:
        self._random, self._zone, self._size = random, start.tzinfo, quay_cranes
        self._now: float = start.timestamp()
        self._end = int(self._now) + days * DAY
        berths = -(-quay_cranes // _CRANES_PER_BERTH)
        self._cranes = [
            [f"QC{crane + 1:02}" for crane in range(quay_cranes) if crane * berths // quay_cranes == berth]
            for berth in range(berths)
        ]
        self._free_berths = set(range(berths))
        self._anchorage: deque[Visit] = deque()
        self._parked = deque(f"AGV{number + 1:03}" for number in range(_VEHICLES_PER_CRANE * quay_cranes))
        self._blocks = [
            _YardBlock(f"B{number + 1:02}", random.uniform(70, 170))
            for number in range(max(8, _BLOCKS_PER_CRANE * quay_cranes))
        ]
        self._moves: list[tuple[int, int, Record]] = []
        self._calls: dict[str, Record] = {}
        self._agenda: list[tuple[float, int, Process]] = []
        self._tickets = count()

    def run(self) -> dict[str, list[Record]]:
        sizes = [len(cranes) for cranes in self._cranes]
        for visit in plan_visits(self._random, int(self._now), self._end + _CALLS_ANNOUNCED, sizes):
            self._calls[visit.call] = self._announcement(visit)
            self._begin(self._call(visit))
        self._begin(self._gate())
        self._begin(self._housekeeping())
        while self._agenda and self._agenda[0][0] < self._end:
            self._now, _, process = heapq.heappop(self._agenda)
            if (resumes := next(process, None)) is not None:
                heapq.heappush(self._agenda, (max(resumes, self._now), next(self._tickets), process))
        moves = [
            {"id": f"M{number:07}", "time": self._text(time), "container": f"SIMU{number:07}", **move}
            for number, (time, _, move) in enumerate(sorted(self._moves), 1)
            if time < self._end
        ]
        return {"moves": moves, "calls": list(self._calls.values())}

    def _begin(self, process: Process) -> None:
        heapq.heappush(self._agenda, (self._now, next(self._tickets), process))

    def _call(self, visit: Visit) -> Process:
        random, record = self._random, self._calls[visit.call]
        yield visit.reaches_port
        self._anchorage.append(visit)
        while self._anchorage[0] is not visit or not self._free_berths:
            yield self._now + 10 * MINUTE
        self._anchorage.popleft()
        berth = visit.berth if visit.berth in self._free_berths else min(self._free_berths)
        self._free_berths.remove(berth)
        wanted = min(visit.cranes, len(self._cranes[berth]))
        first = random.randint(0, len(self._cranes[berth]) - wanted)
        record.update(arrival=self._text(self._now), berth=f"BERTH{berth + 1}", cranes=wanted)
        yield self._now + random.uniform(20, 50) * MINUTE

        pool = sorted((self._now, self._parked.popleft()) for _ in range(_VEHICLES_PER_CRANE * wanted))
        stacks = {kind: random.sample(self._blocks, wanted + 4) for kind in ("discharge", "load")}
        ship = _Ship(visit, pool, stacks, wanted)
        # The stowage never divides evenly, so the cranes finish one by one.
        shares = [random.gammavariate(40, 1) for _ in range(wanted)]
        work = zip(_divide(visit.discharge_moves, shares), _divide(visit.load_moves, shares), strict=True)
        for crane, (discharges, loads) in zip(self._cranes[berth][first:], work, strict=False):
            self._begin(self._crane(crane, ship, {"discharge": discharges, "load": loads}))
        while ship.cranes_working:
            yield self._now + 5 * MINUTE
        self._parked.extend(name for _, name in ship.vehicles)
        yield ship.last_move + random.uniform(25, 70) * MINUTE
        record["departure"] = self._text(self._now)
        yield self._now + random.uniform(20, 40) * MINUTE
        self._free_berths.add(berth)

    def _crane(self, crane: str, ship: _Ship, work: dict[str, int]) -> Process:
        random = self._random
        yield self._now + random.uniform(0, 15) * MINUTE
        relief, driver = self._next_shift(), random.lognormvariate(0, 0.06)
        for kind, left in work.items():
            while left:
                # One bay: its boxes lie in a few blocks, and the next needs a gantry move and hatch covers.
                in_bay, blocks = min(left, random.randint(30, 90)), random.sample(ship.stacks[kind], 3)
                left -= in_bay
                while in_bay:
                    if self._now >= relief:
                        yield relief + random.uniform(10, 25) * MINUTE
                        relief, driver = self._next_shift(), random.lognormvariate(0, 0.06)
                    if random.random() < 1 / _LIFTS_BETWEEN_BREAKDOWNS:
                        yield self._now + random.lognormvariate(0, 0.8) * 25 * MINUTE
                    boxes = 2 if in_bay > 1 and random.random() < ship.visit.twin_share else 1
                    in_bay -= boxes
                    cycle = _QUAY_CYCLE * ship.visit.cycle_factor * driver * random.lognormvariate(0, 0.2)
                    yield self._lift(crane, ship, kind, random.choice(blocks), boxes, cycle)
                yield self._now + random.uniform(3, 9) * MINUTE
        ship.cranes_working -= 1

    def _lift(self, crane: str, ship: _Ship, kind: str, block: _YardBlock, boxes: int, cycle: float) -> float:
        """One cycle, with the first vehicle to be free. Returns when the crane can begin the next."""
        free_at, vehicle = heapq.heappop(ship.vehicles)
        drive = block.drive_seconds * self._random.lognormvariate(0, 0.2)
        if kind == "discharge":
            crane_free = max(self._now + cycle, free_at)
            yard_crane, done = self._stack(block, crane_free + drive)
            vehicle_free = done + drive
        else:
            # Loads are called forward, so that the vehicle is under the crane in time if nothing holds it up.
            yard_crane, fetched = self._stack(block, max(free_at + drive, self._now - drive - _YARD_CYCLE))
            vehicle_free = max(self._now, fetched + drive) + cycle / 4
            done = crane_free = vehicle_free + 3 * cycle / 4
        heapq.heappush(ship.vehicles, (vehicle_free, vehicle))
        ship.last_move = max(ship.last_move, done)
        move = {"kind": kind, "quay_crane": crane, "vehicle": vehicle, "yard_crane": yard_crane, "block": block.name}
        move |= {"call": ship.visit.call, "twin": boxes == 2}
        for _ in range(boxes):
            self._log(done, move)
        return crane_free

    def _stack(self, block: _YardBlock, ready: float) -> tuple[str, float]:
        """Queues for the block's yard cranes. Returns the one that serves, and when it is done."""
        side = int(block.free_at[0] > max(ready, block.free_at[1]))
        block.free_at[side] = max(ready, block.free_at[side]) + _YARD_CYCLE * self._random.lognormvariate(0, 0.25)
        return f"YC{block.name[1:]}{'AB'[side]}", block.free_at[side]

    def _gate(self) -> Process:
        busiest = max(_GATE_RATE)
        while True:
            yield self._now + self._random.expovariate(busiest * self._size / HOUR)
            local = datetime.fromtimestamp(self._now, self._zone)
            if self._random.random() * busiest < _GATE_RATE[local.hour] * _GATE_BY_WEEKDAY[local.weekday()]:
                self._yard_move(self._random.choice(("receival", "delivery")))

    def _housekeeping(self) -> Process:
        while True:
            yield self._now + self._random.expovariate(_HOUSEKEEPING_RATE * self._size / HOUR)
            self._yard_move("yard")

    def _yard_move(self, kind: str) -> None:
        """Road trucks are not the terminal's equipment, so these moves name no vehicle."""
        block = self._random.choice(self._blocks)
        yard_crane, done = self._stack(block, self._now)
        self._log(done, {"kind": kind, "yard_crane": yard_crane, "block": block.name})

    def _log(self, time: float, move: Record) -> None:
        self._moves.append((int(time), len(self._moves), move))

    def _next_shift(self) -> float:
        local = datetime.fromtimestamp(self._now, self._zone)
        into_shift = (local.hour - _FIRST_SHIFT_HOUR) % _SHIFT_HOURS * HOUR + local.minute * MINUTE + local.second
        return self._now + _SHIFT_HOURS * HOUR - into_shift

    def _announcement(self, visit: Visit) -> Record:
        return {
            "call": visit.call,
            "planned_arrival": self._text(visit.planned_arrival),
            "planned_departure": self._text(visit.planned_departure),
            "discharge_moves": visit.discharge_moves,
            "load_moves": visit.load_moves,
            "vessel": visit.vessel,
            "vessel_type": visit.vessel_type,
            "length": visit.metres,
            "service": visit.service,
            "berth": f"BERTH{visit.berth + 1}",
            "cranes": visit.cranes,
        }

    def _text(self, instant: float) -> str:
        return datetime.fromtimestamp(int(instant), self._zone).isoformat()


def _divide(total: int, shares: list[float]) -> list[int]:
    parts = [int(total * share / sum(shares)) for share in shares]
    parts[0] += total - sum(parts)
    return parts
