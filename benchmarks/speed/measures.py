"""The measures of both networks over a year at a simulated 26-crane terminal, beside networkx."""

import time
from itertools import cycle, groupby, islice

import numpy as np
import pyarrow as pa
from quaycast.operators.core.periods import DAY, WINDOW
from quaycast.operators.forecasting.numerics.grouping import grouped
from quaycast.operators.jobs.complexity.settings import ComplexitySettings
from quaycast.operators.papers.handling_complexity.measures import measure
from quaycast.operators.papers.handling_complexity.moves import MOVE_COLUMNS, Moves
from quaycast.operators.papers.handling_complexity.networks import build_graphs
from quaycast.operators.papers.handling_complexity.series import NETWORKS

from ..complexity import reference
from ..complexity.logs import simulated
from .ratio import Ratio

# As the job reads its history.
_DAYS_AT_A_TIME = 3
# Simulating takes longer than either side does, so the year repeats these days. Neither side keeps a result.
_SIMULATED_DAYS = 21


def with_arrays(table: pa.Table) -> np.ndarray:
    moves, threshold = Moves.of(table), ComplexitySettings().community_tasks
    starts, window = grouped(moves.time // WINDOW - moves.time[0] // WINDOW)
    return np.stack([measure(build_graphs(moves, each, window, len(starts)), threshold) for each in NETWORKS], axis=1)


def with_networkx(moves: list[dict]) -> np.ndarray:
    windows = (list(group) for _, group in groupby(moves, lambda move: move["time"] // WINDOW))
    return np.array([[reference.measures(reference.build_graph(each, net)) for net in NETWORKS] for each in windows])


def measures(days: int = 365) -> Ratio:
    """Each side starts from moves in memory, in the form that suits it. Their results must be equal."""
    log = simulated(0, _SIMULATED_DAYS, quay_cranes=26).tables["moves"].select(MOVE_COLUMNS)
    times = log["time"].to_numpy()
    part = (times // WINDOW - times[0] // WINDOW) * WINDOW // (_DAYS_AT_A_TIME * DAY)
    tables = [log.filter(part == each) for each in np.unique(part)]
    ours, theirs, windows, moves = 0.0, 0.0, 0, 0
    for table in islice(cycle(tables), -(-days // _DAYS_AT_A_TIME)):
        records, began = table.to_pylist(), time.process_time()
        found, between = with_arrays(table), time.process_time()
        expected = with_networkx(records)
        ours, theirs = ours + between - began, theirs + time.process_time() - between
        np.testing.assert_allclose(found, expected, atol=1e-9)
        windows, moves = windows + len(found), moves + len(table)
    work = f"The measures of {days} days of windows at a simulated 26-crane terminal"
    return Ratio(work, "networkx", ours, theirs, 20, f"{windows:,} windows, {moves:,} moves.")
