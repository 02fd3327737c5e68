"""Runs each peer beside quaycast on the same input, and prints the ratios: python -m benchmarks.speed [NAME...]"""

import argparse

from .catalogue import BENCHMARKS, measure
from .ratio import Figure, Ratio, apart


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
        for row in apart(measure, name):
            print(line(row), flush=True)


if __name__ == "__main__":
    main()
