"""CPU time of the measures of both networks at a simulated 26-crane terminal, beside networkx."""

import time
from argparse import ArgumentParser
from itertools import groupby

import numpy as np
import pyarrow as pa
from quaycast.operators.complexity.arrays import grouped
from quaycast.operators.complexity.measures import measure
from quaycast.operators.complexity.moves import MOVE_COLUMNS, Moves
from quaycast.operators.complexity.networks import build_graphs
from quaycast.operators.complexity.results import NETWORKS
from quaycast.operators.periods import WINDOW

from . import reference
from .logs import print_header, print_row, simulated

# As the job reads its history.
_DAYS_AT_A_TIME = 3


def with_arrays(table: pa.Table) -> np.ndarray:
    moves = Moves.of(table)
    starts, window = grouped(moves.time // WINDOW - moves.time[0] // WINDOW)
    return np.stack([measure(build_graphs(moves, network, window, len(starts)), 9) for network in NETWORKS], axis=1)


def with_networkx(moves: list[dict]) -> np.ndarray:
    windows = (list(group) for _, group in groupby(moves, lambda move: move["time"] // WINDOW))
    return np.array([[reference.measures(reference.build_graph(each, net)) for net in NETWORKS] for each in windows])


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    seeds = range(-(-parser.parse_args().days // _DAYS_AT_A_TIME))
    tables = [simulated(seed, _DAYS_AT_A_TIME, 26).tables["moves"].select(MOVE_COLUMNS) for seed in seeds]
    began = time.process_time()
    found = [with_arrays(table) for table in tables]
    ours, theirs = time.process_time() - began, 0.0
    for table, measures in zip(tables, found, strict=True):
        records, began = table.to_pylist(), time.process_time()
        expected = with_networkx(records)
        theirs += time.process_time() - began
        np.testing.assert_allclose(measures, expected, atol=1e-9)
    print_header("windows", "moves", "ours, CPU s", "networkx, CPU s", "ratio")
    sizes = (f"{sum(map(len, parts)):,}" for parts in (found, tables))
    print_row(*sizes, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}")


if __name__ == "__main__":
    main()
