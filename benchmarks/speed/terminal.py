"""Berth times, the line-up and the shifts' workload at simulated terminals, of a usual size and of ten times that."""

import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import quaycast
from quaycast.operators.core.periods import DAY, HOUR
from threadpoolctl import threadpool_limits

from tests.support.sites import Bench

from ..berth.congested import START, WEEK, simulate_congestion
from .commands import run
from .heavy_sites import open_calls
from .ratio import Figure, apart, cpu_seconds

Record = dict[str, Any]

_JOBS = ("berth", "workload")
# The berths, and the years of past calls.
_SIZES = ((4, 1), (40, 1), (4, 10))
# Moves are known for the first half of the weeks, and plans for the second.
_WEEKS = 4
_NOW = START + _WEEKS * WEEK // 2
_STEP_SECONDS, _STREAMED = 20, 3 * HOUR
_MESSAGE_RECORDS = 20_000
_TIMES = ("planned_arrival", "planned_departure", "arrival", "departure")


class SimulatedRecords(NamedTuple):
    calls: list[Record]
    moves: list[Record]

    @classmethod
    def of(cls, berths: int, years: int) -> "SimulatedRecords":
        """The past calls repeat the simulated weeks, with other stays."""
        terminal, random, past = simulate_congestion(berths + years, _WEEKS, berths), np.random.default_rng(0), []
        for back in range(1, years * 52 // _WEEKS + 1):
            for call in terminal.calls:
                times = {name: call[name] - back * _WEEKS * WEEK for name in _TIMES}
                times["departure"] -= int(random.uniform(0, HOUR))
                past.append(call | times | {"call": f"{call['call']}-{back}"})
        return cls(past + terminal.calls, terminal.moves)

    def until(self, now: int, since: int = 0) -> "SimulatedRecords":
        """What is sent in that time. All plans are known from the start."""
        calls = [call for call in self.calls if not since or any(since <= call[name] < now for name in _TIMES[2:])]
        known = [{name: each for name, each in call.items() if name not in _TIMES[2:] or each < now} for call in calls]
        return SimulatedRecords(known, [move for move in self.moves if since <= move["time"] < now])


def terminals() -> list[Figure]:
    return [*(figure for size in _SIZES for figure in apart(_terminal, *size)), *apart(_crowded)]


@threadpool_limits.wrap(1)
def _terminal(berths: int, years: int) -> list[Figure]:
    records = SimulatedRecords.of(berths, years)
    known = records.until(_NOW)
    size = f"{berths} berths, {len(known.calls):,} calls and {len(known.moves):,} moves"
    figures = [Figure(f"{size}, {job}", value) for job, value in _offline(known)]
    return figures + [Figure(f"{size}, {job} at a live site", value) for job, value in _live(records)]


def _offline(known: SimulatedRecords) -> Iterator[tuple[str, str]]:
    calls, moves = map(pd.DataFrame, known)
    with TemporaryDirectory() as folder:
        calls.to_csv(Path(folder) / "calls.csv", index=False)
        moves.to_csv(Path(folder) / "moves.csv", index=False)
        for job in _JOBS:
            seconds, peak = run(f"forecast calls.csv moves.csv --job {job} --out rows.csv", Path(folder), {})
            in_python = cpu_seconds(partial(quaycast.forecast, calls, moves, job=job))
            yield job, f"the command {seconds:.1f} s and {peak:.0f} MB; Python {in_python:.1f} s"


def _live(records: SimulatedRecords) -> Iterator[tuple[str, str]]:
    """What each job takes, by what a step brings. Storing the records is not counted."""
    bench, costs = Bench(jobs=_JOBS, now=_NOW), {job: defaultdict(list) for job in _JOBS}
    coming = SimulatedRecords(records.calls, records.until(_NOW + _STREAMED, _NOW).moves)
    for now in range(_NOW, _NOW + _STREAMED + 1, _STEP_SECONDS):
        news = records.until(now) if now == _NOW else coming.until(now, now - _STEP_SECONDS)
        for kind, rows in news._asdict().items():
            for first in range(0, len(rows), _MESSAGE_RECORDS):
                assert not bench.send(kind, rows[first : first + _MESSAGE_RECORDS])
        bench.wait(now - bench.now)
        for job, runner in bench.site.runners.items():
            started = time.process_time()
            runner.update(now)
            step = "the clock's tick" if runner.issue(now, now) else "moves alone"
            step = "the first" if now == _NOW else "a call's news" if news.calls else step
            costs[job][step].append(time.process_time() - started)
    for job, steps in costs.items():
        each = ", ".join(f"{step} {1000 * mean(seconds):,.1f} ms" for step, seconds in steps.items())
        later = sum(sum(seconds) for step, seconds in steps.items() if step != "the first")
        yield job, f"{each}; {later * DAY / _STREAMED:.1f} s a day"


@threadpool_limits.wrap(1)
def _crowded() -> list[Figure]:
    """The most work that open calls can make: all near in time, or all in one queue."""
    many, queued = Bench(jobs=["berth"], now=_NOW), Bench(jobs=["berth"], now=_NOW)
    for kind, records in open_calls(_NOW):
        assert not many.send(kind, records)
    assert not queued.send("calls", [call | {"berth": "T"} for call in SimulatedRecords.of(40, 0).until(_NOW).calls])
    queued.site.publish(_NOW)
    first, next_one = cpu_seconds(many.publish), cpu_seconds(lambda: queued.site.publish(_NOW + HOUR))
    return [
        Figure("The first berth times of 20,000 open calls", f"{first:.1f} s"),
        Figure("A line-up of 500 ships under one berth's name", f"{next_one:.1f} s"),
    ]
