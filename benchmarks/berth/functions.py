"""The three swarms on the paper's three test functions (its Tables 1 and 2)."""

import argparse

import numpy as np
from quaycast.operators.papers.berth_time import swarm


def sphere(points: np.ndarray) -> np.ndarray:
    return np.square(points).sum(axis=1)


def schwefel(points: np.ndarray) -> np.ndarray:
    return sphere(points.cumsum(axis=1))


def schaffer(points: np.ndarray) -> np.ndarray:
    squares = sphere(points)
    return 0.5 + (np.sin(np.sqrt(squares)) ** 2 - 0.5) / (1 + 0.001 * squares) ** 2


# The usual constriction coefficients, and then the same with an inertia that falls from 0.9 to 0.4.
SWARMS = {
    "PSO": lambda elapsed: (0.7298, 1.496, 1.496),
    "LDPSO": lambda elapsed: (0.9 - 0.5 * elapsed, 1.496, 1.496),
    "IPSO": swarm.improved,
}
PAPER_BEST = {
    sphere: (3.730e-10, 2.394e-13, 3.407e-38),
    schwefel: (2.262e-1, 4.674e-2, 1.212e-4),
    schaffer: (1.782e-1, 3.722e-2, 7.226e-3),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    runs = parser.parse_args().runs
    print("| Function | Swarm | Best | Median | Mean | Deviation | Paper's best |\n|---|---|---|---|---|---|---|")
    for function, published in PAPER_BEST.items():
        for (name, schedule), theirs in zip(SWARMS.items(), published, strict=True):
            found = [swarm.minimise(function, 10, bound=100, speed=20, schedule=schedule, seed=n) for n in range(runs)]
            ends = np.array([run.costs[-1] for run in found])
            figures = (ends.min(), np.median(ends), ends.mean(), ends.std(), theirs)
            print(f"| {function.__name__} | {name} | {' | '.join(f'{figure:.1e}' for figure in figures)} |")


if __name__ == "__main__":
    main()
