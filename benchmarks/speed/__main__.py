"""Runs each peer beside quaycast on the same input, and prints the ratios: python -m benchmarks.speed [NAME...]"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from .catalogue import BENCHMARKS, measure
from .ratio import Figure, Ratio


def line(row: Ratio | Figure) -> str:
    if isinstance(row, Figure):
        return f"{row.work}: {row.value}"
    times = row.peer_seconds / row.our_seconds
    seconds = f"{row.our_seconds:.3g} s against {row.peer_seconds:.3g} s for {row.peer}"
    verdict = f"{times:.1f} times ({'met' if times >= row.target else 'missed'}: {row.target:g})"
    return f"{row.work}: {seconds}, {verdict}. {row.note}".strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; by default, all")
    names = parser.parse_args().names or BENCHMARKS
    if unknown := set(names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark {min(unknown)}")
    for name in names:
        # A process each, so that none inherits another's memory or warm caches.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            for row in pool.submit(measure, name).result():
                print(line(row), flush=True)


if __name__ == "__main__":
    main()
